//! Refusing a commit or a push that changes what another holds.

use std::collections::BTreeSet;

use fencepost::{Client, ClientBuilder, Conflict, HolderFilter};

use super::identity::Identity;
use super::names::{FENCES, covers};
use super::record::{Hold, Record};
use super::repository::Repository;
use super::work::Unlanded;
use super::{handover, obstacle};
use crate::exit::Failure;
use crate::output::read_stdin;

pub fn pre_commit(repo: &Repository, client: ClientBuilder) -> Result<(), Failure> {
    let git = &repo.git;
    let mut paths = git.differing(&["--cached"])?;
    // What a merge takes unchanged from the other side is not this committer's change.
    if let Ok(unlike_theirs) = git.differing(&["--cached", "MERGE_HEAD"]) {
        let unlike_theirs = BTreeSet::from_iter(unlike_theirs);
        paths.retain(|path| unlike_theirs.contains(path));
    }
    if paths.is_empty() {
        return Ok(());
    }
    let tree = git.read(&["write-tree"])?;
    let as_staged = ["commit-tree", "--no-gpg-sign", "-pHEAD", "-m.", &tree];
    let leases = paths.iter().map(|path| repo.file_lease(path)).collect();
    let advice =
        "Leave it out of this commit with `git restore --staged`, or commit once it is free.";
    let commit = git.read(&as_staged).ok();
    refuse_held(repo, &repo.connect(client)?, &leases, commit, advice)
}

pub fn pre_push(repo: &Repository, client: ClientBuilder) -> Result<(), Failure> {
    let input = read_stdin()?;
    let lines = input
        .lines()
        .map(|line| Vec::from_iter(line.rsplitn(4, ' ')));
    let updates = Vec::from_iter(lines.filter_map(|words| <[&str; 4]>::try_from(words).ok()));
    // `fencepost git push` has made its own check.
    if updates.iter().any(|[_, to, ..]| to.starts_with(FENCES)) {
        return Ok(());
    }
    for [old, target, new, _] in updates {
        if let Some(branch) = target.strip_prefix("refs/heads/") {
            let mut leases = pushed(repo, new, &["--remotes", old])?;
            leases.insert(repo.branch_lease(branch));
            let advice = "Push once it is free. `fencepost git land` waits for a branch.";
            let client = repo.connect(client.clone())?;
            refuse_held(repo, &client, &leases, repo.git.commit(new), advice)?;
        }
    }
    Ok(())
}

/// The check of a push under a fence, which moves `branch` from `old` to `new`.
pub fn fenced_push(
    repo: &Repository,
    client: &Client,
    branch: &str,
    old: Option<&str>,
    new: &str,
) -> Result<(), Failure> {
    // To be on another branch of the remote does not make a commit fit for the trunk.
    let elsewhere = (old.is_none() || branch != repo.trunk().branch).then_some("--remotes");
    let leases = pushed(repo, new, &Vec::from_iter(old.into_iter().chain(elsewhere)))?;
    let advice = "Nothing was pushed. Push once it is free, or take your change to it out.";
    refuse_held(repo, client, &leases, Some(new.to_owned()), advice)
}

/// The leases of the files that are changed on the way from `known` to `new`, except those that
/// are just as an agent in this worktree left them.
fn pushed(repo: &Repository, new: &str, known: &[&str]) -> Result<BTreeSet<String>, Failure> {
    let paths = BTreeSet::from_iter(repo.git.files_in(&[&[new, "--not"], known].concat())?);
    let (records, unlike_worktree) = (Record::all(repo), repo.git.differing(&[new]));
    let by_holder = |path: &String| {
        records.iter().any(|it| it.wrote(&repo.root.join(path)))
            && unlike_worktree.as_ref().is_ok_and(|it| !it.contains(path))
    };
    let others = paths.iter().filter(|path| !by_holder(path));
    Ok(others.map(|path| repo.file_lease(path)).collect())
}

fn refuse_held(
    repo: &Repository,
    client: &Client,
    leases: &BTreeSet<String>,
    commit: Option<String>,
    advice: &str,
) -> Result<(), Failure> {
    let own = own_grants(repo, leases, commit)?;
    let obstacles = others_grants(repo, client, leases, &own)?;
    if obstacles.is_empty() {
        return Ok(());
    }
    Err(obstacle::refusal(repo, &obstacles, advice))
}

fn others_grants(
    repo: &Repository,
    client: &Client,
    leases: &BTreeSet<String>,
    own: &BTreeSet<(String, u64)>,
) -> Result<Vec<Conflict>, Failure> {
    let in_the_way = |held: &str, token| {
        !own.contains(&(held.to_owned(), token)) && leases.iter().any(|lease| covers(held, lease))
    };
    let all = client.holders(HolderFilter::under(&repo.prefix).most())?;
    if !all.more {
        return Ok(obstacle::among(&all, in_the_way));
    }
    // The list was cut, so each name has to be asked about.
    let mut obstacles = Vec::new();
    for lease in leases {
        let holders = client.holders(HolderFilter::overlapping(lease).most())?;
        obstacles.extend(obstacle::among(&holders, in_the_way));
    }
    Ok(obstacles)
}

/// The lease and token of the caller's grants, and of those whose holder is gone and whose work is all in
/// `commit` or in this worktree. A person may commit for any agent in the same worktree.
fn own_grants(
    repo: &Repository,
    leases: &BTreeSet<String>,
    commit: Option<String>,
) -> Result<BTreeSet<(String, u64)>, Failure> {
    let who = Identity::of_shell(repo);
    let key = |hold: &Hold| (hold.grant.lease.clone(), hold.grant.token);
    let mut grants = BTreeSet::new();
    for record in Record::all(repo) {
        let own = record.holds.iter().filter(|hold| match &who {
            Some(who) => who.includes(&record.holder),
            None => hold.is_in(&repo.root),
        });
        grants.extend(own.map(key));
    }
    let mut missing = Unlanded::on(repo, commit);
    for record in handover::gone(repo) {
        for hold in &record.holds {
            if leases.iter().any(|lease| hold.allows(lease))
                && handover::is_here(&record, hold, &repo.root, &mut missing)?
            {
                grants.insert(key(hold));
            }
        }
    }
    Ok(grants)
}
