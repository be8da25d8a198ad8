//! The promises of the manual, each checked on the real tables and answers with no help from the model.

mod leases;
mod ledger;
mod needs;
mod observed;
mod progress;
mod queues;
mod tasks;
mod writes;

use std::collections::{HashMap, HashSet};

pub use self::ledger::Ledger;
pub use self::needs::ways_to_end;
pub use self::observed::Observed;
use crate::call::{Ask, Secret};
use crate::model::Kept;

pub type Verdict = Result<(), String>;
type Invariant = fn(&Guarantees, &Observed) -> Verdict;

/// The promises that one stage of a transaction can break.
#[rustfmt::skip]
const INVARIANTS: &[(&str, Invariant)] = &[
    ("one issuer", leases::one_issuer),
    ("one holder", leases::one_holder),
    ("no stale write", writes::no_stale_write),
    ("safe retries", leases::safe_retries),
    ("no clock but the database's", leases::one_clock),
    ("an expiry that was told is final", leases::told_expiry_is_final),
    ("live_leases shows the live grants", leases::true_view),
    ("only a live grant passes a check", leases::true_checks),
    ("no grant overlaps a moved prefix", leases::none_in_closed_prefix),
    ("a commit is all or none", writes::all_or_none),
    ("a value stays until it is deleted", writes::values_stay),
    ("keep holds the values before this one", writes::earlier_values_are_kept),
    ("an erase takes only what nobody uses", writes::erase_spares),
    ("no earlier grant goes on after an erase", writes::erase_fences),
    ("a name that has values is listed", writes::stored_names_stay),
    ("a task is completed at most once", tasks::completed_once),
    ("a result is stored if and only if its task is completed", tasks::result_with_completion),
    ("a task is never lost", tasks::none_is_lost),
    ("prerequisites come first", tasks::prerequisites_first),
    ("a delay is waited out", tasks::delays_are_kept),
    ("only a fail or an expiry uses an attempt", tasks::attempts_are_counted),
    ("no task is tried past its limit", tasks::attempts_are_limited),
    ("a stale worker adds no task", tasks::no_stale_follow_up),
    ("a stale worker cannot suspend", tasks::no_stale_suspension),
    ("a suspended task is not woken early", tasks::none_is_woken_early),
    ("an id names one piece of work", tasks::no_silent_difference),
    ("an earlier run's result is not shown", tasks::no_earlier_result),
    ("a running task holds all that it needs", needs::are_held),
    ("a task and its needs have one deadline", needs::share_a_deadline),
    ("a task's needs end with it", needs::end_with_their_task),
    ("if_token speaks for all that is granted", needs::resume_together),
    ("the counts match the tasks", queues::true_counts),
    ("a claim takes the first free task", queues::first_comes_first),
    ("a wait for its directory stops a queue", queues::stops_for_its_directory),
    ("a paused queue starts nothing", queues::pause_holds),
    ("concurrency is never exceeded", queues::concurrency_holds),
    ("a rate is never exceeded", queues::rate_holds),
    ("drained means that nothing is left", queues::true_drain),
    ("a cancel fences the worker", queues::cancel_fences),
    ("a cancel leaves nothing unless it says so", queues::cancel_is_whole),
    ("a purge takes only what is done with", queues::purge_spares),
    ("a purge takes the state too", queues::purge_is_whole),
    (A_TASK_IS_CLAIMED, progress::no_task_is_passed_over),
    (A_WAITER_IS_SERVED, progress::nobody_waits_for_nothing),
];

/// This is judged from the caller's side, in `exchange`.
pub const A_REFUSAL_IS_FINAL: &str = "a refused request never takes effect";
/// These two are also put to the test at the end of each history, in `probe`.
pub const A_TASK_IS_CLAIMED: &str = "a task that can run is claimed";
pub const A_WAITER_IS_SERVED: &str = "a waiter is served";

pub fn promises() -> impl Iterator<Item = &'static str> {
    (INVARIANTS.iter().map(|(promise, _)| *promise)).chain([A_REFUSAL_IS_FINAL])
}

/// What the promises need remembered, outside the database.
#[derive(Default)]
pub struct Guarantees {
    highest_token: i64,
    /// The secret that each token was granted to.
    issued: HashMap<i64, Secret>,
    /// Since the last restore: the secrets that have acquired, with their tokens, and the other
    /// requests that have taken effect.
    acquired: HashMap<Secret, i64>,
    effective: HashSet<Ask>,
    pub ledger: Ledger,
}

pub fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Guarantees {
    pub fn highest_token(&self) -> i64 {
        self.highest_token
    }

    /// Has `uphold` pass on the verdict of each invariant, and then remembers the stage.
    pub fn check(&mut self, step: &Observed, uphold: impl Fn(&str, Verdict) -> Verdict) -> Verdict {
        self.ledger.take_in_ends(step);
        for (promise, invariant) in INVARIANTS {
            uphold(promise, invariant(self, step))?;
        }
        for (acquire, token) in step.issued() {
            self.highest_token = self.highest_token.max(token);
            self.issued.insert(token, acquire.secret);
            self.acquired.insert(acquire.secret, token);
        }
        let once = step.effects().filter(|(ask, _)| acts_once(ask));
        self.effective.extend(once.map(|(ask, _)| ask.clone()));
        self.ledger.take_in_the_rest(step);
        Ok(())
    }

    /// A restore undoes requests, which may then take effect again.
    pub fn restored(&mut self, ledger: Ledger) {
        self.acquired.clear();
        self.effective.clear();
        self.ledger = ledger;
    }

    /// A secret whose grant has been forgotten may acquire again.
    pub fn forget(&mut self, kept: &Kept) {
        self.acquired
            .retain(|_, token| kept.grants.iter().any(|grant| grant.1 == *token));
    }

    fn is_secret_of(&self, token: i64, secret: Secret) -> bool {
        self.issued.get(&token) == Some(&secret)
    }
}

/// Whether a repeat of `ask` must have no effect. An acquire is known by its secret instead.
fn acts_once(ask: &Ask) -> bool {
    use Ask::*;
    matches!(
        ask,
        Write(_) | Commit { .. } | Release { .. } | Revoke { .. } | Fail(_) | Suspend(_)
    )
}
