//! One invocation: its budget of queries, and its turn.

use std::cell::Cell;
use std::rc::Rc;

use super::admission::{self, Turn};
use super::group::GroupCommit;
use super::isolate::Isolate;
use super::platform::Sent;
use super::runtime::Runtime;
use crate::auth::Keyring;
use crate::protocol::refusal::{Code, Refusal};
use crate::store::Op;

/// One request, or one run of the cron trigger.
pub struct Invocation {
    pub runtime: Box<dyn Runtime>,
    pub(super) isolate: Rc<Isolate>,
    queries: Cell<u32>,
    /// Taken to read a large body, and kept for the round trip that follows.
    turn: Cell<Option<Turn>>,
}

impl Invocation {
    pub fn new(runtime: impl Runtime + 'static, isolate: Rc<Isolate>) -> Rc<Self> {
        Rc::new(Self {
            runtime: Box::new(runtime),
            isolate,
            queries: Cell::new(0),
            turn: Cell::new(None),
        })
    }

    pub(super) fn keyring(&self) -> Result<Keyring, Refusal> {
        let setting = |name| self.runtime.setting(name).unwrap_or_default();
        Keyring::new(&setting("ADMIN_KEY"), &setting("PREVIOUS_ADMIN_KEYS"))
    }

    /// How many round trips this invocation has taken part in. It sent at most one query for each.
    pub(super) fn queries(&self) -> u32 {
        self.queries.get()
    }

    /// Waits for a turn to read a body of `bytes`, if that is large.
    pub async fn admit_body(&self, bytes: usize) -> Result<(), Refusal> {
        if bytes > admission::SMALL_BYTES {
            self.turn.set(Some(self.take_turn(admission::LARGE).await?));
        }
        Ok(())
    }

    /// Waits for a turn to send `ops`, if they need one.
    pub(super) async fn admit(&self, ops: &[Op]) -> Result<Option<Turn>, Refusal> {
        Ok(match (self.turn.take(), admission::weight(ops)) {
            (None, weight @ 1..) => Some(self.take_turn(weight).await?),
            (turn, _) => turn,
        })
    }

    async fn take_turn(&self, weight: usize) -> Result<Turn, Refusal> {
        admission::take_turn(&*self.runtime, &self.isolate.admission, weight).await
    }

    /// Logs the one line of a refusal or a failure. A read that finds nothing is neither.
    pub fn report(&self, route: &str, principal: Option<&str>, refusal: &Refusal) {
        if refusal.code == Code::NotFound && refusal.facts.cursor.is_some() {
            return;
        }
        let status = refusal.code.status();
        let line = serde_json::json!({
            "event": if status >= 500 { "failed" } else { "refused" },
            "route": route,
            "status": status,
            "code": refusal.code,
            "principal": principal,
            "lease": refusal.facts.lease,
            "cause": refusal.facts.cause,
        });
        self.runtime.log(status >= 500, &line);
    }

    /// Runs `ops` in one transaction, together with the others in `group` if there is one.
    pub(super) async fn send(
        &self,
        ops: &Rc<[Op]>,
        group: Option<&GroupCommit>,
        timeout_ms: u64,
    ) -> Sent {
        self.queries.set(self.queries.get() + 1);
        self.runtime.trace_attempt(ops);
        match group.filter(|_| !self.runtime.is_off("GROUP_COMMIT")) {
            Some(group) => group.send(&*self.runtime, ops, timeout_ms).await,
            None => self.runtime.round_trip(ops.iter(), timeout_ms).await,
        }
    }
}
