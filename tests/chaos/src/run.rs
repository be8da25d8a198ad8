//! Runs the clients, kills the server under them, and gathers the history.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use fencepost_support::{Client, Proxy, Server, json};
use serde::Deserialize;

use crate::history::{Event, History, Operation, Outcome, Request};
use crate::tasks::{self, QUEUE};
use crate::wire::{self, TTL_MS};
use crate::worker::{Progress, Worker};

/// Longer than a lease, so that a request can arrive after its grant has been replaced.
const MAX_DELAY_MS: u64 = TTL_MS * 3 / 2;

#[derive(Clone, Debug, clap::Args)]
pub struct Plan {
    /// Stop after this many operations. Resends do not count
    #[arg(long, default_value_t = 10_000)]
    pub operations: u64,
    /// How often to kill the server with SIGKILL
    #[arg(long, default_value_t = 4)]
    pub kills: usize,
    /// Clients at work at once
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    pub clients: u32,
    /// Leases that they compete for at one time
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..))]
    pub leases: u32,
    /// Workers on a queue of tasks, beside those clients
    #[arg(long, default_value_t = 12)]
    pub workers: u32,
    /// Seeds the clients' and the proxy's choices. Timing still differs from run to run
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

pub fn run(server: &Server, plan: &Plan) -> History {
    let proxy = Proxy::seeded(server.url(), plan.seed, MAX_DELAY_MS);
    proxy.chances(json!({
        "drop_request": 0.015, "drop_answer": 0.02,
        "delay_request": 0.005, "delay_answer": 0.005, "late_request": 0.01,
        "repeat_request": 0.02, "echo_request": 0.02, "repeat_answer": 0.01,
    }));
    let progress = Progress::new();
    let mut random = Rng::with_seed(plan.seed);
    let mut history = History::default();
    let mut new_worker = |id, client: Client| Worker {
        id,
        leases: plan.leases,
        client: client.with_timeout(Duration::from_secs(30)),
        random: random.fork(),
        progress: &progress,
        seen: Vec::new(),
    };

    thread::scope(|scope| {
        let _stop_even_on_panic = Stop(&progress);
        let mut behind_proxy = |id| new_worker(id, server.at(proxy.url()));
        let clients = (0..plan.clients).map(&mut behind_proxy);
        let clients: Vec<_> = clients
            .map(|client| scope.spawn(|| client.work()))
            .collect();
        let workers = (0..plan.workers).map(behind_proxy);
        let workers: Vec<_> = workers
            .map(|worker| scope.spawn(|| worker.work_on_tasks()))
            .collect();
        history.kills = disturb(server, plan, &progress);
        progress.stop.store(true, Relaxed);
        for client in clients {
            history.operations.extend(client.join().unwrap());
        }
        for worker in workers {
            history.tasks.operations.extend(worker.join().unwrap());
        }
    });
    history.proxy = Deserialize::deserialize(proxy.counts()).unwrap();

    // Ending both leaves no request in flight, so that the final state is final.
    drop(proxy);
    server.restart();
    read_finals(server, &progress, &mut history);
    let last_worker = new_worker(plan.workers, server.at(server.url()));
    history.tasks.operations.extend(last_worker.drain());
    history.tasks.finals = tasks::read_finals(server);
    (history.tasks.events, history.events) = read_events(server)
        .into_iter()
        .partition(|event| event.lease.starts_with(QUEUE));
    history.operations.sort_by_key(|op| op.sent.ns);
    history
}

struct Stop<'a>(&'a Progress);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Relaxed);
    }
}

/// Kills the server at even steps of the run, and runs clean-up halfway between them.
fn disturb(server: &Server, plan: &Plan, progress: &Progress) -> usize {
    let steps = 2 * (plan.kills as u64 + 1);
    let mut kills = 0;
    for step in 1..=steps {
        await_operations(progress, plan.operations * step / steps);
        if step % 2 == 1 {
            server.cron();
        } else if step < steps {
            server.restart();
            kills += 1;
            let done = progress.operations.load(Relaxed);
            eprintln!("kill {kills} of {}, {done} operations so far", plan.kills);
        }
    }
    kills
}

fn await_operations(progress: &Progress, target: u64) {
    let mut latest = (0, Instant::now());
    loop {
        let done = progress.operations.load(Relaxed);
        if done >= target {
            return;
        }
        if done > latest.0 {
            latest = (done, Instant::now());
        }
        assert!(
            latest.1.elapsed().as_secs() < 120,
            "no operation has ended for two minutes"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

fn read_finals(server: &Server, progress: &Progress, history: &mut History) {
    let leases: BTreeSet<_> = history
        .operations
        .iter()
        .map(|op| op.lease.clone())
        .collect();
    for lease in leases {
        let sent = progress.now();
        let answer = server.get("/v1/state", &[("lease", &lease)]);
        let outcome = wire::outcome(&Request::Read, &answer);
        if let Outcome::Read(contents) = &outcome {
            history.finals.insert(lease.clone(), contents.clone());
        }
        history.operations.push(Operation {
            client: 0,
            lease,
            request: Request::Read,
            outcome,
            sent,
            ended: progress.now(),
            repeated: false,
        });
    }
}

fn read_events(server: &Server) -> Vec<Event> {
    let mut events = Vec::new();
    let mut after = String::new();
    loop {
        let page = server
            .get("/v1/events", &[("limit", "1000"), ("after", &after)])
            .ok();
        events.extend(Vec::<Event>::deserialize(&page["events"]).unwrap());
        if page["more"] != true {
            return events;
        }
        after = page["next"].as_str().unwrap().to_owned();
    }
}
