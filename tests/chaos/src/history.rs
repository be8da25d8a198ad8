//! What the clients asked and were told.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub operations: Vec<Operation>,
    /// Each lease's state after the faults have stopped.
    pub finals: BTreeMap<String, Contents>,
    /// The leases' part of the server's own event log.
    pub events: Vec<Event>,
    pub tasks: crate::tasks::History,
    pub kills: usize,
    /// How often the proxy took each action.
    pub proxy: BTreeMap<String, u64>,
}

/// One request, sent again unchanged until it was answered or the client gave up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub client: u32,
    pub lease: String,
    pub request: Request,
    pub outcome: Outcome,
    pub sent: Moment,
    pub ended: Moment,
    /// The server may have seen it more than once, so a refusal does not rule out an effect.
    pub repeated: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Moment {
    /// On the monotonic clock, which orders operations.
    pub ns: i64,
    /// On the wall clock, which the database shares since it runs on this machine.
    pub wall_ms: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Each holder name goes with one secret, so it names at most one grant.
    Acquire {
        holder: String,
    },
    Renew {
        token: u64,
    },
    Release {
        token: u64,
    },
    Check {
        token: u64,
    },
    Write(Write),
    Read,
}

/// Stores what the client last read, with 1 added to the counter and `element` added to the set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub token: u64,
    pub seq: u64,
    pub element: u64,
    pub contents: Contents,
    pub then: Option<Then>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Then {
    Renew,
    Release,
}

/// A lease's two keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Contents {
    pub counter: u64,
    pub set: BTreeSet<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Granted(Grant),
    /// `by` is absent when the lease is free and others are ahead in the queue.
    Held {
        by: Option<String>,
    },
    Renewed {
        expires_at: i64,
    },
    /// A write or release took effect, or a check found the grant live.
    Done {
        replayed: bool,
    },
    Read(Contents),
    Refused(Refusal),
    /// No answer came, and the client gave up.
    Unknown,
    /// An answer that the protocol never gives to these clients.
    Unexpected(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub token: u64,
    pub expires_at: i64,
    pub previous_token: Option<u64>,
    pub replayed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    StaleToken,
    LeaseExpired,
    LeaseReleased,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub lease: String,
    pub token: u64,
    pub holder: String,
    pub seq: Option<u64>,
    pub expires_at: Option<i64>,
}

impl History {
    pub fn writes(&self) -> impl Iterator<Item = (&Operation, &Write)> {
        self.operations.iter().filter_map(|op| match &op.request {
            Request::Write(write) => Some((op, write)),
            _ => None,
        })
    }

    pub fn events_of(&self, kind: &str) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.kind == kind)
    }

    /// Whether the write's element is in the lease's final set.
    pub fn survives(&self, op: &Operation, write: &Write) -> bool {
        let last = self.finals.get(&op.lease);
        last.is_some_and(|last| last.set.contains(&write.element))
    }

    /// When an acquire was first sent under each holder name.
    pub fn first_asked(&self) -> BTreeMap<&str, &Operation> {
        let mut first = BTreeMap::<&str, &Operation>::new();
        for op in &self.operations {
            if let Request::Acquire { holder } = &op.request {
                let earliest = first.entry(holder).or_insert(op);
                if op.sent.ns < earliest.sent.ns {
                    *earliest = op;
                }
            }
        }
        first
    }

    /// The grants that clients were told of.
    pub fn grants(&self) -> Vec<Acquisition<'_>> {
        let first = self.first_asked();
        let mut grants = Vec::new();
        for op in &self.operations {
            if let (Request::Acquire { holder }, Outcome::Granted(grant)) =
                (&op.request, &op.outcome)
            {
                // A replay tells of a grant that any earlier request with this secret may have won.
                let asked = if grant.replayed {
                    first[holder.as_str()]
                } else {
                    op
                };
                grants.push(Acquisition {
                    op,
                    holder,
                    grant,
                    since: asked.sent,
                });
            }
        }
        grants
    }
}

/// A grant that was made between `since` and the end of `op`.
pub struct Acquisition<'a> {
    pub op: &'a Operation,
    pub holder: &'a str,
    pub grant: &'a Grant,
    pub since: Moment,
}
