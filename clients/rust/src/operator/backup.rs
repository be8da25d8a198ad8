//! Backup, restore and moving a prefix, one bounded step to a call. For the root key only.
//!
//! `fencepost backup` and `fencepost restore` run these steps, and look after the file.

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::http::call::Call;
use crate::{BackupPage, Client, Closed, RestoreProgress, Result};

/// Which restore a step belongs to.
#[derive(Clone, Copy, Debug, Serialize)]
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
        let limit = limit.map(|limit| limit.to_string());
        let query = [
            ("prefix", prefix),
            ("copy", is_copy.then_some("true")),
            ("limit", limit.as_deref()),
            ("after", after),
        ];
        self.fetch(&Call::get("/v1/backup", &query))
    }

    /// Closes a directory for good, so that another deployment can serve it. With `discard`, it
    /// deletes the data of one that is already closed. Call again while `more` is true.
    pub fn close_prefix(&self, prefix: &str, discard: bool) -> Result<Closed> {
        self.post("/v1/close", &json!({"prefix": prefix, "discard": discard}))
    }

    /// Starts a restore, or finds where it has got to. Call again while `more` is true. Only with
    /// `replace` does it delete what is there.
    pub fn start_restore(
        &self,
        Restore { id, prefix }: Restore,
        token_floor: u64,
        replace: bool,
    ) -> Result<RestoreProgress> {
        let body =
            json!({"id": id, "prefix": prefix, "token_floor": token_floor, "replace": replace});
        self.post("/v1/restore/start", &body)
    }

    /// As [`start_restore`](Self::start_restore), for the pages of [`copy_page`](Self::copy_page).
    /// It is refused with `moved` if the prefix has moved away from here.
    pub fn start_restore_of_copy(
        &self,
        Restore { id, prefix }: Restore,
        token_floor: u64,
        replace: bool,
    ) -> Result<RestoreProgress> {
        let body = json!({"id": id, "prefix": prefix, "token_floor": token_floor, "replace": replace, "copy": true});
        self.post("/v1/restore/start", &body)
    }

    /// Restores the part at `position`, or without a part finishes the restore. Call again while
    /// `more` is true.
    pub fn restore_part(
        &self,
        restore: Restore,
        position: u64,
        part: Option<&RawValue>,
    ) -> Result<RestoreProgress> {
        #[derive(Serialize)]
        struct Step<'a> {
            #[serde(flatten)]
            restore: Restore<'a>,
            position: u64,
            part: Option<&'a RawValue>,
            finish: bool,
        }
        let step = Step {
            restore,
            position,
            part,
            finish: part.is_none(),
        };
        self.post("/v1/restore", &step)
    }
}
