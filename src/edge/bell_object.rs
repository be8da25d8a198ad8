//! The bell itself: a Durable Object that holds sleepers' calls open until a
//! ring concerns them. It stores nothing and knows nothing of who holds what.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};

use futures_channel::oneshot;
use worker::{DurableObject, Env, Request, Response, Result, State, durable_object};

use super::bell::{Interest, RUNG};
use super::js::within;
use crate::store::Ring;

/// How many rings are kept for sleepers still on their way from D1 to the bell.
const RECENT_RINGS: usize = 512;

#[durable_object]
pub struct Bell {
    sleepers: RefCell<BTreeMap<u64, (Interest, oneshot::Sender<()>)>>,
    arrivals: Cell<u64>,
    recent: RefCell<VecDeque<Ring>>,
}

impl DurableObject for Bell {
    fn new(_: State, _: Env) -> Self {
        Self {
            sleepers: RefCell::default(),
            arrivals: Cell::default(),
            recent: RefCell::default(),
        }
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let body = request.text().await?;
        let is_rung = if request.path() == "/ring" {
            self.ring(serde_json::from_str(&body)?);
            false
        } else {
            self.park(serde_json::from_str(&body)?).await
        };
        Ok(Response::empty()?.with_status(if is_rung { RUNG } else { 204 }))
    }
}

impl Bell {
    fn ring(&self, ring: Ring) {
        for (_, (_, wake)) in self
            .sleepers
            .borrow_mut()
            .extract_if(.., |_, (interest, _)| concerns(&ring, interest))
        {
            _ = wake.send(());
        }
        let mut recent = self.recent.borrow_mut();
        recent.truncate(RECENT_RINGS - 1);
        recent.push_front(ring);
    }

    /// Whether a ring came for `interest`, since its attempt and before its time was up.
    async fn park(&self, interest: Interest) -> bool {
        if self
            .recent
            .borrow()
            .iter()
            .any(|ring| ring.at >= interest.since && concerns(ring, &interest))
        {
            return true;
        }
        let (wake, woken) = oneshot::channel();
        let (number, timeout_ms) = (
            self.arrivals.replace(self.arrivals.get() + 1),
            interest.timeout_ms,
        );
        self.sleepers.borrow_mut().insert(number, (interest, wake));
        let is_rung = within(timeout_ms, woken).await.is_some();
        self.sleepers.borrow_mut().remove(&number);
        is_rung
    }
}

fn concerns(ring: &Ring, interest: &Interest) -> bool {
    interest
        .ticket
        .is_some_and(|ticket| ring.tickets.contains(&ticket))
        || interest
            .lease
            .as_ref()
            .is_some_and(|lease| ring.leases.contains(lease))
        || interest
            .prefixes
            .iter()
            .any(|prefix| ring.leases.iter().any(|lease| lease.starts_with(prefix)))
}
