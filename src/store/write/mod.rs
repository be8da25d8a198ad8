//! Any number of fenced writes at once.

use serde::{Serialize, Serializer};

use super::op::{Op, Outcome};
use super::presented::{self, Row, Standing, WriteDetail};
use super::rows::{Flag, Rows, unreadable};
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Request, Then, Write};

fn writes<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Write)> {
    ops.iter().filter_map(|op| {
        if let Request::Write(write) = &op.request {
            Some((*op, write))
        } else {
            None
        }
    })
}

fn row<'a>(request: usize, base: Row<'a>, write: &'a Write) -> Row<'a> {
    let keys = write.changes.keys().map(|key| &**key).collect();
    let deleted = (write.changes.iter())
        .filter(|(_, value)| value.is_none())
        .map(|(key, _)| &**key)
        .collect();
    Row {
        request,
        seq: Some(write.seq),
        digest: Some(&write.digest),
        renews: write.then == Some(Then::Renew),
        ending: if let Some(Then::End(ending)) = write.then {
            Some(ending.as_str())
        } else {
            None
        },
        detail: Some(WriteDetail {
            seq: write.seq,
            keys,
            deleted,
        }),
        ..base
    }
}

/// One element of `:changes`. Values stay out of `:presented`, of which SQLite
/// copies a whole row each time it reads a column.
struct Changes<'a>(&'a Write);

impl Serialize for Changes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.changes.iter().map(|(key, value)| (&**key, value)))
    }
}

pub fn plan(plan: &mut Plan, ops: &[&Op]) {
    let rows: Vec<Row> = (writes(ops).enumerate())
        .flat_map(|(request, (op, write))| {
            presented::rows(op, &write.grant).map(move |base| row(request, base, write))
        })
        .collect();
    let changes: Vec<_> = writes(ops).map(|(_, write)| Changes(write)).collect();
    plan.bind_json("presented", &rows)
        .bind_json("changes", &changes)
        .run(sql!("shared/presented", "write/decide"));
    if rows.iter().any(|row| row.renews) {
        plan.run(sql!(
            "shared/presented",
            "write/applied",
            "write/then_renew"
        ));
    }
    let ending = writes(ops).filter(|(_, write)| matches!(write.then, Some(Then::End(_))));
    let ending: Vec<_> = ending
        .flat_map(|(op, _)| op.request.leases())
        .cloned()
        .collect();
    if !ending.is_empty() {
        plan.bind_json("names", &presented::Wanted(&ending))
            .run(sql!("shared/presented", "write/applied", "write/then_end"))
            .run(sql!("shared/presented", "shared/given_up"))
            .add(
                Yield::Heads,
                sql!("shared/wanted", "shared/span", "shared/heads"),
            );
    }
    plan.run(sql!("shared/presented", "shared/expire"))
        .add(
            Yield::Events,
            sql!(
                "shared/presented",
                "write/applied",
                "shared/ending",
                "write/events",
                "shared/record",
                "shared/watched"
            ),
        )
        .ask(sql!(
            "shared/presented",
            "shared/standing",
            "write/answer",
            "shared/standing_from"
        ));
}

pub fn outcomes(rows: &mut Rows, ops: &[&Op]) -> Vec<Outcome> {
    let mut standings = rows.all::<Standing>().unwrap_or_default().into_iter();
    writes(ops)
        .map(|(_, write)| reply(write, standings.next()).into())
        .collect()
}

fn reply(write: &Write, standing: Option<Standing>) -> Reply {
    let standing = standing.ok_or_else(unreadable)?;
    let (token, seq) = (write.grant.token, write.seq);
    if let Some((Flag(is_replay), highest_seq)) = standing.found {
        standing.require_key()?;
        if !is_replay {
            presented::require_held(&write.grant.leases, token, std::slice::from_ref(&standing))?;
            return Err(if highest_seq >= seq {
                seq_used(seq, highest_seq + 1)
            } else {
                Refusal::undecided()
            });
        }
    }
    let remaining_ms = if standing.fault(token).is_none() {
        standing.remaining_ms.unwrap_or(0)
    } else {
        0
    };
    let replayed = standing.found.is_some();
    Ok(Answer::Written(answer::Written {
        token,
        seq,
        next_seq: seq + 1,
        replayed,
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
