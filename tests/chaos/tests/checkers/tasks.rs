//! The same for the checks of tasks.

use fencepost_chaos::check;
use fencepost_chaos::history::{Event, History, Refusal};
use fencepost_chaos::tasks::{self, Claim, Final, Operation, Outcome, QUEUE, Request, Task};

use crate::story::{at, doctored, event, passes, rejects};

// Places in the story.
const STALE_FINISH: usize = 3;
const SECOND_CLAIMED: usize = 5;

fn task(id: &str, after: &[&str], max_attempts: usize) -> Task {
    Task {
        id: id.into(),
        after: after.iter().map(|&id| id.into()).collect(),
        max_attempts,
    }
}

fn op(ms: i64, request: Request, outcome: Outcome) -> Operation {
    Operation {
        request,
        outcome,
        sent: at(ms),
        ended: at(ms + 10),
    }
}

fn claim(ms: i64, id: &str, token: u64) -> Operation {
    let claim = Claim {
        id: id.into(),
        token,
        expires_at: ms + 1000,
    };
    op(ms, Request::Claim, Outcome::Claimed(claim))
}

fn finish(id: &str, token: u64, follow_up: Task) -> Request {
    Request::Finish {
        id: id.into(),
        token,
        follow_up: Some(follow_up),
    }
}

fn logged(kind: &str, id: &str, token: u64) -> Event {
    Event {
        lease: format!("{QUEUE}{id}"),
        ..event(kind, "worker", token, None)
    }
}

fn end_as(history: &mut tasks::History, id: &str, status: &str, value: Option<u64>) {
    let status = status.into();
    history.finals.insert(id.into(), Final { status, value });
}

/// A worker oversleeps on `first`, and another finishes it. `second` fails for good, which blocks `third`.
fn story(change: impl FnOnce(&mut tasks::History)) -> impl FnOnce(&mut History) {
    let tasks = vec![task("first", &[], 2), task("second", &["first"], 1)];
    let fail = Request::Fail {
        id: "second".into(),
        token: 30,
    };
    let mut story = tasks::History {
        operations: vec![
            op(0, Request::Enqueue(tasks), Outcome::Done),
            claim(100, "first", 10),
            claim(1200, "first", 20),
            op(
                1300,
                finish("first", 10, task("stale", &["second"], 1)),
                Outcome::Refused(Refusal::StaleToken),
            ),
            op(
                1400,
                finish("first", 20, task("third", &["second"], 1)),
                Outcome::Done,
            ),
            claim(1500, "second", 30),
            op(1600, fail, Outcome::Done),
        ],
        events: vec![
            logged("acquired", "first", 10),
            logged("acquired", "first", 20),
            logged("completed", "first", 20),
            logged("acquired", "second", 30),
        ],
        ..tasks::History::default()
    };
    end_as(&mut story, "first", "completed", Some(20));
    end_as(&mut story, "second", "failed", None);
    end_as(&mut story, "third", "blocked", None);
    change(&mut story);
    |history| history.tasks = story
}

#[test]
fn a_sound_history_of_tasks_passes() {
    passes(doctored(story(|_| {})));
}

#[test]
fn an_unanswered_enqueue_need_not_have_applied() {
    let unanswered = op(
        0,
        Request::Enqueue(vec![task("maybe", &[], 1)]),
        Outcome::Unknown,
    );
    passes(doctored(story(|h| h.operations.push(unanswered))));
}

#[test]
fn an_unexpected_answer_to_a_worker_is_caught() {
    let spoil = story(|h| h.operations[0].outcome = Outcome::Unexpected("500".into()));
    rejects(check::answers_expected, "500", spoil);
}

#[test]
fn a_task_or_a_follow_up_that_is_gone_is_caught() {
    for id in ["second", "third"] {
        rejects(
            check::no_task_lost,
            &format!("{id} was added"),
            story(|h| _ = h.finals.remove(id)),
        );
    }
}

#[test]
fn a_task_that_the_drained_queue_left_behind_is_caught() {
    for status in ["running", "ready", "blocked", "completed"] {
        rejects(
            check::no_task_lost,
            "second was added",
            story(|h| end_as(h, "second", status, None)),
        );
    }
    rejects(
        check::no_task_lost,
        "third was added",
        story(|h| end_as(h, "third", "failed", None)),
    );
}

#[test]
fn a_lost_result_is_caught() {
    let overwrite = story(|h| end_as(h, "first", "completed", Some(10)));
    rejects(check::no_task_lost, "finished by 20", overwrite);
}

#[test]
fn a_second_completion_is_caught_in_the_answers_and_in_the_log() {
    let accept = story(|h| h.operations[STALE_FINISH].outcome = Outcome::Done);
    rejects(check::no_task_completed_twice, "[20, 10]", accept);
    let log_again = story(|h| h.events.push(logged("completed", "first", 20)));
    rejects(check::no_task_completed_twice, "[20, 20]", log_again);
}

#[test]
fn a_claim_before_a_prerequisite_is_caught_in_the_answers_and_in_the_log() {
    let hurry = story(|h| h.operations[SECOND_CLAIMED] = claim(1350, "second", 30));
    rejects(check::dependencies_come_first, "a worker had second", hurry);
    rejects(
        check::dependencies_come_first,
        "the log has second",
        story(|h| h.events.swap(2, 3)),
    );
}

#[test]
fn an_attempt_past_the_limit_is_caught_in_the_answers_and_in_the_log() {
    let told = story(|h| h.operations.push(claim(1700, "second", 40)));
    rejects(
        check::no_task_tried_too_often,
        "second was tried 2 times",
        told,
    );
    let unheard = story(|h| h.events.push(logged("acquired", "second", 40)));
    rejects(
        check::no_task_tried_too_often,
        "second was tried 2 times",
        unheard,
    );
}

#[test]
fn a_follow_up_of_a_worker_that_was_replaced_or_late_is_caught() {
    let replaced = story(|h| {
        h.operations[STALE_FINISH].sent = at(200);
        end_as(h, "stale", "blocked", None);
    });
    rejects(check::no_stale_follow_up, "stale was added by 10", replaced);
    let late = story(|h| h.operations[STALE_FINISH + 1].sent = at(2300));
    rejects(check::no_stale_follow_up, "third was added by 20", late);
}
