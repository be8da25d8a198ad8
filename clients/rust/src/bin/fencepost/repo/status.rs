//! `repo status`: who holds what, and why.

use clap::Args;
use fencepost::{Client, Holder, HolderFilter, Waiting};
use serde::Serialize;

use super::obstacle;
use super::repository::Repository;
use crate::exit::Failure;
use crate::output::Output;
use crate::text;

#[derive(Args)]
pub struct StatusArgs {
    /// Only the holds that touch this path
    pub path: Option<String>,
}

/// Not built with `json!`, which would round the numbers in a `meta`.
#[derive(Serialize)]
struct Status<'a> {
    prefix: &'a str,
    holders: Vec<WithPath<&'a Holder>>,
    waiting: Vec<WithPath<&'a Waiting>>,
    more: bool,
}

#[derive(Serialize)]
struct WithPath<T> {
    path: String,
    #[serde(flatten)]
    it: T,
}

pub fn status(
    repo: &Repository,
    client: &Client,
    out: Output,
    args: &StatusArgs,
) -> Result<(), Failure> {
    let lease = match &args.path {
        Some(typed) => repo.lease_typed(typed)?.0,
        None => repo.prefix.clone(),
    };
    let mut found = client.holders(HolderFilter::overlapping(&lease).most())?;
    found
        .holders
        .sort_by_key(|it| (repo.shown(&it.lease), it.token));
    if out.json {
        let holders = found.holders.iter().map(|it| WithPath {
            path: repo.shown(&it.lease),
            it,
        });
        let waiting = found.waiting.iter().map(|it| WithPath {
            path: repo.shown(&it.lease),
            it,
        });
        return out.json(&Status {
            prefix: &repo.prefix,
            holders: holders.collect(),
            waiting: waiting.collect(),
            more: found.more,
        });
    }
    let mut rows = vec![
        ["PATH", "HOLDER", "MODE", "LEFT", "WHY"]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(found.holders.iter().map(|it| {
        let (left, why) = (
            text::span(it.remaining_ms),
            obstacle::why(it.meta.as_deref()),
        );
        vec![
            repo.shown(&it.lease),
            it.holder.clone(),
            it.mode.clone(),
            left,
            text::clip(&why, 80),
        ]
    }));
    rows.extend(found.waiting.iter().map(|it| {
        let since = format!("since {}", text::instant(it.since));
        vec![
            repo.shown(&it.lease),
            it.holder.clone(),
            "waiting".into(),
            "-".into(),
            since,
        ]
    }));
    if rows.len() == 1 {
        return out.line(&text::inert(&format!(
            "Nothing is held in {}.",
            repo.shown(&lease)
        )));
    }
    if found.more {
        out.note("There is more than one list can show. Name a path to see the rest.");
    }
    out.rows(&rows)
}
