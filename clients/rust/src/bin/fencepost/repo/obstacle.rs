//! Saying who is in the way, in words that a person or a model can act on.

use fencepost::{Conflict, Error, Holders};
use serde_json::Value;
use serde_json::value::RawValue;

use super::repository::Repository;
use crate::exit::{Failure, HELD};
use crate::text;

/// How many obstacles a message names.
const NAMED: usize = 5;

/// The grants of `holders` that `in_the_way` picks, by lease and token.
pub fn among(holders: &Holders, in_the_way: impl Fn(&str, u64) -> bool) -> Vec<Conflict> {
    let picked = holders
        .holders
        .iter()
        .filter(|it| in_the_way(&it.lease, it.token));
    picked
        .filter_map(|it| serde_json::from_str(&serde_json::to_string(it).ok()?).ok())
        .collect()
}

fn sentence(repo: &Repository, grant: &Conflict) -> String {
    let (path, holder) = (repo.shown(&grant.lease), &grant.holder);
    let how = match grant.mode.as_deref() {
        Some("shared") => "held for reading",
        _ => "held",
    };
    // Another agent wrote this, so it is quoted and kept short.
    let why = match text::clip(&why(grant.meta.as_deref()), 200) {
        why if why.is_empty() => why,
        why => format!(" ({why:?})"),
    };
    let left = text::span(grant.remaining_ms);
    format!("{path} is {how} by {holder}{why}, for {left} more unless renewed.")
}

/// The reason and the branch in a grant's `meta`.
pub fn why(meta: Option<&RawValue>) -> String {
    let meta: Value = meta
        .and_then(|it| serde_json::from_str(it.get()).ok())
        .unwrap_or_default();
    let reason = meta["reason"].as_str().map(str::to_owned);
    let branch = meta["branch"].as_str().map(|it| format!("on {it}"));
    Vec::from_iter(reason.into_iter().chain(branch)).join(", ")
}

/// The refusal that these obstacles cause, ending in `advice`.
pub fn refusal(repo: &Repository, obstacles: &[Conflict], advice: &str) -> Failure {
    Failure::Coded(HELD, "held", words(repo, obstacles, advice))
}

pub fn words(repo: &Repository, obstacles: &[Conflict], advice: &str) -> String {
    let mut sentences = Vec::from_iter(obstacles.iter().take(NAMED).map(|it| sentence(repo, it)));
    match obstacles.len() {
        0 => sentences.push("Another holder is waiting for it, and is next.".to_owned()),
        count if count > NAMED => sentences.push(format!("So are {} more.", count - NAMED)),
        _ => {}
    }
    format!("{} {advice}", sentences.join(" "))
}

/// `failure`, in terms of paths if it is the service's `held`.
pub fn explained(repo: &Repository, failure: Failure, advice: &str) -> Failure {
    match &failure {
        Failure::Client(Error::Held(problem)) => refusal(repo, &problem.conflicts(), advice),
        _ => failure,
    }
}
