//! A short, sound history, and the means to doctor it.

use fencepost_chaos::check::{self, CHECKS, Check};
use fencepost_chaos::history::{
    Contents, Event, Grant, History, Moment, Operation, Outcome, Refusal, Request, Write,
};

pub const LEASE: &str = "board";

// Places in the story.
pub const A_SECOND_WRITE: usize = 2;
pub const B_REFUSED: usize = 3;
pub const B_GRANTED: usize = 4;
pub const A_STALE_WRITE: usize = 5;
pub const B_READ: usize = 6;
pub const B_WRITE: usize = 7;

/// A writes twice and oversleeps. B takes over, A is refused, and B writes.
pub fn story() -> History {
    let done = Outcome::Done { replayed: false };
    let operations = vec![
        op(0, acquire("a"), granted(10, None, 1000)),
        op(100, write(10, 1, &[1]), done.clone()),
        op(200, write(10, 2, &[1, 2]), done.clone()),
        op(
            300,
            acquire("b"),
            Outcome::Held {
                by: Some("a".into()),
            },
        ),
        op(1100, acquire("b"), granted(20, Some(10), 2100)),
        op(
            1200,
            write(10, 3, &[1, 2, 3]),
            Outcome::Refused(Refusal::StaleToken),
        ),
        op(1300, Request::Read, Outcome::Read(contents(&[1, 2]))),
        op(1400, write(20, 1, &[1, 2, 4]), done.clone()),
        op(1500, Request::Release { token: 20 }, done),
        op(9000, Request::Read, Outcome::Read(contents(&[1, 2, 4]))),
    ];
    let events = vec![
        event("acquired", "a", 10, None),
        event("written", "a", 10, Some(1)),
        event("written", "a", 10, Some(2)),
        event("acquired", "b", 20, None),
        event("written", "b", 20, Some(1)),
    ];
    let finals = [(LEASE.to_owned(), contents(&[1, 2, 4]))].into();
    History {
        operations,
        finals,
        events,
        ..History::default()
    }
}

pub fn at(ms: i64) -> Moment {
    Moment {
        ns: ms * 1_000_000,
        wall_ms: ms,
    }
}

pub fn op(ms: i64, request: Request, outcome: Outcome) -> Operation {
    let (sent, ended) = (at(ms), at(ms + 10));
    Operation {
        client: 0,
        lease: LEASE.into(),
        request,
        outcome,
        sent,
        ended,
        repeated: false,
    }
}

pub fn acquire(holder: &str) -> Request {
    Request::Acquire {
        holder: holder.into(),
    }
}

pub fn granted(token: u64, previous_token: Option<u64>, expires_at: i64) -> Outcome {
    Outcome::Granted(Grant {
        token,
        expires_at,
        previous_token,
        replayed: false,
    })
}

pub fn contents(set: &[u64]) -> Contents {
    Contents {
        counter: set.len() as u64,
        set: set.iter().copied().collect(),
    }
}

pub fn write(token: u64, seq: u64, set: &[u64]) -> Request {
    let element = *set.last().unwrap();
    Request::Write(Write {
        token,
        seq,
        element,
        contents: contents(set),
        then: None,
    })
}

pub fn event(kind: &str, holder: &str, token: u64, seq: Option<u64>) -> Event {
    Event {
        kind: kind.into(),
        lease: LEASE.into(),
        token,
        holder: holder.into(),
        seq,
        expires_at: None,
    }
}

pub fn doctored(change: impl FnOnce(&mut History)) -> History {
    let mut history = story();
    change(&mut history);
    history
}

pub fn moved(history: &mut History, index: usize, ms: i64) {
    let op = &mut history.operations[index];
    (op.sent, op.ended) = (at(ms), at(ms + 10));
}

#[track_caller]
pub fn passes(history: History) {
    for (promise, check) in CHECKS {
        assert_eq!(check(&history), [""; 0], "{promise}");
    }
}

#[track_caller]
pub fn rejects(check: Check, saying: &str, change: impl FnOnce(&mut History)) {
    let violations = check(&doctored(change));
    assert!(
        violations.iter().any(|line| line.contains(saying)),
        "{violations:?}"
    );
}

#[track_caller]
pub fn has_no_order(change: impl FnOnce(&mut History)) {
    rejects(check::linearizable, "no order explains", change);
}
