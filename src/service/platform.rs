//! What every part of the service makes of the runtime: settings, timers and round trips.

use super::failure::Failure;
use super::runtime::{Runtime, unless};
use crate::protocol::limits;
use crate::store::{Op, Outcome, Trip};

/// How long a call to ring the bell is waited for.
pub const RING_MS: u64 = 2000;

/// How a round trip came out for the operations of one request.
pub type Sent = Result<Vec<Outcome>, Failure>;

impl dyn Runtime {
    /// A setting that holds a whole number of milliseconds. A bad value is logged, and `if_bad_ms` is used.
    pub(super) fn duration(&self, name: &'static str, default_ms: u64, if_bad_ms: u64) -> u64 {
        let Some(text) = self.setting(name) else {
            return default_ms;
        };
        let parsed = text.trim().parse().ok();
        parsed
            .filter(|ms| *ms <= limits::MAX_INTEGER)
            .unwrap_or_else(|| {
                let line =
                    serde_json::json!({"event": "bad_variable", "name": name, "using": if_bad_ms});
                self.log(true, &line);
                if_bad_ms
            })
    }

    pub(super) fn is_off(&self, name: &'static str) -> bool {
        self.setting(name).is_some_and(|value| {
            ["off", "false", "0"]
                .iter()
                .any(|off| value.trim().eq_ignore_ascii_case(off))
        })
    }

    pub(super) fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill_random(&mut bytes);
        bytes
    }

    /// The result of `work`, unless `ms` pass first.
    pub(super) async fn within<T>(&self, ms: u64, work: impl Future<Output = T>) -> Option<T> {
        unless(self.sleep(ms), work).await
    }

    /// Runs `ops` as one transaction, and rings the bell for what changed.
    pub(super) async fn round_trip<'a>(
        &self,
        ops: impl IntoIterator<Item = &'a Op>,
        timeout_ms: u64,
    ) -> Sent {
        let mut nonce = || (u64::from_le_bytes(self.random()) & limits::MAX_INTEGER).max(1);
        let trip = Trip::plan(ops, &mut nonce);
        let answered = self.within(timeout_ms, self.transact(&trip)).await;
        let (outcomes, ring) = trip.finish(&answered.ok_or(Failure::TIMED_OUT)??);
        if !ring.is_empty()
            && let Some(call) = self.ring(&ring)
        {
            let timer = self.sleep(RING_MS);
            let call = Box::pin(async { _ = unless(timer, call).await });
            self.in_background(call).await;
        }
        Ok(outcomes)
    }
}
