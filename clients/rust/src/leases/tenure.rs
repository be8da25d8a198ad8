//! What this process knows of one grant: its deadline, and whether it is over.
//!
//! Every look compares the deadline with the monotonic clock, so loss depends on no other thread
//! and on no answer from the network.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Credentials, Fenced, Problem, clock};

pub(crate) struct Tenure {
    pub credentials: Credentials,
    pub ttl: Duration,
    /// When `max_hold` passes.
    limit: Option<Instant>,
    /// The process that acquired the grant. A forked child does not end it by dropping its copy.
    process: u32,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    deadline: Instant,
    over: Option<Fenced>,
    /// It is over because the holder ended it or let go of it, which is no loss.
    given_up: bool,
    /// The holder has said its last word to the service, be it after a loss.
    parted: bool,
    /// The holder's own ending is in flight, so a refused renewal may only be its echo.
    ending: bool,
}

/// When a grant ends at the earliest, if a request that left at `sent` found `remaining_ms` left.
/// The margins cover clocks that run at different rates, and a late timer.
pub(crate) fn deadline(sent: Instant, remaining_ms: u64) -> Instant {
    let remaining = Duration::from_millis(remaining_ms.min(u32::MAX.into())).mul_f64(0.99);
    sent + remaining.saturating_sub(Duration::from_millis(25))
}

/// Locks `mutex`. What the mutexes of this crate guard is whole between any two statements.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tenure {
    pub fn new(
        credentials: Credentials,
        ttl: Duration,
        deadline: Instant,
        limit: Option<Instant>,
    ) -> Self {
        let state = State {
            deadline,
            over: None,
            given_up: false,
            parted: false,
            ending: false,
        };
        Self {
            credentials,
            ttl,
            limit,
            process: std::process::id(),
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let ends = self.capped(state.deadline);
        if state.over.is_none() && clock::now() >= ends {
            state.over = Some(if ends < state.deadline {
                self.loss("max_hold", "has been held for all of `max_hold`")
            } else {
                let what = "was not renewed by its deadline, so another may hold it now";
                self.loss("deadline_passed", what)
            });
        }
        state
    }

    fn capped(&self, deadline: Instant) -> Instant {
        self.limit.map_or(deadline, |limit| limit.min(deadline))
    }

    /// When the grant is lost, unless a renewal is answered first.
    pub fn ends(&self) -> Instant {
        self.capped(self.deadline())
    }

    pub fn loss(&self, code: &str, what: &str) -> Fenced {
        let lease = &self.credentials.lease;
        Fenced(Problem::local(code, format!("Lease {lease:?} {what}.")))
    }

    pub fn deadline(&self) -> Instant {
        self.state().deadline
    }

    pub fn over(&self) -> Option<Fenced> {
        self.state().over.clone()
    }

    pub fn lost(&self) -> Option<Fenced> {
        let state = self.state();
        state.over.clone().filter(|_| !state.given_up)
    }

    /// Whether the holder itself ended the grant, with the outcome `code` if one is named.
    pub fn given_up(&self, code: Option<&str>) -> bool {
        let state = self.state();
        let how = state.over.as_ref().map(|why| why.code.as_str());
        state.given_up && (code.is_none() || code == how)
    }

    /// Whether the service may still count the grant as live, with nobody left to end it.
    pub fn needs_release(&self) -> bool {
        let state = self.state();
        let over = state.over.as_ref();
        let ran_out = |why: &Fenced| matches!(why.code.as_str(), "deadline_passed" | "max_hold");
        self.process == std::process::id() && !state.parted && over.is_none_or(ran_out)
    }

    /// Takes note of an answer. One that comes after the deadline revives nothing.
    pub fn extend(&self, sent: Instant, remaining_ms: u64) {
        let mut state = self.state();
        if state.over.is_none() {
            state.deadline = state.deadline.max(deadline(sent, remaining_ms));
        }
    }

    pub fn lose(&self, why: &Fenced) {
        let mut why = why.clone();
        // Doubt belongs to the request that met the refusal, not to later calls.
        why.0.may_have_applied = false;
        self.state().over.get_or_insert(why);
        self.changed.notify_all();
    }

    pub fn renewal_refused(&self, why: &Fenced) {
        let ending = self.state().ending;
        if !ending {
            self.lose(why);
        }
    }

    pub fn give_up(&self, code: &str, what: &str) {
        let mut state = self.state();
        state.parted = true;
        state.given_up |= state.over.is_none();
        state.over.get_or_insert_with(|| self.loss(code, what));
        self.changed.notify_all();
    }

    pub fn set_ending(&self, ending: bool) {
        self.state().ending = ending;
    }

    /// Blocks until the grant is over, or until `until` if that comes first.
    pub fn wait_lost(&self, until: Option<Instant>) -> Option<Fenced> {
        loop {
            let (state, now) = (self.state(), clock::now());
            if state.over.is_some() || until.is_some_and(|until| now >= until) {
                drop(state);
                return self.lost();
            }
            let wake = self.capped(state.deadline).min(now + clock::LOOK_EVERY);
            let wake = until.map_or(wake, |until| until.min(wake));
            drop(self.changed.wait_timeout(state, wake - now));
        }
    }
}
