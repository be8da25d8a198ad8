//! Backup, restore and moving a prefix, one bounded step to a call. For the root key only.
//!
//! `fencepost backup` and `fencepost restore` run these steps, and look after the file.

use serde_json::value::RawValue;

use crate::{BackupPage, Client, Closed, RestoreProgress, Result, wire};

/// Which restore a step belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Restore<'a> {
    /// Any name. The same one goes on with a restore that was interrupted.
    pub id: &'a str,
    /// The directory that the backup holds, if it is not of the whole service.
    pub prefix: Option<&'a str>,
}

impl Client {
    /// A page of a backup, of at most `limit` records. `after` is the `next` of the page before.
    /// That of a `prefix` is for a move, and is whole only once the prefix is closed.
    pub fn backup_page(
        &self,
        prefix: Option<&str>,
        limit: Option<u64>,
        after: Option<&str>,
    ) -> Result<BackupPage> {
        self.page_of_backup(prefix, false, limit, after)
    }

    /// As [`backup_page`](Self::backup_page), for a copy of a prefix that stays open.
    pub fn copy_page(
        &self,
        prefix: &str,
        limit: Option<u64>,
        after: Option<&str>,
    ) -> Result<BackupPage> {
        self.page_of_backup(Some(prefix), true, limit, after)
    }

    fn page_of_backup(
        &self,
        prefix: Option<&str>,
        is_copy: bool,
        limit: Option<u64>,
        after: Option<&str>,
    ) -> Result<BackupPage> {
        self.send(&wire::Backup {
            prefix: prefix.map(Into::into),
            copy: is_copy.then_some(true),
            limit,
            after: after.map(Into::into),
        })
    }

    /// Closes a directory for good, so that another deployment can serve it. With `discard`, it
    /// deletes the data of one that is already closed. Call again while `more` is true.
    pub fn close_prefix(&self, prefix: &str, discard: bool) -> Result<Closed> {
        let (prefix, discard) = (prefix.into(), Some(discard));
        self.send(&wire::Close { prefix, discard })
    }

    /// Starts a restore, or finds where it has got to. Call again while `more` is true. Only with
    /// `replace` does it delete what is there.
    pub fn start_restore(
        &self,
        restore: Restore,
        token_floor: u64,
        replace: bool,
    ) -> Result<RestoreProgress> {
        self.send(&restore.start(token_floor, replace, None))
    }

    /// As [`start_restore`](Self::start_restore), for the pages of [`copy_page`](Self::copy_page).
    /// It is refused with `moved` if the prefix has moved away from here.
    pub fn start_restore_of_copy(
        &self,
        restore: Restore,
        token_floor: u64,
        replace: bool,
    ) -> Result<RestoreProgress> {
        self.send(&restore.start(token_floor, replace, Some(true)))
    }

    /// Restores the part at `position`, or without a part finishes the restore. Call again while
    /// `more` is true.
    pub fn restore_part(
        &self,
        restore: Restore,
        position: u64,
        part: Option<&RawValue>,
    ) -> Result<RestoreProgress> {
        self.send(&wire::Restore {
            id: restore.id.into(),
            prefix: restore.prefix.map(Into::into),
            position,
            part: part.map(RawValue::to_owned),
            finish: Some(part.is_none()),
        })
    }
}

impl Restore<'_> {
    fn start(self, token_floor: u64, replace: bool, copy: Option<bool>) -> wire::StartRestore {
        wire::StartRestore {
            id: self.id.into(),
            prefix: self.prefix.map(Into::into),
            token_floor,
            replace: Some(replace),
            copy,
        }
    }
}
