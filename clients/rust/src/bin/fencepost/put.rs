//! `put`: one fenced write.

use std::collections::HashSet;

use clap::{Args, ValueEnum};
use fencepost::{Client, Error, Then, Write};
use serde_json::value::RawValue;

use crate::args::Proof;
use crate::exit::Failure;
use crate::ledger::Ledger;
use crate::output::{Output, read_stdin};

#[derive(Args)]
pub struct PutArgs {
    /// Keys and their values. A value is JSON if it reads as JSON, else a string; - is standard input
    #[arg(value_name = "KEY VALUE", allow_negative_numbers = true)]
    #[arg(required_unless_present = "delete")]
    pairs: Vec<String>,
    /// Remove this key (repeatable)
    #[arg(long, value_name = "KEY")]
    delete: Vec<String>,
    /// Store every value as a string
    #[arg(long)]
    string: bool,
    /// What to do with the grant in the same transaction
    #[arg(long)]
    then: Option<Afterwards>,
    /// The number of an earlier put whose outcome is unknown, to send that same write again
    #[arg(long)]
    seq: Option<u64>,
    /// The lease's name
    #[arg(long, env = "FENCEPOST_LEASE")]
    lease: String,
    #[command(flatten)]
    proof: Proof,
}

#[derive(Clone, Copy, ValueEnum)]
enum Afterwards {
    Renew,
    Release,
    Complete,
}

pub fn put(client: &Client, out: Output, args: &PutArgs) -> Result<(), Failure> {
    let write = compose(args)?;
    let grant = args.proof.of(&args.lease);
    let ledger = Ledger::lock(&grant)?;
    let seq = match args.seq {
        Some(seq) => seq,
        None => ledger.next_seq()?,
    };
    let send = || client.write(&grant, seq, &write);
    let outcome = match args.then {
        Some(Afterwards::Release | Afterwards::Complete) => ledger.ending(send),
        _ => send(),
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
    match outcome {
        Ok(written) if out.json => out.json(&written),
        Ok(_) => Ok(()),
        Err(error @ Error::Unavailable(_)) if error.may_have_applied() => {
            Err(Failure::Unsettled(error, seq))
        }
        Err(error) => Err(error.into()),
    }
}

fn compose(args: &PutArgs) -> Result<Write, Failure> {
    let (pairs, odd) = args.pairs.as_chunks();
    if let [key] = odd {
        let detail = format!("The key {key:?} has no value. Give one, or - for standard input.");
        return Err(Failure::Usage(detail));
    }
    if pairs.iter().filter(|[_, value]| value == "-").count() > 1 {
        return Err(Failure::Usage("Only one value can be -.".to_owned()));
    }
    let mut keys = HashSet::new();
    let mut write = args.delete.iter().fold(Write::new(), Write::delete);
    for [key, value] in pairs {
        if !keys.insert(key) {
            return Err(Failure::Usage(format!("The key {key:?} is given twice.")));
        }
        let value = if value == "-" { &piped()? } else { value };
        write = match serde_json::from_str::<&RawValue>(value) {
            Ok(json) if !args.string => write.set(key, json),
            Err(error) if !args.string && value.trim_start().starts_with(['{', '[', '"']) => {
                return Err(Failure::Usage(format!(
                    "The value of {key:?} starts like JSON but is not: {error}. \
                     To store it as text, add --string."
                )));
            }
            _ => write.set(key, value),
        };
    }
    Ok(match args.then {
        Some(Afterwards::Renew) => write.then(Then::Renew),
        Some(Afterwards::Release) => write.then(Then::Release),
        Some(Afterwards::Complete) => write.then(Then::Complete),
        None => write,
    })
}

/// Standard input without a byte order mark, or the one final newline that `get` puts back.
fn piped() -> Result<String, Failure> {
    let input = read_stdin()?;
    let text = input.strip_prefix('\u{feff}').unwrap_or(&input);
    Ok(text.strip_suffix('\n').unwrap_or(text).to_owned())
}
