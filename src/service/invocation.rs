//! One invocation's use of the runtime: its settings, its timers and its round trips.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

use futures_util::future::{Either, select};

use super::admission::{self, Turn};
use super::failure::Failure;
use super::group::GroupCommit;
use super::runtime::Runtime;
use crate::auth::Keyring;
use crate::protocol::limits;
use crate::protocol::refusal::Refusal;
use crate::store::{Op, Outcome, Trip};

/// How long a call to ring the bell is waited for before it is left to itself.
const RING_MS: u64 = 2000;

/// How a round trip came out for the operations of one request.
pub type Sent = Result<Vec<Outcome>, Failure>;

/// One request, or one run of the cron trigger.
pub struct Invocation {
    pub runtime: Box<dyn Runtime>,
    queries: Cell<u32>,
    /// Taken to read a large body, and kept for the round trip that follows.
    turn: Cell<Option<Turn>>,
}

impl Invocation {
    pub fn new(runtime: impl Runtime + 'static) -> Rc<Self> {
        Rc::new(Self {
            runtime: Box::new(runtime),
            queries: Cell::new(0),
            turn: Cell::new(None),
        })
    }

    pub(super) fn keyring(&self) -> Result<Keyring, Refusal> {
        let setting = |name| self.runtime.setting(name).unwrap_or_default();
        Keyring::new(&setting("ADMIN_KEY"), &setting("PREVIOUS_ADMIN_KEYS"))
    }

    /// A setting that holds a whole number of milliseconds. A bad value is logged and passed over.
    pub(super) fn duration(&self, name: &'static str, default_ms: u64) -> u64 {
        let Some(text) = self.runtime.setting(name) else {
            return default_ms;
        };
        let parsed = text.trim().parse().ok();
        parsed
            .filter(|ms| *ms <= limits::MAX_INTEGER)
            .unwrap_or_else(|| {
                let line =
                    serde_json::json!({"event": "bad_variable", "name": name, "using": default_ms});
                self.runtime.log(true, &line);
                default_ms
            })
    }

    fn is_off(&self, name: &'static str) -> bool {
        self.runtime.setting(name).is_some_and(|value| {
            ["off", "false", "0"]
                .iter()
                .any(|off| value.trim().eq_ignore_ascii_case(off))
        })
    }

    pub(super) fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.runtime.fill_random(&mut bytes);
        bytes
    }

    /// The result of `work`, unless `ms` pass first.
    pub(super) async fn within<T>(&self, ms: u64, work: impl Future<Output = T>) -> Option<T> {
        unless(self.runtime.sleep(ms), work).await
    }

    /// How many round trips this invocation has taken part in. It sent at most one query for each.
    pub(super) fn queries(&self) -> u32 {
        self.queries.get()
    }

    /// Waits for a turn to read a body of `bytes`, if that is large.
    pub async fn admit_body(&self, bytes: usize) -> Result<(), Refusal> {
        if bytes > admission::SMALL_BYTES {
            self.turn
                .set(Some(admission::take_turn(self, admission::LARGE).await?));
        }
        Ok(())
    }

    /// Waits for a turn to send `ops`, if they need one.
    pub(super) async fn admit(&self, ops: &[Op]) -> Result<Option<Turn>, Refusal> {
        Ok(match (self.turn.take(), admission::weight(ops)) {
            (None, weight @ 1..) => Some(admission::take_turn(self, weight).await?),
            (turn, _) => turn,
        })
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
        match group.filter(|_| !self.is_off("GROUP_COMMIT")) {
            Some(group) => group.send(self, ops, timeout_ms).await,
            None => self.round_trip(ops.iter(), timeout_ms).await,
        }
    }

    /// Runs `ops` as one transaction, and rings the bell for what changed.
    pub(super) async fn round_trip<'a>(
        &self,
        ops: impl IntoIterator<Item = &'a Op>,
        timeout_ms: u64,
    ) -> Sent {
        let mut nonce = || (u64::from_le_bytes(self.random()) & limits::MAX_INTEGER).max(1);
        let trip = Trip::plan(ops, &mut nonce);
        let answered = self.within(timeout_ms, self.runtime.transact(&trip)).await;
        let (outcomes, ring) = trip.finish(&answered.ok_or(Failure::TIMED_OUT)??);
        if !ring.is_empty()
            && let Some(call) = self.runtime.ring(&ring)
        {
            let timer = self.runtime.sleep(RING_MS);
            let call = Box::pin(async { _ = unless(timer, call).await });
            self.runtime.in_background(call).await;
        }
        Ok(outcomes)
    }
}

/// The result of `work`, unless `timer` finishes first.
pub(super) async fn unless<T>(timer: impl Future, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(timer)).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}
