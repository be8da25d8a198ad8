//! Acquire and claim, with their place among the waiters.

use super::generated::acquire as sql;
use super::generated::shared::{Caller, Granted};
use super::obstacles;
use super::op::{Op, Outcome};
use super::presented;
use super::ranges::queue_of;
use super::rows::{Returned, Unreadable, raw, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, ClaimedTask, Grant, Reply};
use crate::protocol::digest::digest;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{Acquire, Request};

/// What an attempt and a poll both derive from the request.
pub struct Derived {
    pub list: String,
    /// Equal for two requests that may use the same secret.
    pub request: String,
    pub any: bool,
    pub limit: u64,
    /// By name, and without the statements that a first attempt seldom needs.
    pub is_brief: bool,
    pub has_tasks: bool,
    /// The names share a budget of rows, and of lists of waiters.
    pub max_scan: u64,
    pub max_lists: u64,
    pub stay_ms: u64,
}

impl Derived {
    pub fn of(op: &Op, request: &Acquire) -> Self {
        let (kind, names) = identify(request);
        let count = request.leases.names().len() as u64 * op.batch_size;
        let limit = request.from_queue.and_then(|from| from.limit).unwrap_or(1);
        let is_brief = op.is_brief && request.from_queue.is_none();
        let may_be_task = |name| !is_brief && queue_of(name).is_some();
        Self {
            is_brief,
            request: digest([kind, &request.holder, &names]),
            list: list_of(request),
            any: kind == "claim",
            limit: limit.min(limits::TASKS_PER_CLAIM / op.batch_size).max(1),
            has_tasks: kind == "queue" || request.names().into_iter().any(may_be_task),
            max_scan: (256 / count).max(4),
            max_lists: (2048 / count).max(8),
            stay_ms: request.wait_ms + limits::LAPSE_MS,
        }
    }

    pub fn caller<'a>(&'a self, request: &'a Acquire) -> Caller<'a> {
        Caller {
            secret_hash: request.secret.hash(),
            request: &self.request,
            holder: &request.holder,
            ttl_ms: request.ttl_ms,
            meta: request.meta.as_deref(),
        }
    }
}

fn acquires<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Acquire)> {
    ops.iter().filter_map(|op| match &op.request {
        Request::Acquire(request) => Some((*op, request)),
        _ => None,
    })
}

/// The kind of request, and a digest of its names.
fn identify(request: &Acquire) -> (&'static str, String) {
    let mut sorted: Vec<&str> = request.leases.names().iter().map(|name| &**name).collect();
    sorted.sort_unstable();
    let kind = match request {
        Acquire {
            from_queue: Some(_),
            ..
        } => "queue",
        Acquire { any: true, .. } => "claim",
        Acquire { shared: true, .. } => "shared",
        Acquire { .. } => "acquire",
    };
    (kind, digest(sorted))
}

/// Equal for those who wait for the same names in the same way.
pub fn list_of(request: &Acquire) -> String {
    match identify(request) {
        ("acquire", names) => names,
        (kind, names) => digest([kind, &names]),
    }
}

/// `all` are `op` and any others that claim from the same queue together with it.
pub fn plan(nonce: u64, op: &Op, request: &Acquire, all: &[&Op]) -> Vec<Statement> {
    let each: Vec<_> = acquires(all)
        .map(|(op, it)| (Derived::of(op, it), it))
        .collect();
    let Some((derived, _)) = each.first() else {
        return Vec::new();
    };
    let together = all.len() > 1;
    let (waits, by_name) = (request.wait_ms > 0, request.from_queue.is_none());
    // A secret that was made for this request, which does not wait, has no place in the queue.
    let departs = by_name && !derived.is_brief && (waits || request.has_waited || !request.minted);
    let mut statements = sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        scope: op.caller.scope().within(""),
        names: request.names(),
        queue: request.queue().map(|queue| &**queue),
        any: derived.any,
        shared: request.shared,
        limit: if together {
            all.len() as u64
        } else {
            derived.limit
        },
        callers: each
            .iter()
            .map(|(derived, it)| derived.caller(it))
            .collect(),
        together,
        is_brief: derived.is_brief || together,
        is_full: !derived.is_brief && !together,
        list: &derived.list,
        request: &derived.request,
        holder: if together { "" } else { &request.holder },
        secret_hash: Some(request.secret.hash()),
        if_token: request.if_token,
        takeover: request.takeover,
        has_tasks: derived.has_tasks,
        joins: waits,
        has_waited: request.has_waited,
        departs,
        queues: departs || (by_name && waits),
        first_wait: by_name && waits && !request.has_waited,
        idles: !by_name && waits && !together,
        stay_ms: derived.stay_ms,
        max_scan: derived.max_scan,
        max_lists: derived.max_lists,
        reserve_for: None,
    }
    .plan();
    if !together {
        statements.extend(obstacles::plan(op, request, derived, None));
    }
    statements
}

pub fn outcomes(returned: &Returned, ops: &[&Op]) -> Result<Vec<Outcome>, Unreadable> {
    let sql::Rows {
        answer,
        tasks,
        enqueue,
    } = sql::Rows::read(returned)?;
    let is_new = answer.first().is_some_and(|row| row.applied);
    if ops.len() > 1 {
        // The tasks went to the first callers, in order.
        let mut served = answer
            .chunk_by(|a, b| a.token == b.token)
            .filter(|_| is_new);
        let mut next = |request| {
            served
                .next()
                .map_or(Ok(Answer::TryAgain), |rows| reply(request, rows, &tasks))
        };
        return Ok(acquires(ops)
            .map(|(_, request)| next(request).into())
            .collect());
    }
    let (op, request) = acquires(ops).next().ok_or(Unreadable)?;
    let outcome = if !is_new && enqueue.is_none() && obstacles::needs_full_form(returned)? {
        Ok(Answer::TryAgain).into()
    } else if answer.is_empty() {
        obstacles::after_attempt(returned, op, request)
            .unwrap_or_else(|refusal| Err(refusal).into())
    } else {
        reply(request, &answer, &tasks).into()
    };
    Ok(vec![outcome])
}

/// The answer when the secret has acquired something, now or earlier.
fn reply(request: &Acquire, rows: &[Granted], tasks: &[sql::Task]) -> Reply {
    let first = rows.first().ok_or(Unreadable)?;
    let replayed = !first.applied;
    require_key(first.known || first.applied)?;
    if !first.same_request {
        return Err(secret_reused());
    }
    let is_granted = |name: &&str| rows.iter().any(|row| row.lease == *name);
    let (names, is_several): (Vec<&str>, _) = match (request.queue(), request.from_queue) {
        (Some(queue), Some(from)) => {
            let mut claimed: Vec<_> = rows
                .iter()
                .map(|row| &*row.lease)
                .filter(|name| queue_of(name) == Some(queue))
                .collect();
            claimed.sort_by_key(|name| tasks.iter().position(|task| task.lease == *name));
            (claimed, from.limit.is_some())
        }
        _ if request.any => {
            // The list may also name a lease that the chosen task needs.
            let has_needs = |name: &str| {
                tasks
                    .iter()
                    .any(|it| it.lease == name && it.names.is_some())
            };
            let granted = request.names().into_iter().filter(is_granted);
            (
                Vec::from_iter(granted.min_by_key(|name| !has_needs(name))),
                false,
            )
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
    let grant_of = |row: &Granted| presented::grant(row, &request.secret, replayed);
    let each = names.iter().map(|name| {
        let mut grant = grant_of(
            rows.iter()
                .find(|row| row.lease == *name)
                .ok_or(Unreadable)?,
        )?;
        if let Some(task) = tasks.iter().find(|task| task.lease == *name) {
            let needs: Vec<String> = serde_json::from_str(task.names.as_deref().unwrap_or("[]"))
                .map_err(|_| Unreadable)?;
            let is_needed = |row: &&Granted| {
                row.fault.is_none() && row.lease != *name && needs.contains(&row.lease)
            };
            let also: Vec<Grant> = rows
                .iter()
                .filter(is_needed)
                .map(grant_of)
                .collect::<Result<_, _>>()?;
            grant.also = task.names.is_some().then_some(also);
            grant.task = Some(claimed(task));
        }
        Ok(grant)
    });
    Ok(presented::answer(
        is_several,
        each.collect::<Result<_, Unreadable>>()?,
    )?)
}

fn claimed(task: &sql::Task) -> ClaimedTask {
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
