//! A call from the runner, and the objects that calls name.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fencepost::{Client, Entry, Lease, LeaseSet, Reservation};
use serde_json::{Value, json};

pub struct Call(pub Value);

impl Call {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.0[field].as_str()
    }

    pub fn required(&self, field: &str) -> &str {
        self.text(field).expect(field)
    }

    pub fn texts(&self, field: &str) -> Vec<&str> {
        let items = self.0[field].as_array().into_iter().flatten();
        items.map(|item| item.as_str().unwrap()).collect()
    }

    pub fn number(&self, field: &str) -> Option<u64> {
        self.0[field].as_u64()
    }

    pub fn duration(&self, field: &str) -> Option<Duration> {
        self.number(field).map(Duration::from_millis)
    }

    pub fn reservation(&self) -> Option<Reservation> {
        let next = self.text("reserve_for").map(Reservation::new)?;
        Some(next.maybe(self.duration("reserve_ms"), Reservation::lasting))
    }
}

/// Applies a builder's setter if the call gave its argument.
pub trait Maybe: Sized {
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> Maybe for B {}

#[derive(Clone)]
pub enum Object {
    Client(Client),
    Lease(Arc<Lease>),
    Set(Arc<LeaseSet>),
    Tasks(Vec<Arc<Lease>>),
    Member { set: String, name: String },
}

#[derive(Default)]
pub struct Handles(Mutex<HashMap<String, Object>>);

impl Handles {
    pub fn keep(&self, handle: &str, object: Object) {
        self.0.lock().unwrap().insert(handle.to_owned(), object);
    }

    pub fn get(&self, handle: &str) -> Option<Object> {
        self.0.lock().unwrap().get(handle).cloned()
    }

    pub fn take(&self, handle: &str) -> Option<Object> {
        self.0.lock().unwrap().remove(handle)
    }

    pub fn client(&self, handle: &str) -> Option<Client> {
        match self.get(handle)? {
            Object::Client(client) => Some(client),
            _ => None,
        }
    }
}

pub fn entry(entry: Entry) -> Value {
    json!({"key": entry.key, "raw": entry.raw(), "token": entry.token, "seq": entry.seq})
}
