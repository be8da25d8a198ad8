//! Which scoped keys a restore brings back. A service refuses those that were deleted there, but
//! knows nothing of what another deployment has deleted. So only those asked for are sent.

use std::collections::{BTreeMap, BTreeSet};

use fencepost::Client;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::file::Verified;
use crate::exit::{Failure, REFUSED};

#[derive(Deserialize)]
struct Key {
    id: String,
    name: String,
}

pub struct Choice<'a> {
    /// The names that were asked for, where an empty list means all.
    pub asked: Option<&'a [String]>,
}

impl Choice<'_> {
    fn takes(&self, key: &Key) -> bool {
        self.asked
            .is_some_and(|names| names.is_empty() || names.contains(&key.name))
    }

    /// The names of the keys in `file` that the service lacks, and will go on lacking.
    pub fn left_out(&self, client: &Client, file: &Verified) -> Result<Vec<String>, Failure> {
        #[derive(Deserialize)]
        struct Part {
            #[serde(default)]
            keys: Vec<Key>,
        }
        let mut keys = Vec::new();
        file.parts(|_, part| {
            keys.extend(serde_json::from_str::<Part>(part.get()).map_err(bad)?.keys);
            Ok(())
        })?;
        let mut asked = self.asked.into_iter().flatten();
        if let Some(name) = asked.find(|name| keys.iter().all(|key| key.name != **name)) {
            return Err(Failure::NotFound(format!(
                "The file has no key named {name:?}."
            )));
        }
        let present = client.list_keys().map(|key| key.map(|key| key.id));
        let present: BTreeSet<_> = present.collect::<Result<_, _>>()?;
        keys.retain(|key| !self.takes(key) && !present.contains(&key.id));
        Ok(Vec::from_iter(keys.into_iter().map(|key| key.name)))
    }

    /// `part` with only the chosen keys, and all else byte for byte.
    pub fn filter(&self, part: &RawValue) -> Result<Box<RawValue>, Failure> {
        let filter = || {
            let mut lists: BTreeMap<&str, Box<RawValue>> = serde_json::from_str(part.get())?;
            if let Some(list) = lists.get_mut("keys") {
                let mut keys: Vec<Box<RawValue>> = serde_json::from_str(list.get())?;
                keys.retain(|key| {
                    serde_json::from_str(key.get()).is_ok_and(|key| self.takes(&key))
                });
                *list = to_raw_value(&keys)?;
            }
            to_raw_value(&lists)
        };
        filter().map_err(bad)
    }
}

fn bad(error: serde_json::Error) -> Failure {
    Failure::Coded(
        REFUSED,
        "bad_backup",
        format!("A part of the file cannot be read: {error}."),
    )
}
