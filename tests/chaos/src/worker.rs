//! One client: it takes a lease, reads, changes, writes and lets go, and is sometimes careless.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;
use fencepost_support::{Answer, Client, unique};

use crate::history::{Contents, Moment, Operation, Outcome, Request, Then, Write};
use crate::wire::{self, Session};

/// After this many operations the clients move on to new leases, which keeps sets small.
const OPERATIONS_A_GENERATION: u64 = 5000;

const PAUSE_PAST_LEASE: f64 = 0.02;
const GIVE_UP_WHEN_UNANSWERED: f64 = 0.04;
const WRITE_AFTER_LETTING_GO: f64 = 0.05;

/// What the clients and the one who kills the server share.
pub struct Progress {
    start: Instant,
    pub operations: AtomicU64,
    pub stop: AtomicBool,
    names: AtomicU64,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            start: Instant::now(),
            operations: 0.into(),
            stop: false.into(),
            names: 0.into(),
        }
    }

    pub fn now(&self) -> Moment {
        let wall = SystemTime::UNIX_EPOCH.elapsed().expect("a clock past 1970");
        Moment {
            ns: self.start.elapsed().as_nanos() as i64,
            wall_ms: wall.as_millis() as i64,
        }
    }

    pub fn fresh_number(&self) -> u64 {
        self.names.fetch_add(1, Relaxed)
    }
}

pub struct Worker<'a> {
    pub id: u32,
    pub leases: u32,
    pub client: Client,
    pub random: Rng,
    pub progress: &'a Progress,
    pub seen: Vec<Operation>,
}

/// A grant as its holder knows it.
struct Holding {
    session: Session,
    token: u64,
    expires_at: i64,
    seq: u64,
    contents: Contents,
}

impl Worker<'_> {
    pub fn work(mut self) -> Vec<Operation> {
        while !self.stopped() {
            let Some(mut holding) = self.acquire() else {
                continue;
            };
            if self.use_lease(&mut holding).is_some() && self.chance(WRITE_AFTER_LETTING_GO) {
                self.nap(300);
                self.write(&mut holding, None);
            }
        }
        self.seen
    }

    fn acquire(&mut self) -> Option<Holding> {
        let generation = self.progress.operations.load(Relaxed) / OPERATIONS_A_GENERATION;
        let slot = self.random.u32(..self.leases);
        let session = Session {
            lease: format!("chaos/{generation}/{slot}"),
            secret: unique("secret"),
            // One lease in four is waited for in its queue. The rest are polled.
            wait_ms: if slot.is_multiple_of(4) { 400 } else { 0 },
        };
        let holder = format!("client-{}-{}", self.id, self.progress.fresh_number());
        while !self.stopped() {
            let holder = holder.clone();
            match self.call(&session, Request::Acquire { holder }) {
                Outcome::Granted(grant) => {
                    return Some(Holding {
                        session,
                        token: grant.token,
                        expires_at: grant.expires_at,
                        seq: 0,
                        contents: Contents::default(),
                    });
                }
                Outcome::Held { .. } if session.wait_ms > 0 => {}
                Outcome::Held { .. } => {
                    self.nap(200);
                    if self.chance(0.5) {
                        break;
                    }
                }
                _ => break,
            }
        }
        None
    }

    /// Gives nothing if the client lost its grant or lost track of it.
    fn use_lease(&mut self, holding: &mut Holding) -> Option<()> {
        let token = holding.token;
        for round in (0..self.random.u32(1..=5)).rev() {
            if holding.seq == 0 || self.chance(0.5) {
                let Outcome::Read(contents) = self.call(&holding.session, Request::Read) else {
                    return None;
                };
                holding.contents = contents;
            }
            if self.chance(0.1) {
                self.call(&holding.session, Request::Check { token });
            }
            if self.chance(PAUSE_PAST_LEASE) {
                self.sleep_past(holding.expires_at);
            }
            if self.chance(0.15)
                && let Outcome::Renewed { expires_at } =
                    self.call(&holding.session, Request::Renew { token })
            {
                holding.expires_at = expires_at;
            }
            let then = match self.random.u32(..10) {
                0..4 if round == 0 => Some(Then::Release),
                9 => Some(Then::Renew),
                _ => None,
            };
            match self.write(holding, then) {
                Outcome::Done { .. } if then == Some(Then::Release) => return Some(()),
                Outcome::Done { .. } => {}
                Outcome::Refused(_) => {
                    // A late release must not end the successor's grant.
                    self.call(&holding.session, Request::Release { token });
                    return None;
                }
                _ => return None,
            }
        }
        let outcome = self.call(&holding.session, Request::Release { token });
        matches!(outcome, Outcome::Done { .. }).then_some(())
    }

    fn write(&mut self, holding: &mut Holding, then: Option<Then>) -> Outcome {
        let element = self.progress.fresh_number();
        holding.seq += 1;
        holding.contents.counter += 1;
        holding.contents.set.insert(element);
        let write = Write {
            token: holding.token,
            seq: holding.seq,
            element,
            contents: holding.contents.clone(),
            then,
        };
        self.call(&holding.session, Request::Write(write))
    }

    /// Sends a request until it is answered or the client gives up, and records it.
    fn call(&mut self, session: &Session, request: Request) -> Outcome {
        let sent = self.progress.now();
        let (answer, repeated) = self.persist(|client| wire::send(client, session, &request));
        let outcome = answer.map_or(Outcome::Unknown, |answer| wire::outcome(&request, &answer));
        self.seen.push(Operation {
            client: self.id,
            lease: session.lease.clone(),
            request,
            outcome: outcome.clone(),
            sent,
            ended: self.progress.now(),
            repeated,
        });
        outcome
    }

    /// The answer, unless the client gave up first, and whether the server may have seen the request twice.
    pub fn persist(&mut self, send: impl Fn(&Client) -> Option<Answer>) -> (Option<Answer>, bool) {
        // Tells a resend from a new request with the same body, for the proxy's repeated answers.
        let id = self.progress.fresh_number().to_string();
        let client = self.client.with_header("x-request-id", &id);
        let mut resends = 0;
        let result = loop {
            if let Some(answer) = send(&client) {
                let doubled = answer.header("x-proxy-action") == Some("repeat_request");
                break (Some(answer), doubled || resends > 0);
            }
            if self.stopped() || (resends == 0 && self.chance(GIVE_UP_WHEN_UNANSWERED)) {
                break (None, true);
            }
            resends += 1;
            self.nap(10 << resends.min(6));
        };
        self.progress.operations.fetch_add(1, Relaxed);
        result
    }

    /// Wakes from just before the deadline to well after a successor has started.
    pub fn sleep_past(&mut self, deadline: i64) {
        let wake_at = deadline + self.random.i64(-30..400);
        let ms = (wake_at - self.progress.now().wall_ms).max(0);
        sleep(Duration::from_millis(ms as u64));
    }

    pub fn stopped(&self) -> bool {
        self.progress.stop.load(Relaxed)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.f64() < probability
    }

    pub fn nap(&mut self, up_to_ms: u64) {
        sleep(Duration::from_millis(self.random.u64(..up_to_ms)));
    }
}
