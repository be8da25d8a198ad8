//! What the real tables hold between two steps.

use std::collections::BTreeMap;

use rusqlite::{Result, Row};

use crate::database::Database;
use crate::model::Kept;

#[derive(Clone, Debug, PartialEq)]
pub struct LeaseRow {
    pub token: i64,
    pub acquired_at: i64,
    pub expires_at: i64,
    pub ended: Option<String>,
    pub reserved_until: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub struct StateRow {
    pub token: i64,
    pub seq: i64,
    /// Differs whenever the row has been written, even with what it held before.
    pub nonce: i64,
    pub value: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Tables {
    pub last_token: i64,
    pub leases: BTreeMap<String, LeaseRow>,
    pub state: BTreeMap<(String, String), StateRow>,
    /// When each place in the queue was taken and when it lapses, in order.
    pub places: Vec<(i64, i64)>,
    /// The view `live_leases`: names and tokens.
    pub live: BTreeMap<String, i64>,
}

impl Tables {
    pub fn read(db: &Database) -> Result<Self> {
        let lease = |row: &Row| {
            let (token, acquired_at, expires_at) = (row.get(1)?, row.get(2)?, row.get(3)?);
            Ok((
                row.get(0)?,
                LeaseRow {
                    token,
                    acquired_at,
                    expires_at,
                    ended: row.get(4)?,
                    reserved_until: row.get(5)?,
                },
            ))
        };
        let entry = |row: &Row| {
            let entry = StateRow {
                token: row.get(2)?,
                seq: row.get(3)?,
                nonce: row.get(4)?,
                value: row.get(5)?,
            };
            Ok(((row.get(0)?, row.get(1)?), entry))
        };
        Ok(Self {
            last_token: number(db, "SELECT last_token FROM counter")?,
            leases: db.rows("SELECT name, token, acquired_at, expires_at, ended, nullif(reserved_until, 0) FROM leases", lease)?,
            state: db.rows("SELECT lease, key, token, seq, nonce, CAST(value AS INTEGER) FROM state", entry)?,
            places: db.rows("SELECT since, lapses_at FROM waiters WHERE lapses_at > 0 ORDER BY id", |row| row.try_into())?,
            live: db.rows("SELECT name, token FROM live_leases", |row| row.try_into())?,
        })
    }

    pub fn kept(&self, db: &Database, finished: bool) -> Result<Kept> {
        Ok(Kept {
            grants: db.rows("SELECT lease, token FROM grants", |row| row.try_into())?,
            leases: self.leases.keys().cloned().collect(),
            keys: self.state.keys().cloned().collect(),
            events: number(db, "SELECT count(*) FROM events WHERE type != 'anchor'")? as usize,
            finished,
        })
    }
}

fn number(db: &Database, sql: &str) -> Result<i64> {
    let rows: Vec<i64> = db.rows(sql, |row| row.get(0))?;
    rows.first()
        .copied()
        .ok_or(rusqlite::Error::QueryReturnedNoRows)
}
