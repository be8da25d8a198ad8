//! Backup, restore, and closing a prefix that moves.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::read::AFTER;
use super::{Mint, Request};
use crate::cursor::not_of_this_list;
use crate::fields::Fields;
use crate::input::{Defaulted, Flag, Input, Label, Optional, Raw, Required, Switch, Whole, fields};
use crate::limits;
use crate::part::Part;
use crate::refusal::{Refusal, Unit};
use crate::text::Name;

fields! {
    /// The directory that moves, such as `team/`. By default, the whole service.
    PREFIX: Optional<Label> = ("prefix", Label::NAME);
    /// The most records in a page.
    LIMIT: Defaulted<Whole> = ("limit", Whole(limits::BACKUP_PAGE), limits::DEFAULT_BACKUP_PAGE);
    /// With `prefix`: read a copy and leave the prefix open. Without this, the backup is for a move.
    COPY: Defaulted<Switch> = ("copy", Switch, false);
    /// The directory to close, such as `team/`.
    CLOSING: Required<Label> = ("prefix", Label::NAME);
    /// Delete the data of a prefix that is already closed.
    DISCARD: Defaulted<Flag> = ("discard", Flag, false);
    /// Names this restore. The same id goes on with one that was interrupted.
    ID: Required<Label> = ("id", Label::HOLDER);
    /// The `token_floor` of the backup's last page. Every later token is above this.
    TOKEN_FLOOR: Required<Whole> = ("token_floor", Whole(limits::TOKEN_FLOOR));
    /// Revoke the grants and delete the data that are here.
    REPLACE: Defaulted<Flag> = ("replace", Flag, false);
    /// The backup was read with `copy`, so it must not open a prefix that has moved away from here.
    FROM_COPY: Defaulted<Flag> = ("copy", Flag, false);
    /// How many parts come before this request.
    POSITION: Required<Whole> = ("position", Whole(0..=limits::MAX_INTEGER - 1));
    /// One of the backup's `parts`, as it came.
    PART: Optional<Raw> = ("part", Raw);
    /// In place of `part`: all have been sent, so the names may be acquired.
    FINISH: Defaulted<Flag> = ("finish", Flag, false);
}

pub const BACKUP: Input = Input::of(&[&PREFIX, &COPY, &LIMIT, &AFTER]);
pub const CLOSE: Input = Input::of(&[&CLOSING, &DISCARD]);
pub const START_RESTORE: Input = Input::of(&[&ID, &PREFIX, &TOKEN_FLOOR, &REPLACE, &FROM_COPY]);
pub const RESTORE: Input =
    Input::of(&[&ID, &PREFIX, &POSITION, &PART, &FINISH]).any_of(&["part", "finish"]);

#[derive(Clone)]
pub struct Backup {
    pub prefix: String,
    pub is_copy: bool,
    pub limit: u64,
    /// None on the first page.
    pub cursor: Option<BackupCursor>,
}

/// All that a backup in progress has to remember. The service keeps none of it.
#[derive(Clone, Deserialize, Serialize)]
pub struct BackupCursor {
    pub prefix: String,
    pub stage: Stage,
    /// Where the history is to be followed from.
    pub position: u64,
    /// The id and the nonce of the newest event at the page before.
    pub seen: (u64, u64),
    pub rewrites: u64,
}

/// What a backup reads next, and from where.
#[derive(Clone, Deserialize, Serialize)]
pub enum Stage {
    Leases(String),
    Values(String, String),
    Tasks(u64),
    Queues(String),
    Changes,
    /// With the instant of the backup.
    Keys(String, u64),
}

impl BackupCursor {
    pub fn encode(&self) -> String {
        let json = serde_json::to_vec(self).unwrap_or_default();
        format!("b{}", URL_SAFE_NO_PAD.encode(json))
    }

    fn decode(text: &str, prefix: &str) -> Option<Self> {
        let json = URL_SAFE_NO_PAD.decode(text.strip_prefix('b')?).ok()?;
        let cursor: Self = serde_json::from_slice(&json).ok()?;
        (cursor.prefix == prefix).then_some(cursor)
    }
}

#[derive(Clone)]
pub struct StartRestore {
    pub id: Name,
    pub prefix: String,
    pub token_floor: u64,
    pub replace: bool,
    pub is_copy: bool,
}

#[derive(Clone)]
pub struct Restore {
    pub id: Name,
    pub prefix: String,
    pub position: u64,
    /// None finishes the restore.
    pub part: Option<Box<Part>>,
}

/// A queue, and the names that a directory lease covers, must not be split between deployments.
fn directory(prefix: Option<Name>) -> Result<String, Refusal> {
    match prefix {
        Some(name) if !name.ends_with('/') => Err(Refusal::invalid(
            "prefix",
            "must end in `/`, since only a whole directory can move.",
        )),
        prefix => Ok(prefix.as_deref().unwrap_or_default().into()),
    }
}

pub fn backup(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let prefix = directory(PREFIX.read(fields)?)?;
    let decode = |after: String| BackupCursor::decode(&after, &prefix).ok_or_else(not_of_this_list);
    Ok(Request::Backup(Backup {
        is_copy: COPY.read(fields)?,
        limit: LIMIT.read(fields)?,
        cursor: AFTER.read(fields)?.map(decode).transpose()?,
        prefix,
    }))
}

pub fn close(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::Close {
        prefix: directory(Some(CLOSING.read(fields)?))?,
        discard: DISCARD.read(fields)?,
    })
}

pub fn start_restore(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::StartRestore(StartRestore {
        id: ID.read(fields)?,
        prefix: directory(PREFIX.read(fields)?)?,
        token_floor: TOKEN_FLOOR.read(fields)?,
        replace: REPLACE.read(fields)?,
        is_copy: FROM_COPY.read(fields)?,
    }))
}

pub fn restore(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let prefix = directory(PREFIX.read(fields)?)?;
    let (id, position) = (ID.read(fields)?, POSITION.read(fields)?);
    let part = match (PART.read(fields)?, FINISH.read(fields)?) {
        (Some(json), false) => Some(part(&json, &prefix)?.into()),
        (None, true) => None,
        _ => {
            let problem = "or `finish: true` must be sent, and not both.";
            return Err(Refusal::invalid("part", problem));
        }
    };
    Ok(Request::Restore(Restore {
        id,
        prefix,
        position,
        part,
    }))
}

fn part(json: &str, prefix: &str) -> Result<Part, Refusal> {
    let invalid = |problem| Refusal::invalid("part", format!("is not a backup's: {problem}."));
    let part: Part = serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
    if part.rows() > limits::PART_ROWS {
        return Err(invalid(format!("it has over {} rows", limits::PART_ROWS))
            .at_most(limits::PART_ROWS, Unit::Items));
    }
    match part.faulty_list(prefix) {
        Some(list) => Err(invalid(format!(
            "one of its `{list}` is malformed, or is outside `prefix`"
        ))),
        None => Ok(part),
    }
}
