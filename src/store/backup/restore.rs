//! Restoring a backup, a part at a time.

use serde::Serialize;

use super::close;
use crate::protocol::answer::{Answer, Reply, RestoreProgress};
use crate::protocol::part::Part;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{Restore, StartRestore};
use crate::store::generated::{admit_part, remove_purged, restore as sql, start_restore as start};
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain, only_if};

pub fn plan_start(nonce: &mut dyn FnMut() -> u64, request: &StartRestore) -> Vec<Statement> {
    let (prefix, restore) = (&request.prefix, Some(&*request.id));
    let mut statements = start::Params {
        nonce: nonce(),
        prefix,
        restore,
        ranges: close::overlapping(prefix).param(),
        replace: request.replace,
        is_copy: request.is_copy,
        token_floor: request.token_floor,
    }
    .plan();
    statements.extend(close::plan_clear(nonce(), prefix, restore));
    statements
}

pub fn started(returned: &Returned) -> Reply {
    let row = start::Rows::read(returned)?.answer;
    if row.position.is_some() || row.is_done {
        let more = close::has_more(returned)?.unwrap_or(false);
        return Ok(progress(row.position, more, Vec::new()));
    }
    if let Some(prefix) = row.around {
        return Err(close::refusal(row.is_restoring, &prefix));
    }
    let found = match (row.closed, row.occupant) {
        (Some(_), _) if row.is_restoring => "Another restore here is unfinished.".into(),
        (Some(prefix), _) => format!("The prefix {} has moved away from here.", quote(&prefix)),
        _ if row.was_done => {
            "This backup was restored here before, and has been used since.".into()
        }
        (None, lease) => format!(
            "There is data here already, such as the lease {}.",
            quote(&lease.unwrap_or_default())
        ),
    };
    let detail = format!("{found} Nothing was changed. To overwrite what is here, add `replace`.");
    Err(Refusal::new(Code::NotEmpty, detail))
}

pub fn plan(next_nonce: &mut dyn FnMut() -> u64, request: &Restore) -> Vec<Statement> {
    fn json(list: &impl Serialize) -> String {
        serde_json::to_string(list).unwrap_or_default()
    }
    let empty = Part::default();
    let part = request.part.as_deref().unwrap_or(&empty);
    let (admitted, nonce, tasks) = (next_nonce(), next_nonce(), &json(&part.tasks));
    let (prefix, restore) = (&*request.prefix, Some(&*request.id));
    let has_tasks = part.purged.len() + part.tasks.len() + part.dependencies.len() > 0;
    chain([
        admit_part::Params {
            nonce: admitted,
            prefix,
            restore,
            position: request.position,
            step: close::STEP,
            purged: &json(&part.purged),
            cleared: &json(&part.cleared),
            drops_values: part.purged.len() + part.cleared.len() > 0,
            tasks,
            has_tasks,
        }
        .plan(),
        only_if(has_tasks, || {
            chain([
                steps::count(admitted),
                remove_purged::Params { nonce: admitted }.plan(),
            ])
        }),
        sql::Params {
            admitted,
            nonce,
            prefix,
            restore,
            removed: &json(&part.removed),
            leases: &json(&part.leases),
            values: &json(&part.values),
            tasks,
            dependencies: &json(&part.dependencies),
            queues: &json(&part.queues),
            has_queues: !part.queues.is_empty(),
            keys: &json(&part.keys),
            moved: &json(&part.moved),
            highest_token: part.highest_token(),
            has_tasks,
            has_keys: !part.keys.is_empty(),
            finishes: request.part.is_none(),
        }
        .plan(),
        only_if(has_tasks, || steps::count(nonce)),
    ])
}

pub fn outcome(returned: &Returned, request: &Restore) -> Reply {
    let sql::Rows { answer, skipped } = sql::Rows::read(returned)?;
    if answer.position.is_none() && !answer.is_done {
        let detail = "No restore with this id and prefix is in progress. It was never started, or another has replaced it.";
        return Err(Refusal::new(Code::NotFound, detail));
    }
    let more = answer.position == Some(request.position);
    let skipped = skipped.into_iter().map(|key| key.name).collect();
    Ok(progress(answer.position, more, skipped))
}

/// A restore that has finished has no position.
fn progress(position: Option<u64>, more: bool, keys_skipped: Vec<String>) -> Answer {
    Answer::Restore(RestoreProgress {
        position: position.unwrap_or(0),
        more,
        done: position.is_none(),
        keys_skipped,
    })
}
