//! Background renewal of all of a client's leases, many to a request.
//!
//! One thread keeps the schedule, for as long as there is a lease. Each attempt has a thread of
//! its own, so that a slow one neither holds up the next nor has to be abandoned.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::http::batch::Results;
use crate::http::call::Call;
use crate::http::transport::Transport;
use crate::leases::tenure::{Tenure, lock};
use crate::{Error, Result, clock, wire};

/// The share of the time to the deadline by which `Retry-After` can put off a renewal.
const LONGEST_PAUSE: f64 = 0.4;

pub(crate) struct Renewer {
    transport: Arc<Transport>,
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

#[derive(Default)]
struct Schedule {
    leases: Vec<Scheduled>,
    /// The process in which the thread runs. A forked child has none until it starts its own.
    running_in: Option<u32>,
}

struct Scheduled {
    tenure: Arc<Tenure>,
    /// The last attempt has until then to be answered.
    not_before: Instant,
}

#[derive(Deserialize)]
struct Renewed {
    remaining_ms: u64,
}

impl Scheduled {
    /// When no more than `sixths` of the TTL is left, and another attempt is allowed.
    fn due(&self, sixths: u32) -> Instant {
        let due = self.tenure.deadline();
        let due = due.checked_sub(self.tenure.ttl * sixths / 6);
        due.map_or(self.not_before, |due| due.max(self.not_before))
    }
}

impl Schedule {
    fn next_due(&self) -> Option<Instant> {
        self.leases.iter().map(|lease| lease.due(4)).min()
    }

    fn put_off(&mut self, tenures: &[Arc<Tenure>], retry_after: Duration) {
        let now = clock::now();
        let refused =
            |lease: &&mut Scheduled| tenures.iter().any(|it| Arc::ptr_eq(it, &lease.tenure));
        for lease in self.leases.iter_mut().filter(refused) {
            let left = lease.tenure.deadline().saturating_duration_since(now);
            let pause = retry_after.min(left.mul_f64(LONGEST_PAUSE));
            lease.not_before = lease.not_before.max(now + pause);
        }
    }

    /// The leases that are due or nearly so. Taking these along draws all into one rhythm.
    fn take_due(&mut self, now: Instant) -> Vec<Arc<Tenure>> {
        let spread = 0.75 + fastrand::f64() / 2.0;
        let due = self.leases.iter_mut().filter(|lease| lease.due(5) <= now);
        due.map(|lease| {
            let patience = (lease.tenure.ttl / 6).min(Duration::from_secs(2));
            lease.not_before = now + patience.mul_f64(spread);
            Arc::clone(&lease.tenure)
        })
        .collect()
    }
}

impl Renewer {
    pub fn new(transport: Arc<Transport>) -> Arc<Self> {
        Arc::new(Self {
            transport,
            schedule: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// Renews `tenure` until it is over.
    pub fn keep(self: &Arc<Self>, tenure: Arc<Tenure>) {
        let mut schedule = lock(&self.schedule);
        let here = Some(std::process::id());
        if std::mem::replace(&mut schedule.running_in, here) != here {
            // Any leases here are a parent's, which renews them itself.
            schedule.leases.clear();
            let renewer = Arc::clone(self);
            thread::spawn(move || renewer.run());
        }
        let not_before = clock::now();
        schedule.leases.push(Scheduled { tenure, not_before });
        self.wake();
    }

    /// Has the schedule looked at again, so that its thread ends with the last lease.
    pub fn wake(&self) {
        self.changed.notify_one();
    }

    fn run(self: Arc<Self>) {
        let mut schedule = lock(&self.schedule);
        loop {
            schedule.leases.retain(|it| it.tenure.over().is_none());
            let Some(due) = schedule.next_due() else {
                schedule.running_in = None;
                return;
            };
            let now = clock::now();
            if due > now {
                let pause = (due - now).min(clock::LOOK_EVERY);
                let woken = self.changed.wait_timeout(schedule, pause);
                schedule = woken.unwrap_or_else(PoisonError::into_inner).0;
                continue;
            }
            for tenures in schedule.take_due(now).chunks(wire::OPS_PER_BATCH) {
                let (renewer, tenures) = (Arc::clone(&self), tenures.to_vec());
                // Any failure, of the spawn too, is an unanswered attempt: the next is scheduled.
                let _ = thread::Builder::new().spawn(move || renewer.attempt(&tenures));
            }
        }
    }

    fn attempt(&self, tenures: &[Arc<Tenure>]) -> Result<()> {
        let call = request(tenures)?;
        let answer = match self.transport.attempt(&call, Duration::MAX) {
            Ok(answer) => answer,
            Err(failure) => {
                if let (Error::Fenced(why), [tenure]) = (&failure.error, tenures) {
                    tenure.renewal_refused(why);
                }
                lock(&self.schedule).put_off(tenures, failure.retry_after.unwrap_or_default());
                return Err(failure.error);
            }
        };
        let sent = answer.sent;
        if let [tenure] = tenures {
            tenure.extend(sent, answer.parse::<Renewed>(&call)?.body.remaining_ms);
            return Ok(());
        }
        let results = answer.parse::<Results>(&call)?.body.results;
        for (tenure, result) in tenures.iter().zip(&results) {
            match result.outcome::<Renewed>() {
                Ok(renewed) => tenure.extend(sent, renewed.remaining_ms),
                Err(Error::Fenced(why)) => tenure.renewal_refused(&why),
                Err(_) => {}
            }
        }
        Ok(())
    }
}

fn request(tenures: &[Arc<Tenure>]) -> Result<Call> {
    if let [tenure] = tenures {
        return tenure.credentials.renewal(None);
    }
    let ops = tenures
        .iter()
        .map(|it| it.credentials.renewal(None)?.as_op());
    Call::of(&wire::Batch {
        ops: ops.collect::<Result<_>>()?,
    })
}
