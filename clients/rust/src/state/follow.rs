//! Following one key: read it, wait for an event that names it, and read it again.

use unicode_normalization::UnicodeNormalization;

use crate::http::call::{Call, Until};
use crate::leases::waiting::pace;
use crate::state::reads::{entry, missing_since};
use crate::{Client, Entry, Event, EventPage, Result, clock, wire};

/// A key's current value and each later one, with `None` while it has none. It never ends: after
/// an error, the next call goes on from the same place.
#[derive(Debug)]
#[must_use]
pub struct Follow {
    client: Client,
    lease: String,
    key: String,
    /// Where the last read was made, and the `(token, seq)` of the value that it found.
    seen: Option<(String, Option<(u64, u64)>)>,
}

impl Client {
    /// Follows `key` of the lease `name`, through outages. A value that is replaced before it can
    /// be read is passed over.
    pub fn follow(&self, name: &str, key: &str) -> Follow {
        Follow {
            client: self.clone(),
            lease: name.to_owned(),
            key: key.nfc().collect(),
            seen: None,
        }
    }
}

impl Follow {
    fn next_value(&mut self) -> Result<Option<Entry>> {
        loop {
            if let Some((cursor, _)) = &self.seen {
                self.await_change(cursor.clone())?;
            }
            let (entry, cursor) = self.read()?;
            let version = entry.as_ref().map(|entry| (entry.token, entry.seq));
            let before = self.seen.replace((cursor, version));
            if before.is_none_or(|(_, before)| before != version) {
                return Ok(entry);
            }
        }
    }

    fn read(&self) -> Result<(Option<Entry>, String)> {
        let mut call = Call::of(&entry(&self.lease, &self.key))?;
        call.ride_out_overload = Some(Until::Forever);
        call.ride_out = self.seen.as_ref().map(|_| Until::Forever);
        match self.client.fetch::<Entry>(&call) {
            Ok(entry) => {
                let cursor = entry.cursor.clone().unwrap_or_default();
                Ok((Some(entry), cursor))
            }
            Err(error) => missing_since(&error)
                .map(|cursor| (None, cursor))
                .ok_or(error),
        }
    }

    /// Returns when the key may have changed since `cursor`.
    fn await_change(&self, mut cursor: String) -> Result<()> {
        loop {
            let began = clock::now();
            let query = wire::Events {
                lease: Some(self.lease.clone()),
                after: Some(cursor),
                limit: Some(wire::MAX_PAGE),
                ..Default::default()
            };
            let mut call = Call::of(&query)?.waiting(Until::Forever);
            call.ride_out = Some(Until::Forever);
            match self.client.fetch::<EventPage>(&call) {
                Ok(page) if page.events.iter().any(|it| self.is_named_by(it)) => return Ok(()),
                Ok(page) => {
                    if page.events.is_empty() {
                        pace(began);
                    }
                    cursor = page.next;
                }
                Err(error) if error.code() == "cursor_gone" => {
                    pace(began);
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn is_named_by(&self, event: &Event) -> bool {
        let keys = event.fields.get("keys").and_then(|keys| keys.as_array());
        keys.is_some_and(|keys| keys.iter().any(|key| *key == self.key))
    }
}

impl Iterator for Follow {
    type Item = Result<Option<Entry>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_value())
    }
}
