//! Orders to a test server, on either back end.

use serde_json::{Value, json};

use crate::timeline::Handle;
use crate::{Client, text};

#[derive(Clone)]
pub enum Control {
    Workerd(Client),
    InProcess(Handle),
}

impl Control {
    /// The orders are the routes of `tests/server/server.mjs`.
    #[track_caller]
    pub fn order(&self, order: &str, body: Value) -> Value {
        let handle = match self {
            Self::Workerd(client) => return client.post(&format!("/{order}"), body).ok(),
            Self::InProcess(handle) => handle,
        };
        let order = order.to_owned();
        let outcome = handle.with(move |deployment| deployment.obey(&order, body));
        outcome.expect("the server runs").unwrap()
    }

    /// An order that only reads. `query` has text fields.
    #[track_caller]
    pub fn ask(&self, order: &str, query: Value) -> Value {
        let Self::Workerd(client) = self else {
            return self.order(order, query);
        };
        let fields = query.as_object().unwrap().iter();
        let fields: Vec<_> = fields.map(|(name, value)| (&**name, text(value))).collect();
        client.get(&format!("/{order}"), &fields).ok()
    }

    #[track_caller]
    pub fn cron(&self) {
        match self {
            Self::Workerd(_) => _ = self.order("cron", json!({})),
            Self::InProcess(handle) => {
                let run = handle.with(|deployment| deployment.start(None));
                let ended = run.and_then(|run| handle.outcome(run, 900_000));
                assert!(ended.is_some(), "clean-up did not end");
            }
        }
    }
}
