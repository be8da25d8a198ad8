//! When a job must stop: TERM a grace before the lease's deadline, and KILL at the deadline.
//!
//! Nothing here waits on the network or prints, so nothing can make it late.

use std::time::{Duration, Instant};

use fencepost::{Error, Lease};
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGTERM};

use super::job::Job;
use super::watchdog::Watchdog;
use crate::exit::Failure;
use crate::ledger::{self, Stage};

/// How soon a refused renewal is acted on.
const TICK: Duration = Duration::from_millis(100);

pub struct Supervisor<'a> {
    /// The leases that the job has not ended itself.
    held: Vec<&'a Lease>,
    /// The first lease's name, which stands for them all.
    name: &'a str,
    grace: Duration,
    hold_until: Option<Instant>,
    watchdog: Watchdog,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        leases: &'a [Lease],
        grace: Duration,
        hold_until: Option<Instant>,
        watchdog: Watchdog,
    ) -> Self {
        Self {
            held: leases.iter().collect(),
            name: leases[0].name(),
            grace,
            hold_until,
            watchdog,
        }
    }

    /// Returns when the job's whole process group is gone, with the reason if it was cut short.
    pub fn see_out(mut self, job: &mut Job) -> Result<(), Failure> {
        let verdict = self.watch(job);
        self.stop(job);
        job.take_terminal_back();
        verdict
    }

    fn watch(&mut self, job: &mut Job) -> Result<(), Failure> {
        loop {
            job.reap();
            if !self.watchdog.move_to(self.deadline()) {
                return Err(Failure::Unrenewed(self.name.to_owned()));
            }
            let now = Instant::now();
            let near = self.deadline().is_some_and(|it| it <= now + self.grace);
            self.held
                .retain(|it| !((near || !it.is_live()) && ended_by_job(it)));
            if let Some(loss) = self.held.iter().find_map(|lease| lease_lost(lease)) {
                return Err(loss.into());
            }
            if job.has_exited() {
                return Ok(());
            }
            if let Some(lease) = self
                .held
                .iter()
                .find(|it| it.deadline() <= now + self.grace)
            {
                return Err(Failure::Unrenewed(lease.name().to_owned()));
            }
            if self.hold_until.is_some_and(|limit| limit <= now) {
                return Err(Failure::MaxHold);
            }
            job.resume_if_suspended();
            let term_at = self.deadline().map(|deadline| deadline - self.grace);
            let wake = term_at.into_iter().chain(self.hold_until);
            job.attend(wake.fold(now + TICK, Instant::min) - now);
        }
    }

    /// Stops whatever is left of the group, be it the job or what the job left behind.
    fn stop(&mut self, job: &mut Job) {
        let grace_ends = Instant::now() + self.grace;
        let kill_at = |this: &Self| this.deadline().into_iter().fold(grace_ends, Instant::min);
        // A job that was suspended past its deadline must not run again.
        if !job.is_gone() && Instant::now() < kill_at(self) {
            job.signal(SIGTERM);
            job.signal(SIGCONT);
        }
        while !job.is_gone() {
            self.watchdog.move_to(Some(kill_at(self)));
            let Some(left) = kill_at(self).checked_duration_since(Instant::now()) else {
                job.signal(SIGKILL);
                return job.await_death();
            };
            job.linger(left.min(TICK));
        }
    }

    fn deadline(&self) -> Option<Instant> {
        first_deadline(self.held.iter().copied())
    }
}

pub fn first_deadline<'a>(leases: impl IntoIterator<Item = &'a Lease>) -> Option<Instant> {
    leases.into_iter().map(Lease::deadline).min()
}

/// Whether the job gave the lease up itself, and so may run on without it.
pub fn ended_by_job(lease: &Lease) -> bool {
    // Nobody else can be granted a completed lease, whichever client completed it.
    lease.lost().is_some_and(|it| it.code == "lease_completed")
        || ledger::stage(&lease.grant().credentials()) == Stage::Ended
}

fn lease_lost(lease: &Lease) -> Option<Error> {
    let why = lease.lost()?;
    // The refusal may be the echo of the job's own release, whose answer is still on its way.
    let echo =
        why.status.is_some() && ledger::stage(&lease.grant().credentials()) != Stage::Holding;
    (!echo).then(|| why.into())
}
