//! One bounded step of clean-up. It never touches a live grant, a completed
//! lease or a value, and no answer's safety depends on its having run.

use serde::Deserialize;

use super::rows::{Flag, Rows};
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::limits;

/// The most rows that a step takes from each table.
const ROWS: u64 = 1000;
/// The most events that it follows, and the most that it trims.
const EVENTS: u64 = 5000;

pub fn plan(plan: &mut Plan, retention_ms: u64) {
    plan.bind("rows", ROWS)
        .bind("events", EVENTS)
        .bind("memory_ms", limits::MEMORY_MS)
        .bind("retention_ms", retention_ms);
    // Record expiries. The sweep moves on before they leave the index that it reads.
    plan.add(
        Yield::Events,
        sql!(
            "cleanup/unswept",
            "cleanup/expired",
            "shared/record",
            "shared/watched"
        ),
    )
    .run(sql!("cleanup/unswept", "cleanup/advance"))
    .run(sql!("shared/recorded", "shared/end_recorded"));
    // Learn from the history what there will be to forget.
    plan.run(sql!("cleanup/followed", "cleanup/note_endings"))
        .run(sql!("cleanup/followed", "cleanup/note_deletions"))
        .run(sql!("cleanup/followed", "cleanup/tally"))
        .run(sql!("cleanup/unreserved", "cleanup/note_unreserved"))
        .run(sql!("cleanup/unreserved", "cleanup/unreserve"));
    // Forget what is due.
    plan.run(sql!("cleanup/due", "cleanup/forget_markers"))
        .run(sql!("cleanup/due", "cleanup/forget_deletions"))
        .run(sql!("cleanup/due", "cleanup/forget_grants"))
        .run(sql!("cleanup/due", "cleanup/forget_leases"))
        .run(sql!("cleanup/due", "cleanup/forget_endings"))
        .run(sql!("cleanup/move_anchor"))
        .run(sql!("cleanup/trim"))
        .run(sql!("cleanup/waiters"))
        .run(sql!("cleanup/wants"))
        .run(sql!("cleanup/watchers"))
        .run(sql!("cleanup/keys"))
        .ask(sql!("cleanup/more"));
}

pub fn outcome(rows: &mut Rows) -> Reply {
    #[derive(Deserialize)]
    struct Row {
        more: Flag,
    }
    Ok(Answer::CleanedUp(answer::CleanedUp {
        more: rows.one::<Row>()?.more.0,
    }))
}
