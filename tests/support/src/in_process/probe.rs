//! Records what the service asks of its database and its bell, and lets faults strike those calls.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;

use fencepost_sim::native::{self, BellMessage, Hooks, InvocationId, Task, Transaction};
use fencepost_worker::store::Results;
use fencepost_worker::store::sql::Param;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::faults::{Faults, suffer};
use crate::{BellCall, Invocation, Statement, Trip, text};

/// A round trip takes this long. So requests can meet, and a test that only sends lets time pass.
const LATENCY_MS: u64 = 1;
const PARAMETER_CHARACTERS_KEPT: usize = 4000;

type Record<T> = Rc<RefCell<T>>;

#[derive(Clone)]
pub struct Recorder(Rc<State>);

#[derive(Default)]
pub struct State {
    is_on: bool,
    /// Every invocation, also those from before a reset, which may still make calls.
    senders: RefCell<HashMap<InvocationId, Record<Invocation>>>,
    invocations: RefCell<Vec<Record<Invocation>>>,
    trips: RefCell<Vec<Record<Trip>>>,
    bells: RefCell<Vec<Record<BellCall>>>,
    faults: Faults,
    rewrites: RefCell<Vec<(String, String)>>,
}

impl Deref for Recorder {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

/// The record of a request, or else of a run of the cron trigger.
pub fn describe(request: Option<&native::Request>) -> Invocation {
    let Some(request) = request else {
        return Invocation {
            kind: "scheduled".into(),
            tag: Some("cron".into()),
            ..Invocation::default()
        };
    };
    let tag = request
        .headers
        .iter()
        .find(|(name, _)| name == "x-probe-tag");
    Invocation {
        kind: "fetch".into(),
        method: request.method.clone(),
        path: request.url.path().into(),
        tag: tag.map(|(_, tag)| tag.clone()),
        ..Invocation::default()
    }
}

impl Recorder {
    pub fn new(is_on: bool) -> Self {
        Self(Rc::new(State {
            is_on,
            ..State::default()
        }))
    }

    pub fn invoked(&self, id: InvocationId, invocation: Invocation) {
        let invocation = Invocation {
            id: id as u64,
            ..invocation
        };
        let record = self.keep(&self.invocations, invocation);
        self.senders.borrow_mut().insert(id, record);
    }

    pub fn answered(&self, id: InvocationId, status: Option<u16>) {
        let senders = self.senders.borrow();
        let mut invocation = senders[&id].borrow_mut();
        (invocation.status, invocation.done) = (status, true);
    }

    pub fn obey(&self, order: &str, body: Value) -> Result<Value, String> {
        match order {
            _ if !self.is_on => return Err("this server was started without the probe".into()),
            "probe/invocations" => return Ok(show("invocations", &self.invocations, |_| true)),
            "probe/bells" => return Ok(show("bells", &self.bells, |_| true)),
            "probe/trips" => {
                let tag = body["tag"].as_str();
                let is_wanted = |trip: &Trip| tag.is_none() || trip.tag.as_deref() == tag;
                return Ok(show("trips", &self.trips, is_wanted));
            }
            "probe/fault" => self.faults.add(serde_json::from_value(body).unwrap()),
            "probe/spare" => self.faults.spare_later_calls(),
            "probe/open" => self.faults.open(text(&body["gate"])),
            "probe/rewrite" => {
                let change = (text(&body["from"]).into(), text(&body["to"]).into());
                self.rewrites.borrow_mut().push(change);
            }
            "probe/reset" => {
                self.invocations.take();
                self.trips.take();
                self.bells.take();
                self.rewrites.take();
                self.faults.clear();
            }
            _ => return Err(format!("{order} needs a server from `workerd`")),
        }
        Ok(json!({}))
    }

    fn keep<T>(&self, records: &RefCell<Vec<Record<T>>>, record: T) -> Record<T> {
        let record = Rc::new(RefCell::new(record));
        if self.is_on {
            records.borrow_mut().push(Rc::clone(&record));
        }
        record
    }

    fn tag_of(&self, id: InvocationId) -> Option<String> {
        self.senders.borrow()[&id].borrow().tag.clone()
    }

    /// Counts a call among its invocation's connections until it is answered.
    fn connect<T: 'static>(
        &self,
        id: InvocationId,
        call: impl Future<Output = T> + 'static,
    ) -> Task<'static, T> {
        let sender = Rc::clone(&self.senders.borrow()[&id]);
        {
            let mut sender = sender.borrow_mut();
            sender.connections += 1;
            sender.most_connections = sender.most_connections.max(sender.connections);
        }
        Box::pin(async move {
            let answer = call.await;
            sender.borrow_mut().connections -= 1;
            answer
        })
    }

    fn statement(&self, sql: &str, params: &[Param]) -> Statement {
        let rewrite = |sql: String, (from, to): &(String, String)| sql.replace(from, to);
        let each = params.iter().map(|param| match param {
            Param::Null => (Value::Null, 8),
            Param::Number(number) => (json!(number), 8),
            Param::Text(text) => {
                let start: String = text.chars().take(PARAMETER_CHARACTERS_KEPT).collect();
                (json!(start), text.len())
            }
        });
        let (params, param_bytes) = each.unzip();
        Statement {
            sql: self.rewrites.borrow().iter().fold(sql.into(), rewrite),
            params,
            param_bytes,
            ..Statement::default()
        }
    }
}

fn show<T: serde::Serialize>(
    kind: &str,
    records: &RefCell<Vec<Record<T>>>,
    is_wanted: impl Fn(&T) -> bool,
) -> Value {
    let records = records.borrow();
    let wanted = records.iter().filter(|record| is_wanted(&record.borrow()));
    json!({kind: wanted.map(|record| json!(*record.borrow())).collect::<Value>()})
}

impl Hooks for Recorder {
    fn transact(&self, transaction: Transaction) -> Task<'static, Result<Results, String>> {
        let tag = self.tag_of(transaction.invocation);
        let statements: Vec<_> = (transaction.statements.iter())
            .map(|statement| self.statement(statement.sql.text(), &statement.params))
            .collect();
        let params = transaction.statements.iter().flat_map(|s| &s.params);
        let params = params.filter_map(|param| match param {
            Param::Text(text) => Some(&**text),
            Param::Null | Param::Number(_) => None,
        });
        let texts: Vec<_> = statements.iter().map(|s| &*s.sql).chain(params).collect();
        let fault = self.faults.take("d1", tag.as_deref(), &texts);
        let trip = Trip {
            invocation: transaction.invocation as u64,
            tag,
            statements,
            ..Trip::default()
        };
        let trip = self.keep(&self.trips, trip);
        self.connect(transaction.invocation, async move {
            let commit = async {
                transaction.clock.sleep(LATENCY_MS).await;
                commit(&transaction, &mut trip.borrow_mut())
            };
            let outcome = suffer(fault, &transaction.clock, commit).await;
            let mut trip = trip.borrow_mut();
            (trip.done, trip.error) = (true, outcome.as_ref().err().cloned());
            outcome
        })
    }

    fn call_bell(&self, call: native::BellCall) -> Task<'static, Option<bool>> {
        let (path, body) = match &call.message {
            BellMessage::Ring(ring) => ("/ring", json!(ring)),
            BellMessage::Listen(interest) => ("/park", json!(interest)),
        };
        let (tag, url) = (self.tag_of(call.invocation), format!("https://bell{path}"));
        let fault = self.faults.take("bell", tag.as_deref(), &[&url]);
        let record = BellCall {
            invocation: call.invocation as u64,
            tag,
            name: "bell".into(),
            path: path.into(),
            url,
            body: Some(body.to_string()),
            done: false,
            error: None,
        };
        let (record, clock) = (self.keep(&self.bells, record), call.clock.clone());
        self.connect(call.invocation, async move {
            let outcome = suffer(fault, &clock, async { Ok(call.deliver().await) }).await;
            let mut record = record.borrow_mut();
            (record.done, record.error) = (true, outcome.clone().err());
            outcome.ok()
        })
    }
}

/// Runs the statements as the record has them, and notes what each gave.
fn commit(transaction: &Transaction, trip: &mut Trip) -> Result<Results, String> {
    let results = transaction.commit_with(|index, statement| {
        let record = &mut trip.statements[index];
        let json = transaction.run(&record.sql, statement)?;
        let rows: Vec<&RawValue> = serde_json::from_str(&json).expect("a list of rows");
        record.rows = rows.len();
        record.largest_row_bytes = rows.iter().map(|row| row.get().len()).max().unwrap_or(0);
        Ok(json)
    });
    trip.committed = results.is_ok();
    results
}
