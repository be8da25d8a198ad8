//! Git's pre-commit and pre-push hooks, which refuse changes to what another holds.

use std::collections::BTreeSet;

use fencepost::{Client, ClientBuilder, Conflict, HolderFilter};

use super::Repository;
use super::identity::Identity;
use super::names::covers;
use super::obstacle;
use super::record::Record;
use crate::exit::Failure;
use crate::git::fence::FENCES;
use crate::output::read_stdin;

pub fn pre_commit(repo: &Repository, client: ClientBuilder) -> Result<(), Failure> {
    let staged = |against: &[&str]| {
        let diff = [
            "diff",
            "--cached",
            "--name-only",
            "--no-renames",
            "--no-relative",
            "-z",
        ];
        repo.git.list(&[&diff, against].concat())
    };
    let mut paths = staged(&[])?;
    // What a merge takes unchanged from the other side is not this committer's change.
    if let Ok(unlike_theirs) = staged(&["MERGE_HEAD", "--"]) {
        let unlike_theirs = BTreeSet::from_iter(unlike_theirs);
        paths.retain(|path| unlike_theirs.contains(path));
    }
    let leases = paths.iter().map(|path| repo.file_lease(path)).collect();
    let advice =
        "Leave it out of this commit with `git restore --staged`, or commit once it is free.";
    refuse_held(repo, client, &leases, advice)
}

pub fn pre_push(repo: &Repository, client: ClientBuilder) -> Result<(), Failure> {
    let input = read_stdin()?;
    let lines = input
        .lines()
        .map(|line| Vec::from_iter(line.rsplitn(4, ' ')));
    let updates = Vec::from_iter(lines.filter_map(|words| <[&str; 4]>::try_from(words).ok()));
    let mut leases = BTreeSet::new();
    for [old, target, new, _] in &updates {
        let Some(branch) = target.strip_prefix("refs/heads/") else {
            continue;
        };
        let fence = format!("{FENCES}{branch}");
        if !updates.iter().any(|[_, target, ..]| *target == fence) {
            leases.insert(repo.branch_lease(branch));
        }
        // The files of the commits that no remote has. A hash of zeros is missing, and so ignored.
        let log = [
            "log",
            "--format=",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "-c",
            "-z",
        ];
        let commits = ["--ignore-missing", new, "--not", "--remotes", old, "--"];
        let paths = repo.git.list(&[&log[..], &commits].concat())?;
        leases.extend(paths.iter().map(|path| repo.file_lease(path)));
    }
    let advice = "Push once it is free. `fencepost git run BRANCH -- fencepost git push` waits \
                  for a branch and pushes under its fence.";
    refuse_held(repo, client, &leases, advice)
}

fn refuse_held(
    repo: &Repository,
    client: ClientBuilder,
    leases: &BTreeSet<String>,
    advice: &str,
) -> Result<(), Failure> {
    if leases.is_empty() {
        return Ok(());
    }
    let own = own_tokens(repo);
    let obstacles = others_grants(repo, &client.build()?, leases, &own)?;
    if obstacles.is_empty() {
        return Ok(());
    }
    Err(obstacle::refusal(repo, &obstacles, advice))
}

fn others_grants(
    repo: &Repository,
    client: &Client,
    leases: &BTreeSet<String>,
    own: &BTreeSet<u64>,
) -> Result<Vec<Conflict>, Failure> {
    let in_the_way =
        |held: &str, token| !own.contains(&token) && leases.iter().any(|lease| covers(held, lease));
    let all = client.holders(HolderFilter::under(&repo.prefix))?;
    if !all.more {
        return Ok(obstacle::among(&all, in_the_way));
    }
    // The list was cut, so each name has to be asked about.
    let mut obstacles = Vec::new();
    for lease in leases {
        let holders = client.holders(HolderFilter::overlapping(lease))?;
        obstacles.extend(obstacle::among(&holders, in_the_way));
    }
    Ok(obstacles)
}

/// The tokens of the caller's grants. A person may commit for any agent that works in the same
/// worktree, so where nothing says who is calling, those are the grants that were taken there.
fn own_tokens(repo: &Repository) -> BTreeSet<u64> {
    let who = Identity::of_shell(repo);
    let mut tokens = BTreeSet::new();
    for record in Record::all(repo) {
        let own = record.holds.iter().filter(|hold| match &who {
            Some(who) => who.includes(&record.holder),
            None => hold.worktree == repo.root,
        });
        tokens.extend(own.map(|hold| hold.grant.token));
    }
    tokens
}
