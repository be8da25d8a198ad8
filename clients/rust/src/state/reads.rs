//! Reads of leases, state and the service. None needs a grant.

use std::collections::VecDeque;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::http::call::Call;
use crate::wire::{self, Request};
use crate::{Check, Client, Entry, EntrySize, Error, Health, Identity, LeaseInfo, Result, Stats};

/// Which leases to list. The default is all that the key may see.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeaseFilter<'a> {
    /// Only names that start so.
    pub prefix: Option<&'a str>,
    /// Only `held`, `released`, `expired`, `revoked` or `completed`.
    pub status: Option<&'a str>,
    /// Only leases whose latest grant has this holder.
    pub holder: Option<&'a str>,
}

/// A list, fetched a page at a time. It ends after its first error.
#[derive(Debug)]
#[must_use]
pub struct Pages<T> {
    client: Client,
    /// The request, to which each page adds its own fields.
    call: Result<Call>,
    items: VecDeque<T>,
    after: Option<String>,
    finished: bool,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(alias = "leases", alias = "entries", alias = "keys")]
    #[serde(alias = "tasks", alias = "queues")]
    items: VecDeque<T>,
    next: Option<String>,
}

impl<T: DeserializeOwned> Iterator for Pages<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        // A filtered page can be empty and still not be the last.
        while self.items.is_empty() && !self.finished {
            let page = self.call.clone().and_then(|mut call| {
                call.add("limit", wire::MAX_PAGE);
                if let Some(after) = &self.after {
                    call.add("after", after.as_str());
                }
                self.client.fetch::<Page<T>>(&call)
            });
            self.finished = !page.as_ref().is_ok_and(|page| page.next.is_some());
            match page {
                Ok(page) => (self.items, self.after) = (page.items, page.next),
                Err(error) => return Some(Err(error)),
            }
        }
        self.items.pop_front().map(Ok)
    }
}

impl<T> Pages<T> {
    /// Starts again, from the last key. The service does this for `entries` and `sizes`, and
    /// refuses it for any other list.
    pub fn reversed(mut self) -> Self {
        if let Ok(call) = &mut self.call {
            call.add("reverse", true);
        }
        (self.items, self.after, self.finished) = (VecDeque::new(), None, false);
        self
    }
}

impl Client {
    /// Whether `token` is live, as [`Error::Fenced`] if not. Advisory: it
    /// may end before the answer arrives.
    pub fn check(&self, name: &str, token: u64) -> Result<Check> {
        self.check_with(name, token, None, false)
    }

    /// A lease's latest grant and its queue, or `None` if it is new or long forgotten.
    pub fn get_lease(&self, name: &str) -> Result<Option<LeaseInfo>> {
        self.find(&wire::Lease { lease: name.into() })
    }

    /// Leases, by name.
    pub fn list_leases(&self, filter: LeaseFilter<'_>) -> Pages<LeaseInfo> {
        self.pages(wire::Leases {
            prefix: filter.prefix.map(Into::into),
            status: filter.status.map(Into::into),
            holder: filter.holder.map(Into::into),
            ..Default::default()
        })
    }

    /// The value stored under `key` of the lease `name`.
    pub fn get(&self, name: &str, key: &str) -> Result<Option<Entry>> {
        self.find(&entry(name, key))
    }

    /// The values of the lease `name` whose keys start with `prefix`, by key.
    pub fn entries(&self, name: &str, prefix: &str) -> Pages<Entry> {
        self.pages(under(name, prefix))
    }

    /// As [`entries`](Self::entries), with each value's size in place of the value.
    pub fn sizes(&self, name: &str, prefix: &str) -> Pages<EntrySize> {
        let values = Some(false);
        self.pages(wire::State {
            values,
            ..under(name, prefix)
        })
    }

    /// The value under `key` and those that [`Write::keep`](crate::Write::keep) has kept, newest first.
    pub fn versions(&self, name: &str, key: &str) -> Pages<Entry> {
        let versions = Some(true);
        self.pages(wire::State {
            versions,
            ..entry(name, key)
        })
    }

    /// What this client's key may do.
    pub fn whoami(&self) -> Result<Identity> {
        self.send(&wire::Whoami {})
    }

    /// Leases held, waiters, writes fenced and more.
    pub fn stats(&self) -> Result<Stats> {
        self.send(&wire::Stats {})
    }

    /// The same figures in Prometheus' text format.
    pub fn metrics(&self) -> Result<String> {
        Ok(self.transport.send(&Call::of(&wire::Metrics {})?)?.body)
    }

    /// Whether the Worker answers, and its version.
    pub fn health(&self) -> Result<Health> {
        self.send(&wire::Health {})
    }

    pub(crate) fn find<T: DeserializeOwned>(&self, request: &impl Request) -> Result<Option<T>> {
        match self.send(request) {
            Err(error) if missing_since(&error).is_some() => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) fn pages<T>(&self, request: impl Request) -> Pages<T> {
        Pages {
            client: self.clone(),
            call: Call::of(&request),
            items: VecDeque::new(),
            after: None,
            finished: false,
        }
    }
}

pub(crate) fn entry(name: &str, key: &str) -> wire::State {
    wire::State {
        lease: name.into(),
        key: Some(key.into()),
        ..Default::default()
    }
}

fn under(name: &str, prefix: &str) -> wire::State {
    wire::State {
        lease: name.into(),
        prefix: Some(prefix.into()),
        ..Default::default()
    }
}

/// The cursor in the 404 of a read. One without it means a wrong address, not a missing thing.
pub(crate) fn missing_since(error: &Error) -> Option<String> {
    let cursor = error.problem().fields.get("cursor")?.as_str()?;
    (error.code() == "not_found").then(|| cursor.to_owned())
}
