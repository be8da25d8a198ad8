//! One worker: it claims, finishes or fails, tops up the queue, and sometimes oversleeps or vanishes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fencepost_support::{Answer, Client, Value, json, unique, with};
use serde::Deserialize;

use super::{Claim, Final, Operation, Outcome, QUEUE, Request, Task, WAITER};
use crate::history::Refusal;
use crate::wire::{self, TTL_MS};
use crate::worker::Worker;

const OVERSLEEP: f64 = 0.06;
const VANISH: f64 = 0.03;
const FAIL: f64 = 0.25;
const FOLLOW_UP: f64 = 0.5;

impl Worker<'_> {
    pub fn work_on_tasks(mut self) -> Vec<Operation> {
        let mut seen = Vec::new();
        while !self.stopped() {
            let secret = unique("secret");
            match self.call_queue(&secret, Request::Claim, &mut seen) {
                Outcome::Claimed(claim) if !self.chance(VANISH) => {
                    let request = self.attempt(claim);
                    self.call_queue(&secret, request, &mut seen);
                }
                Outcome::NoTask { .. } => {
                    let tasks = self.new_tasks();
                    self.call_queue(&secret, Request::Enqueue(tasks), &mut seen);
                }
                _ => {}
            }
        }
        seen
    }

    fn attempt(&mut self, claim: Claim) -> Request {
        let Claim {
            id,
            token,
            expires_at,
        } = claim;
        self.nap(50);
        let is_late = self.chance(OVERSLEEP);
        if is_late {
            self.sleep_past(expires_at);
        } else if self.chance(FAIL) {
            return Request::Fail { id, token };
        }
        let follow_up =
            (is_late || self.chance(FOLLOW_UP)).then(|| self.new_task(vec![id.clone()]));
        Request::Finish {
            id,
            token,
            follow_up,
        }
    }

    /// A few tasks, of which some come after others.
    fn new_tasks(&mut self) -> Vec<Task> {
        let mut tasks: Vec<Task> = Vec::new();
        for _ in 0..self.random.u32(2..=6) {
            let earlier = tasks.iter().filter(|_| self.chance(0.3));
            let after = earlier.map(|task| task.id.clone()).collect();
            tasks.push(self.new_task(after));
        }
        tasks
    }

    fn new_task(&mut self, after: Vec<String>) -> Task {
        Task {
            id: format!("task-{}", self.progress.fresh_number()),
            after,
            max_attempts: self.random.usize(1..=3),
        }
    }

    /// Finishes every task that can still be, with no fault in the way.
    pub fn drain(mut self) -> Vec<Operation> {
        let (mut seen, mut last_claim) = (Vec::new(), Instant::now());
        while last_claim.elapsed() < Duration::from_secs(60) {
            let secret = unique("secret");
            match self.call_queue(&secret, Request::Claim, &mut seen) {
                Outcome::Claimed(Claim { id, token, .. }) => {
                    last_claim = Instant::now();
                    self.call_queue(
                        &secret,
                        Request::Finish {
                            id,
                            token,
                            follow_up: None,
                        },
                        &mut seen,
                    );
                }
                Outcome::NoTask { drained: true } => break,
                _ => {}
            }
        }
        seen
    }

    fn call_queue(&mut self, secret: &str, request: Request, seen: &mut Vec<Operation>) -> Outcome {
        let kind = if self.id.is_multiple_of(2) {
            WAITER
        } else {
            "worker"
        };
        let (path, body) = encode(&request, &format!("{kind}-{}", self.id), secret);
        let sent = self.progress.now();
        let (answer, _) = self.persist(|client| wire::decided(client.try_post(path, body.clone())));
        let outcome = answer.map_or(Outcome::Unknown, |answer| {
            expected(&request, &answer).unwrap_or_else(|| {
                Outcome::Unexpected(format!("{} {}", answer.status, answer.text))
            })
        });
        seen.push(Operation {
            request,
            outcome: outcome.clone(),
            sent,
            ended: self.progress.now(),
        });
        outcome
    }
}

fn encode(request: &Request, holder: &str, secret: &str) -> (&'static str, Value) {
    let grant =
        |id, token| json!({"lease": format!("{QUEUE}{id}"), "token": token, "secret": secret});
    let enqueue = |tasks: &[Task]| {
        let each = tasks
            .iter()
            .map(|task| with(&json!(task), json!({"retry_ms": 20})));
        json!({"queue": QUEUE, "tasks": each.collect::<Value>()})
    };
    match request {
        Request::Enqueue(tasks) => ("/v1/tasks", enqueue(tasks)),
        Request::Claim => (
            "/v1/claim",
            json!({"queue": QUEUE, "holder": holder, "secret": secret, "ttl_ms": TTL_MS,
                   "wait_ms": if holder.starts_with(WAITER) { 100 } else { 0 }}),
        ),
        Request::Finish {
            id,
            token,
            follow_up,
        } => {
            let follow_up = follow_up.is_some().then(|| enqueue(follow_up.as_slice()));
            let write = json!({"set": {"result": token}, "then": "complete", "enqueue": follow_up});
            ("/v1/write", with(&grant(id, token), write))
        }
        Request::Fail { id, token } => (
            "/v1/fail",
            with(&grant(id, token), json!({"error": "bad luck"})),
        ),
    }
}

fn expected(request: &Request, answer: &Answer) -> Option<Outcome> {
    let body = &answer.json;
    Some(match (request, answer.status) {
        (Request::Claim, 200) => Outcome::Claimed(Claim {
            id: body["task"]["id"].as_str()?.into(),
            token: body["token"].as_u64()?,
            expires_at: body["expires_at"].as_i64()?,
        }),
        (Request::Claim, 409) if answer.code() == "no_task" => Outcome::NoTask {
            drained: body["drained"].as_bool()?,
        },
        (_, 200) => Outcome::Done,
        (Request::Enqueue(_), _) => return None,
        (_, 409) => Outcome::Refused(Refusal::deserialize(&body["code"]).ok()?),
        _ => return None,
    })
}

pub fn read_finals(client: &Client) -> BTreeMap<String, Final> {
    let (mut finals, mut after) = (BTreeMap::new(), String::new());
    loop {
        let query = [
            ("queue", QUEUE),
            ("key", "result"),
            ("limit", "1000"),
            ("after", &after),
        ];
        let page = client.get("/v1/tasks", &query).ok();
        for task in page["tasks"].as_array().unwrap() {
            finals.insert(
                task["id"].as_str().unwrap().into(),
                Final::deserialize(task).unwrap(),
            );
        }
        match page["next"].as_str() {
            Some(next) => after = next.into(),
            None => return finals,
        }
    }
}
