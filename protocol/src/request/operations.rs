//! The table of operations. Routes, roles, scope checks, the batch's list, the retry policy and the
//! OpenAPI document all come from it. No column has a default, and a variant of [`Request`] that
//! no row matches does not compile.

use crate::access::{Needs, Role};
use crate::fields::Fields;
use crate::input::Input;
use crate::refusal::Code::{self, *};
use crate::refusal::Refusal;
use crate::request::{
    Action, Ending, Mint, Request, acquire, admin, backup, commit, grant, queues, read, state,
    suspend, tasks, write,
};
use crate::text::Name;

/// What is known of an operation before there is a request.
pub struct Operation {
    /// The name that generated clients give it.
    pub id: &'static str,
    pub summary: &'static str,
    /// The method and the path, in which a final `{id}` stands for any one segment.
    pub route: (&'static str, &'static str),
    /// The least role that may ask for it.
    pub role: Role,
    /// Its `op` in a batch, if a batch may carry it.
    pub batch_op: Option<&'static str>,
    pub input: Input,
    pub parse: fn(&Fields, &dyn Mint) -> Result<Request, Refusal>,
    /// The codes that it can be refused with, besides [`ANY_ROUTE`].
    pub refusals: &'static [&'static [Code]],
    /// It makes a lasting change, which the refusal of a second try could hide.
    pub changes_data: bool,
    /// A second run gives the answer of a first whose answer was lost, so the service may retry it.
    pub repeatable: bool,
}

/// What any route that needs a key can answer.
pub const ANY_ROUTE: &[Code] = &[
    InvalidRequest,
    Unauthorized,
    Forbidden,
    TooLarge,
    RateLimited,
    NotConfigured,
    Unavailable,
    QuotaExceeded,
];

/// The grant in question has ended, or never was.
const NOT_LIVE: &[Code] = &[
    UnknownToken,
    StaleToken,
    LeaseExpired,
    LeaseReleased,
    LeaseRevoked,
    LeaseCompleted,
];

/// The name or the queue overlaps a prefix that is closed.
const CLOSED: &[Code] = &[Moved, Restoring];

/// A row is the fields of an [`Operation`], the types of its answers, and then a pattern for its
/// requests, whose bindings the last three columns may use:
///
/// - `leases`: the leases that the request names. Each must be in the caller's scope.
/// - `needs`: what else it needs of the caller's scope.
/// - `safe_to_resend`: the caller can send the same bytes again without a second effect.
macro_rules! operations {
    ($(
        $kind:ident { $($column:ident: $value:expr,)+ }
        answers $($answer:ident)|+
        where $request:pat => { leases: $leases:expr, needs: $needs:expr, safe_to_resend: $safe:expr, }
    )+) => {
        #[derive(Clone, Copy, Debug, Eq, PartialEq)]
        pub enum Kind { $($kind),+ }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),+];

            pub fn operation(self) -> &'static Operation {
                match self { $(Self::$kind => {
                    static ROW: Operation = Operation { $($column: $value),+ };
                    &ROW
                })+ }
            }

            #[cfg(feature = "schema")]
            pub fn needs_root(self) -> bool {
                match self { $(Self::$kind => stringify!($needs) == "Needs::Root",)+ }
            }

            /// The schemas that its answer can have.
            #[cfg(feature = "schema")]
            pub fn answers(self, generator: &mut schemars::SchemaGenerator) -> Vec<schemars::Schema> {
                match self { $(Self::$kind => vec![$(generator.subschema_for::<crate::answer::$answer>()),+],)+ }
            }
        }

        #[allow(unused_variables)]
        impl Request {
            /// The operation that asks for it. The service's own requests have none.
            pub fn kind(&self) -> Option<Kind> {
                match self { $($request => Some(Kind::$kind),)+ Request::CleanUp { .. } => None }
            }

            /// The leases that the request names.
            pub fn leases(&self) -> &[Name] {
                match self { $($request => $leases,)+ Request::CleanUp { .. } => &[] }
            }

            /// What it needs of the caller's scope, besides its leases.
            pub(crate) fn needs(&self) -> Needs<'_> {
                match self { $($request => $needs,)+ Request::CleanUp { .. } => Needs::Root }
            }

            /// Whether the caller can send the same bytes again without a second effect.
            pub fn is_safe_to_resend(&self) -> bool {
                match self { $($request => $safe,)+ Request::CleanUp { .. } => true }
            }
        }
    };
}

operations! {
    Acquire {
        id: "acquire", route: ("POST", "/v1/acquire"), role: Role::Write, batch_op: Some("acquire"),
        summary: "Acquire one lease, or several at once",
        input: acquire::ACQUIRE, parse: acquire::acquire,
        refusals: &[&[Held, SecretReused, NotReady], NOT_LIVE, CLOSED],
        changes_data: true, repeatable: true,
    }
    answers Grant | Grants
    where Request::Acquire(it @ acquire::Acquire { any: false, .. }) => {
        leases: it.leases.names(), needs: Needs::NothingMore, safe_to_resend: !it.minted,
    }

    Claim {
        id: "claim", route: ("POST", "/v1/claim"), role: Role::Write, batch_op: Some("claim"),
        summary: "Acquire any one lease of a list, or the next tasks of a queue",
        input: acquire::CLAIM, parse: acquire::claim,
        refusals: &[&[Held, AllCompleted, SecretReused, NoTask, NotReady], NOT_LIVE, CLOSED],
        changes_data: true, repeatable: true,
    }
    answers Grant | Grants
    where Request::Acquire(it @ acquire::Acquire { any: true, .. }) => {
        leases: it.leases.names(), needs: Needs::NothingMore, safe_to_resend: !it.minted,
    }

    Renew {
        id: "renew", route: ("POST", "/v1/renew"), role: Role::Write, batch_op: Some("renew"),
        summary: "Extend a grant, keeping its token",
        input: grant::RENEW, parse: grant::renew,
        refusals: &[&[WrongSecret], NOT_LIVE],
        changes_data: true, repeatable: true,
    }
    answers Grant | Grants
    where Request::Renew(it) => {
        leases: it.grant.leases.names(), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Release {
        id: "release", route: ("POST", "/v1/release"), role: Role::Write, batch_op: Some("release"),
        summary: "Give up, finish or hand over a lease",
        input: grant::RELEASE, parse: grant::release,
        refusals: &[&[WrongSecret, LeaseShared], NOT_LIVE],
        changes_data: true, repeatable: true,
    }
    answers Released | ReleasedEach
    where Request::End(it @ grant::End { ending: Ending::Released | Ending::Completed, .. }) => {
        leases: it.grant.leases.names(), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Write {
        id: "write", route: ("POST", "/v1/write"), role: Role::Write, batch_op: Some("write"),
        summary: "Change state under a live grant, all keys or none",
        input: write::WRITE, parse: write::write,
        refusals: &[&[WrongSecret, SeqUsed, LeaseShared, TaskExists], NOT_LIVE, CLOSED],
        changes_data: true, repeatable: true,
    }
    answers Written
    where Request::Write(it) => {
        leases: it.grant.leases.names(), needs: it.needs(), safe_to_resend: true,
    }

    Commit {
        id: "commit", route: ("POST", "/v1/commit"), role: Role::Write, batch_op: None,
        summary: "Change state under several leases, all or none",
        input: commit::COMMIT, parse: commit::commit,
        refusals: &[&[WrongSecret, SeqUsed, LeaseShared], NOT_LIVE],
        changes_data: true, repeatable: true,
    }
    answers Committed
    where Request::Commit(it) => {
        leases: &it.leases, needs: Needs::NothingMore, safe_to_resend: true,
    }

    Check {
        id: "check", route: ("POST", "/v1/check"), role: Role::Read, batch_op: Some("check"),
        summary: "Ask whether a token is live, as advice only",
        input: grant::CHECK, parse: grant::check,
        refusals: &[&[WrongSecret], NOT_LIVE],
        changes_data: false, repeatable: true,
    }
    answers Live
    where Request::Check(it) => {
        leases: it.grant.leases.names(), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Revoke {
        id: "revoke", route: ("POST", "/v1/revoke"), role: Role::Admin, batch_op: Some("revoke"),
        summary: "End someone's grant",
        input: grant::REVOKE, parse: grant::revoke,
        refusals: &[&[LeaseShared], NOT_LIVE],
        changes_data: true, repeatable: true,
    }
    answers Revoked
    where Request::End(it @ grant::End { ending: Ending::Revoked, .. }) => {
        leases: it.grant.leases.names(), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Reopen {
        id: "reopen", route: ("POST", "/v1/reopen"), role: Role::Admin, batch_op: Some("reopen"),
        summary: "Make a completed lease free again",
        input: grant::REOPEN, parse: grant::reopen,
        refusals: &[&[NotCompleted, UnknownToken, StaleToken]],
        changes_data: true, repeatable: true,
    }
    answers Reopened
    where Request::Reopen(it) => {
        leases: it.leases.names(), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Unreserve {
        id: "unreserve", route: ("POST", "/v1/unreserve"), role: Role::Admin, batch_op: None,
        summary: "End the reservation of a lease",
        input: grant::UNRESERVE, parse: grant::unreserve,
        refusals: &[],
        changes_data: true, repeatable: true,
    }
    answers Unreserved
    where Request::Unreserve { lease, .. } => {
        leases: std::slice::from_ref(lease), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Leave {
        id: "leave", route: ("POST", "/v1/leave"), role: Role::Write, batch_op: Some("leave"),
        summary: "Give up a place in the queue",
        input: acquire::LEAVE, parse: acquire::leave,
        refusals: &[],
        changes_data: true, repeatable: true,
    }
    answers Left
    where Request::Leave(_) => {
        leases: &[], needs: Needs::NothingMore, safe_to_resend: true,
    }

    Lease {
        id: "getLease", route: ("GET", "/v1/lease"), role: Role::Read, batch_op: Some("lease"),
        summary: "Read a lease and its queue",
        input: read::ONE_LEASE, parse: read::lease,
        refusals: &[&[NotFound]],
        changes_data: false, repeatable: true,
    }
    answers LeaseDetail
    where Request::Lease(lease) => {
        leases: std::slice::from_ref(lease), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Leases {
        id: "listLeases", route: ("GET", "/v1/leases"), role: Role::Read, batch_op: None,
        summary: "List leases by name",
        input: read::LEASES, parse: read::leases,
        refusals: &[],
        changes_data: false, repeatable: true,
    }
    answers LeasePage
    where Request::Leases(it) => {
        leases: &[], needs: Needs::Overlap(&it.prefix), safe_to_resend: true,
    }

    Holders {
        id: "listHolders", route: ("GET", "/v1/holders"), role: Role::Read, batch_op: None,
        summary: "Read who holds and who waits for the names that overlap one",
        input: read::HOLDERS, parse: read::holders,
        refusals: &[],
        changes_data: false, repeatable: true,
    }
    answers Holders
    where Request::Holders(it) => {
        leases: it.subject.leases(), needs: it.subject.needs(), safe_to_resend: true,
    }

    Enqueue {
        id: "enqueue", route: ("POST", "/v1/tasks"), role: Role::Write, batch_op: None,
        summary: "Add tasks to a queue, all or none",
        input: tasks::ENQUEUE, parse: tasks::enqueue,
        refusals: &[&[TaskExists], CLOSED],
        changes_data: true, repeatable: true,
    }
    answers Enqueued
    where Request::Enqueue(it) => {
        leases: &[], needs: Needs::Each(it.names()), safe_to_resend: true,
    }

    Fail {
        id: "fail", route: ("POST", "/v1/fail"), role: Role::Write, batch_op: Some("fail"),
        summary: "Give up an attempt at a task as failed",
        input: tasks::FAIL, parse: tasks::fail,
        refusals: &[&[WrongSecret, NotFound, LeaseShared], NOT_LIVE],
        changes_data: true, repeatable: true,
    }
    answers Failed
    where Request::End(it @ grant::End { ending: Ending::Failed, .. }) => {
        leases: it.grant.leases.names(), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Suspend {
        id: "suspend", route: ("POST", "/v1/suspend"), role: Role::Write, batch_op: None,
        summary: "Put a task aside, without using an attempt, until a time or until other leases have finished",
        input: suspend::SUSPEND, parse: suspend::suspend,
        refusals: &[&[WrongSecret, NotFound, LeaseShared, TaskExists], NOT_LIVE, CLOSED],
        changes_data: true, repeatable: true,
    }
    answers Suspended
    where Request::End(it @ grant::End { ending: Ending::Suspended, .. }) => {
        leases: it.grant.leases.names(),
        needs: it.suspension.as_ref().map_or(Needs::NothingMore, |it| it.needs()),
        safe_to_resend: true,
    }

    Tasks {
        id: "listTasks", route: ("GET", "/v1/tasks"), role: Role::Read, batch_op: None,
        summary: "List a queue's tasks, with their results",
        input: tasks::LIST, parse: tasks::list,
        refusals: &[&[NotFound]],
        changes_data: false, repeatable: true,
    }
    answers TaskPage
    where Request::Tasks(it) => {
        leases: std::slice::from_ref(&it.queue), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Queues {
        id: "listQueues", route: ("GET", "/v1/queues"), role: Role::Read, batch_op: None,
        summary: "List queues with their counts and settings",
        input: tasks::QUEUES, parse: tasks::queues,
        refusals: &[],
        changes_data: false, repeatable: true,
    }
    answers QueuePage
    where Request::Queues { prefix, .. } => {
        leases: &[], needs: Needs::Overlap(prefix), safe_to_resend: true,
    }

    SetQueue {
        id: "setQueue", route: ("POST", "/v1/queues"), role: Role::Admin, batch_op: None,
        summary: "Pause a queue, limit it, or say how long it keeps finished tasks",
        input: queues::SET, parse: queues::set,
        refusals: &[CLOSED],
        changes_data: true, repeatable: true,
    }
    answers QueueInfo
    where Request::SetQueue(it) => {
        leases: std::slice::from_ref(&it.queue), needs: Needs::NothingMore, safe_to_resend: true,
    }

    RetryTasks {
        id: "retryTasks", route: ("POST", "/v1/tasks/retry"), role: Role::Admin, batch_op: None,
        summary: "Give failed tasks new attempts",
        input: tasks::CHANGE, parse: |fields, _| tasks::change(Action::Retry, fields),
        refusals: &[&[Restoring]],
        changes_data: true, repeatable: false,
    }
    answers Changed
    where Request::ChangeTasks(it @ tasks::ChangeTasks { action: Action::Retry, .. }) => {
        leases: std::slice::from_ref(&it.queue), needs: Needs::NothingMore, safe_to_resend: true,
    }

    CancelTasks {
        id: "cancelTasks", route: ("POST", "/v1/tasks/cancel"), role: Role::Admin, batch_op: None,
        summary: "Cancel unfinished tasks, fencing those that run",
        input: tasks::CHANGE, parse: |fields, _| tasks::change(Action::Cancel, fields),
        refusals: &[&[Restoring]],
        changes_data: true, repeatable: false,
    }
    answers Changed
    where Request::ChangeTasks(it @ tasks::ChangeTasks { action: Action::Cancel, .. }) => {
        leases: std::slice::from_ref(&it.queue), needs: Needs::NothingMore, safe_to_resend: true,
    }

    PurgeTasks {
        id: "purgeTasks", route: ("POST", "/v1/tasks/purge"), role: Role::Admin, batch_op: None,
        summary: "Remove finished tasks with their leases and state",
        input: tasks::PURGE, parse: |fields, _| tasks::change(Action::Purge, fields),
        refusals: &[&[Restoring]],
        changes_data: true, repeatable: false,
    }
    answers Changed
    where Request::ChangeTasks(it @ tasks::ChangeTasks { action: Action::Purge, .. }) => {
        leases: std::slice::from_ref(&it.queue), needs: Needs::NothingMore, safe_to_resend: true,
    }

    State {
        id: "getState", route: ("GET", "/v1/state"), role: Role::Read, batch_op: Some("state"),
        summary: "Read one key of a lease's state or its versions, or list the keys",
        input: state::STATE, parse: state::state,
        refusals: &[&[NotFound, UnreadableValue]],
        changes_data: false, repeatable: true,
    }
    answers EntryDetail | EntryPage | SizePage
    where Request::Entry { lease, .. } | Request::Entries(state::StateList { lease, .. }) => {
        leases: std::slice::from_ref(lease), needs: Needs::NothingMore, safe_to_resend: true,
    }

    Erase {
        id: "erase", route: ("POST", "/v1/erase"), role: Role::Admin, batch_op: None,
        summary: "Delete the values of the names under a prefix that are not in use",
        input: state::ERASE, parse: state::erase,
        refusals: &[],
        changes_data: true, repeatable: false,
    }
    answers Erased
    where Request::Erase(it) => {
        leases: &[], needs: Needs::Each(vec![&it.prefix]), safe_to_resend: true,
    }

    Events {
        id: "listEvents", route: ("GET", "/v1/events"), role: Role::Read, batch_op: None,
        summary: "Read or watch the history, oldest first",
        input: read::EVENTS, parse: read::events,
        refusals: &[&[CursorGone]],
        changes_data: false, repeatable: true,
    }
    answers EventPage
    where Request::Events(it) => {
        leases: it.subject.leases(), needs: it.subject.needs(), safe_to_resend: true,
    }

    Stats {
        id: "getStats", route: ("GET", "/v1/stats"), role: Role::Read, batch_op: None,
        summary: "Read figures for the key's prefixes",
        input: Input::NONE, parse: |_, _| Ok(Request::Stats),
        refusals: &[],
        changes_data: false, repeatable: true,
    }
    answers Stats
    where Request::Stats => {
        // The statements themselves keep to the scope.
        leases: &[], needs: Needs::NothingMore, safe_to_resend: true,
    }

    Whoami {
        id: "whoami", route: ("GET", "/v1/whoami"), role: Role::Read, batch_op: None,
        summary: "Describe the caller's key",
        input: Input::NONE, parse: |_, _| Ok(Request::Whoami),
        refusals: &[],
        changes_data: false, repeatable: true,
    }
    answers Identity
    where Request::Whoami => {
        leases: &[], needs: Needs::NothingMore, safe_to_resend: true,
    }

    Keys {
        id: "listKeys", route: ("GET", "/v1/keys"), role: Role::Admin, batch_op: None,
        summary: "List scoped keys",
        input: admin::KEYS, parse: admin::keys,
        refusals: &[],
        changes_data: false, repeatable: true,
    }
    answers KeyPage
    where Request::Keys(_) => {
        // The statements themselves keep to the scope.
        leases: &[], needs: Needs::NothingMore, safe_to_resend: true,
    }

    CreateKey {
        id: "createKey", route: ("POST", "/v1/keys"), role: Role::Admin, batch_op: None,
        summary: "Mint a scoped key",
        input: admin::CREATE_KEY, parse: admin::create_key,
        refusals: &[&[NameTaken]],
        changes_data: true, repeatable: true,
    }
    answers CreatedKey
    where Request::CreateKey(it) => {
        leases: &[],
        needs: Needs::Each(it.claims.scope.prefixes().iter().map(String::as_str).collect()),
        safe_to_resend: false,
    }

    DeleteKey {
        id: "deleteKey", route: ("DELETE", "/v1/keys/{id}"), role: Role::Admin, batch_op: None,
        summary: "Delete a scoped key, with effect at once",
        input: admin::DELETE_KEY, parse: admin::delete_key,
        refusals: &[&[NotFound]],
        changes_data: true, repeatable: false,
    }
    answers Deleted
    where Request::DeleteKey { .. } => {
        // The statements themselves keep to the scope.
        leases: &[], needs: Needs::NothingMore, safe_to_resend: true,
    }

    Recover {
        id: "recover", route: ("POST", "/v1/recover"), role: Role::Admin, batch_op: None,
        summary: "After a restore, revoke every grant",
        input: admin::RECOVER, parse: admin::recover,
        refusals: &[],
        changes_data: true, repeatable: false,
    }
    answers Recovered
    where Request::Recover { .. } => {
        leases: &[], needs: Needs::Root, safe_to_resend: false,
    }

    Backup {
        id: "getBackup", route: ("GET", "/v1/backup"), role: Role::Admin, batch_op: None,
        summary: "Read a page of a backup",
        input: backup::BACKUP, parse: backup::backup,
        refusals: &[&[CursorGone], CLOSED],
        changes_data: false, repeatable: true,
    }
    answers BackupPage
    where Request::Backup(_) => {
        leases: &[], needs: Needs::Root, safe_to_resend: true,
    }

    Close {
        id: "closePrefix", route: ("POST", "/v1/close"), role: Role::Admin, batch_op: None,
        summary: "Give up a prefix for good, so that another deployment can serve it",
        input: backup::CLOSE, parse: backup::close,
        refusals: &[&[NotFound], CLOSED],
        changes_data: true, repeatable: true,
    }
    answers Closed
    where Request::Close { .. } => {
        leases: &[], needs: Needs::Root, safe_to_resend: true,
    }

    StartRestore {
        id: "startRestore", route: ("POST", "/v1/restore/start"), role: Role::Admin, batch_op: None,
        summary: "Start a restore, or find where it has got to",
        input: backup::START_RESTORE, parse: backup::start_restore,
        refusals: &[&[NotEmpty], CLOSED],
        changes_data: true, repeatable: true,
    }
    answers RestoreProgress
    where Request::StartRestore(_) => {
        leases: &[], needs: Needs::Root, safe_to_resend: true,
    }

    Restore {
        id: "restorePart", route: ("POST", "/v1/restore"), role: Role::Admin, batch_op: None,
        summary: "Restore one part of a backup, or finish the restore",
        input: backup::RESTORE, parse: backup::restore,
        refusals: &[&[NotFound]],
        changes_data: true, repeatable: true,
    }
    answers RestoreProgress
    where Request::Restore(_) => {
        leases: &[], needs: Needs::Root, safe_to_resend: true,
    }
}

impl Kind {
    /// The least role that may ask for it.
    pub fn role(self) -> Role {
        self.operation().role
    }
}

impl Request {
    /// Whether the service may run it again when the database's answer was lost.
    pub fn is_repeatable(&self) -> bool {
        self.kind().is_none_or(|kind| kind.operation().repeatable)
    }

    /// Whether the refusal of a second try could hide a change that the first made.
    pub fn is_mutation(&self) -> bool {
        self.kind()
            .is_some_and(|kind| kind.operation().changes_data)
    }
}
