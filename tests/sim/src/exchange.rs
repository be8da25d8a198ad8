//! Guarantee 4 from the caller's side: what a request was told, against what its attempts did.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::call::{Ask, Call};

/// One call, from when it is sent until its last attempt has landed.
pub struct Exchange {
    /// As the history has it.
    pub asked: Call,
    /// With its token filled in.
    pub sent: Call,
    /// What the database answered each attempt, heard or not.
    attempts: Vec<Value>,
    /// The parts of the call that an attempt has carried out.
    effects: BTreeSet<usize>,
    told: Option<Value>,
    /// A restore can undo both an effect and the reason for a refusal.
    pub spans_restore: bool,
}

impl Exchange {
    pub fn new(asked: Call, sent: Call) -> Self {
        Self {
            asked,
            sent,
            attempts: Vec::new(),
            effects: BTreeSet::new(),
            told: None,
            spans_restore: false,
        }
    }

    /// Notes a committed attempt, which may be the Worker's own check of the caller's key.
    pub fn attempted(&mut self, ask: &Ask, answer: &Value) -> Result<(), String> {
        let is_effect = |part: &Value| {
            let is_idle = part["try_again"] == true
                || part["left"] == false
                || part["unreserved"] == false
                || (matches!(ask, Ask::Enqueue(_)) && part["added"] == 0)
                || part["changed"] == 0;
            part["code"].is_null() && part["replayed"] != true && !is_idle
        };
        if ask.changes_data() {
            let done = parts(answer)
                .iter()
                .enumerate()
                .filter(|(_, part)| is_effect(part));
            self.effects.extend(done.map(|(index, _)| index));
        }
        self.attempts.push(answer.clone());
        self.check()
    }

    /// Whether `answer` is one that the database gave, and so has been judged already.
    pub fn was_given(&self, answer: &Value) -> bool {
        // A recovery is answered with the total of its steps.
        let is_last_step = |step: &Value| step["token_floor"] == answer["token_floor"];
        match self.sent.ask {
            Ask::Recover { .. } => self.attempts.iter().any(is_last_step),
            _ => self.attempts.contains(answer),
        }
    }

    pub fn answered(&mut self, answer: &Value) -> Result<(), String> {
        self.told = Some(answer.clone());
        self.check()
    }

    fn check(&self) -> Result<(), String> {
        let Some(told) = self.told.as_ref().filter(|_| !self.spans_restore) else {
            return Ok(());
        };
        let about = |index| parts(told).get(index).unwrap_or(told);
        match (self.effects.iter().map(|&index| about(index))).find(|part| denies_effect(part)) {
            Some(refusal) => Err(format!(
                "{} was refused with {}, and an attempt of it took effect",
                self.sent.ask.name(),
                refusal["code"]
            )),
            None => Ok(()),
        }
    }
}

/// A release of several leases is answered for each. Any other call has one part.
fn parts(answer: &Value) -> &[Value] {
    let each = answer["results"]
        .as_array()
        .filter(|_| answer["released"].is_boolean());
    each.map_or(std::slice::from_ref(answer), Vec::as_slice)
}

/// Every refusal does, but a 503 `unavailable` only if it says so.
fn denies_effect(answer: &Value) -> bool {
    let says_so = |detail: &str| detail.contains("changed nothing");
    answer["code"]
        .as_str()
        .is_some_and(|code| code != "unavailable" || answer["detail"].as_str().is_some_and(says_so))
}
