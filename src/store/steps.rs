//! The statements that many operations have in common. Each goes by the events or the marks that
//! the statements before it have left under the same nonce.

use super::generated::{apply_ends, call_next, count, follow, look_again, reader, ring};
use super::op::Op;
use super::rows::{Returned, require_key};
use super::sql::Statement;
use crate::protocol::cursor::EventCursor;
use crate::protocol::refusal::Refusal;

/// Ends the grants whose ends have been recorded. `by_holder` says that holders may have given theirs up.
pub fn apply_ends(nonce: u64, by_holder: bool) -> Vec<Statement> {
    apply_ends::Params { nonce, by_holder }.plan()
}

/// Calls those who wait for the leases that have been freed.
pub fn call_next(nonce: u64, reserve_for: Option<&str>) -> Vec<Statement> {
    call_next::Params {
        nonce,
        reserve_for,
        departs: false,
        key_id: "",
        request: "",
        scope: Vec::new(),
        secret_hash: None,
    }
    .plan()
}

/// Brings tasks into line with the grants that have been made, or ended on request.
pub fn follow(nonce: u64) -> Vec<Statement> {
    follow::Params { nonce }.plan()
}

/// Ends the grants whose ends have been recorded, however they came about, and moves their tasks.
pub fn end_grants(nonce: u64) -> Vec<Statement> {
    let expired = look_again::Params {
        nonce,
        ranges: Vec::new(),
        limit: 0,
        queue: None,
        task_names: Vec::new(),
        step: 0,
    };
    chain([apply_ends(nonce, false), follow(nonce), expired.plan()])
}

/// Brings the queues' counts into line with the tasks. An attempt runs this once, after all its changes.
pub fn count(nonce: u64) -> Vec<Statement> {
    count::Params { nonce }.plan()
}

/// Finds the watchers and the idle workers whom the events concern.
pub fn ring(nonce: u64) -> Vec<Statement> {
    ring::Params { nonce }.plan()
}

/// All that follows when somebody other than their holders has ended grants.
pub fn after_ends(nonce: u64) -> Vec<Statement> {
    chain([
        end_grants(nonce),
        call_next(nonce, None),
        count(nonce),
        ring(nonce),
    ])
}

pub fn chain<const N: usize>(parts: [Vec<Statement>; N]) -> Vec<Statement> {
    parts.into_iter().flatten().collect()
}

pub fn only_if(is_needed: bool, plan: impl FnOnce() -> Vec<Statement>) -> Vec<Statement> {
    is_needed.then(plan).unwrap_or_default()
}

/// `statements`, with what [`cursor`] needs.
pub fn read(op: &Op, statements: Vec<Statement>) -> Vec<Statement> {
    let key_id = &op.caller.key_id;
    chain([statements, reader::Params { key_id }.plan()])
}

/// The newest event, unless the caller's key is gone.
pub fn cursor(returned: &Returned) -> Result<String, Refusal> {
    let reader::Reader { known, id, nonce } = reader::Rows::read(returned)?.newest;
    require_key(known)?;
    Ok(EventCursor { id, nonce }.encode())
}
