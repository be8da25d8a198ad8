//! Background renewal of all of a client's leases, many to a request.
//!
//! One thread keeps the schedule, for as long as there is a lease. Each attempt has a thread of
//! its own, so that a slow one neither holds up the next nor has to be abandoned.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use crate::batch::{self, Results};
use crate::tenure::{Tenure, lock};
use crate::transport::{Call, Transport};
use crate::{Error, Result};

const MAX_BATCH: usize = 100;

pub(crate) struct Renewer {
    transport: Arc<Transport>,
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

#[derive(Default)]
struct Schedule {
    leases: Vec<Scheduled>,
    running: bool,
    /// The end of the server's last `Retry-After`.
    quiet_until: Option<Instant>,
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
        let due = self.leases.iter().map(|lease| lease.due(4)).min()?;
        Some(self.quiet_until.map_or(due, |quiet| quiet.max(due)))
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
        let not_before = Instant::now();
        schedule.leases.push(Scheduled { tenure, not_before });
        if !std::mem::replace(&mut schedule.running, true) {
            let renewer = Arc::clone(self);
            thread::spawn(move || renewer.run());
        }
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
                schedule.running = false;
                return;
            };
            let now = Instant::now();
            if due > now {
                let woken = self.changed.wait_timeout(schedule, due - now);
                schedule = woken.unwrap_or_else(PoisonError::into_inner).0;
                continue;
            }
            for tenures in schedule.take_due(now).chunks(MAX_BATCH) {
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
                let quiet_until = failure.retry_after.map(|pause| Instant::now() + pause);
                let mut schedule = lock(&self.schedule);
                schedule.quiet_until = schedule.quiet_until.max(quiet_until);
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
    let grants = tenures.iter().map(|tenure| &tenure.credentials);
    batch::call(grants.map(|grant| grant.with(json!({"op": "renew"}))))
}
