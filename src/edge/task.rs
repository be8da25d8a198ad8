//! Running futures so that the isolate outlives a request that is terminated, as at the CPU limit.
//!
//! js-sys runs all of an isolate's tasks from one microtask. If that is dropped or cut short, no
//! task ever runs again. Here each task has a microtask of its own.

use std::cell::Cell;

use async_task::Runnable;
use wasm_bindgen::prelude::*;
use worker::js_sys::Promise;

#[wasm_bindgen]
extern "C" {
    type Settled;
    #[wasm_bindgen(js_namespace = Promise)]
    fn resolve() -> Settled;
    #[wasm_bindgen(method)]
    fn then(this: &Settled, callback: &JsValue);
}

thread_local!(static IS_RUNNING: Cell<bool> = const { Cell::new(false) });

/// Whether a task was stopped partway. It may have left memory in any state, so this also has the
/// Wasm instance replaced before the next call into it.
pub fn was_cut_short() -> bool {
    if IS_RUNNING.get() {
        wasm_bindgen::handler::schedule_reinit();
    }
    IS_RUNNING.get()
}

pub fn spawn(future: impl Future<Output = Result<JsValue, JsValue>> + 'static) -> Promise {
    let mut future = Some(future);
    Promise::new(&mut |resolve, reject| {
        let Some(future) = future.take() else { return };
        let settle = async move {
            _ = match future.await {
                Ok(value) => resolve.call1(&JsValue::UNDEFINED, &value),
                Err(error) => reject.call1(&JsValue::UNDEFINED, &error),
            };
        };
        let (runnable, task) = async_task::spawn_local(settle, schedule);
        runnable.schedule();
        task.detach();
    })
}

/// A promise queues a microtask without the call into workerd that `queueMicrotask` makes.
fn schedule(runnable: Runnable) {
    resolve().then(&Closure::once_into_js(move || {
        if was_cut_short() {
            return std::mem::forget(runnable);
        }
        IS_RUNNING.set(true);
        runnable.run();
        IS_RUNNING.set(false);
    }));
}
