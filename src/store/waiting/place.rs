//! The statements that take, keep and give up a caller's place, and that look at those ahead of it.

use crate::protocol::limits;
use crate::store::generated::{attend, call_next, go_ahead, join, line, roll_call};
use crate::store::leases::asking::Asking;
use crate::store::sql::Statement;

/// A waiter polls every 4.2 s, and may go by a look that is a moment old.
const NOTICE_MS: u64 = 5300;

/// After an attempt, takes a place or keeps the one that the caller has.
pub fn keep(nonce: u64, asking: &Asking) -> Vec<Statement> {
    let request = asking.request;
    if request.has_waited {
        return attend(asking, None);
    }
    join::Params {
        nonce,
        key_id: asking.key_id(),
        principal: asking.principal(),
        secret_hash: asking.secret_hash(),
        request: &asking.digest,
        list: &asking.list,
        holder: &request.holder,
        paths: asking.paths(),
        shared: request.shared,
        needs: if request.any {
            request.names().len() as u64
        } else {
            1
        },
        joins: request.wait_ms > 0,
        stay_ms: asking.stay_ms(),
    }
    .plan()
}

pub fn attend(asking: &Asking, linger_ms: Option<u64>) -> Vec<Statement> {
    attend::Params {
        key_id: asking.key_id(),
        secret_hash: asking.secret_hash(),
        request: &asking.digest,
        stay_ms: asking.stay_ms(),
        linger_ms,
    }
    .plan()
}

/// Gives up the place if it is spent, and calls those whose turn it may now be.
pub fn depart(nonce: u64, asking: &Asking) -> Vec<Statement> {
    call_next::Params {
        nonce,
        key_id: asking.key_id(),
        scope: asking.scope(),
        secret_hash: asking.secret_hash(),
        request: &asking.digest,
        departs: true,
        reserve_for: None,
    }
    .plan()
}

pub fn go_ahead(nonce: u64, asking: &Asking) -> Vec<Statement> {
    go_ahead::Params {
        nonce,
        key_id: asking.key_id(),
        principal: asking.principal(),
        secret_hash: asking.secret_hash(),
        holder: &asking.request.holder,
        paths: asking.paths(),
        task_names: asking.task_names(),
    }
    .plan()
}

pub fn line(nonce: u64, asking: &Asking) -> Vec<Statement> {
    line::Params {
        nonce,
        secret_hash: asking.secret_hash(),
        request: &asking.digest,
        paths: asking.paths(),
        task_names: asking.task_names(),
        shared: asking.request.shared,
        max_lists: asking.max_lists(),
        max_position: limits::POSITIONS,
    }
    .plan()
}

pub fn call_roll(asking: &Asking, stalled_since: u64) -> Vec<Statement> {
    roll_call::Params {
        key_id: asking.key_id(),
        paths: asking.paths(),
        task_names: asking.task_names(),
        stalled_since,
        notice_ms: NOTICE_MS,
    }
    .plan()
}
