//! Reads of leases, state and the service. None needs a grant.

use std::collections::VecDeque;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::http::call::Call;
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
    path: &'static str,
    query: Vec<(&'static str, Option<String>)>,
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
            let mut query = vec![("limit", Some("1000")), ("after", self.after.as_deref())];
            query.extend(self.query.iter().map(|(k, v)| (*k, v.as_deref())));
            let page = self.client.fetch::<Page<T>>(&Call::get(self.path, &query));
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
        self.query.push(("reverse", Some("true".to_owned())));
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
        self.find(&Call::get("/v1/lease", &[("lease", Some(name))]))
    }

    /// Leases, by name.
    pub fn list_leases(&self, filter: LeaseFilter<'_>) -> Pages<LeaseInfo> {
        let query = [
            ("prefix", filter.prefix),
            ("status", filter.status),
            ("holder", filter.holder),
        ];
        self.pages("/v1/leases", &query)
    }

    /// The value stored under `key` of the lease `name`.
    pub fn get(&self, name: &str, key: &str) -> Result<Option<Entry>> {
        let query = [("lease", Some(name)), ("key", Some(key))];
        self.find(&Call::get("/v1/state", &query))
    }

    /// The values of the lease `name` whose keys start with `prefix`, by key.
    pub fn entries(&self, name: &str, prefix: &str) -> Pages<Entry> {
        let query = [("lease", Some(name)), ("prefix", Some(prefix))];
        self.pages("/v1/state", &query)
    }

    /// As [`entries`](Self::entries), with each value's size in place of the value.
    pub fn sizes(&self, name: &str, prefix: &str) -> Pages<EntrySize> {
        let query = [("lease", name), ("prefix", prefix), ("values", "false")];
        self.pages("/v1/state", &query.map(|(k, v)| (k, Some(v))))
    }

    /// The value under `key` and those that [`Write::keep`](crate::Write::keep) has kept, newest first.
    pub fn versions(&self, name: &str, key: &str) -> Pages<Entry> {
        let query = [("lease", name), ("key", key), ("versions", "true")];
        self.pages("/v1/state", &query.map(|(k, v)| (k, Some(v))))
    }

    /// What this client's key may do.
    pub fn whoami(&self) -> Result<Identity> {
        self.fetch(&Call::get("/v1/whoami", &[]))
    }

    /// Leases held, waiters, writes fenced and more.
    pub fn stats(&self) -> Result<Stats> {
        self.fetch(&Call::get("/v1/stats", &[]))
    }

    /// The same figures in Prometheus' text format.
    pub fn metrics(&self) -> Result<String> {
        Ok(self.transport.send(&Call::get("/metrics", &[]))?.body)
    }

    /// Whether the Worker answers, and its version.
    pub fn health(&self) -> Result<Health> {
        self.fetch(&Call::get("/healthz", &[]))
    }

    pub(crate) fn find<T: DeserializeOwned>(&self, call: &Call) -> Result<Option<T>> {
        match self.fetch(call) {
            Err(error) if missing_since(&error).is_some() => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) fn pages<T>(
        &self,
        path: &'static str,
        query: &[(&'static str, Option<&str>)],
    ) -> Pages<T> {
        let query = query.iter().map(|(k, v)| (*k, v.map(str::to_owned)));
        Pages {
            client: self.clone(),
            path,
            query: query.collect(),
            items: VecDeque::new(),
            after: None,
            finished: false,
        }
    }
}

/// The cursor in the 404 of a read. One without it means a wrong address, not a missing thing.
pub(crate) fn missing_since(error: &Error) -> Option<String> {
    let cursor = error.problem().fields.get("cursor")?.as_str()?;
    (error.code() == "not_found").then(|| cursor.to_owned())
}
