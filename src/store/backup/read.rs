//! Reading a backup, a page at a time.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::close;
use super::parts::Parts;
use crate::protocol::answer::{Answer, BackupPage, Reply};
use crate::protocol::limits;
use crate::protocol::part::{Purged, Removed, Task, Value};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{Backup, BackupCursor, Stage};
use crate::store::generated::backup as sql;
use crate::store::rows::{Returned, Unreadable};
use crate::store::sql::Statement;

/// How many positions in the history each event has, as in backup.sql.
const PER_EVENT: u64 = 1024;
const KEYS_PER_PAGE: u64 = 500;

fn stage_of(request: &Backup) -> Stage {
    let stage = request.cursor.as_ref().map(|cursor| cursor.stage.clone());
    stage.unwrap_or(Stage::Leases(String::new()))
}

pub fn plan(request: &Backup) -> Vec<Statement> {
    let (prefix, stage) = (request.prefix.as_str(), stage_of(request));
    let (from, key, task, taken_at) = match &stage {
        Stage::Leases(lease) => (prefix.max(lease), "", 0, None),
        Stage::Values(lease, key) => (prefix.max(lease), key.as_str(), 0, None),
        Stage::Tasks(id) => ("", "", *id, None),
        Stage::Queues(name) => (prefix.max(name), "", 0, None),
        Stage::Changes => ("", "", 0, None),
        Stage::Keys(name, taken_at) => (name.as_str(), "", 0, Some(*taken_at)),
    };
    let cursor = request.cursor.as_ref();
    let (seen_id, seen_nonce) = cursor.map_or((0, 0), |cursor| cursor.seen);
    sql::Params {
        prefix,
        scope: vec![prefix],
        from,
        key,
        task,
        taken_at,
        position: cursor.map_or(0, |cursor| cursor.position),
        seen_id,
        seen_nonce,
        limit: request.limit,
        max_keys: request.limit.min(KEYS_PER_PAGE),
        max_bytes: limits::PAGE_BYTES,
        ranges: close::overlapping(prefix).param(),
        stage: match stage {
            Stage::Leases(_) => "leases",
            Stage::Values(..) => "values",
            Stage::Tasks(_) => "tasks",
            Stage::Queues(_) => "queues",
            Stage::Changes => "changes",
            Stage::Keys(..) => "keys",
        },
        lists_keys: matches!(stage, Stage::Changes | Stage::Keys(..)),
    }
    .plan()
}

pub fn outcome(returned: &Returned, request: &Backup) -> Reply {
    let rows = sql::Rows::read(returned)?;
    let (source, stage) = (rows.source, stage_of(request));
    require_sound(&source, request)?;
    let mut items = rows.page;
    let fitting = items.iter().take_while(|item| item.fits).count();
    let rest = items.drain(fitting..).next();
    let is_following = matches!(stage, Stage::Changes);
    let is_copy = matches!(stage, Stage::Values(..) | Stage::Tasks(_));
    let copied = items
        .iter()
        .filter(|item| is_copy && item.task_record.as_ref().or(item.value.as_ref()).is_some());
    let copied = copied.count() as u64;
    let rereads_tasks = items.iter().any(|item| item.rereads_tasks);
    let mut parts = records(items, request, is_following)?;

    let end = (source.id + 1) * PER_EVENT;
    let position = match &request.cursor {
        Some(cursor) if !is_following => cursor.position,
        _ => (rest.as_ref().filter(|_| is_following)).map_or(end, |item| item.position),
    };
    let is_open = !request.is_copy && !request.prefix.is_empty() && !source.is_closed;
    let must_close = is_following && rest.is_none() && !rereads_tasks && is_open;
    let mut taken_at = None;
    let mut list_keys = |parts: &mut Parts, at| -> Result<_, Unreadable> {
        let mut keys = rows.keys.iter();
        let page = keys
            .by_ref()
            .take(request.limit.min(KEYS_PER_PAGE) as usize);
        for json in page.filter_map(|key| key.record.as_deref()) {
            parts.add(|part| &mut part.keys, parse(json)?);
        }
        taken_at = Some(at);
        Ok(keys.next().map(|key| Stage::Keys(key.name.clone(), at)))
    };
    let next = match (stage, rest) {
        (Stage::Leases(_), Some(item)) => Some(Stage::Leases(item.lease.ok_or(Unreadable)?)),
        (Stage::Leases(_), None) => Some(Stage::Values(String::new(), String::new())),
        (Stage::Values(..), Some(item)) => {
            let (lease, key) = item.lease.zip(item.key).ok_or(Unreadable)?;
            Some(Stage::Values(lease, key))
        }
        (Stage::Values(..), None) => Some(Stage::Tasks(0)),
        (Stage::Tasks(_), Some(item)) => Some(Stage::Tasks(item.position)),
        (Stage::Changes, _) if rereads_tasks => Some(Stage::Tasks(0)),
        (Stage::Tasks(_), None) => Some(Stage::Queues(String::new())),
        (Stage::Queues(_), Some(item)) => Some(Stage::Queues(item.lease.ok_or(Unreadable)?)),
        (Stage::Queues(_), None) | (Stage::Changes, Some(_)) => Some(Stage::Changes),
        (Stage::Changes, None) if must_close => Some(Stage::Changes),
        (Stage::Changes, None) => {
            for prefix in source.moved {
                parts.add(|part| &mut part.moved, prefix);
            }
            list_keys(&mut parts, source.now)?
        }
        (Stage::Keys(_, at), _) => list_keys(&mut parts, at)?,
    };
    let cursor = |stage| BackupCursor {
        prefix: request.prefix.clone(),
        stage,
        position,
        seen: (source.id, source.nonce),
        rewrites: source.rewrites,
    };
    Ok(Answer::Backup(BackupPage {
        parts: parts.finish(),
        copied,
        estimate: source.estimate,
        behind: is_following.then(|| end.saturating_sub(position).div_ceil(PER_EVENT)),
        must_close,
        taken_at: taken_at.filter(|_| next.is_none()),
        token_floor: source.last_token,
        next: next.map(|stage| cursor(stage).encode()),
    }))
}

/// Refuses to go on where the pages would not add up to a state that existed.
fn require_sound(source: &sql::Source, request: &Backup) -> Result<(), Refusal> {
    if let Some(prefix) = &source.barred {
        return Err(close::refusal(source.is_restoring, prefix));
    }
    let is_broken = |it: &BackupCursor| !source.is_continuous || it.rewrites != source.rewrites;
    if request.cursor.as_ref().is_some_and(is_broken) {
        let detail = "Since this backup began, data was restored or discarded, or the history that it follows was trimmed. \
                      Start it again. If it takes longer than EVENT_RETENTION_MS, raise that.";
        return Err(Refusal::new(Code::CursorGone, detail));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Unreadable> {
    serde_json::from_str(json).map_err(|_| Unreadable)
}

/// Purges and erasures come first, since the rest was read after them. Tasks keep the order of their ids.
fn records(
    mut items: Vec<sql::Item>,
    request: &Backup,
    is_following: bool,
) -> Result<Parts, Refusal> {
    #[derive(Deserialize)]
    struct Purge {
        met: u8,
        below: Option<String>,
    }
    let mut parts = Parts::default();
    for item in &items {
        if let (Some(lease), Some(json)) = (item.lease.clone(), &item.purge) {
            let Purge { met, below } = parse(json)?;
            let met = met == 1;
            parts.add(|part| &mut part.purged, Purged { lease, met, below });
        }
        if let Some(json) = &item.cleared {
            parts.add(|part| &mut part.cleared, parse(json)?);
        }
    }
    items.sort_by_key(|item| item.task_id);
    items.dedup_by(|a, b| a.task_id.is_some() && a.task_id == b.task_id);
    for mut item in items {
        let (lease, key) = (item.lease.take().ok_or(Unreadable)?, item.key.take());
        if let Some(json) = &item.queue_record {
            parts.add(|part| &mut part.queues, parse(json)?);
            continue;
        }
        if let Some(json) = &item.task_record {
            let mut task: Task = parse(json)?;
            if !request.is_copy {
                require_movable(&task, &item.until, &request.prefix)?;
            }
            // All that it waited for has finished, and it has yet to be told.
            if task.suspended && item.waits && item.until.is_empty() && task.status != "cancelled" {
                (task.status, task.suspended) = ("ready".into(), false);
            }
            parts.add(|part| &mut part.tasks, task);
            parts.add_dependencies(&lease, |it| &mut it.after, &item.after);
            parts.add_dependencies(&lease, |it| &mut it.until, &item.until);
            parts.add_dependencies(&lease, |it| &mut it.inputs, &item.inputs);
            parts.add_dependencies(&lease, |it| &mut it.awaited, &item.awaited);
        }
        match (item.value.take(), &item.lease_record) {
            (Some(text), _) => parts.add_value(value(lease, key, text, item).ok_or(Unreadable)?),
            (None, Some(json)) => parts.add(|part| &mut part.leases, parse(json)?),
            _ if is_following && !item.is_kept => {
                parts.add(|part| &mut part.removed, Removed { lease, key })
            }
            _ => {}
        }
    }
    Ok(parts)
}

fn value(lease: String, key: Option<String>, text: String, item: sql::Item) -> Option<Value> {
    Some(Value {
        lease,
        key: key?,
        token: item.token?,
        seq: item.seq?,
        holder: item.holder?,
        written_at: item.written_at?,
        continues: false,
        text,
    })
}

/// A task that moved would be granted the leases that it needs by the other deployment. That holds
/// for a finished one too, which can be retried or reopened there.
fn require_movable(task: &Task, until: &[String], prefix: &str) -> Result<(), Refusal> {
    let mut needs = task.names.iter().flatten().chain(until);
    let Some(name) = needs.find(|name| !name.starts_with(prefix)) else {
        return Ok(());
    };
    let problem = format!(
        "cannot move while its task {} needs the lease {}, which stays here. Let that task finish or cancel it, and then purge it.",
        quote(&task.lease),
        quote(name)
    );
    Err(Refusal::invalid("prefix", problem))
}
