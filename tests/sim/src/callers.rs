//! What the simulated callers carry from one answer into later requests: tokens, keys and a cursor.

use std::collections::HashMap;
use std::rc::Rc;

use fencepost_worker::protocol::access::Caller;
use fencepost_worker::protocol::refusal::Refusal;
use fencepost_worker::protocol::request::Request;
use fencepost_worker::store::Op;
use serde_json::Value;

use crate::call::{Acquire, Ask, Call, Name, ROOT, Secret};
use crate::model::RETENTION_MS;
use crate::service::Service;
use crate::wire::{self, Context};

/// The latest key minted under each name.
pub type Keys = HashMap<Name, Rc<Caller>>;

pub struct Callers {
    pub keys: Keys,
    tokens: HashMap<Secret, i64>,
    cursor: Option<String>,
}

impl Callers {
    pub fn new() -> Self {
        Self {
            keys: HashMap::from([(ROOT, Rc::new(Caller::root()))]),
            tokens: HashMap::new(),
            cursor: None,
        }
    }

    /// The call with its token filled in. Nothing if shrinking has taken away its caller's key.
    pub fn resolve(&self, call: &Call) -> Option<Call> {
        let mut call = call.clone();
        if let Some(token) = call.ask.token_mut() {
            token.value = (self.tokens.get(&token.of).unwrap_or(&1) + token.offset).max(1);
        }
        self.keys.contains_key(call.by).then_some(call)
    }

    /// The request's body, and what the product's parser makes of it.
    pub fn submit(&self, call: &Call, service: &Service) -> (String, Result<Op, Refusal>) {
        let caller = &self.keys[call.by];
        let key_id = |name: Name| {
            self.keys
                .get(name)
                .map_or("none", |key| &key.key_id)
                .to_owned()
        };
        let Some((kind, fields)) = wire::encode(
            &call.ask,
            &Context {
                cursor: self.cursor.as_deref(),
                key_id: &key_id,
            },
        ) else {
            return (
                String::new(),
                Ok(Op::new(
                    caller,
                    Request::CleanUp {
                        retention_ms: RETENTION_MS as u64,
                    },
                )),
            );
        };
        let mut body = fields.to_string();
        let mut op = service.admit(caller, kind, body.as_bytes());
        // The Worker sets this itself, between the attempts of one request.
        if let Ask::Acquire(Acquire {
            has_waited: true, ..
        }) = call.ask
            && let Ok(Op {
                request: Request::Acquire(attempt),
                ..
            }) = &mut op
        {
            attempt.has_waited = true;
            body += ", a later attempt";
        }
        (body, op)
    }

    pub fn learn(&mut self, call: &Call, answer: &Value, service: &Service) {
        match call.ask {
            Ask::Acquire(ref acquire) => self.tokens.extend(
                answer["token"]
                    .as_i64()
                    .map(|token| (acquire.secret, token)),
            ),
            Ask::MintKey { name, .. } => {
                let caller = answer["key"].as_str().and_then(|key| service.caller(key));
                self.keys
                    .extend(caller.map(|caller| (name, Rc::new(caller))));
            }
            Ask::Watch => self.cursor = answer["next"].as_str().map(String::from),
            _ => {}
        }
    }
}
