//! `repo reserve` and `repo release`.

use std::time::Duration;

use clap::Args;
use fencepost::{Client, HolderFilter, Lease};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::Repository;
use super::holder::{self, Holder};
use super::identity::Identity;
use super::names::covers;
use super::obstacle;
use super::record::Hold;
use crate::args::{duration, ttl};
use crate::exit::Failure;
use crate::output::Output;
use crate::signals::Inbox;
use crate::waiting::{Terms, Wanted};

#[derive(Args)]
pub struct ReserveArgs {
    /// Files, directories or patterns. A pattern reserves the directory that covers it
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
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
pub struct UnreserveArgs {
    /// Release the holds on these paths and under them [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    #[command(flatten)]
    who: Who,
}

#[derive(Args)]
struct Who {
    /// Whose hold [default: $FENCEPOST_HOLDER, the agent's session, or this worktree]
    #[arg(long)]
    holder: Option<String>,
}

impl Who {
    fn open<'a>(&self, repo: &'a Repository, client: &'a Client) -> Result<Holder<'a>, Failure> {
        let named = self.holder.clone().map(Identity::named);
        let who = named.or_else(|| Identity::of_shell(repo));
        let who = who.unwrap_or_else(|| Identity::of_worktree(&repo.root));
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
    holder.renew(None)?;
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
fn leases(repo: &Repository, out: Output, paths: &[String]) -> Result<Vec<String>, Failure> {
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
    leases
        .iter()
        .for_each(|lease| holder.record.add(lease.grant(), &repo.root));
    holder.save()?;
    leases.iter().for_each(Lease::detach);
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
        let holders = holder.client.holders(HolderFilter::overlapping(lease))?;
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
    narrower.iter().for_each(|hold| holder.forget(hold));
    let mut outcomes = Vec::from_iter(results[narrower.len()..].iter().map(|it| holder.keep(it)));
    outcomes.swap_remove(0)
}

pub fn release(
    repo: &Repository,
    client: &Client,
    out: Output,
    args: &UnreserveArgs,
) -> Result<(), Failure> {
    let leases = leases(repo, out, &args.paths)?;
    let mut holder = args.who.open(repo, client)?;
    let name = holder.record.holder.clone();
    let holds = &holder.record.holds;
    let within = |lease: &str, hold: &Hold| {
        covers(lease, &hold.grant.lease) || covers(&repo.edit_lease(lease), &hold.grant.lease)
    };
    if let Some(lease) = leases
        .iter()
        .find(|it| !holds.iter().any(|hold| within(it, hold)))
    {
        let path = repo.shown(lease);
        let above = holds.iter().find(|hold| covers(&hold.grant.lease, lease));
        return Err(Failure::NotFound(
            match above.map(|it| repo.shown(&it.grant.lease)) {
                Some(above) => format!("{name} holds {path} as part of {above}. Release that."),
                None => format!("{name} does not hold {path}. Nothing was released."),
            },
        ));
    }
    let named = |hold: &&Hold| leases.is_empty() || leases.iter().any(|it| within(it, hold));
    let holds = Vec::from_iter(holds.iter().filter(named).cloned());
    let (mut released, mut lost) = (Vec::new(), Vec::new());
    for (hold, live) in holds.iter().zip(holder.release(&holds)?) {
        let list = if live { &mut released } else { &mut lost };
        list.push(repo.shown(&hold.grant.lease));
    }
    if !lost.is_empty() {
        out.note(&format!(
            "The hold on {} had already ended.",
            lost.join(", ")
        ));
    }
    let sentence = match released.as_slice() {
        [] => format!("{name} holds nothing to release."),
        paths => format!("Released {}.", paths.join(", ")),
    };
    out.done(
        &json!({"holder": name, "released": released, "lost": lost}),
        &sentence,
    )
}
