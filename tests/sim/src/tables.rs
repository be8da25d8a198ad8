//! What the real tables hold between two steps.

use std::collections::BTreeMap;

use rusqlite::{Result, Row};

use crate::call::{Name, intern};
use crate::database::Database;
use crate::model::{Kept, Slot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeaseRow {
    pub token: i64,
    pub acquired_at: i64,
    pub expires_at: i64,
    pub ended: Option<Name>,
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

#[derive(Debug, PartialEq)]
pub struct TaskRow {
    pub status: Name,
    pub attempt: i64,
    pub due_at: i64,
    pub token: Option<i64>,
    /// It has a prerequisite that is not completed, or whose completion has yet to be passed on.
    pub can_be_unblocked: bool,
}

#[derive(Debug, Default)]
pub struct Tables {
    pub last_token: i64,
    pub recovered_token: i64,
    pub leases: BTreeMap<Slot, LeaseRow>,
    pub state: BTreeMap<(Name, Name), StateRow>,
    pub tasks: BTreeMap<Name, TaskRow>,
    /// Each queue's counts, in the order of [`STATUSES`](crate::model::STATUSES).
    pub queues: BTreeMap<Name, [i64; 7]>,
    /// When each place in the queue was taken and when it lapses, in order.
    pub places: Vec<(i64, i64)>,
    pub closed: Vec<Name>,
    /// The view `live_leases`: names and tokens.
    pub live: BTreeMap<Name, i64>,
}

const LEASES: &str =
    "SELECT l.name, nullif(share, 0), token, acquired_at, l.expires_at, ended, v.expires_at
    FROM leases l LEFT JOIN reservations v ON v.name = l.name AND share = 0";
const STATE: &str = "SELECT lease, key, token, seq, nonce, CAST(value AS INTEGER) FROM state";
const TASKS: &str = "SELECT lease, status, attempt, due_at, token,
    status = 'blocked' AND EXISTS (
      SELECT 1 FROM dependencies d LEFT JOIN tasks p ON p.lease = d.prerequisite
      WHERE d.task = t.id AND (p.status IS NOT 'completed' OR p.unblocks))
    FROM tasks t";
const QUEUES: &str =
    "SELECT name, blocked, delayed, ready, running, completed, failed, cancelled FROM queues";

impl Tables {
    pub fn read(db: &Database) -> Result<Self> {
        let counter: Vec<(i64, i64)> = db
            .rows("SELECT last_token, recovered_token FROM counter", |row| {
                row.try_into()
            })?;
        Ok(Self {
            last_token: counter[0].0,
            recovered_token: counter[0].1,
            leases: db.rows(LEASES, lease)?,
            state: db.rows(STATE, entry)?,
            tasks: db.rows(TASKS, task)?,
            queues: db.rows(QUEUES, queue)?,
            places: db.rows("SELECT since, lapses_at FROM waiters ORDER BY id", |row| {
                row.try_into()
            })?,
            closed: db.rows("SELECT prefix FROM closed", |row| name(row, 0))?,
            live: db.rows("SELECT name, token FROM live_leases", name_and_token)?,
        })
    }

    /// The latest exclusive grant of a lease.
    pub fn exclusive(&self, name: Name) -> Option<&LeaseRow> {
        self.leases.get(&(name, None))
    }

    /// The grant of a lease that has this token, shared or not.
    pub fn grant(&self, name: Name, token: i64) -> Option<&LeaseRow> {
        let row = self
            .leases
            .get(&(name, Some(token)))
            .or(self.exclusive(name));
        row.filter(|row| row.token == token)
    }

    pub fn is_live(&self, row: &LeaseRow, now: i64) -> bool {
        row.ended.is_none() && now < row.expires_at && row.token > self.recovered_token
    }

    pub fn kept(&self, db: &Database, finished: bool) -> Result<Kept> {
        let events: Vec<i64> = db.rows(
            "SELECT count(*) FROM events WHERE type != 'anchor'",
            |row| row.get(0),
        )?;
        Ok(Kept {
            grants: db.rows("SELECT lease, token FROM grants", name_and_token)?,
            leases: self.leases.keys().copied().collect(),
            keys: self.state.keys().copied().collect(),
            events: events[0] as usize,
            finished,
        })
    }
}

fn name(row: &Row, column: usize) -> Result<Name> {
    Ok(intern(row.get_ref(column)?.as_str()?))
}

fn name_and_token(row: &Row) -> Result<(Name, i64)> {
    Ok((name(row, 0)?, row.get(1)?))
}

fn lease(row: &Row) -> Result<(Slot, LeaseRow)> {
    let lease = LeaseRow {
        token: row.get(2)?,
        acquired_at: row.get(3)?,
        expires_at: row.get(4)?,
        ended: row.get_ref(5)?.as_str_or_null()?.map(intern),
        reserved_until: row.get(6)?,
    };
    Ok(((name(row, 0)?, row.get(1)?), lease))
}

fn entry(row: &Row) -> Result<((Name, Name), StateRow)> {
    let entry = StateRow {
        token: row.get(2)?,
        seq: row.get(3)?,
        nonce: row.get(4)?,
        value: row.get(5)?,
    };
    Ok(((name(row, 0)?, name(row, 1)?), entry))
}

fn task(row: &Row) -> Result<(Name, TaskRow)> {
    let task = TaskRow {
        status: name(row, 1)?,
        attempt: row.get(2)?,
        due_at: row.get(3)?,
        token: row.get(4)?,
        can_be_unblocked: row.get(5)?,
    };
    Ok((name(row, 0)?, task))
}

fn queue(row: &Row) -> Result<(Name, [i64; 7])> {
    let mut counts = [0; 7];
    for (index, count) in counts.iter_mut().enumerate() {
        *count = row.get(index + 1)?;
    }
    Ok((name(row, 0)?, counts))
}
