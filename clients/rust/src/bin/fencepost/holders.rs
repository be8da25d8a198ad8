//! `check` and `holders`.

use clap::Args;
use fencepost::{Client, HolderFilter};

use crate::args::LeaseName;
use crate::exit::Failure;
use crate::output::Output;
use crate::text;

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    lease: LeaseName,
    /// The grant's token
    #[arg(long, env = "FENCEPOST_TOKEN")]
    token: u64,
    /// Fail unless there is a secret to verify. Anyone can read a token
    #[arg(long)]
    prove: bool,
    /// The grant's secret [default: $FENCEPOST_SECRET]. Other users can see a command line
    #[arg(long, allow_hyphen_values = true)]
    secret: Option<String>,
    /// Also accept a grant of a directory above the lease
    #[arg(long)]
    covering: bool,
}

#[derive(Args)]
pub struct HoldersArgs {
    /// Only this name, the directories above it and the names under it
    lease: Option<String>,
    /// Only names that start so
    #[arg(long, conflicts_with = "lease")]
    prefix: Option<String>,
    /// Only this holder, with its grants that ran out
    #[arg(long)]
    holder: Option<String>,
}

pub fn check(client: &Client, out: Output, args: &CheckArgs) -> Result<(), Failure> {
    let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    // A job may ask about another's token, and its own secret says nothing of that.
    let own_token = variable("FENCEPOST_TOKEN").and_then(|it| it.trim().parse::<u64>().ok());
    let applies = args.prove || own_token.is_none_or(|own| own == args.token);
    let inherited = variable("FENCEPOST_SECRET").filter(|_| applies);
    let secret = args.secret.clone().or(inherited);
    if args.prove && secret.is_none() {
        return Err(Failure::Usage("--prove needs FENCEPOST_SECRET.".to_owned()));
    }
    out.record(&client.check_with(
        &args.lease.name,
        args.token,
        secret.as_deref(),
        args.covering,
    )?)
}

pub fn holders(client: &Client, out: Output, args: &HoldersArgs) -> Result<(), Failure> {
    let found = client.holders(
        HolderFilter {
            lease: args.lease.as_deref(),
            prefix: args.prefix.as_deref(),
            holder: args.holder.as_deref(),
            limit: None,
        }
        .most(),
    )?;
    if out.json {
        return out.json(&found);
    }
    let row = |cells: [&str; 5]| cells.map(String::from).to_vec();
    let mut rows = vec![row(["LEASE", "HOLDER", "STATE", "TOKEN", "LEFT"])];
    rows.extend(found.holders.iter().map(|it| {
        let (token, left) = (it.token.to_string(), text::span(it.remaining_ms));
        row([&it.lease, &it.holder, &it.mode, &token, &left])
    }));
    rows.extend(
        found
            .waiting
            .iter()
            .map(|it| row([&it.lease, &it.holder, "waiting", "-", "-"])),
    );
    let expired = found.expired.iter();
    rows.extend(
        expired.map(|it| row([&it.lease, &it.holder, "expired", &it.token.to_string(), "-"])),
    );
    if found.more {
        out.note("There is more than one list can show. Name a lease or a prefix to see the rest.");
    }
    out.rows(&rows)
}
