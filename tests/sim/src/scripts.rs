//! Short histories that are written out, for combinations that seeds reach only now and then.

use crate::call::{
    Acquire, Action, Age, Ask, Call, Change, Enqueue, Fail, Form, Name, NewTask, Presented, ROOT,
    Reserve, Secret, SetQueue, Suspend, Then, Token, Write,
};
use crate::history::{Event, Step};

const TASK: Name = "q/1";
const NEED: Name = "r/s/1";
/// The secret of the grant that each script is about. It lasts one second.
const FIRST: Secret = Secret(1);

pub fn all() -> impl Iterator<Item = Vec<Step>> {
    let scripts = [singles(), about_needed_tasks(), about_needs()]
        .concat()
        .into_iter();
    scripts.map(|events| events.into_iter().map(|event| event.with([])).collect())
}

/// Every way to end or replace a grant, on a task and on what it needs, however the two came to be tied.
#[rustfmt::skip]
fn about_needs() -> Vec<Vec<Event>> {
    let openings = [
        vec![add(TASK, &[], &[NEED]), claim(1)],
        vec![add(NEED, &[], &["a"]), add(TASK, &[], &[NEED]), claim(1)],
        vec![add(TASK, &[], &[NEED]), add("q/2", &[], &[NEED]), send(Ask::Acquire(asking(Form::Several, &[TASK, "q/2"], 1)))],
    ];
    let ways = |name: Name| {
        let (token, heir) = (Token::of(FIRST), Some(Reserve { holder: "ann", ms: 1000 }));
        let queue = name.trim_end_matches('1');
        [
            vec![release(name, FIRST, false)],
            vec![release(name, FIRST, true)],
            vec![write(name, 2, Some(Then::Complete))],
            vec![send(Ask::Release { grant: grant(name, FIRST), complete: false, reserve: heir })],
            vec![send(Ask::Fail(Fail { grant: grant(name, FIRST), error: "no", retry_ms: None, is_final: false }))],
            vec![suspend(name, Some(1000), &[])],
            vec![send(Ask::Revoke { lease: name, token, reserve: None })],
            vec![send(Ask::Acquire(Acquire { takeover: true, ..asking(Form::One, &[name], 2) }))],
            vec![send(Ask::Renew { grant: grant(name, FIRST), ttl_ms: Some(2000) }), Event::Clock(1000)],
            vec![Event::Clock(1000)],
            vec![Event::Clock(1000), resume(name, 2)],
            vec![change(Action::Cancel, queue)],
            vec![send(Ask::Recover { token_floor: None, step: None })],
            vec![send(Ask::Close { prefix: queue })],
        ]
    };
    // A rival tries for the need, and then the first worker tries to go on.
    let sequel = [acquire(NEED, 3), release(NEED, Secret(3), false), write(TASK, 3, None), resume(TASK, 4), claim(5)];
    let each = |opening: &Vec<Event>| {
        [TASK, NEED].map(ways).concat().into_iter().map(|way| [&opening[..], &way, &sequel].concat()).collect::<Vec<_>>()
    };
    openings.iter().flat_map(each).collect()
}

/// A task needs tasks of a queue that is behind, or that has little room.
#[rustfmt::skip]
fn about_needed_tasks() -> Vec<Vec<Event>> {
    let other = "r/s/2";
    let behind = [
        vec![add(other, &[], &[]), add(NEED, &[other], &[]), acquire(other, 1), release(other, FIRST, true)],
        vec![add(NEED, &[], &[]), acquire(NEED, 1), suspend(NEED, Some(1000), &[]), Event::Clock(1000)],
        vec![add(NEED, &[], &[]), acquire(NEED, 1), Event::Clock(1000), write(NEED, 1, None)],
        vec![add(NEED, &[], &[]), acquire(NEED, 1), suspend(NEED, None, &["a"]), acquire("a", 2), release("a", Secret(2), true),
             send(Ask::Reopen { lease: "a", token: Token::of(Secret(2)) })],
    ];
    let limit = send(Ask::SetQueue(SetQueue { queue: "r/s/", concurrency: Some(1), ..SetQueue::default() }));
    let limited = [vec![NEED], vec![NEED, other]].map(|needs| {
        vec![limit.clone(), add(NEED, &[], &[]), add(other, &[], &[]), add(TASK, &[], &needs), add("q/2", &[], &[other])]
    });
    let requests = [
        Acquire { limit: Some(2), ..asking(Form::Queue, &["q/"], 3) },
        asking(Form::One, &[TASK], 3),
        asking(Form::Claim, &[TASK, "q/2"], 3),
    ];
    let list = send(Ask::Tasks { queue: "q/", status: None, task: None, key: None });
    let openings = behind.map(|opening| [opening, vec![add(TASK, &[], &[NEED])]].concat()).into_iter().chain(limited);
    let each = |opening: Vec<Event>| requests.clone().map(|ask| [&opening[..], &[send(Ask::Acquire(ask)), list.clone()]].concat());
    openings.flat_map(each).collect()
}

/// One case each of a limit, a wait, a purge and the like.
#[rustfmt::skip]
fn singles() -> Vec<Vec<Event>> {
    let two = || vec![add(TASK, &[], &[]), add("q/2", &[], &[])];
    let limited = |settings| [two(), vec![send(Ask::SetQueue(SetQueue { queue: "q/", ..settings })), claim(1), claim(2)]].concat();
    let running = |rest: &[Event]| [&[add(TASK, &[], &[]), claim(1)], rest].concat();
    let finish = |name, secret| [acquire(name, secret), release(name, Secret(secret), true), claim(secret + 10)];
    let list = send(Ask::Tasks { queue: "q/", status: None, task: None, key: Some("k") });
    let pause = send(Ask::Acquire(Acquire { wait_ms: 500, ..asking(Form::One, &["q/"], 2) }));
    let reserve = Some(Reserve { holder: "ben", ms: 1000 });
    vec![
        limited(SetQueue { paused: Some(true), ..SetQueue::default() }),
        limited(SetQueue { concurrency: Some(1), ..SetQueue::default() }),
        limited(SetQueue { rate: Some((1, 1000)), ..SetQueue::default() }),
        [two(), vec![claim(1), pause, claim(3)]].concat(),
        [two(), vec![claim(1), change(Action::Cancel, "q/")]].concat(),
        running(&[claim(2), Event::Clock(1000), claim(3)]),
        running(&[write(TASK, 1, None), change(Action::Cancel, "q/"), change(Action::Retry, "q/"), list]),
        running(&[&[suspend(TASK, None, &["a", "b"])][..], &finish("a", 2), &finish("b", 3)].concat()),
        running(&[add(NEED, &[], &[]), suspend(TASK, None, &[NEED]), change(Action::Cancel, "r/s/"), claim(2)]),
        running(&[add("q/2", &[TASK], &[]), write(TASK, 1, Some(Then::Complete)), change(Action::Purge, "q/")]),
        running(&[write(TASK, 1, Some(Then::Complete)), acquire("q/", 2), change(Action::Purge, "q/"), Event::Clock(1000), change(Action::Purge, "q/")]),
        running(&[release(TASK, FIRST, true), claim(2), acquire(TASK, 3)]),
        vec![acquire("a", 1), add(TASK, &[], &["a"]), claim(2), release("a", FIRST, false), claim(3)],
        vec![acquire("a", 1), write("a", 1, None), Event::Clock(1000), send(Ask::Erase { prefix: "", older_than_ms: None }), resume("a", 2)],
        vec![acquire("a", 1), send(Ask::Release { grant: grant("a", FIRST), complete: false, reserve })],
        vec![send(Ask::Acquire(Acquire { shared: true, ..asking(Form::One, &["a"], 1) })), acquire("a", 2)],
        vec![acquire("a", 1), write("a", 1, Some(Then::Renew)), Event::Clock(500), write("a", 1, Some(Then::Renew))],
        vec![send(Ask::Close { prefix: "r/s/" }), acquire(NEED, 1)],
    ]
}

fn send(ask: Ask) -> Event {
    Event::send(Call { by: ROOT, ask })
}

fn asking(form: Form, leases: &[Name], secret: u32) -> Acquire {
    Acquire::plain(form, leases, "ann", Secret(secret))
}

fn acquire(name: Name, secret: u32) -> Event {
    send(Ask::Acquire(asking(Form::One, &[name], secret)))
}

fn claim(secret: u32) -> Event {
    send(Ask::Acquire(asking(Form::Queue, &["q/"], secret)))
}

fn resume(name: Name, secret: u32) -> Event {
    let if_token = Some(Token::of(FIRST));
    send(Ask::Acquire(Acquire {
        if_token,
        ..asking(Form::One, &[name], secret)
    }))
}

fn grant(name: Name, secret: Secret) -> Presented {
    Presented {
        form: Form::One,
        leases: vec![name],
        token: Token::of(secret),
        secret,
    }
}

fn release(name: Name, secret: Secret, complete: bool) -> Event {
    let (grant, reserve) = (grant(name, secret), None);
    send(Ask::Release {
        grant,
        complete,
        reserve,
    })
}

fn write(lease: Name, seq: i64, then: Option<Then>) -> Event {
    send(Ask::Write(Write {
        lease,
        token: Token::of(FIRST),
        secret: FIRST,
        seq,
        changes: vec![("k", Some(1))],
        keep: None,
        then,
        follow_up: None,
    }))
}

fn suspend(name: Name, delay_ms: Option<i64>, until: &[Name]) -> Event {
    send(Ask::Suspend(Suspend {
        grant: grant(name, FIRST),
        delay_ms,
        until: until.to_vec(),
        children: None,
    }))
}

fn add(lease: Name, after: &[Name], with: &[Name]) -> Event {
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
    send(Ask::Enqueue(Enqueue {
        queue: lease.trim_end_matches(char::is_numeric),
        tasks: vec![task],
        keeps_existing: false,
    }))
}

fn change(action: Action, queue: Name) -> Event {
    let status = (action == Action::Retry).then_some("cancelled");
    send(Ask::Change(Change {
        tokens: Vec::new(),
        action,
        queue,
        tasks: Vec::new(),
        status,
        age: Age::Any,
    }))
}
