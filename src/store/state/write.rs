//! Any number of fenced writes at once, and the commit, whose writes apply all or none.

use crate::protocol::answer::{Answer, Committed, Reply, Written};
use crate::protocol::refusal::{Code, Lost, Refusal};
use crate::protocol::request::{self, Commit, Request, Then, Write};
use crate::protocol::text::Secret;
use crate::store::generated::types::{Keep, Presented, WriteDetail};
use crate::store::generated::{keep, settle_kept, write, written as sql};
use crate::store::leases::presented;
use crate::store::op::Op;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::{Pairs, Statement};
use crate::store::steps::{self, chain, only_if};
use crate::store::tasks::enqueue;

fn writes<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Write)> {
    ops.iter()
        .flat_map(|op| op.writes().iter().map(move |write| (*op, write)))
}

fn row<'a>(request: u64, base: Presented<'a>, write: &'a Write) -> Presented<'a> {
    let keys: Vec<&str> = write.changes.keys().map(|key| &**key).collect();
    let deleted = write.changes.iter().filter(|(_, value)| value.is_none());
    Presented {
        request,
        seq: Some(write.seq),
        digest: Some(&write.digest),
        renews: write.then == Some(Then::Renew),
        ending: match write.then {
            Some(Then::End(ending)) => Some(ending.as_str()),
            Some(Then::Renew) | None => None,
        },
        first_key: keys.first().copied(),
        detail: Some(WriteDetail {
            seq: write.seq,
            keys,
            deleted: deleted.map(|(key, _)| &**key).collect(),
            keep: write.keep,
        }),
        ..base
    }
}

/// Values stay out of `:presented`, of which SQLite copies a whole row each time it reads a column.
fn changes(write: &Write) -> Pairs<'_, Option<&str>> {
    Pairs(
        write
            .changes
            .iter()
            .map(|(key, value)| (&**key, value.as_deref()))
            .collect(),
    )
}

fn keeps<'a>(ops: &[&'a Op]) -> Vec<Keep<'a>> {
    let keep = |(op, write): (&'a Op, &'a Write)| {
        Some(Keep {
            keep: write.keep?,
            key_id: &op.caller.key_id,
            lease: write.grant.leases.names().first()?,
            token: write.grant.token,
            secret_hash: write.grant.secret.as_ref().map(Secret::hash),
            seq: write.seq,
            keys: write.changes.keys().map(|key| &**key).collect(),
        })
    };
    writes(ops).filter_map(keep).collect()
}

/// `ops` are plain writes, or else one write with follow-up tasks, or one commit.
pub fn plan(nonce: u64, ops: &[&Op]) -> Vec<Statement> {
    let thens = || writes(ops).filter_map(|(_, write)| Some((write.then?, write)));
    let ending = || thens().filter(|(then, _)| *then != Then::Renew);
    let ends = ending().next().is_some();
    let may_end_pause = ending().any(|(_, write)| {
        write
            .grant
            .leases
            .names()
            .iter()
            .any(|name| name.ends_with('/'))
    });
    let follow_up = writes(ops).find_map(|(op, write)| Some((op, write.enqueue.as_ref()?)));
    let has_keep = writes(ops).any(|(_, write)| write.keep.is_some());
    let write = write::Params {
        nonce,
        presented: presented(ops),
        changes: writes(ops).map(|(_, write)| changes(write)).collect(),
        together: ops
            .iter()
            .any(|op| matches!(op.request, Request::Commit(_))),
        renews: thens().any(|(then, _)| then == Then::Renew),
        enqueues: follow_up.is_some(),
    };
    chain([
        follow_up.map_or(Vec::new(), |(op, tasks)| enqueue::check(nonce, op, tasks)),
        only_if(has_keep, || keep::Params { keeps: keeps(ops) }.plan()),
        write.plan(),
        only_if(has_keep, || {
            let keeps = keeps(ops);
            settle_kept::Params { nonce, keeps }.plan()
        }),
        steps::apply_ends(nonce, ends),
        only_if(ends, || {
            chain([steps::call_next(nonce, None), steps::follow(nonce)])
        }),
        follow_up.map_or(Vec::new(), |(op, tasks)| {
            enqueue::add(nonce, op, tasks, true)
        }),
        only_if(ends || follow_up.is_some(), || steps::count(nonce)),
        only_if(may_end_pause, || steps::ring(nonce)),
        sql::Params {
            nonce,
            presented: presented(ops),
        }
        .plan(),
    ])
}

/// The writes, and after them the holds of a commit.
fn presented<'a>(ops: &[&'a Op]) -> Vec<Presented<'a>> {
    let mut presented: Vec<Presented> = (writes(ops).zip(0..))
        .flat_map(|((op, write), request)| {
            presented::rows(op, &write.grant).map(move |base| row(request, base, write))
        })
        .collect();
    for op in ops {
        if let Request::Commit(commit) = &op.request {
            let holds = (commit.holds.iter()).flat_map(|hold| presented::rows(op, hold));
            let request = commit.writes.len() as u64;
            presented.extend(holds.map(|hold| Presented { request, ..hold }));
        }
    }
    presented
}

pub fn outcomes(returned: &Returned, ops: &[&Op]) -> Result<Vec<Reply>, Unreadable> {
    let answer = sql::Rows::read(returned)?.answer;
    let unqueued = enqueue::refusal(returned)?;
    let mut rows = answer.iter();
    let reply = |write: &Write, row: &sql::Answer| {
        require_key(row.known || row.applied)?;
        if row.applied || row.same_write {
            let enqueued = write
                .enqueue
                .as_ref()
                .map(|tasks| enqueue::enqueued(returned, tasks));
            let enqueued = enqueued.transpose()?.map(|it| (it.added, it.existing));
            let (added, existing) = enqueued.unzip();
            return Ok(Answer::Written(Written {
                added,
                existing,
                ..written(write, row)
            }));
        }
        let refusal = lost(&write.grant, row, true)
            .or_else(|| outrun(write, row))
            .or_else(|| unqueued.clone());
        Err(refusal.unwrap_or_else(Refusal::undecided))
    };
    writes(ops)
        .map(|(_, write)| Ok(reply(write, rows.next().ok_or(Unreadable)?)))
        .collect()
}

pub fn committed(returned: &Returned, commit: &Commit) -> Reply {
    let rows = sql::Rows::read(returned)?.answer;
    let first = rows.first().ok_or(Unreadable)?;
    require_key(first.known || first.applied)?;
    let writes = || commit.writes.iter().zip(&rows);
    if writes().all(|(_, row)| row.applied || row.same_write) {
        let results = writes().map(|(write, row)| written(write, row)).collect();
        return Ok(Answer::Committed(Committed {
            results,
            replayed: !first.applied,
        }));
    }
    let grants = commit
        .writes
        .iter()
        .map(|write| (&write.grant, true))
        .chain(commit.holds.iter().map(|hold| (hold, false)));
    let refusals: Vec<Refusal> = grants
        .zip(&rows)
        .filter_map(|((grant, writes), row)| lost(grant, row, writes))
        .collect();
    let each = refusals.iter().map(|refusal| Lost {
        lease: refusal.facts.lease.clone().unwrap_or_default(),
        code: refusal.code,
    });
    let all_lost = each.collect();
    let first = refusals
        .into_iter()
        .next()
        .or_else(|| writes().find_map(|(write, row)| outrun(write, row)));
    let mut refusal = first.ok_or_else(Refusal::undecided)?;
    refusal.detail += " None of the commit's writes was applied.";
    Err(refusal.with(|facts| facts.lost = Some(all_lost)))
}

fn fault(grant: &request::Presented, row: &sql::Answer) -> Option<Code> {
    presented::fault(grant.token, row.latest, row.is_owner, row.ended.as_deref())
}

fn written(write: &Write, row: &sql::Answer) -> Written {
    let remaining_ms = row
        .remaining_ms
        .filter(|_| fault(&write.grant, row).is_none())
        .unwrap_or(0);
    Written {
        token: write.grant.token,
        seq: write.seq,
        next_seq: write.seq + 1,
        replayed: !row.applied,
        live: remaining_ms > 0,
        remaining_ms,
        added: None,
        existing: None,
    }
}

/// The refusal of a grant that cannot be used for holding, or if `writes` for writing.
fn lost(grant: &request::Presented, row: &sql::Answer, writes: bool) -> Option<Refusal> {
    let code = fault(grant, row).or((writes && row.shared).then_some(Code::LeaseShared))?;
    Some(presented::refusal(
        code,
        grant.leases.names().first()?,
        row.holder.as_deref(),
    ))
}

/// The refusal of a write that a later one of the same grant has overtaken.
fn outrun(write: &Write, row: &sql::Answer) -> Option<Refusal> {
    let refusal =
        (row.highest_seq >= write.seq).then(|| seq_used(write.seq, row.highest_seq + 1))?;
    Some(refusal.with(|facts| {
        facts.lease = write
            .grant
            .leases
            .names()
            .first()
            .map(|name| name.to_string())
    }))
}

fn seq_used(seq: u64, next_seq: u64) -> Refusal {
    let detail = format!(
        "This grant has already written one of these keys at `seq` {seq} or above, so nothing changed. \
         A new write takes `next_seq`: send it with \"seq\": {next_seq}. \
         Never resend an old write under that number, because it would undo the later one."
    );
    Refusal::new(Code::SeqUsed, detail).with(|facts| facts.next_seq = Some(next_seq))
}
