//! One bounded step of clearing the way for an acquire.

use std::collections::BTreeSet;

use super::acquire::Derived;
use super::generated::tidy as sql;
use super::op::Op;
use super::queues;
use super::ranges::{Ranges, queue_of};
use super::sql::Statement;
use crate::protocol::request::Acquire;

/// A waiter polls every 4.2 s, and may go by a look that is a moment old.
const NOTICE_MS: u64 = 5300;

pub fn plan(
    nonce: &mut dyn FnMut() -> u64,
    op: &Op,
    request: &Acquire,
    stalled_since: Option<u64>,
) -> Vec<Statement> {
    let mut statements = sql::Params {
        nonce: nonce(),
        key_id: &op.caller.key_id,
        names: request.names(),
        shared: request.shared,
        max_scan: 8 * Derived::of(op, request).max_scan,
        calls_roll: stalled_since.is_some(),
        stalled_since,
        notice_ms: NOTICE_MS,
    }
    .plan();
    let queues: BTreeSet<_> = request.names().into_iter().filter_map(queue_of).collect();
    if !queues.is_empty() {
        statements.extend(queues::settle(
            nonce(),
            op,
            &Ranges::exactly(&queues),
            queues.len() as u64,
        ));
    }
    statements
}
