//! What the real tables hold between two steps.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Result, Row};

use crate::call::{Name, intern, marker, overlap, split_task};
use crate::database::Database;
use crate::model::{Kept, Slot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeaseRow {
    pub token: i64,
    pub acquired_at: i64,
    pub expires_at: i64,
    pub ended: Option<Name>,
    /// For whom, and until when.
    pub reserved: Option<(Name, i64)>,
    pub is_provisional: bool,
    /// The first name of the set that it ends with.
    pub tied_to: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StateRow {
    pub token: i64,
    pub seq: i64,
    /// Differs whenever the row has been written, even with what it held before.
    pub nonce: i64,
    pub value: Option<u32>,
    pub written_at: i64,
}

#[derive(Debug, PartialEq)]
pub struct TaskRow {
    pub status: Name,
    pub attempt: i64,
    pub due_at: i64,
    pub token: Option<i64>,
    /// The prerequisites whose completion it has not been told of.
    pub waits_for: BTreeSet<Name>,
    pub is_suspended: bool,
    /// A claim has found one of its leases taken.
    pub is_set_aside: bool,
}

impl TaskRow {
    pub fn is_finished(&self) -> bool {
        ["completed", "failed", "cancelled"].contains(&self.status)
    }
}

#[derive(Debug, PartialEq)]
pub struct PlaceRow {
    pub ticket: i64,
    pub since: i64,
    pub lapses_at: i64,
    pub names: BTreeSet<Name>,
}

#[derive(Debug)]
pub struct EventRow {
    pub kind: Name,
    pub lease: Name,
    pub token: i64,
    /// It records the end of a grant that had run out, or that a recovery had fenced.
    pub is_death: bool,
}

#[derive(Debug, Default)]
pub struct Tables {
    /// What the clock showed.
    pub read_at: i64,
    pub last_token: i64,
    pub recovered_token: i64,
    pub leases: BTreeMap<Slot, LeaseRow>,
    pub state: BTreeMap<(Name, Name), StateRow>,
    /// The kept values of each key, newest first.
    pub versions: BTreeMap<(Name, Name), Vec<StateRow>>,
    pub tasks: BTreeMap<Name, TaskRow>,
    /// Each queue's counts, in the order of [`STATUSES`](crate::model::STATUSES).
    pub queues: BTreeMap<Name, [i64; 7]>,
    /// In order.
    pub places: Vec<PlaceRow>,
    pub last_event: i64,
    pub closed: Vec<Name>,
    /// The view `live_leases`: names and tokens.
    pub live: BTreeMap<Name, i64>,
}

const LEASES: &str =
    "SELECT l.name, nullif(share, 0), token, acquired_at, l.expires_at, ended, v.holder, v.expires_at, provisional, tied ->> 0
    FROM leases l LEFT JOIN reservations v ON v.name = l.name AND share = 0";
const STATE: &str = "SELECT lease, key, token, seq, nonce, CAST(value AS INTEGER), written_at FROM state ORDER BY lease DESC, key DESC";
const TASKS: &str = "SELECT lease, status, attempt, due_at, token,
    (SELECT group_concat(prerequisite, ' ') FROM dependencies WHERE task = t.id), lane IS NOT NULL, suspended
    FROM tasks t";
const PLACES: &str = "SELECT id, since, lapses_at, (SELECT group_concat(key, ' ') FROM json_each(names)) FROM waiters ORDER BY id";
const EVENTS: &str =
    "SELECT type, lease, token, type = 'expired' OR detail ->> 'reason' IS 'recover'
    FROM events WHERE id > ? ORDER BY id";
const COUNTER: &str =
    "SELECT last_token, recovered_token, (SELECT max(id) FROM events) FROM counter";
const QUEUES: &str =
    "SELECT name, blocked, delayed, ready, running, completed, failed, cancelled FROM queues
    WHERE blocked + delayed + ready + running + completed + failed + cancelled != 0 OR paused + concurrency + rate_count + keep_ms = 0";

impl Tables {
    pub fn read(db: &Database) -> Result<Self> {
        let counter: Vec<(i64, i64, i64)> = db.rows(COUNTER, |row| row.try_into())?;
        let (mut state, mut versions) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (key, row, is_kept) in db.rows::<_, Vec<_>>(STATE, entry)? {
            if is_kept {
                versions.entry(key).or_default().push(row);
            } else {
                state.insert(key, row);
            }
        }
        Ok(Self {
            read_at: db.now(),
            last_token: counter[0].0,
            recovered_token: counter[0].1,
            leases: db.rows(LEASES, lease)?,
            state,
            versions,
            tasks: db.rows(TASKS, task)?,
            queues: db.rows(QUEUES, queue)?,
            places: db.rows(PLACES, place)?,
            last_event: counter[0].2,
            closed: db.rows("SELECT prefix FROM closed", |row| name(row, 0))?,
            live: db.rows("SELECT name, token FROM live_leases", name_and_token)?,
        })
    }

    /// The events that have been written since these tables were read.
    pub fn events_since(&self, db: &Database) -> Result<Vec<EventRow>> {
        let mut statement = db.connection.prepare_cached(EVENTS)?;
        statement.query_map([self.last_event], event)?.collect()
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

    pub fn is_unended(&self, name: Name, token: i64) -> bool {
        self.grant(name, token)
            .is_some_and(|row| row.ended.is_none())
    }

    /// Whether a live grant overlaps `name`.
    pub fn is_held(&self, name: Name, now: i64) -> bool {
        (self.leases.iter()).any(|(slot, row)| overlap(slot.0, name) && self.is_live(row, now))
    }

    pub fn has_finished(&self, name: Name) -> bool {
        self.exclusive(name)
            .is_some_and(|row| row.ended == Some("completed"))
            || self.tasks.get(name).is_some_and(TaskRow::is_finished)
    }

    pub fn tasks_of(&self, queue: Name) -> impl Iterator<Item = (Name, &TaskRow)> {
        let all = self.tasks.iter().map(|(&name, task)| (name, task));
        all.filter(move |(name, _)| split_task(name).is_some_and(|it| it.0 == queue))
    }

    pub fn running(&self, queue: Name) -> usize {
        (self
            .tasks_of(queue)
            .filter(|(_, task)| task.status == "running"))
        .count()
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

fn names(row: &Row, column: usize) -> Result<BTreeSet<Name>> {
    let text = row.get_ref(column)?.as_str_or_null()?.unwrap_or_default();
    Ok(text.split_whitespace().map(intern).collect())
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
        reserved: (row.get_ref(6)?.as_str_or_null()?.map(intern)).zip(row.get(7)?),
        is_provisional: row.get(8)?,
        tied_to: row.get_ref(9)?.as_str_or_null()?.map(intern),
    };
    Ok(((name(row, 0)?, row.get(1)?), lease))
}

/// With whether it is a kept value, whose own key stands between two U+0001. A marker has one.
fn entry(row: &Row) -> Result<((Name, Name), StateRow, bool)> {
    let entry = StateRow {
        token: row.get(2)?,
        seq: row.get(3)?,
        nonce: row.get(4)?,
        value: row.get(5)?,
        written_at: row.get(6)?,
    };
    let key = row.get_ref(1)?.as_str()?;
    let (key, is_kept) = match key.split('\u{1}').collect::<Vec<_>>()[..] {
        [_, own, _] => (intern(own), true),
        [_, _digest] => (marker(entry.token, entry.seq), false),
        _ => (intern(key), false),
    };
    Ok(((name(row, 0)?, key), entry, is_kept))
}

fn task(row: &Row) -> Result<(Name, TaskRow)> {
    let task = TaskRow {
        status: name(row, 1)?,
        attempt: row.get(2)?,
        due_at: row.get(3)?,
        token: row.get(4)?,
        waits_for: names(row, 5)?,
        is_set_aside: row.get(6)?,
        is_suspended: row.get(7)?,
    };
    Ok((name(row, 0)?, task))
}

fn place(row: &Row) -> Result<PlaceRow> {
    Ok(PlaceRow {
        ticket: row.get(0)?,
        since: row.get(1)?,
        lapses_at: row.get(2)?,
        names: names(row, 3)?,
    })
}

fn event(row: &Row) -> Result<EventRow> {
    Ok(EventRow {
        kind: name(row, 0)?,
        lease: name(row, 1)?,
        token: row.get(2)?,
        is_death: row.get(3)?,
    })
}

fn queue(row: &Row) -> Result<(Name, [i64; 7])> {
    let mut counts = [0; 7];
    for (index, count) in counts.iter_mut().enumerate() {
        *count = row.get(index + 1)?;
    }
    Ok((name(row, 0)?, counts))
}
