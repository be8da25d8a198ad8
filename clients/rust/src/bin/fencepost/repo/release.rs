//! `repo release`.

use clap::Args;
use fencepost::{Client, HolderFilter};
use serde_json::json;

use super::holder::Holder;
use super::identity::Identity;
use super::names::covers;
use super::obstacle;
use super::record::Hold;
use super::repository::Repository;
use super::reserve::{Who, leases};
use crate::exit::Failure;
use crate::output::Output;

#[derive(Args)]
pub struct ReleaseArgs {
    /// Release the holds on these paths and under them [default: all]
    #[arg(value_name = "PATH")]
    pub paths: Vec<String>,
    #[command(flatten)]
    who: Who,
}

pub fn release(
    repo: &Repository,
    client: &Client,
    out: Output,
    args: &ReleaseArgs,
) -> Result<(), Failure> {
    let leases = leases(repo, out, &args.paths)?;
    let mut holder = args.who.open(repo, client)?;
    let name = holder.record.holder.clone();
    let scope = match leases.as_slice() {
        [] => vec![repo.file_lease("")],
        named => named.to_vec(),
    };
    if args.who.holder.is_some() {
        reclaim(&mut holder, &scope)?;
    } else if !leases.is_empty() || Identity::of_shell(repo).is_none() {
        holder.take_on(&scope)?;
    }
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
                None => format!("{name} does not hold {path}. Name its holder with --holder."),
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

/// Takes over the holder's grants that this clone has no secret for, such as another machine's.
fn reclaim(holder: &mut Holder<'_>, scope: &[String]) -> Result<(), Failure> {
    let (repo, name) = (holder.repo, holder.record.holder.clone());
    let mut filter = HolderFilter::under(&repo.prefix).most();
    filter.holder = Some(&name);
    let mut ops = Vec::new();
    for grant in holder.client.holders(filter)?.holders {
        let known = |it: &Hold| it.grant.lease == grant.lease && it.grant.token == grant.token;
        if scope.iter().any(|it| covers(it, &grant.lease)) && !holder.record.holds.iter().any(known)
        {
            let mut takeover = holder.acquiring(&[grant.lease], repo.ttl()?, &json!(null));
            takeover["mode"] = json!(grant.mode);
            ops.push(takeover);
        }
    }
    let advice = "It was taken with another key. Use that key, or `fencepost revoke`.";
    for result in holder.send(ops)? {
        let added = holder.add(&result, true);
        added.map_err(|failure| obstacle::explained(repo, failure, advice))?;
    }
    Ok(())
}
