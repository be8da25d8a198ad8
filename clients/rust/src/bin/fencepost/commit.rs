//! `commit`: fenced writes under several leases, all or none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use fencepost::{Client, Committed, Credentials, Error};
use serde::Deserialize;

use crate::exit::Failure;
use crate::ledger::Ledger;
use crate::output::Output;
use crate::put::{self, Manner};

#[derive(Args)]
pub struct CommitArgs {
    /// Leases, keys and values. A value is read as by put
    #[arg(value_name = "LEASE KEY VALUE", allow_negative_numbers = true)]
    #[arg(required_unless_present = "delete")]
    triples: Vec<String>,
    /// Remove this key (repeatable)
    #[arg(long, num_args = 2, value_names = ["LEASE", "KEY"])]
    delete: Vec<String>,
    /// Only if this lease is still held too (repeatable)
    #[arg(long, value_name = "LEASE")]
    holding: Vec<String>,
    /// What `acquire --json` printed, for leases under another token. All must be live (repeatable)
    #[arg(long, value_name = "FILE")]
    grant: Vec<PathBuf>,
    #[command(flatten)]
    manner: Manner,
    /// The token of the leases that no --grant has
    #[arg(long, env = "FENCEPOST_TOKEN")]
    token: Option<u64>,
    /// Their secret. Prefer the variable: other users can see a command line
    #[arg(
        long,
        env = "FENCEPOST_SECRET",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    secret: Option<String>,
}

/// What one lease's write sets and deletes, as `put` would be given them.
#[derive(Default)]
struct Changes {
    pairs: Vec<String>,
    delete: Vec<String>,
}

pub fn commit(client: &Client, out: Output, args: &CommitArgs) -> Result<(), Failure> {
    let mut given = Vec::new();
    for file in &args.grant {
        given.extend(grants_in(file)?);
    }
    let grant = |lease: &str| match (
        given.iter().find(|it| it.lease == lease),
        args.token,
        &args.secret,
    ) {
        (Some(grant), ..) => Ok(grant.clone()),
        (None, Some(token), Some(secret)) => Ok(Credentials::new(lease, token, secret)),
        _ => Err(Failure::Usage(format!(
            "Give --token and --secret, or a --grant, for the lease {lease:?}."
        ))),
    };
    let changes = by_lease(args)?;
    let (mut writes, mut ledgers) = (Vec::new(), Vec::new());
    for (lease, Changes { pairs, delete }) in &changes {
        writes.push((grant(lease)?, put::compose(pairs, delete, &args.manner)?));
    }
    let held = args.holding.iter().chain(given.iter().map(|it| &it.lease));
    let held = held.filter(|lease| !changes.contains_key(lease.as_str()));
    let holds = held
        .map(|lease| grant(lease))
        .collect::<Result<Vec<_>, _>>()?;

    // In order of name, so that two commits cannot deadlock.
    for (grant, _) in &writes {
        ledgers.push(Ledger::lock(grant)?);
    }
    let seq = put::number(&ledgers, &args.manner)?;
    let numbered = Vec::from_iter(writes.iter().map(|(grant, write)| (grant, seq, write)));
    let send = || client.commit_numbered(&numbered, &Vec::from_iter(&holds));
    let outcome = ending(if args.manner.ends() { &ledgers } else { &[] }, &send);
    let results = outcome.iter().flat_map(|committed| &committed.results);
    let refused = outcome
        .as_ref()
        .err()
        .and_then(|it| it.problem().next_seq());
    if let Some(next_seq) = results.map(|it| it.next_seq).chain(refused).max() {
        ledgers
            .iter()
            .for_each(|it| drop(it.used(next_seq.saturating_sub(1))));
    }
    drop(ledgers);
    put::report(out, outcome, seq)
}

fn by_lease(args: &CommitArgs) -> Result<BTreeMap<&str, Changes>, Failure> {
    let (triples, rest) = args.triples.as_chunks::<3>();
    if !rest.is_empty() {
        return Err(Failure::Usage(format!(
            "{rest:?} is not a lease, a key and a value."
        )));
    }
    put::only_one_piped(triples.iter().map(|[.., value]| value))?;
    let mut changes = BTreeMap::<&str, Changes>::new();
    for [lease, key, value] in triples {
        changes
            .entry(lease)
            .or_default()
            .pairs
            .extend([key.clone(), value.clone()]);
    }
    for [lease, key] in args.delete.as_chunks().0 {
        changes.entry(lease).or_default().delete.push(key.clone());
    }
    Ok(changes)
}

/// Sends a commit that ends the grants of all these ledgers.
fn ending(
    ledgers: &[Ledger],
    send: &dyn Fn() -> Result<Committed, Error>,
) -> Result<Committed, Error> {
    match ledgers {
        [] => send(),
        [first, rest @ ..] => first.ending(|| ending(rest, send)),
    }
}

fn grants_in(file: &Path) -> Result<Vec<Credentials>, Failure> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Printed {
        Several { grants: Vec<Credentials> },
        One(Credentials),
    }
    let name = file.display();
    let text = std::fs::read(file).map_err(Failure::io(&format!("read {name}")))?;
    match serde_json::from_slice(&text) {
        Ok(Printed::Several { grants }) => Ok(grants),
        Ok(Printed::One(grant)) => Ok(vec![grant]),
        Err(_) => Err(Failure::Usage(format!(
            "{name} is not what `acquire --json` prints."
        ))),
    }
}
