//! Validated requests. HTTP, batch and MCP all build them with [`Request::parse`].

mod acquire;
mod admin;
mod backup;
mod batch;
mod commit;
mod grant;
pub mod operations;
mod queues;
mod read;
mod state;
mod suspend;
mod tasks;
mod write;

pub use acquire::{Acquire, FromQueue};
pub use admin::NewKey;
pub use backup::{Backup, BackupCursor, Restore, Stage, StartRestore};
pub use batch::{BATCH, parse_batch};
pub use commit::Commit;
pub use grant::{Check, End, Ending, Leases, Presented, Renew, Reserve};
pub use operations::Kind;
pub use queues::SetQueue;
pub use read::{Events, HolderList, LeaseList, Page, Start, Subject};
pub use state::{Erase, Listing, StateList};
pub use suspend::Suspension;
pub use tasks::{Action, Age, ChangeTasks, Enqueue, NewTask, Retry, Selection, TaskList};
pub use write::{MARKER_KEY, Then, Write};

pub use crate::terms::{STATUSES, TASK_STATUSES};

use crate::access::{Caller, Claims};
use crate::fields::Fields;
use crate::input::{Defaulted, Label, Required, SecretText, Whole, fields};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::{Name, Secret};

fields! {
    /// A lease's name. One that ends in `/` covers every name under it.
    LEASE: Required<Label> = ("lease", Label::NAME);
    /// The secret of the acquisition.
    SECRET: Required<SecretText> = ("secret", SecretText);
    /// How long the answer may wait for a change.
    WAIT_MS: Defaulted<Whole> = ("wait_ms", Whole(limits::WAIT_MS), 0);
}

/// Makes the credentials that a request asks the service for.
pub trait Mint {
    /// A new random secret.
    fn secret(&self) -> String;
    /// A new signed key.
    fn key(&self, claims: &Claims) -> String;
}

#[derive(Clone)]
pub enum Request {
    /// Acquire and claim.
    Acquire(Acquire),
    Renew(Renew),
    /// Release, revoke, fail and suspend.
    End(End),
    Write(Write),
    Commit(Commit),
    Check(Check),
    Reopen(Presented),
    Unreserve {
        lease: Name,
        holder: Name,
    },
    Leave(Secret),
    Lease(Name),
    Leases(LeaseList),
    Holders(HolderList),
    Enqueue(Enqueue),
    Tasks(TaskList),
    Queues {
        prefix: String,
        page: Page,
    },
    SetQueue(SetQueue),
    /// Retry, cancel and purge.
    ChangeTasks(ChangeTasks),
    Entry {
        lease: Name,
        key: Name,
    },
    Entries(StateList),
    Erase(Erase),
    Events(Events),
    Stats,
    Whoami,
    CreateKey(NewKey),
    Keys(Page),
    DeleteKey {
        id: String,
    },
    Recover {
        token_floor: u64,
    },
    Backup(Backup),
    Close {
        prefix: String,
        discard: bool,
    },
    StartRestore(StartRestore),
    Restore(Restore),
    /// One step of clean-up. Only the cron trigger makes this.
    CleanUp {
        retention_ms: u64,
    },
}

impl Request {
    /// Validates `fields`, then holds the request to the caller's role and scope.
    pub fn parse(
        kind: Kind,
        fields: &Fields,
        caller: &Caller,
        mint: &dyn Mint,
    ) -> Result<Self, Refusal> {
        let operation = kind.operation();
        operation.input.admit(fields)?;
        let request = (operation.parse)(fields, mint)?;
        caller.require_role(operation.role)?;
        for lease in request.leases() {
            caller.require_name(lease)?;
        }
        caller.require(request.needs(), operation.id)?;
        Ok(request)
    }

    /// How long the caller is willing to wait for a better answer.
    pub fn wait_ms(&self) -> u64 {
        match self {
            Self::Acquire(Acquire { wait_ms, .. }) | Self::Events(Events { wait_ms, .. }) => {
                *wait_ms
            }
            _ => 0,
        }
    }
}
