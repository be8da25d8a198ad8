//! The protocol in plain data structures. It shares no code with the Worker.
//!
//! [`Model::apply`] takes a call and the clock, and gives the answer that the protocol requires.

mod acquire;
mod copy_on_write;
mod ending;
mod erase;
mod expected;
mod history;
mod latitude;
mod lease;
mod limits;
mod moment;
mod obstacles;
mod queues;
mod reads;
mod tasks;
mod upkeep;
mod waiting;
mod waits;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::call::{Around, Ask, Call, Name, ROOT, Secret};
use copy_on_write::CopyOnWrite;
pub use expected::Expected;
use expected::{UNDECIDED, refusal, refuse_lost, try_again};
use history::{Event, History};
pub use latitude::Shown;
pub use lease::Slot;
use lease::{Ending, Lease};
use limits::Settings;
pub use moment::Moment;
pub use tasks::STATUSES;
use tasks::Task;
pub use upkeep::Kept;
use waiting::Place;
use write::Entry;

/// How long a place in the queue outlasts its waiter's call, and how long one who is called has to come.
pub const PLACE_MS: i64 = 10_000;
/// How long an ended grant is remembered.
pub const MEMORY_MS: i64 = 24 * 60 * 60 * 1000;
/// How long events are kept.
pub const RETENTION_MS: i64 = 7 * MEMORY_MS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Want {
    All,
    AllShared,
    AnyOne,
    Task,
}

/// The names that a request asks for, and how. Waiters with equal lists form one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct List {
    want: Want,
    leases: BTreeSet<Name>,
}

/// What makes two acquires the same request, apart from the secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Wish {
    holder: Name,
    list: List,
}

/// What a secret is remembered for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Acquisition {
    wish: Wish,
    token: i64,
    parts: BTreeMap<Name, Part>,
}

/// What is remembered of one lease of an acquisition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    /// Which event recorded the end.
    end_event: Option<usize>,
    /// How the holder itself ended it.
    given_up: Option<Ending>,
    /// The task's status and attempt after a fail.
    failure: Option<(Name, i64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Model {
    pub leases: CopyOnWrite<BTreeMap<Slot, Lease>>,
    queue: CopyOnWrite<Vec<Place>>,
    tasks: CopyOnWrite<BTreeMap<Name, Task>>,
    settings: CopyOnWrite<BTreeMap<Name, Settings>>,
    last_token: i64,
    /// The latest exclusive token of every name, which outlasts clean-up.
    ever_granted: CopyOnWrite<BTreeMap<Name, i64>>,
    entries: CopyOnWrite<BTreeMap<(Name, Name), Entry>>,
    /// The kept values of each key that has any, newest first.
    versions: CopyOnWrite<BTreeMap<(Name, Name), Vec<Entry>>>,
    acquisitions: CopyOnWrite<BTreeMap<Secret, CopyOnWrite<Acquisition>>>,
    /// The secrets that have left without having a place, by whose key, and until when that counts.
    withdrawals: CopyOnWrite<BTreeMap<(Secret, Name), i64>>,
    /// The directory that has moved to another deployment.
    closed: Option<Name>,
    /// Scoped keys by name, with their deadlines.
    keys: CopyOnWrite<BTreeMap<Name, Option<i64>>>,
    /// When clean-up last had to keep a lease whose grant it forgot. It looks again a day later.
    put_off_at: Option<i64>,
    history: History,
}

/// The one prefix that a principal's key is limited to.
pub fn scope(principal: Name) -> Name {
    if principal == "coder" { "r/" } else { "" }
}

fn may_see(principal: Name, name: &str) -> bool {
    name.starts_with(scope(principal))
}

fn is_forbidden(Call { by, ask }: &Call) -> bool {
    match ask {
        Ask::Leases { prefix, .. }
        | Ask::Queues { prefix }
        | Ask::Holders(Around::Prefix(prefix, _)) => {
            !may_see(by, prefix) && !scope(by).starts_with(prefix)
        }
        _ => !ask.leases().iter().all(|name| may_see(by, name)),
    }
}

impl Model {
    pub fn apply(&mut self, call: &Call, at: &mut Moment) -> Expected {
        self.history.span = at.span();
        if is_forbidden(call) {
            return refusal("forbidden");
        }
        let by = call.by;
        match call.ask {
            Ask::Acquire(ref acquire) => self.acquire(by, acquire, at),
            Ask::RollCall => try_again(),
            Ask::Leave { secret } => self.leave(by, secret, at),
            Ask::Renew { ref grant, ttl_ms } => self.renew(by, grant, ttl_ms, at),
            Ask::Release {
                ref grant,
                complete,
                reserve,
            } => self.release(by, grant, complete, reserve, at),
            Ask::Revoke {
                lease,
                token,
                reserve,
            } => self.revoke(by, lease, token.value, reserve, at),
            Ask::Fail(ref fail) => self.fail(by, fail, at),
            Ask::Suspend(ref suspend) => self.suspend(by, suspend, at),
            Ask::SetQueue(ref settings) => self.set_queue(by, settings, at),
            Ask::Reopen { lease, token } => self.reopen(by, lease, token.value, at),
            Ask::Unreserve { lease, holder } => self.unreserve(by, lease, holder, at),
            Ask::Erase {
                prefix,
                older_than_ms,
            } => self.erase(by, prefix, older_than_ms, at),
            Ask::Write(ref write) => self.write(by, write, at),
            Ask::Commit {
                ref writes,
                ref holds,
            } => self.commit(by, writes, holds, at),
            Ask::Check {
                lease,
                token,
                secret,
                covering,
            } => self.check(by, lease, token.value, secret, covering, at.read()),
            Ask::Enqueue(ref enqueue) => self.enqueue(by, enqueue, at),
            Ask::Change(ref change) => self.change_tasks(by, change, at),
            Ask::Tasks {
                queue,
                status,
                task,
                key,
            } => self.list_tasks(by, queue, status, task, key, at),
            Ask::Queues { prefix } => self.list_queues(by, prefix, at),
            _ if !self.admits(by, at) => refusal("unauthorized"),
            Ask::Lease { lease } => self.read_lease(lease, at),
            Ask::Leases {
                prefix,
                status,
                holder,
            } => self.list_leases(by, prefix, status, holder, at.read()),
            Ask::Holders(around) => self.list_holders(by, around, at),
            Ask::State { lease, key } => self.read_entry(lease, key),
            Ask::Versions { lease, key } => self.list_versions(lease, key),
            Ask::Entries { lease } => self.list_entries(lease),
            Ask::Watch { .. } => self.history.watch(),
            Ask::Stats => self.stats(by, at.read()),
            Ask::Whoami => {
                json!({"name": by, "prefixes": [scope(by)], "expires_at": self.keys.get(by)})
            }
            Ask::MintKey {
                name,
                ttl_ms,
                is_repeat,
            } => self.mint_key(name, ttl_ms, is_repeat, at),
            Ask::DeleteKey { name } => self.delete_key(name, at.read()),
            Ask::Keys => self.list_keys(at.read()),
            Ask::Recover { token_floor, step } => self.recover(token_floor, step, at),
            Ask::Close { prefix } => self.close(prefix, at),
            Ask::CleanUp => self.clean_up(at),
        }
    }

    fn is_admitted(&self, principal: Name, now: i64) -> bool {
        principal == ROOT || self.key_is_valid(principal, now)
    }

    /// The same at a reading of its own, which only a key with a deadline needs.
    fn admits(&self, principal: Name, at: &mut Moment) -> bool {
        let has_deadline = matches!(self.keys.get(principal), Some(Some(_)));
        self.is_admitted(principal, if has_deadline { at.read() } else { 0 })
    }

    /// What `secret` is remembered to have got of `name` under `token`.
    fn part(&self, name: Name, token: i64, secret: Secret) -> Option<&Part> {
        let known = self.acquisitions.get(&secret)?;
        known.parts.get(name).filter(|_| known.token == token)
    }

    fn part_mut(&mut self, name: Name, secret: Secret) -> &mut Part {
        let known = self.acquisitions.get_mut(&secret);
        (known.and_then(|known| known.parts.get_mut(name))).expect("the grant is remembered")
    }
}
