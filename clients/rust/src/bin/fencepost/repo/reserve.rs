//! `repo reserve`.

use std::time::Duration;

use clap::Args;
use fencepost::{Client, HolderFilter, Lease};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::holder::{self, Holder};
use super::identity::Identity;
use super::names::covers;
use super::obstacle;
use super::record::Hold;
use super::repository::Repository;
use crate::args::{duration, ttl};
use crate::exit::Failure;
use crate::output::Output;
use crate::signals::Inbox;
use crate::waiting::{Terms, Wanted};

#[derive(Args)]
pub struct ReserveArgs {
    /// Files, directories or patterns. A pattern reserves the directory that covers it
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<String>,
    /// For reading: others may read too, and nobody may edit
    #[arg(long)]
    shared: bool,
    /// Why, for others to see
    #[arg(long)]
    reason: Option<String>,
    /// How long the hold outlives its last renewal [default: git config fencepost.ttl, or 10m]
    #[arg(long, value_name = "DURATION", value_parser = ttl)]
    ttl: Option<Duration>,
    /// How long to wait for paths that another holds
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "0")]
    wait: Duration,
    #[command(flatten)]
    who: Who,
}

#[derive(Args)]
pub struct Who {
    /// Whose hold [default: $FENCEPOST_HOLDER, the agent's session, or this worktree]
    #[arg(long)]
    pub holder: Option<String>,
}

impl Who {
    pub fn open<'a>(
        &self,
        repo: &'a Repository,
        client: &'a Client,
    ) -> Result<Holder<'a>, Failure> {
        let named = self.holder.clone().map(Identity::named);
        let who = named.unwrap_or_else(|| Identity::of_command(repo));
        Holder::open(repo, client, &who, &repo.root)
    }
}

pub fn reserve(
    repo: &Repository,
    client: &Client,
    out: Output,
    args: &ReserveArgs,
) -> Result<(), Failure> {
    let leases = leases(repo, out, &args.paths)?;
    let ttl = args.ttl.map_or_else(|| repo.ttl(), Ok)?;
    let meta = holder::meta(args.reason.as_deref(), &repo.root);
    let mut holder = args.who.open(repo, client)?;
    let name = holder.record.holder.clone();
    holder.record.stay_for(ttl);
    if !args.shared {
        holder.take_on(&leases)?;
    }
    for lease in &leases {
        if let Some(hold) = holder.record.hold_on(lease) {
            hold.reserved = true;
        }
    }
    holder.renew(Vec::new())?;
    let wanted = Vec::from_iter(leases.iter().filter(|it| !has(&holder, it, args)).cloned());
    let inside = |hold: &&Hold| {
        let held = &hold.grant.lease;
        !args.shared
            && wanted
                .iter()
                .any(|lease| lease != held && covers(lease, held))
    };
    let narrower = Vec::from_iter(holder.record.holds.iter().filter(inside).cloned());
    let outcome = if wanted.is_empty() {
        Ok(())
    } else if narrower.is_empty() {
        // The holder's hooks go on while this waits.
        drop(holder);
        let terms = Terms {
            holder: Some(name.clone()),
            ttl,
            wait: Some(args.wait),
            meta: to_raw_value(&meta).ok(),
            takeover: true,
            quiet: false,
        };
        take(repo, client, out, args, Wanted::new(wanted, terms))
    } else {
        widen(&mut holder, &narrower, &wanted, ttl, &meta)
    };
    let advice = "Nothing was reserved. Add --wait 5m to wait in line.";
    let advice = if args.wait.is_zero() {
        advice
    } else {
        "Nothing was reserved."
    };
    outcome.map_err(|failure| obstacle::explained(repo, failure, advice))?;

    let paths = Vec::from_iter(leases.iter().map(|lease| repo.shown(lease)));
    let (mode, how) = if args.shared {
        ("shared", " for reading")
    } else {
        ("exclusive", "")
    };
    let answer = json!({"holder": name, "mode": mode, "paths": paths, "leases": leases});
    let listed = paths.join(", ");
    out.done(&answer, &format!("Reserved {listed}{how} as {name}."))
}

/// The leases of `paths`, less those that another of them covers.
pub fn leases(repo: &Repository, out: Output, paths: &[String]) -> Result<Vec<String>, Failure> {
    let mut leases = Vec::new();
    for typed in paths {
        let (lease, pattern) = repo.lease_typed(typed)?;
        if pattern {
            let directory = repo.shown(&lease);
            out.note(&format!(
                "{typed} is a pattern, so it stands for all of {directory}, new files too."
            ));
        }
        leases.push(lease);
    }
    leases.sort();
    leases.dedup_by(|later, kept| covers(kept, later));
    Ok(leases)
}

/// Whether a hold that was just renewed already is what is asked for, or more.
fn has(holder: &Holder<'_>, lease: &str, args: &ReserveArgs) -> bool {
    let strong_enough = |hold: &Hold| args.shared || !hold.shared;
    let same_terms = args.reason.is_none() && args.ttl.is_none();
    holder
        .record
        .holds
        .iter()
        .any(|hold| match &hold.grant.lease {
            held if held == lease => hold.shared == args.shared && same_terms,
            held => covers(held, lease) && strong_enough(hold),
        })
}

fn take(
    repo: &Repository,
    client: &Client,
    out: Output,
    args: &ReserveArgs,
    mut wanted: Wanted,
) -> Result<(), Failure> {
    wanted.shared = args.shared;
    let leases = wanted.obtain(client, false, out, &Inbox::open()?)?;
    let mut holder = args.who.open(repo, client)?;
    for lease in leases.iter() {
        holder.record.add(lease.grant(), &repo.root, true);
    }
    holder.save()?;
    leases.iter().for_each(Lease::detach);
    prolong_kept(&mut holder)
}

/// A new grant in place of one with unlanded work has to last as long as that one would have.
fn prolong_kept(holder: &mut Holder<'_>) -> Result<(), Failure> {
    if holder.record.holds.iter().any(Hold::is_kept) {
        holder.renew(Vec::new())?;
    }
    Ok(())
}

/// Trades holds for a directory above them, which they would be in the way of. One batch releases
/// them, asks for the directory, and asks for them again, which succeeds only if that was refused.
fn widen(
    holder: &mut Holder<'_>,
    narrower: &[Hold],
    wanted: &[String],
    ttl: Duration,
    meta: &Value,
) -> Result<(), Failure> {
    // Whoever waits for one of them would be served first, so look before letting go.
    for lease in wanted {
        let holders = holder
            .client
            .holders(HolderFilter::overlapping(lease).most())?;
        let own = |token| holder.record.holds.iter().any(|it| it.grant.token == token);
        let obstacles = obstacle::among(&holders, |_, token| !own(token));
        if !obstacles.is_empty() || !holders.waiting.is_empty() {
            let advice =
                "Nothing was reserved. To wait in line, first release what you hold in it.";
            return Err(obstacle::refusal(holder.repo, &obstacles, advice));
        }
    }
    let mut ops = Vec::from_iter(
        narrower
            .iter()
            .map(|hold| holder::presenting("release", hold)),
    );
    ops.push(holder.acquiring(wanted, ttl, meta));
    ops.extend(narrower.iter().map(|hold| {
        let mut again = holder.acquiring(std::slice::from_ref(&hold.grant.lease), ttl, meta);
        again["mode"] = json!(if hold.shared { "shared" } else { "exclusive" });
        again
    }));
    let results = holder.send(ops)?;
    let results = results[narrower.len()..].iter();
    let mut outcomes = Vec::from_iter(results.map(|it| holder.add(it, true)));
    prolong_kept(holder)?;
    outcomes.swap_remove(0)
}
