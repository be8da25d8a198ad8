//! `selftest`: plays the promises through against a deployment, under a directory of its own.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use fencepost::{Client, Credentials, NewTask, Reservation, Selection, Write};
use serde::Serialize;

use crate::exit::Failure;
use crate::output::Output;

/// What was seen, or why the check failed.
type Verdict = Result<String, Box<dyn Error + Send + Sync>>;
type Check = fn(&Scratch) -> Verdict;

const CHECKS: [(&str, Check); 8] = [
    ("paused writer", paused_writer),
    ("race", race),
    ("hand-over", hand_over),
    ("dead worker", dead_worker),
    ("large value", large_value),
    ("bell", bell),
    ("clean-up", clean_up),
    ("removal", removal),
];

const SHORT_TTL: Duration = Duration::from_secs(1);
const WAIT: Duration = Duration::from_secs(10);

struct Scratch<'a> {
    client: &'a Client,
    directory: String,
    lease: String,
    queue: String,
}

#[derive(Serialize)]
struct Report {
    check: &'static str,
    passed: bool,
    took_ms: u128,
    detail: String,
}

pub fn run(client: &Client, out: Output) -> Result<(), Failure> {
    let directory = format!("selftest-{:016x}/", fastrand::u64(..));
    let scratch = Scratch {
        client,
        lease: format!("{directory}lease"),
        queue: format!("{directory}queue/"),
        directory,
    };
    // A key that could not remove the directory is refused before anything is stored.
    client.erase(&scratch.directory, None)?;
    let reports = CHECKS.map(|(check, play)| {
        let start = Instant::now();
        let verdict = play(&scratch);
        Report {
            check,
            passed: verdict.is_ok(),
            took_ms: start.elapsed().as_millis(),
            detail: verdict.unwrap_or_else(|why| why.to_string()),
        }
    });
    out.table(&reports, ["CHECK", "RESULT", "TOOK", "DETAIL"], |report| {
        [
            report.check.into(),
            if report.passed { "pass" } else { "FAIL" }.into(),
            format!("{} ms", report.took_ms),
            report.detail.clone(),
        ]
    })?;
    let passed = reports.iter().all(|report| report.passed);
    passed.then_some(()).ok_or(Failure::Status(1))
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

/// The call's answer, and how many milliseconds it took.
fn timed<T>(call: impl FnOnce() -> fencepost::Result<T>) -> fencepost::Result<(T, u128)> {
    let start = Instant::now();
    Ok((call()?, start.elapsed().as_millis()))
}

/// Writes a key that no successor has written, so that only the test of the grant can stop it.
fn is_fenced(client: &Client, grant: &Credentials, lease: &str) -> Verdict {
    match client.write(grant, 1, &Write::new().set("stale", true)) {
        Ok(_) => return Err("The old holder's write was accepted.".into()),
        Err(fencepost::Error::Fenced(_)) => {}
        Err(error) => return Err(error.into()),
    }
    let stored = client.get(lease, "stale")?;
    require(
        stored.is_none(),
        "The old holder's write was refused, but stored.",
    )?;
    Ok("The old holder's write was refused.".into())
}

fn paused_writer(it: &Scratch) -> Verdict {
    let (old, acquire_ms) = timed(|| it.client.lease(&it.lease).ttl(SHORT_TTL).acquire())?;
    old.detach();
    let new = it.client.lease(&it.lease).wait(WAIT).acquire()?;
    require(new.token() > old.token(), "The token did not rise.")?;
    let (_, write_ms) = timed(|| new.write(Write::new().set("plan", "new")))?;
    let fenced = is_fenced(it.client, &old.grant().credentials(), &it.lease)?;
    Ok(format!(
        "{fenced} An acquire took {acquire_ms} ms, and a write {write_ms} ms."
    ))
}

fn race(it: &Scratch) -> Verdict {
    let enter = |n: u8| {
        let asking = it.client.lease(&it.lease).holder(format!("racer-{n}"));
        asking.wait(Duration::ZERO).acquire()
    };
    let answers: Vec<_> = thread::scope(|scope| {
        let racers: Vec<_> = (0..8).map(|n| scope.spawn(move || enter(n))).collect();
        racers.into_iter().flat_map(|racer| racer.join()).collect()
    });
    let refusal = |answer: &_| matches!(answer, Err(fencepost::Error::Held(_)));
    let winners = answers.into_iter().filter(|answer| !refusal(answer));
    let winners = winners.collect::<Result<Vec<_>, _>>()?.len();
    let seen = format!("{winners} of 8 got the lease.");
    require(winners == 1, &seen)?;
    Ok(seen)
}

fn hand_over(it: &Scratch) -> Verdict {
    let ask = |holder| {
        it.client
            .lease(&it.lease)
            .holder(holder)
            .wait(Duration::ZERO)
            .acquire()
    };
    ask("first")?.hand_over(&Reservation::new("heir"))?;
    let is_kept = matches!(ask("stranger"), Err(fencepost::Error::Held(_)));
    require(
        is_kept,
        "A stranger was not told that the lease is reserved.",
    )?;
    ask("heir")?.release()?;
    Ok("Only the heir got the lease.".into())
}

fn dead_worker(it: &Scratch) -> Verdict {
    let task = NewTask::new("task").retry(Duration::ZERO);
    it.client.enqueue(&it.queue, [task])?;
    let dead = it.client.claim_task(&it.queue).ttl(SHORT_TTL).acquire()?;
    dead.detach();
    let next = it.client.claim_task(&it.queue).wait(WAIT).acquire()?;
    require(
        next.attempt() == dead.attempt() + 1,
        "The dead worker's attempt was not counted.",
    )?;
    let fenced = is_fenced(it.client, &dead.grant().credentials(), dead.name())?;
    next.finish("done")?;
    Ok(format!("Another worker finished the task. {fenced}"))
}

fn large_value(it: &Scratch) -> Verdict {
    let value = "aé😀'".repeat(110_000);
    let lease = it.client.lease(&it.lease).wait(WAIT).acquire()?;
    let (_, write_ms) = timed(|| lease.write(Write::new().set("large", &value)))?;
    let (entry, read_ms) = timed(|| lease.get("large"))?;
    let read = entry.map(|entry| entry.value::<String>()).transpose()?;
    require(
        read.as_ref() == Some(&value),
        "It read back as something else.",
    )?;
    Ok(format!(
        "{} bytes took {write_ms} ms to write and {read_ms} ms to read.",
        value.len()
    ))
}

/// Without the bell, a waiter that has just joined finds out at its next poll, about four seconds later.
fn bell(it: &Scratch) -> Verdict {
    let mut woken_ms = 0;
    for _ in 0..3 {
        let held = it.client.lease(&it.lease).wait(WAIT).acquire()?;
        woken_ms = thread::scope(|scope| {
            let waiter = scope.spawn(|| it.client.lease(&it.lease).wait(WAIT).acquire());
            let is_alone = || {
                Ok::<_, fencepost::Error>(
                    it.client
                        .get_lease(&it.lease)?
                        .is_some_and(|it| it.waiters == 0),
                )
            };
            while !waiter.is_finished() && is_alone()? {
                thread::sleep(Duration::from_millis(50));
            }
            held.release()?;
            timed(|| waiter.join().expect("a waiter does not panic")).map(|(_, ms)| ms)
        })?;
        if woken_ms < 2000 {
            return Ok(format!("A waiter got a freed lease after {woken_ms} ms."));
        }
    }
    Err(format!("A waiter got a freed lease only after {woken_ms} ms. Is BELL bound?").into())
}

fn clean_up(it: &Scratch) -> Verdict {
    let stats = it.client.stats()?;
    let Some(service) = stats.service else {
        return Err("Only a key that covers every name can see when it last ran.".into());
    };
    let never =
        "It has not run. The cron trigger of a new deployment can take some minutes to start.";
    let ago_ms = stats.now.saturating_sub(service.cleaned_at.ok_or(never)?);
    let seen = format!("It last ran {} s ago.", ago_ms / 1000);
    require(ago_ms < 600_000, &seen)?;
    Ok(seen)
}

fn removal(it: &Scratch) -> Verdict {
    it.client.cancel_tasks(&it.queue, Selection::All)?;
    it.client.purge_tasks(&it.queue, Selection::All)?;
    let kept = it.client.erase(&it.directory, None)?.kept;
    require(
        kept == 0,
        &format!("Some names are left under {}.", it.directory),
    )?;
    Ok(format!("Only the history still names {}.", it.directory))
}
