//! A worker's slots. While its queue has a backlog, their endings travel with the next claim, in
//! one batch.
//!
//! The batch is tried once, and only its successes count. Every other request in it is then sent
//! alone, unchanged, so the usual rules of resending and waiting apply. A worker has one claim out
//! at a time, whose secret it keeps until that is granted, so no copy of a batch strands a task.

use std::mem;
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::time::Duration;

use serde_json::value::RawValue;

use crate::http::batch::Results;
use crate::http::call::Call;
use crate::http::transport::{Answer, Transport};
use crate::leases::tenure::lock;
use crate::wire;

/// This leaves room for the claim.
const MAX_BYTES: usize = wire::BODY_BYTES - 16 * 1024;

#[derive(Default)]
pub(crate) struct Carrier {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    /// The slots in use. An ending that waits for the next claim, or was carried out, uses none.
    busy: usize,
    /// The attempts whose endings were carried out, and which are still to be reported.
    reporting: usize,
    /// The worker has promised to claim as soon as a slot is free, or else to close.
    is_open: bool,
    riders: Vec<Rider>,
}

/// An ending, and where its answer goes. Dropping it tells its thread to send it alone.
struct Rider(Box<RawValue>, mpsc::Sender<Answer>);

/// Room for one task, given back when its attempt ends in whatever way.
pub(crate) struct Slot {
    carrier: Arc<Carrier>,
    was_carried: bool,
}

impl Carrier {
    /// A task does not start before the one that it replaces is reported, which may stop the worker.
    pub fn take_one_of(self: &Arc<Self>, slots: usize) -> Slot {
        let is_early = |it: &mut State| it.reporting > 0 && it.busy + it.reporting >= slots;
        let state = self.freed.wait_while(lock(&self.state), is_early);
        state.unwrap_or_else(PoisonError::into_inner).busy += 1;
        Slot {
            carrier: Arc::clone(self),
            was_carried: false,
        }
    }

    /// Waits until some of `slots` are free, and says how many.
    pub fn free_of(&self, slots: usize) -> usize {
        let state = self
            .freed
            .wait_while(lock(&self.state), |it| it.busy >= slots);
        slots - state.unwrap_or_else(PoisonError::into_inner).busy
    }

    pub fn open(&self) {
        lock(&self.state).is_open = true;
    }

    /// From now on every request goes alone, and so do those that wait.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_open = false;
        state.busy += state.riders.len();
        state.riders.clear();
    }

    /// Sends the endings that wait along with `claim`, and gives its answer if it was granted.
    pub fn claim(&self, transport: &Transport, claim: &Call) -> Option<Answer> {
        let riders = match &mut *lock(&self.state) {
            state if state.is_open => mem::take(&mut state.riders),
            _ => return None,
        };
        let mut answers = send(transport, &riders, claim)
            .unwrap_or_default()
            .into_iter();
        for Rider(_, arrive) in riders {
            match answers.next().flatten() {
                Some(answer) => {
                    lock(&self.state).reporting += 1;
                    let _ = arrive.send(answer);
                }
                None => lock(&self.state).busy += 1,
            }
        }
        answers.next().flatten()
    }
}

fn send(transport: &Transport, riders: &[Rider], claim: &Call) -> Option<Vec<Option<Answer>>> {
    let ops = riders.iter().map(|Rider(op, _)| op.clone());
    let ops = ops.chain([claim.as_op().ok()?]).collect();
    let call = Call::of(&wire::Batch { ops }).ok()?;
    let batch = transport.attempt(&call, Duration::MAX).ok()?;
    let Answer { body, sent, doubt } = batch.parse::<Results>(&call).ok()?;
    let answers = body.results.into_iter().map(|result| {
        let body = result.body.get().to_owned();
        (result.status == 200).then_some(Answer { body, sent, doubt })
    });
    Some(answers.collect())
}

impl Slot {
    /// Waits for the next claim to carry `ending`. Without an answer, it is still to be sent.
    pub fn ride(&mut self, ending: &Call) -> Option<Answer> {
        let (op, (arrive, arrival)) = (ending.as_op().ok()?, mpsc::channel());
        let mut state = lock(&self.carrier.state);
        let aboard = state.riders.iter().map(|Rider(op, _)| op.get().len() + 1);
        let is_full = aboard.len() + 1 == wire::OPS_PER_BATCH
            || aboard.sum::<usize>() + op.get().len() > MAX_BYTES;
        if !state.is_open || is_full || self.was_carried {
            return None;
        }
        state.riders.push(Rider(op, arrive));
        state.busy -= 1;
        drop(state);
        self.carrier.freed.notify_one();
        let answer = arrival.recv().ok();
        self.was_carried = answer.is_some();
        answer
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        match self.was_carried {
            true => lock(&self.carrier.state).reporting -= 1,
            false => lock(&self.carrier.state).busy -= 1,
        }
        self.carrier.freed.notify_one();
    }
}
