//! Any number of fenced writes at once.

use super::generated::shared::{Presented, WriteDetail};
use super::generated::write as sql;
use super::op::Op;
use super::presented;
use super::rows::{Returned, Unreadable, require_key};
use super::sql::{Pairs, Statement};
use crate::protocol::answer::{Answer, Reply, Written};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Request, Then, Write};

fn writes<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Write)> {
    ops.iter().filter_map(|op| match &op.request {
        Request::Write(write) => Some((*op, write)),
        _ => None,
    })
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

pub fn plan(nonce: u64, ops: &[&Op]) -> Vec<Statement> {
    let presented: Vec<Presented> = (writes(ops).zip(0..))
        .flat_map(|((op, write), request)| {
            presented::rows(op, &write.grant).map(move |base| row(request, base, write))
        })
        .collect();
    let ending = writes(ops).filter(|(_, write)| matches!(write.then, Some(Then::End(_))));
    sql::Params {
        nonce,
        renews: presented.iter().any(|row| row.renews),
        ends: presented.iter().any(|row| row.ending.is_some()),
        presented,
        changes: writes(ops).map(|(_, write)| changes(write)).collect(),
        names: presented::names(ending.flat_map(|(op, _)| op.request.leases())),
        queued_as: None,
        reason: None,
        reserve_for: None,
    }
    .plan()
}

pub fn outcomes(returned: &Returned, ops: &[&Op]) -> Result<Vec<Reply>, Unreadable> {
    let mut rows = sql::Rows::read(returned)?.answer.into_iter();
    writes(ops)
        .map(|(_, write)| Ok(reply(write, rows.next().ok_or(Unreadable)?)))
        .collect()
}

fn reply(write: &Write, row: sql::Answer) -> Reply {
    let (token, seq) = (write.grant.token, write.seq);
    if !row.applied {
        require_key(row.known)?;
    }
    if !row.applied && !row.same_write {
        let lease = write.grant.leases.names().first().ok_or(Unreadable)?;
        return Err(match row.fault {
            Some(code) => presented::refusal(code, lease, row.holder.as_deref()),
            None if row.highest_seq >= seq => seq_used(seq, row.highest_seq + 1),
            None => Refusal::undecided(),
        });
    }
    let remaining_ms = row
        .remaining_ms
        .filter(|_| row.fault.is_none())
        .unwrap_or(0);
    Ok(Answer::Written(Written {
        token,
        seq,
        next_seq: seq + 1,
        replayed: !row.applied,
        live: remaining_ms > 0,
        remaining_ms,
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
