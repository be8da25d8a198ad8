//! `repo status`: who holds what, and why.

use clap::Args;
use fencepost::{Client, HolderFilter};
use serde_json::json;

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
        let mut answer = json!({"prefix": repo.prefix, "holders": found.holders,
            "waiting": found.waiting, "more": found.more});
        for list in ["holders", "waiting"] {
            for item in answer[list].as_array_mut().into_iter().flatten() {
                item["path"] = json!(repo.shown(item["lease"].as_str().unwrap_or_default()));
            }
        }
        return out.json(&answer);
    }
    let mut rows = vec![
        ["PATH", "HOLDER", "MODE", "LEFT", "WHY"]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(found.holders.iter().map(|it| {
        let (left, why) = (text::span(it.remaining_ms), obstacle::why(&json!(it.meta)));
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
