//! The faults that a test has asked for, as `tests/server/workerd/faults.mjs` has them on workerd.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fencepost_sim::native::Clock;

use crate::Fault;

#[derive(Default)]
pub struct Faults(RefCell<Vec<Rc<Injected>>>);

pub struct Injected {
    fault: Fault,
    /// How many calls have fitted it.
    seen: Cell<u32>,
    is_spent: Cell<bool>,
    is_shut: Cell<bool>,
}

impl Faults {
    pub fn add(&self, fault: Fault) {
        self.0.borrow_mut().push(Rc::new(Injected {
            seen: 0.into(),
            is_spent: (fault.times == Some(0)).into(),
            is_shut: fault.gate.is_some().into(),
            fault,
        }));
    }

    pub fn open(&self, gate: &str) {
        for injected in &*self.0.borrow() {
            if injected.fault.gate.as_deref() == Some(gate) {
                injected.is_shut.set(false);
            }
        }
    }

    pub fn spare_later_calls(&self) {
        for injected in &*self.0.borrow() {
            injected.is_spent.set(true);
        }
    }

    pub fn clear(&self) {
        for injected in self.0.take() {
            injected.is_shut.set(false);
        }
    }

    /// Uses up the first fault that fits a call. `texts` is what `matching` is looked for in.
    pub fn take(&self, target: &str, tag: Option<&str>, texts: &[&str]) -> Option<Rc<Injected>> {
        let fits = |injected: &&Rc<Injected>| {
            let fault = &injected.fault;
            let is_in_texts = |wanted: &str| texts.iter().any(|text| text.contains(wanted));
            fault.target == target
                && !injected.is_spent.get()
                && fault
                    .tag
                    .as_deref()
                    .is_none_or(|wanted| tag == Some(wanted))
                && fault.matching.as_deref().is_none_or(is_in_texts)
        };
        let injected = Rc::clone(self.0.borrow().iter().find(fits)?);
        let seen = injected.seen.replace(injected.seen.get() + 1);
        let earlier_strikes = seen.checked_sub(injected.fault.skip)?;
        injected
            .is_spent
            .set(injected.fault.times == Some(earlier_strikes + 1));
        Some(injected)
    }
}

/// Makes the call under the fault, if there is one.
pub async fn suffer<T>(
    injected: Option<Rc<Injected>>,
    clock: &Clock,
    call: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let strike = async |when: &str| {
        let Some(injected) = injected.as_ref().filter(|it| it.fault.when == when) else {
            return Ok(());
        };
        clock.sleep(injected.fault.stall_ms).await;
        while injected.is_shut.get() {
            clock.sleep(5).await;
        }
        injected.fault.error.clone().map_or(Ok(()), Err)
    };
    strike("before").await?;
    let result = call.await?;
    strike("after").await?;
    Ok(result)
}
