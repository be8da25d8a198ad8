//! `put`: one fenced write.

use std::collections::HashSet;

use clap::{Args, ValueEnum};
use fencepost::{Client, Error, IfExists, Then, Write};
use serde::Serialize;

use crate::args::Proof;
use crate::exit::Failure;
use crate::ledger::Ledger;
use crate::output::{Output, read_stdin};
use crate::tasks;
use crate::value::{Reading, ValueType};

#[derive(Args)]
pub struct PutArgs {
    /// Keys and their values. A value is JSON, plain text, or - for standard input
    #[arg(value_name = "KEY VALUE", allow_negative_numbers = true)]
    #[arg(required_unless_present_any = ["delete", "enqueue"])]
    pairs: Vec<String>,
    /// Remove this key (repeatable)
    #[arg(long, value_name = "KEY")]
    delete: Vec<String>,
    /// Add the tasks of --task to this queue, if and only if the write applies
    #[arg(long, value_name = "QUEUE", requires = "task")]
    enqueue: Option<String>,
    /// A task, as `tasks add` takes it (repeatable)
    #[arg(long, value_name = "ITEM", requires = "enqueue")]
    task: Vec<String>,
    /// What to do if such a task's id exists with another payload
    #[arg(long, value_enum, default_value = "refuse", requires = "enqueue")]
    if_exists: IfExists,
    #[command(flatten)]
    manner: Manner,
    /// The lease's name
    #[arg(long, env = "FENCEPOST_LEASE")]
    lease: String,
    #[command(flatten)]
    proof: Proof,
}

/// The options that `put` and `commit` share.
#[derive(Args)]
pub struct Manner {
    #[command(flatten)]
    value_type: ValueType,
    /// Keep N of each key's earlier values, up to 100, for `fencepost history`
    #[arg(long, value_name = "N")]
    keep: Option<u32>,
    /// What to do with the grant in the same transaction
    #[arg(long)]
    then: Option<Afterwards>,
    /// The number of an earlier attempt whose outcome is unknown, to send the same again
    #[arg(long)]
    seq: Option<u64>,
}

impl Manner {
    pub fn ends(&self) -> bool {
        matches!(self.then, Some(Afterwards::Release | Afterwards::Complete))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Afterwards {
    Renew,
    Release,
    Complete,
}

pub fn put(client: &Client, out: Output, args: &PutArgs) -> Result<(), Failure> {
    let mut write = compose(&args.pairs, &args.delete, &args.manner)?;
    if let Some(queue) = &args.enqueue {
        write = write.enqueue(queue, tasks::from_arguments(queue, &args.task)?);
        write = write.if_exists(args.if_exists);
    }
    let grant = args.proof.of(&args.lease);
    let ledger = Ledger::lock(&grant)?;
    let seq = number(std::slice::from_ref(&ledger), &args.manner)?;
    let send = || client.write(&grant, seq, &write);
    let outcome = if args.manner.ends() {
        ledger.ending(send)
    } else {
        send()
    };
    // Someone has used a higher number: later puts go above it. This one is never renumbered.
    let next_seq = match &outcome {
        Ok(written) => Some(written.next_seq),
        Err(error) => error.problem().next_seq(),
    };
    if let Some(next_seq) = next_seq {
        let _ = ledger.used(next_seq.saturating_sub(1));
    }
    if matches!(outcome, Err(Error::Fenced(_))) {
        ledger.retire();
    }
    drop(ledger);
    report(out, outcome, seq)
}

/// The `seq` to send under: the one given, or one that is new to all these grants.
pub fn number(ledgers: &[Ledger], manner: &Manner) -> Result<u64, Failure> {
    if let Some(seq) = manner.seq {
        return Ok(seq);
    }
    let seq = ledgers.iter().map(Ledger::next_seq).max().unwrap_or(1);
    // It is used up before it is sent.
    ledgers.iter().try_for_each(|ledger| ledger.used(seq))?;
    Ok(seq)
}

pub fn report(
    out: Output,
    outcome: Result<impl Serialize, Error>,
    seq: u64,
) -> Result<(), Failure> {
    match outcome {
        Ok(written) if out.json => out.json(&written),
        Ok(_) => Ok(()),
        Err(error @ Error::Unavailable(_)) if error.may_have_applied() => {
            Err(Failure::Unsettled(error, seq))
        }
        Err(error) => Err(error.into()),
    }
}

pub fn compose(pairs: &[String], delete: &[String], args: &Manner) -> Result<Write, Failure> {
    let (pairs, odd) = pairs.as_chunks();
    if let [key] = odd {
        let detail = format!("The key {key:?} has no value. Give one, or - for standard input.");
        return Err(Failure::Usage(detail));
    }
    only_one_piped(pairs.iter().map(|[_, value]| value))?;
    let mut keys = HashSet::new();
    let mut write = delete.iter().fold(Write::new(), Write::delete);
    for [key, value] in pairs {
        if !keys.insert(key) {
            return Err(Failure::Usage(format!("The key {key:?} is given twice.")));
        }
        let value = if value == "-" { &piped()? } else { value };
        let problem = match args.value_type.read(value) {
            Ok(Reading::Sure(json)) => {
                write = write.set(key, json);
                continue;
            }
            Ok(Reading::Doubtful(why)) => {
                format!("{why}. Add --string or --as-json to say which it is")
            }
            Err(why) => why,
        };
        return Err(Failure::Usage(format!("The value of {key:?} {problem}.")));
    }
    let write = args.keep.into_iter().fold(write, Write::keep);
    Ok(match args.then {
        Some(Afterwards::Renew) => write.then(Then::Renew),
        Some(Afterwards::Release) => write.then(Then::Release),
        Some(Afterwards::Complete) => write.then(Then::Complete),
        None => write,
    })
}

pub fn only_one_piped<'a>(values: impl Iterator<Item = &'a String>) -> Result<(), Failure> {
    if values.filter(|value| *value == "-").count() > 1 {
        return Err(Failure::Usage("Only one value can be -.".to_owned()));
    }
    Ok(())
}

/// Standard input without a byte order mark, or the one final newline that `get` puts back.
fn piped() -> Result<String, Failure> {
    let input = read_stdin()?;
    let text = input.strip_prefix('\u{feff}').unwrap_or(&input);
    Ok(text.strip_suffix('\n').unwrap_or(text).to_owned())
}
