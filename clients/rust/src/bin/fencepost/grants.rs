//! `acquire`, `claim`, `renew` and `release`: a grant that outlives the command.

use std::time::Duration;

use clap::Args;
use fencepost::{Client, Grant, Lease};
use serde_json::json;

use crate::args::{LeaseName, Proof, Successor, ttl};
use crate::exit::Failure;
use crate::ledger::Ledger;
use crate::output::Output;
use crate::signals::Inbox;
use crate::text;
use crate::waiting::Wanted;

#[derive(Args)]
pub struct AcquireArgs {
    #[command(flatten)]
    wanted: Wanted,
    /// Print shell commands that set FENCEPOST_LEASE, FENCEPOST_TOKEN and FENCEPOST_SECRET
    #[arg(long, conflicts_with = "json")]
    export: bool,
}

#[derive(Args)]
pub struct RenewArgs {
    #[command(flatten)]
    lease: LeaseName,
    #[command(flatten)]
    proof: Proof,
    /// How long from now [default: the grant's own]
    #[arg(long, value_name = "DURATION", value_parser = ttl)]
    ttl: Option<Duration>,
}

#[derive(Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    lease: LeaseName,
    #[command(flatten)]
    proof: Proof,
    /// Mark the lease finished, so that nobody acquires it again
    #[arg(long, conflicts_with = "reserve_for")]
    complete: bool,
    #[command(flatten)]
    successor: Successor,
}

/// The variables through which a grant reaches other commands.
pub fn variables(lease: &Lease) -> [(&'static str, String); 3] {
    [
        ("FENCEPOST_LEASE", lease.name().to_owned()),
        ("FENCEPOST_TOKEN", lease.token().to_string()),
        ("FENCEPOST_SECRET", lease.secret().to_owned()),
    ]
}

pub fn acquire(client: &Client, out: Output, args: &AcquireArgs, any: bool) -> Result<(), Failure> {
    let leases = args.wanted.obtain(client, any, out, &Inbox::open()?)?;
    let grants: Vec<&Grant> = leases.iter().map(Lease::grant).collect();
    if args.export {
        let quoted = |(name, value): (_, String)| {
            format!("export {name}='{}'", value.replace('\'', r"'\''"))
        };
        out.value(&variables(&leases[0]).map(quoted).join("\n"))?;
    } else if !out.json {
        let heading = ["LEASE", "HOLDER", "TOKEN", "LEFT", "SECRET"];
        out.table(&grants, heading, |grant| {
            [
                grant.lease.clone(),
                grant.holder.clone(),
                grant.token.to_string(),
                text::span(grant.remaining_ms),
                grant.secret.expose().to_owned(),
            ]
        })?;
    } else if let [grant] = grants.as_slice() {
        out.json(grant)?;
    } else {
        let (token, secret) = (leases.token(), leases[0].secret());
        out.json(&json!({"token": token, "secret": secret, "grants": grants}))?;
    }
    // Only now: a grant that could not be printed is of use to nobody, and is released.
    leases.iter().for_each(Lease::detach);
    Ok(())
}

pub fn renew(client: &Client, out: Output, args: &RenewArgs) -> Result<(), Failure> {
    let grant = client.renew(&args.proof.of(&args.lease.name), args.ttl)?;
    let left = text::span(grant.remaining_ms);
    out.done(&grant, &format!("Renewed {}: {left} left.", grant.lease))
}

pub fn release(client: &Client, out: Output, args: &ReleaseArgs) -> Result<(), Failure> {
    let grant = args.proof.of(&args.lease.name);
    let send = || {
        if args.complete {
            return client.complete(&grant);
        }
        client.release(&grant, args.successor.reservation().as_ref())
    };
    // A release needs no number, so it goes ahead where no ledger can be kept.
    let released = match Ledger::lock(&grant) {
        Ok(ledger) => ledger.ending(send)?,
        Err(_) => send()?,
    };
    let mut answer = json!(released);
    answer["released"] = json!(true);
    let verb = if args.complete {
        "Completed"
    } else {
        "Released"
    };
    out.done(&answer, &format!("{verb} {}.", grant.lease))
}
