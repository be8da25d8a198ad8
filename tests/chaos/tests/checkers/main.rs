//! The checks pass a sound history, and each rejects one doctored to break its promise.

mod story;
mod tasks;

use fencepost_chaos::check;
use fencepost_chaos::history::{Event, History, Operation, Outcome, Refusal, Request, Then};

use crate::story::*;

#[test]
fn a_sound_history_passes() {
    passes(story());
}

#[test]
fn an_unanswered_write_may_have_applied() {
    passes(doctored(|h| {
        h.operations[B_WRITE].outcome = Outcome::Unknown
    }));
}

#[test]
fn an_unanswered_write_may_never_apply() {
    passes(doctored(|h| {
        h.operations
            .push(op(400, write(10, 4, &[1, 2, 9]), Outcome::Unknown))
    }));
}

#[test]
fn an_unanswered_acquire_may_have_been_granted() {
    passes(doctored(|h| {
        h.operations.push(op(1600, acquire("c"), Outcome::Unknown));
        h.operations.push(op(
            1900,
            acquire("d"),
            Outcome::Held {
                by: Some("c".into()),
            },
        ));
        h.events.push(event("acquired", "c", 30, None));
    }));
}

#[test]
fn a_repeated_write_may_have_applied_before_it_was_refused() {
    passes(doctored(|h| {
        let write = &mut h.operations[A_SECOND_WRITE];
        (write.outcome, write.repeated) = (Outcome::Refused(Refusal::StaleToken), true);
        write.ended = at(1450);
    }));
}

/// A's second write applies, and its resend is refused. A's release is then called a replay.
fn release_after_a_refused_resend(history: &mut History, then: Option<Then>) {
    let resent = &mut history.operations[A_SECOND_WRITE];
    (resent.outcome, resent.repeated) = (Outcome::Refused(Refusal::StaleToken), true);
    resent.ended = at(1450);
    let Request::Write(write) = &mut resent.request else {
        panic!("the story has changed");
    };
    write.then = then;
    history.operations[B_REFUSED].outcome = Outcome::Held { by: None };
    let replay = Outcome::Done { replayed: true };
    history
        .operations
        .push(op(1460, Request::Release { token: 10 }, replay));
}

#[test]
fn a_release_may_replay_the_ending_of_a_write_whose_resend_was_refused() {
    passes(doctored(|h| {
        release_after_a_refused_resend(h, Some(Then::Release))
    }));
}

#[test]
fn a_replayed_release_of_a_grant_that_was_never_given_up_is_caught_and_named() {
    rejects(
        check::linearizable,
        "up to Step { action: Release { token: 10 }",
        |h| release_after_a_refused_resend(h, None),
    );
}

/// Thirty waiters are refused for A's sake, all at once.
fn add_waiters(history: &mut History) {
    for n in 0..30 {
        let by = Some("a".into());
        let mut refused = op(
            300 + n,
            acquire(&format!("waiter-{n}")),
            Outcome::Held { by },
        );
        refused.ended = at(700 + n);
        history.operations.push(refused);
    }
}

#[test]
fn a_crowd_of_waiters_does_not_exhaust_the_search() {
    passes(doctored(|h| {
        // The search first tries this write as applied, and has to come back past the waiters.
        h.operations
            .push(op(250, write(10, 4, &[1, 2, 9]), Outcome::Unknown));
        add_waiters(h);
    }));
}

#[test]
fn a_refusal_too_early_or_too_late_for_its_holder_is_caught_in_a_crowd() {
    for ms in [-100, 1300] {
        has_no_order(|h| {
            add_waiters(h);
            moved(h, B_REFUSED, ms);
        });
    }
}

#[test]
fn a_server_error_is_caught() {
    rejects(check::answers_expected, "500", |h| {
        h.operations[B_READ].outcome = Outcome::Unexpected("500".into());
    });
}

#[test]
fn a_lost_element_is_caught() {
    rejects(check::no_write_lost, "(10, 2) was acknowledged", |h| {
        h.finals.insert(LEASE.into(), contents(&[1, 4]));
    });
}

#[test]
fn a_lost_increment_is_caught() {
    rejects(check::no_write_lost, "counted 2", |h| {
        h.finals.get_mut(LEASE).unwrap().counter -= 1
    });
}

#[test]
fn a_doubled_increment_is_caught() {
    rejects(check::nothing_applied_twice, "counted 4", |h| {
        h.finals.get_mut(LEASE).unwrap().counter += 1
    });
}

#[test]
fn a_write_logged_twice_is_caught() {
    rejects(check::nothing_applied_twice, "written", |h| {
        h.events.push(event("written", "a", 10, Some(1)))
    });
}

#[test]
fn two_grants_for_one_secret_are_caught() {
    rejects(check::nothing_applied_twice, "acquired", |h| {
        h.events.push(event("acquired", "a", 30, None))
    });
}

#[test]
fn a_write_accepted_after_a_successor_is_caught() {
    let accept =
        |h: &mut History| h.operations[A_STALE_WRITE].outcome = Outcome::Done { replayed: false };
    rejects(check::no_stale_write, "released or replaced", accept);
    has_no_order(accept);
}

#[test]
fn a_write_accepted_after_a_release_is_caught() {
    let delay = |h: &mut History| moved(h, B_WRITE, 1600);
    rejects(check::no_stale_write, "released or replaced", delay);
    has_no_order(delay);
}

#[test]
fn a_write_accepted_past_the_deadline_with_no_successor_is_caught() {
    rejects(check::no_stale_write, "deadline", |h| {
        moved(h, A_SECOND_WRITE, 1050)
    });
}

#[test]
fn a_write_accepted_past_a_renewed_deadline_is_caught() {
    rejects(check::no_stale_write, "deadline", |h| {
        h.operations
            .push(op(20, Request::Renew { token: 10 }, Outcome::Unknown));
        h.events.push(Event {
            expires_at: Some(1020),
            ..event("expired", "a", 10, None)
        });
        moved(h, A_SECOND_WRITE, 1050);
    });
}

#[test]
fn a_refused_write_that_applied_is_caught() {
    rejects(check::refusals_change_nothing, "(10, 3)", |h| {
        h.events.push(event("written", "a", 10, Some(3)))
    });
}

#[test]
fn a_token_that_falls_across_leases_is_caught() {
    rejects(check::tokens_rise, "token 15 after 20", |h| {
        h.operations.push(Operation {
            lease: "other".into(),
            ..op(1200, acquire("c"), granted(15, None, 2200))
        });
    });
}

#[test]
fn a_token_given_twice_is_caught() {
    rejects(check::tokens_rise, "both got token 20", |h| {
        h.operations.push(Operation {
            lease: "other".into(),
            ..op(1100, acquire("c"), granted(20, None, 2100))
        });
    });
}

#[test]
fn a_second_holder_before_the_deadline_is_caught() {
    has_no_order(|h| moved(h, B_GRANTED, 900));
}

#[test]
fn a_second_holder_before_a_renewed_deadline_is_caught() {
    has_no_order(|h| {
        h.operations.push(op(
            500,
            Request::Renew { token: 10 },
            Outcome::Renewed { expires_at: 1500 },
        ))
    });
}

#[test]
fn a_stale_read_is_caught() {
    has_no_order(|h| h.operations[B_READ].outcome = Outcome::Read(contents(&[1])));
}

#[test]
fn a_refusal_that_names_the_wrong_holder_is_caught() {
    has_no_order(|h| {
        h.operations[B_REFUSED].outcome = Outcome::Held {
            by: Some("c".into()),
        }
    });
}

#[test]
fn a_grant_that_comes_back_from_expiry_is_caught() {
    has_no_order(|h| {
        h.operations.push(op(
            1020,
            Request::Renew { token: 10 },
            Outcome::Refused(Refusal::LeaseExpired),
        ));
        h.operations.push(op(
            1050,
            Request::Check { token: 10 },
            Outcome::Done { replayed: false },
        ));
    });
}

#[test]
fn an_unanswered_write_cannot_apply_after_a_successor() {
    has_no_order(|h| {
        h.operations[A_STALE_WRITE].outcome = Outcome::Unknown;
        h.operations[B_READ].outcome = Outcome::Read(contents(&[1, 2, 3]));
    });
}
