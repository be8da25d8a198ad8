//! One invocation's view of the native deployment.

use std::cell::Cell;
use std::future::ready;
use std::rc::Rc;

use fencepost_worker::service::bell::Interest;
use fencepost_worker::service::failure::Failure;
use fencepost_worker::service::{Runtime, Task};
use fencepost_worker::store::sql::Statement;
use fencepost_worker::store::{Op, Results, Ring, Trip};
use futures_channel::oneshot;

use super::{BellCall, BellMessage, InvocationId, Shared, Transaction};

pub struct NativeRuntime {
    pub id: InvocationId,
    pub(super) shared: Rc<Shared>,
}

impl NativeRuntime {
    /// Runs `work` apart from its result, which can then be dropped without stopping it.
    fn detached<T: 'static>(&self, work: Task<'static, T>) -> oneshot::Receiver<T> {
        let (send, result) = oneshot::channel();
        self.shared.spawn(async { _ = send.send(work.await) });
        result
    }

    fn call_bell(&self, call: &'static str, message: BellMessage) -> Option<Task<'static, bool>> {
        let shared = Rc::clone(&self.shared);
        shared.config.has_bell.then_some(())?;
        let answer = self.detached(shared.hooks.call_bell(BellCall {
            invocation: self.id,
            message,
            clock: shared.clock.clone(),
            bell: Rc::clone(&shared.bell),
        }));
        Some(Box::pin(async move {
            answer.await.ok().flatten().unwrap_or_else(|| {
                let line = serde_json::json!({"event": "bell_failed", "call": call});
                shared.logs.borrow_mut().push(line);
                false
            })
        }))
    }
}

impl Runtime for NativeRuntime {
    fn transact<'a>(&'a self, trip: &'a Trip<'a>) -> Task<'a, Result<Results, Failure>> {
        let shared = &self.shared;
        if !shared.config.has_database {
            return Box::pin(ready(Err(Failure::UNBOUND)));
        }
        let sender = |op: &Op| shared.senders.borrow()[&Rc::as_ptr(&op.caller)];
        let copy = |statement: &Statement| Statement {
            params: statement.params.clone(),
            ..*statement
        };
        let answer = self.detached(shared.hooks.transact(Transaction {
            invocation: self.id,
            ops: trip.ops().map(|op| (sender(op), op.clone())).collect(),
            statements: trip.statements().map(copy).collect(),
            steps: trip.steps().collect(),
            db: Rc::clone(&shared.db),
            clock: shared.clock.clone(),
        }));
        Box::pin(async {
            let answer = answer.await.map_err(|_| Failure::TIMED_OUT)?;
            answer.map_err(|message| Failure::classify(&message))
        })
    }

    fn now_ms(&self) -> u64 {
        self.shared.clock.now_ms()
    }

    fn sleep(&self, ms: u64) -> Task<'static> {
        self.shared.clock.sleep(ms)
    }

    fn ring(&self, ring: &Ring) -> Option<Task<'static>> {
        let message = BellMessage::Ring(ring.clone());
        let call = self.call_bell("https://bell/ring", message)?;
        Some(Box::pin(async { _ = call.await }))
    }

    fn listen(&self, interest: &Interest) -> Task<'static, bool> {
        self.call_bell("https://bell/park", BellMessage::Listen(interest.clone()))
            .unwrap_or_else(|| Box::pin(ready(false)))
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        self.shared.rng.borrow_mut().fill(bytes);
    }

    fn setting(&self, name: &'static str) -> Option<String> {
        self.shared.config.settings.get(name).cloned()
    }

    fn log(&self, _is_failure: bool, line: &serde_json::Value) {
        self.shared.logs.borrow_mut().push(line.clone());
    }

    fn admits<'a>(&'a self, principal: &'a str) -> Task<'a, bool> {
        Box::pin(ready(self.shared.hooks.admits(self.id, principal)))
    }

    fn in_background(&self, work: Task<'static>) -> Task<'static> {
        self.shared.spawn(work);
        Box::pin(ready(()))
    }

    fn wake_up(&self) -> (Box<dyn Fn()>, Task<'static>) {
        let (wake, woken) = oneshot::channel::<()>();
        let wake = Cell::new(Some(wake));
        (
            Box::new(move || drop(wake.take())),
            Box::pin(async { _ = woken.await }),
        )
    }

    fn trace_attempt(&self, ops: &[Op]) {
        let callers = ops.iter().map(|op| (Rc::as_ptr(&op.caller), self.id));
        self.shared.senders.borrow_mut().extend(callers);
    }
}
