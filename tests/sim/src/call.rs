//! What a simulated client can ask, in the simulation's own terms.

use std::cell::RefCell;
use std::collections::BTreeSet;

/// A lease name, key, holder or principal. All come from small fixed sets, so that clients collide.
pub type Name = &'static str;

/// The name with this text.
pub fn intern(text: &str) -> Name {
    thread_local!(static NAMES: RefCell<BTreeSet<Name>> = RefCell::default());
    NAMES.with_borrow_mut(|names| {
        names.get(text).copied().unwrap_or_else(|| {
            let name: Name = String::from(text).leak();
            names.insert(name);
            name
        })
    })
}

/// What stands for the key that the service gives a write which has none, so as to know it again.
pub fn marker(token: i64, seq: i64) -> Name {
    intern(&format!("{MARKER}{token}-{seq}"))
}

pub const MARKER: char = '#';

/// The principal of the root key.
pub const ROOT: Name = "root";

/// A secret, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Secret(pub u32);

impl Secret {
    pub fn text(self) -> String {
        format!("secret-{:09}", self.0)
    }
}

/// A token, named by the secret it was granted to, so that a history still makes sense with steps
/// taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub of: Secret,
    /// Not zero for a mistyped or made-up token.
    pub offset: i64,
    /// Filled in when the call is sent.
    pub value: i64,
}

impl Token {
    pub fn of(secret: Secret) -> Self {
        Self {
            of: secret,
            offset: 0,
            value: 0,
        }
    }
}

/// Whether a request names one lease, several, a list of which any one will do, or a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    One,
    Several,
    Claim,
    Queue,
}

/// How much one attempt at an acquire undertakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attempt {
    Full,
    /// It may leave the decision to a fuller one.
    Brief,
    /// It changes nothing, and its refusal has only a code.
    Glance,
    /// It may leave the decision too, and grants nothing. If the call ends with it, how long its place is to last.
    Poll {
        linger_ms: Option<i64>,
    },
}

impl Attempt {
    pub fn may_grant(self) -> bool {
        matches!(self, Self::Full | Self::Brief)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Acquire {
    pub form: Form,
    pub leases: Vec<Name>,
    pub holder: Name,
    pub secret: Secret,
    pub ttl_ms: i64,
    pub meta: Option<u32>,
    /// If it is not 0, a refused attempt takes or keeps a place in the queue.
    pub wait_ms: i64,
    /// Not the first attempt of its request, so it ends if its place is gone. The Worker sets this.
    pub has_waited: bool,
    /// The Worker sets this too.
    pub attempt: Attempt,
    /// And this, once the call has waited for so long that its caller may have gone.
    pub is_provisional: bool,
    pub confirm_ms: Option<i64>,
    pub takeover: bool,
    pub if_token: Option<Token>,
    pub shared: bool,
    /// How many of a queue's tasks to claim.
    pub limit: Option<usize>,
    pub until_drained: bool,
}

impl Acquire {
    /// An exclusive request for a second, with no wait and no option.
    pub fn plain(form: Form, leases: &[Name], holder: Name, secret: Secret) -> Self {
        Self {
            form,
            leases: leases.to_vec(),
            holder,
            secret,
            ttl_ms: 1000,
            meta: None,
            wait_ms: 0,
            has_waited: false,
            attempt: Attempt::Full,
            is_provisional: false,
            confirm_ms: None,
            takeover: false,
            if_token: None,
            shared: false,
            limit: None,
            until_drained: false,
        }
    }
}

/// A grant as its holder, or someone posing as its holder, presents it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Presented {
    pub form: Form,
    pub leases: Vec<Name>,
    pub token: Token,
    pub secret: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Then {
    Renew,
    Release,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Write {
    pub lease: Name,
    pub token: Token,
    pub secret: Secret,
    pub seq: i64,
    /// In key order. `None` deletes. A write that has none gets its [`marker`] when it is sent.
    pub changes: Vec<(Name, Option<u32>)>,
    pub keep: Option<usize>,
    pub then: Option<Then>,
    pub follow_up: Option<Enqueue>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Enqueue {
    pub queue: Name,
    pub tasks: Vec<NewTask>,
    /// A task that exists as something else is no reason to refuse.
    pub keeps_existing: bool,
}

/// Tasks go by the names of their leases here, and by their ids only on the wire.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NewTask {
    pub lease: Name,
    pub payload: Option<u32>,
    pub priority: i64,
    pub delay_ms: i64,
    pub after: Vec<Name>,
    /// In order of name.
    pub with: Vec<Name>,
    pub max_attempts: i64,
    pub retry_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fail {
    pub grant: Presented,
    pub error: Name,
    pub retry_ms: Option<i64>,
    pub is_final: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Suspend {
    pub grant: Presented,
    pub delay_ms: Option<i64>,
    pub until: Vec<Name>,
    pub children: Option<Enqueue>,
}

/// What is `None` stays as it is, and 0 lifts a limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetQueue {
    pub queue: Name,
    pub paused: Option<bool>,
    pub concurrency: Option<usize>,
    /// So many starts in so many milliseconds.
    pub rate: Option<(usize, i64)>,
    pub keep_ms: Option<i64>,
}

/// How long ago the tasks that are purged must have finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Age {
    Any,
    AtLeast(i64),
    FinishedBy(i64),
    /// As the queue's `keep_ms` says. Only clean-up asks this.
    BySetting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Retry,
    Cancel,
    Purge,
}

/// An administrator's change to the tasks named, or else to those with a status.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub action: Action,
    pub queue: Name,
    pub tasks: Vec<Name>,
    /// Unless it is empty, the latest grant that each of those must have had, if any.
    pub tokens: Vec<Option<Token>>,
    pub status: Option<Name>,
    pub age: Age,
}

impl Change {
    /// Whether it is about this task, whose latest grant has the token `latest`.
    pub fn names(&self, task: Name, latest: Option<i64>) -> bool {
        let fits = |index: usize| {
            (self.tokens.get(index)).is_none_or(|token| token.map(|it| it.value) == latest)
        };
        self.tasks.is_empty()
            || self
                .tasks
                .iter()
                .position(|&it| it == task)
                .is_some_and(fits)
    }
}

/// Which names a list of holders is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Around {
    Lease(Name),
    /// A prefix, and perhaps one holder.
    Prefix(Name, Option<Name>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reserve {
    pub holder: Name,
    pub ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ask {
    Acquire(Acquire),
    /// Has the waiters show that they are there. Only the Worker asks this.
    RollCall,
    Renew {
        grant: Presented,
        ttl_ms: Option<i64>,
    },
    Release {
        grant: Presented,
        complete: bool,
        reserve: Option<Reserve>,
    },
    Write(Write),
    Commit {
        writes: Vec<Write>,
        /// Each of one lease.
        holds: Vec<Presented>,
    },
    Check {
        lease: Name,
        token: Token,
        secret: Option<Secret>,
        covering: bool,
    },
    Holders(Around),
    Enqueue(Enqueue),
    Fail(Fail),
    Suspend(Suspend),
    SetQueue(SetQueue),
    Tasks {
        queue: Name,
        /// At most one of these two is set.
        status: Option<Name>,
        task: Option<Name>,
        key: Option<Name>,
    },
    Queues {
        prefix: Name,
    },
    Change(Change),
    Revoke {
        lease: Name,
        token: Token,
        reserve: Option<Reserve>,
    },
    Reopen {
        lease: Name,
        token: Token,
    },
    Unreserve {
        lease: Name,
        holder: Name,
    },
    Erase {
        prefix: Name,
        older_than_ms: Option<i64>,
    },
    Versions {
        lease: Name,
        key: Name,
    },
    Leave {
        secret: Secret,
    },
    Lease {
        lease: Name,
    },
    Leases {
        prefix: Name,
        status: Option<Name>,
        holder: Option<Name>,
    },
    State {
        lease: Name,
        key: Name,
    },
    Entries {
        lease: Name,
    },
    /// The next page of events for the one watcher, who follows `next`.
    Watch {
        wait_ms: i64,
    },
    Stats,
    Whoami,
    MintKey {
        name: Name,
        ttl_ms: Option<i64>,
        /// An earlier attempt of this request made the name's latest key.
        is_repeat: bool,
    },
    DeleteKey {
        name: Name,
    },
    Keys,
    Recover {
        token_floor: Option<i64>,
        /// How many ends one step records. The simulation lowers this from the Worker's thousands.
        step: Option<usize>,
    },
    /// Gives up a directory to another deployment.
    Close {
        prefix: Name,
    },
    CleanUp,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub by: Name,
    pub ask: Ask,
}

impl Ask {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Acquire(acquire) => match acquire.form {
                _ if acquire.attempt == Attempt::Glance => "glance",
                _ if !acquire.attempt.may_grant() => "poll",
                Form::Claim => "claim",
                Form::Queue => "claim-task",
                _ if acquire.shared => "share",
                _ => "acquire",
            },
            Self::RollCall => "roll-call",
            Self::Commit { .. } => "commit",
            Self::Holders(_) => "holders",
            Self::Enqueue(_) => "enqueue",
            Self::Fail(_) => "fail",
            Self::Suspend(_) => "suspend",
            Self::SetQueue(_) => "set-queue",
            Self::Tasks { .. } => "tasks",
            Self::Queues { .. } => "queues",
            Self::Change(change) => match change.action {
                Action::Retry => "retry",
                Action::Cancel => "cancel",
                Action::Purge => "purge",
            },
            Self::Renew { .. } => "renew",
            Self::Release { .. } => "release",
            Self::Write(write) => write.follow_up.as_ref().map_or("write", |_| "follow-up"),
            Self::Check { .. } => "check",
            Self::Revoke { .. } => "revoke",
            Self::Reopen { .. } => "reopen",
            Self::Unreserve { .. } => "unreserve",
            Self::Erase { .. } => "erase",
            Self::Versions { .. } => "versions",
            Self::Leave { .. } => "leave",
            Self::Lease { .. } => "lease",
            Self::Leases { .. } => "leases",
            Self::State { .. } => "state",
            Self::Entries { .. } => "entries",
            Self::Watch { .. } => "events",
            Self::Stats => "stats",
            Self::Whoami => "whoami",
            Self::MintKey { .. } => "mint-key",
            Self::DeleteKey { .. } => "delete-key",
            Self::Keys => "keys",
            Self::Recover { .. } => "recover",
            Self::Close { .. } => "close",
            Self::CleanUp => "clean-up",
        }
    }

    /// Whether a success that is not a replay has changed something.
    pub fn changes_data(&self) -> bool {
        use Ask::*;
        match self {
            Acquire(_)
            | Renew { .. }
            | Release { .. }
            | Write(_)
            | Revoke { .. }
            | Reopen { .. } => true,
            Leave { .. } | MintKey { .. } | DeleteKey { .. } | Recover { .. } | CleanUp => true,
            Check { .. } | Lease { .. } | Leases { .. } | State { .. } | Entries { .. } => false,
            Commit { .. } | Enqueue(_) | Fail(_) | Change(_) | Close { .. } => true,
            Suspend(_) | SetQueue(_) | Unreserve { .. } | Erase { .. } => true,
            Watch { .. } | Stats | Whoami | Keys | Versions { .. } => false,
            RollCall | Holders(_) | Tasks { .. } | Queues { .. } => false,
        }
    }

    /// The leases and queues that the request names.
    pub fn leases(&self) -> Vec<Name> {
        let mut names = match self {
            Self::Acquire(Acquire { leases, .. }) => leases.clone(),
            Self::Renew { grant, .. }
            | Self::Release { grant, .. }
            | Self::Fail(Fail { grant, .. }) => grant.leases.clone(),
            Self::Suspend(it) => [&it.grant.leases[..], &it.until].concat(),
            Self::SetQueue(it) => vec![it.queue],
            Self::Commit { holds, .. } => holds.iter().map(|hold| hold.leases[0]).collect(),
            Self::Check { lease, .. }
            | Self::Revoke { lease, .. }
            | Self::Reopen { lease, .. }
            | Self::Unreserve { lease, .. }
            | Self::Erase { prefix: lease, .. }
            | Self::Versions { lease, .. }
            | Self::Lease { lease }
            | Self::State { lease, .. }
            | Self::Entries { lease }
            | Self::Holders(Around::Lease(lease)) => vec![*lease],
            Self::Tasks { queue, .. } | Self::Change(Change { queue, .. }) => vec![*queue],
            _ => Vec::new(),
        };
        names.extend(self.writes().iter().map(|write| write.lease));
        if let Some(Enqueue { queue, tasks, .. }) = self.enqueues() {
            names.push(queue);
            names.extend(tasks.iter().flat_map(|task| &task.with));
        }
        names
    }

    pub fn writes(&self) -> &[Write] {
        match self {
            Self::Write(write) => std::slice::from_ref(write),
            Self::Commit { writes, .. } => writes,
            _ => &[],
        }
    }

    /// The tasks that it adds, on their own or as a follow-up.
    pub fn enqueues(&self) -> Option<&Enqueue> {
        match self {
            Self::Enqueue(enqueue) => Some(enqueue),
            Self::Write(write) => write.follow_up.as_ref(),
            Self::Suspend(suspend) => suspend.children.as_ref(),
            _ => None,
        }
    }

    pub fn tokens_mut(&mut self) -> Vec<&mut Token> {
        match self {
            Self::Acquire(acquire) => acquire.if_token.iter_mut().collect(),
            Self::Renew { grant, .. }
            | Self::Release { grant, .. }
            | Self::Suspend(Suspend { grant, .. })
            | Self::Fail(Fail { grant, .. }) => vec![&mut grant.token],
            Self::Write(Write { token, .. })
            | Self::Check { token, .. }
            | Self::Revoke { token, .. }
            | Self::Reopen { token, .. } => vec![token],
            Self::Change(change) => change.tokens.iter_mut().flatten().collect(),
            Self::Commit { writes, holds } => (writes.iter_mut().map(|write| &mut write.token))
                .chain(holds.iter_mut().map(|hold| &mut hold.token))
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// Whether `name` is `directory` or lies under it.
pub fn covers(directory: &str, name: &str) -> bool {
    directory == name || (directory.ends_with('/') && name.starts_with(directory))
}

/// The queue that a lease of this name would be a task of, and its id there.
pub fn split_task(name: Name) -> Option<(Name, Name)> {
    Some(name.split_at(name.rfind('/')? + 1)).filter(|(_, id)| !id.is_empty())
}

pub fn task_id(name: Name) -> Name {
    split_task(name).expect("a task is on a queue").1
}

/// Whether two lease names conflict: they are equal, or one is a directory above the other.
pub fn overlap(a: &str, b: &str) -> bool {
    covers(a, b) || covers(b, a)
}
