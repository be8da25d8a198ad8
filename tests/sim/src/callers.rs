//! What the simulated callers carry from one answer into later requests: tokens, keys and a cursor.

use std::collections::HashMap;

use fencepost_worker::auth::key_id;
use fencepost_worker::protocol::request::Request as Parsed;
use fencepost_worker::store::{Form, Op};
use serde_json::Value;

use crate::call::{Action, Age, Ask, Attempt, Call, Change, Name, ROOT, Secret, intern, marker};
use crate::native::Request;
use crate::wire::{self, Context};

pub const ROOT_KEY: &str = "the root key of the simulation";
/// Stands for a key that another of the same name has replaced. The model knows no such key.
const REPLACED: Name = "a replaced key";

#[derive(Clone)]
pub struct Key {
    id: String,
    text: String,
}

/// The latest key minted under each name.
pub type Keys = HashMap<Name, Key>;

pub struct Callers {
    pub keys: Keys,
    tokens: HashMap<Secret, i64>,
    cursor: Option<String>,
}

impl Callers {
    pub fn new() -> Self {
        let root = Key {
            id: ROOT.into(),
            text: ROOT_KEY.into(),
        };
        Self {
            keys: HashMap::from([(ROOT, root)]),
            tokens: HashMap::new(),
            cursor: None,
        }
    }

    /// The call with its token filled in. Nothing if shrinking has taken away its caller's key.
    pub fn resolve(&self, call: &Call) -> Option<Call> {
        let mut call = call.clone();
        for token in call.ask.tokens_mut() {
            token.value = (self.tokens.get(&token.of).unwrap_or(&1) + token.offset).max(1);
        }
        if let Ask::Write(write) = &mut call.ask
            && write.changes.is_empty()
        {
            write.changes = vec![(marker(write.token.value, write.seq), None)];
        }
        self.keys.contains_key(call.by).then_some(call)
    }

    /// The HTTP request for `calls`, which are one unless `as_batch`. Clean-up has none.
    pub fn request(&self, calls: &[Call], as_batch: bool) -> Option<Request> {
        let context = Context {
            cursor: self.cursor.as_deref(),
            key_id: &|name| self.keys.get(name).map_or("none", |key| &key.id).to_owned(),
        };
        let request = if as_batch {
            wire::batch(calls, &context)
        } else {
            wire::request(&calls[0].ask, &context)?
        };
        Some(request.key(&self.keys[calls[0].by].text))
    }

    /// What `op`, which the Worker made of the call `sent`, asks of the database now that it arrives.
    pub fn attempt(&self, sent: &Call, op: &Op) -> Call {
        let is_current = |name, id: &str| self.keys.get(name).is_some_and(|key| key.id == id);
        let mut call = sent.clone();
        if !is_current(call.by, &op.caller.key_id) {
            call.by = REPLACED;
        }
        match (&mut call.ask, &op.request) {
            // One that follows a batch may come of any of its calls.
            (ask, _) if matches!(op.form, Form::RollCall { .. }) => *ask = Ask::RollCall,
            (Ask::Acquire(ask), Parsed::Acquire(attempt)) => {
                ask.has_waited = attempt.has_waited;
                ask.wait_ms = attempt.wait_ms.cast_signed();
                ask.is_provisional = attempt.is_provisional;
                ask.attempt = match op.form {
                    Form::Full => Attempt::Full,
                    Form::Glance => Attempt::Glance,
                    Form::Poll { linger_ms } => Attempt::Poll {
                        linger_ms: linger_ms.map(u64::cast_signed),
                    },
                    _ => Attempt::Brief,
                };
            }
            (
                Ask::MintKey {
                    name, is_repeat, ..
                },
                Parsed::CreateKey(new),
            ) => {
                *is_repeat = is_current(name, &key_id(&new.key));
            }
            (Ask::DeleteKey { name }, Parsed::DeleteKey { id }) if !is_current(name, id) => {
                *name = REPLACED;
            }
            (ask @ Ask::CleanUp, Parsed::ChangeTasks(purge)) => {
                *ask = Ask::Change(Change {
                    action: Action::Purge,
                    queue: intern(&purge.queue),
                    tasks: Vec::new(),
                    tokens: Vec::new(),
                    status: None,
                    age: Age::BySetting,
                });
            }
            // The Worker checks the key of a request that it refuses without the database.
            (ask, Parsed::Whoami) => *ask = Ask::Whoami,
            _ => {}
        }
        call
    }

    pub fn learn(&mut self, call: &Call, answer: &Value) {
        match call.ask {
            Ask::Acquire(ref acquire) => self.tokens.extend(
                answer["token"]
                    .as_i64()
                    .map(|token| (acquire.secret, token)),
            ),
            Ask::MintKey { name, .. } => {
                if let Some(text) = answer["key"].as_str().map(String::from) {
                    let id = key_id(&text);
                    self.keys.insert(name, Key { id, text });
                }
            }
            Ask::Watch { .. } => self.cursor = answer["next"].as_str().map(String::from),
            _ => {}
        }
    }
}
