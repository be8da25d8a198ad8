//! Single histories that the fixed seeds may miss. The checkers judge each.

use std::cell::RefCell;

use fencepost_sim::call::{
    Acquire, Action, Age, Ask, Call, Change, Enqueue, Fail, Form, Name, NewTask, Presented, ROOT,
    Reserve, Secret, Token, Write,
};
use fencepost_sim::history::{Event, Fault, Slip, Step};
use fencepost_sim::{Checkers, Simulation};

#[track_caller]
fn check(history: &[Step]) {
    thread_local!(static SIMULATION: RefCell<Simulation> = Simulation::new(None, Checkers::Both).into());
    let verdict = SIMULATION.with_borrow_mut(|simulation| simulation.check(history));
    verdict.unwrap_or_else(|failure| panic!("{failure}"));
}

fn send(ask: Ask) -> Step {
    Event::send(Call { by: ROOT, ask }).with([])
}

/// Mints the key `agent`, which lasts one second.
fn mint_agent() -> Step {
    send(Ask::MintKey {
        name: "agent",
        ttl_ms: Some(1000),
        is_repeat: false,
    })
}

/// The clock slips once inside the transaction, and nothing else goes wrong.
fn slip(gap: usize, ms: i64) -> Fault {
    Fault {
        slips: vec![Slip { gap, ms }],
        failure: None,
    }
}

fn send_as_agent(ask: Ask, fault: Fault) -> Step {
    Event::send(Call { by: "agent", ask }).with([fault])
}

fn acquire(form: Form, leases: &[Name], secret: u32) -> Step {
    send(Ask::Acquire(Acquire::plain(
        form,
        leases,
        "ann",
        Secret(secret),
    )))
}

fn grant(lease: Name, secret: u32) -> Presented {
    Presented {
        form: Form::One,
        leases: vec![lease],
        token: Token::of(Secret(secret)),
        secret: Secret(secret),
    }
}

fn release(lease: Name, secret: u32, complete: bool) -> Step {
    let grant = grant(lease, secret);
    send(Ask::Release {
        grant,
        complete,
        reserve: None,
    })
}

fn enqueue(lease: Name, after: &[Name], with: &[Name]) -> Step {
    send(adding(lease, after, with))
}

fn adding(lease: Name, after: &[Name], with: &[Name]) -> Ask {
    let task = NewTask {
        lease,
        payload: None,
        priority: 0,
        delay_ms: 0,
        after: after.to_vec(),
        with: with.to_vec(),
        max_attempts: 2,
        retry_ms: 0,
    };
    Ask::Enqueue(Enqueue {
        queue: "q/",
        tasks: vec![task],
        keeps_existing: true,
    })
}

fn change(action: Action, task: Name) -> Step {
    send(Ask::Change(Change {
        action,
        queue: "q/",
        tasks: vec![task],
        tokens: Vec::new(),
        status: None,
        age: Age::Any,
    }))
}

#[test]
fn a_task_whose_lease_is_already_held_still_waits_for_its_prerequisites() {
    for complete in [false, true] {
        let fail = Fail {
            grant: grant("q/2", 1),
            error: "no",
            retry_ms: None,
            is_final: false,
        };
        check(&[
            acquire(Form::One, &["q/2"], 1),
            enqueue("q/1", &[], &[]),
            enqueue("q/2", &["q/1"], &[]),
            send(Ask::Fail(fail)),
            release("q/2", 1, complete),
            send(Ask::Reopen {
                lease: "q/2",
                token: Token::of(Secret(1)),
            }),
            acquire(Form::One, &["q/2"], 2),
        ]);
    }
}

#[test]
fn a_prerequisite_that_comes_back_completed_unblocks_those_that_wait_for_it() {
    check(&[
        enqueue("q/1", &[], &[]),
        enqueue("q/2", &["q/1"], &[]),
        change(Action::Cancel, "q/1"),
        change(Action::Purge, "q/1"),
        acquire(Form::One, &["q/1"], 1),
        release("q/1", 1, true),
        enqueue("q/1", &[], &[]),
        acquire(Form::Queue, &["q/"], 2),
    ]);
}

#[test]
fn a_claim_of_a_list_answers_with_its_task_and_not_with_a_lease_that_the_task_needs() {
    check(&[
        acquire(Form::One, &["a"], 1),
        release("a", 1, false),
        enqueue("q/1", &[], &["a"]),
        acquire(Form::Claim, &["a", "q/1"], 2),
    ]);
}

#[test]
fn a_key_that_the_clock_revives_within_a_transaction_loses_no_task() {
    let asks = [Ask::Queues { prefix: "" }, adding("q/3", &[], &[])];
    for (gap, ask) in (0..6).flat_map(|gap| asks.clone().map(|ask| (gap, ask))) {
        check(&[
            mint_agent(),
            enqueue("q/1", &[], &[]),
            enqueue("q/2", &["q/1"], &[]),
            acquire(Form::Queue, &["q/"], 1),
            release("q/1", 1, true),
            Event::Clock(1000).with([]),
            send_as_agent(ask, slip(gap, -1000)),
        ]);
    }
}

#[test]
fn a_purge_whose_key_expires_within_its_transaction_is_whole_or_refused() {
    let purge = Ask::Change(Change {
        action: Action::Purge,
        queue: "q/",
        tasks: Vec::new(),
        tokens: Vec::new(),
        status: None,
        age: Age::Any,
    });
    for gap in 0..16 {
        check(&[
            mint_agent(),
            enqueue("q/1", &[], &[]),
            acquire(Form::Queue, &["q/"], 1),
            send(Ask::Write(Write {
                lease: "q/1",
                token: Token::of(Secret(1)),
                secret: Secret(1),
                seq: 1,
                changes: vec![("k", Some(1))],
                keep: None,
                then: None,
                follow_up: None,
            })),
            release("q/1", 1, true),
            send_as_agent(purge.clone(), slip(gap, 1000)),
        ]);
    }
}

#[test]
fn a_claim_is_not_told_to_wait_for_one_lease_when_another_fell_free_during_its_batch() {
    let waiting = |form, leases, secret, ttl_ms| {
        let ask = Acquire {
            ttl_ms,
            wait_ms: 1,
            ..Acquire::plain(form, leases, "ann", Secret(secret))
        };
        Event::send(Call {
            by: ROOT,
            ask: Ask::Acquire(ask),
        })
    };
    for gap in 0..16 {
        check(&[
            waiting(Form::One, &["a"], 1, 1000).with([]),
            waiting(Form::One, &["b"], 2, 60_000).with([]),
            waiting(Form::Claim, &["a", "b"], 3, 1000).with([slip(gap, 1000)]),
        ]);
    }
}

#[test]
fn a_grant_that_was_judged_live_for_one_write_is_not_expired_for_another_beside_it() {
    let write = |key, seq| Call {
        by: ROOT,
        ask: Ask::Write(Write {
            lease: "a",
            token: Token::of(Secret(1)),
            secret: Secret(1),
            seq,
            changes: vec![(key, Some(1))],
            keep: None,
            then: None,
            follow_up: None,
        }),
    };
    // The first write of the batch is a replay, or comes too late for its key.
    for (gap, seq) in (0..3).flat_map(|gap| [(gap, 2), (gap, 1)]) {
        let calls = vec![write("k", seq), write("l", 3)];
        check(&[
            acquire(Form::One, &["a"], 1),
            Event::send(write("k", 2)).with([]),
            Event::SendBatch { isolate: 0, calls }.with([slip(gap, 600_000)]),
        ]);
    }
}

#[test]
fn an_heir_goes_ahead_of_a_waiter_wherever_the_clock_passes_its_reservation() {
    let hand_over = send(Ask::Release {
        grant: grant("a", 1),
        complete: false,
        reserve: Some(Reserve {
            holder: "ann",
            ms: 1000,
        }),
    });
    let waiter = send(Ask::Acquire(Acquire {
        wait_ms: 1,
        ..Acquire::plain(Form::One, &["a"], "ben", Secret(2))
    }));
    for gap in 0..32 {
        let ask = Ask::Acquire(Acquire::plain(Form::One, &["a"], "ann", Secret(3)));
        let heir = Event::send(Call { by: ROOT, ask }).with([Fault::default(), slip(gap, 5000)]);
        check(&[
            acquire(Form::One, &["a"], 1),
            hand_over.clone(),
            waiter.clone(),
            heir,
        ]);
    }
}
