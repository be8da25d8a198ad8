//! Granting what has been offered, and the answer of a secret that has a grant.

use super::asking::Asking;
use super::presented;
use crate::protocol::answer::{ClaimedTask, Grant, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::store::generated::types::Granted;
use crate::store::generated::{claimed, grant as sql, replay};
use crate::store::op::Form;
use crate::store::ranges::queue_of;
use crate::store::rows::{Returned, Unreadable, raw};
use crate::store::sql::Statement;

/// `all` are `first` alone, or those that claim from one queue together.
pub fn plan(nonce: u64, first: &Asking, all: &[Asking]) -> Vec<Statement> {
    let callers = all.iter().map(|asking| sql::Caller {
        secret_hash: asking.request.secret.hash(),
        request: &asking.digest,
        holder: &asking.request.holder,
        ttl_ms: asking.request.ttl_ms,
        first_ms: asking.request.first_ms(),
        provisional: asking.request.is_provisional,
        meta: asking.request.meta.as_deref(),
    });
    let Asking { op, request, .. } = first;
    sql::Params {
        nonce,
        callers: callers.collect(),
        principal: first.principal(),
        shared: request.shared,
        takeover: request.takeover,
        may_overtake: !request.shared
            && request.leases.names().iter().any(|name| name.contains('/')),
        may_be_reserved: op.form == Form::Full,
    }
    .plan()
}

/// Finds what the secret acquired before.
pub fn plan_replay(nonce: u64, asking: &Asking) -> Vec<Statement> {
    replay::Params {
        nonce,
        request: &asking.digest,
        secret_hash: asking.secret_hash(),
    }
    .plan()
}

/// Finds the tasks among the grants.
pub fn plan_tasks(all: &[Asking]) -> Vec<Statement> {
    let secret_hashes = all.iter().filter_map(Asking::secret_hash).collect();
    claimed::Params { secret_hashes }.plan()
}

/// The answers of as many of `all`, from the first, as have just been granted something.
pub fn made(returned: &Returned, all: &[Asking]) -> Result<Vec<Reply>, Unreadable> {
    let mut rows = sql::Rows::read(returned)?.decide;
    let tasks = claimed::Rows::read(returned)?.tasks;
    rows.sort_by_key(|row| row.token);
    let each = rows.chunk_by(|a, b| a.token == b.token).zip(all);
    let answer = |(rows, asking): (&[sql::New], &Asking)| {
        let rows: Vec<_> = rows.iter().map(|row| granted(row, asking)).collect();
        reply(asking, &rows, &tasks)
    };
    Ok(each.map(answer).collect())
}

/// The answer if the secret acquired something before.
pub fn replayed(returned: &Returned, asking: &Asking) -> Result<Option<Reply>, Unreadable> {
    let rows = replay::Rows::read(returned)?.grants;
    let tasks = claimed::Rows::read(returned)?.tasks;
    Ok((!rows.is_empty()).then(|| reply(asking, &rows, &tasks)))
}

fn granted(row: &sql::New, asking: &Asking) -> Granted {
    Granted {
        known: true,
        applied: true,
        lease: row.lease.clone(),
        token: row.token,
        latest: Some(row.token),
        is_owner: true,
        ended: None,
        shared: asking.request.shared,
        holder: Some(asking.request.holder.to_string()),
        principal: Some(asking.principal().into()),
        ttl_ms: Some(asking.request.ttl_ms),
        acquired_at: Some(row.acquired_at),
        expires_at: Some(row.expires_at),
        remaining_ms: Some(row.expires_at - row.acquired_at),
        previous: row.previous.clone(),
        tied: row.tied.clone(),
        provisional: asking.request.is_provisional,
    }
}

/// The names that end together with this one, the task first. None if it is on its own.
fn tied(row: &Granted) -> Vec<String> {
    let names = row
        .tied
        .as_deref()
        .filter(|_| row.latest == Some(row.token));
    (names.and_then(|json| serde_json::from_str(json).ok())).unwrap_or_default()
}

fn reply(asking: &Asking, rows: &[Granted], tasks: &[claimed::Task]) -> Reply {
    let request = asking.request;
    let row_of = |name: &str| rows.iter().find(|row| row.lease == name);
    let is_chosen = |row: &&Granted| tied(row).first().is_none_or(|task| *task == row.lease);
    let (names, is_several): (Vec<&str>, _) = match (request.queue(), request.from_queue) {
        (Some(queue), Some(from)) => {
            let chosen = rows.iter().filter(is_chosen).map(|row| &*row.lease);
            let mut claimed: Vec<_> = chosen
                .filter(|name| queue_of(name) == Some(queue))
                .collect();
            claimed.sort_by_key(|name| tasks.iter().position(|task| task.lease == *name));
            (claimed, from.limit.is_some())
        }
        // The list may also name a lease that the chosen task needs.
        _ if request.any => {
            let granted = request.names().into_iter().filter_map(row_of);
            let chosen = granted.min_by_key(|row| !is_chosen(row));
            (Vec::from_iter(chosen.map(|row| &*row.lease)), false)
        }
        _ => (request.names(), request.leases.is_several()),
    };
    // Clean-up may have forgotten a task's grant, and not yet those of the other leases that it needed.
    if names.is_empty() {
        return Err(secret_reused());
    }
    presented::require_held(&names, is_several, rows).map_err(|refusal| match request.any {
        true => Refusal {
            detail: used_claim(&refusal),
            ..refusal
        },
        false => refusal,
    })?;
    let grant_of = |name: &str| {
        let row = row_of(name).ok_or(Unreadable)?;
        presented::grant(row, &request.secret, !row.applied)
    };
    let each = names.iter().map(|name| {
        let mut grant = grant_of(name)?;
        if let Some(task) = tasks.iter().find(|task| task.lease == *name) {
            let others = row_of(name).map(tied).unwrap_or_default();
            let also = others.iter().filter(|other| other != name);
            let also: Vec<Grant> = also
                .map(|other| grant_of(other))
                .collect::<Result<_, _>>()?;
            grant.also = (!also.is_empty()).then_some(also);
            grant.task = Some(claimed(task));
        }
        Ok(grant)
    });
    Ok(presented::answer(
        is_several,
        each.collect::<Result<_, Unreadable>>()?,
    )?)
}

fn claimed(task: &claimed::Task) -> ClaimedTask {
    ClaimedTask {
        id: task
            .lease
            .strip_prefix(&task.queue)
            .unwrap_or(&task.lease)
            .into(),
        payload: raw(task.payload.clone()),
        attempt: task.attempt,
        max_attempts: task.max_attempts,
        last_error: task.last_error.clone(),
        reopened_token: task.reopened_token,
    }
}

pub fn secret_reused() -> Refusal {
    let detail = "This secret has already been used, with another holder or other leases, or has left. \
                  A secret names one acquisition: make a new one.";
    Refusal::new(Code::SecretReused, detail)
}

/// The refusal of a grant would tell a worker to stop, when there may be plenty left to claim.
fn used_claim(refusal: &Refusal) -> String {
    let lease = quote(refusal.facts.lease.as_deref().unwrap_or_default());
    format!(
        "This secret has already claimed {lease}, and that grant has ended. \
         That says nothing of the other work: claim again with a new secret."
    )
}
