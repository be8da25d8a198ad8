//! The MCP tools. Each offers some fields of one or two operations, with their limits, with words for
//! a model, and with defaults for a caller that cannot renew in the background.
//!
//! A model reads the whole list in every conversation, so a test holds it to 14,000 characters.

use crate::request::Kind;

pub struct Tool {
    pub name: &'static str,
    pub action: Action,
    pub title: &'static str,
    pub description: &'static str,
    /// It can end a grant or overwrite state.
    pub destructive: bool,
    pub arguments: &'static [Argument],
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Action {
    /// The operation as it is.
    Call(Kind),
    /// With `lease`, lists that name's holders.
    ListLeases,
    /// Without `queue`, lists the queues.
    ListTasks,
    /// A write that completes, or with `error` a fail.
    FinishTask,
    /// Lists a holder's grants, and acquires each again.
    Resume,
}

impl Action {
    /// The operation that gives a tool its role, and one that lends it further fields.
    pub fn kinds(self) -> [Kind; 2] {
        match self {
            Self::Call(kind) => [kind, kind],
            Self::ListLeases => [Kind::Leases, Kind::Holders],
            Self::ListTasks => [Kind::Tasks, Kind::Queues],
            Self::FinishTask => [Kind::Write, Kind::Fail],
            Self::Resume => [Kind::Acquire, Kind::Holders],
        }
    }

    pub fn kind(self) -> Kind {
        let [kind, _] = self.kinds();
        kind
    }
}

pub struct Argument {
    /// A field's name, or `list.field` for a field of a list's items.
    pub name: &'static str,
    /// Empty where the name says it all.
    pub about: &'static str,
    pub presence: Presence,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Presence {
    Optional,
    Required,
    /// The schema requires it, so that a call is safe to repeat. One without it is served all the same.
    Expected,
    /// A call that leaves it out gets this JSON.
    Defaulted(&'static str),
}

const fn argument(presence: Presence, name: &'static str, about: &'static str) -> Argument {
    Argument {
        name,
        about,
        presence,
    }
}

const fn optional(name: &'static str, about: &'static str) -> Argument {
    argument(Presence::Optional, name, about)
}

const fn required(name: &'static str, about: &'static str) -> Argument {
    argument(Presence::Required, name, about)
}

/// The argument of `finish_task`, and the key of the task's state under which it is stored.
pub const RESULT: &str = "result";
/// The argument that says where to go on in a result that was too long.
pub const OFFSET: &str = "offset";

const HOLDER: Argument = required(
    "holder",
    "Your own name, unique among the agents and the same in every call. Use the one you were given.",
);
const MAKE_UP_A_SECRET: &str = "Make up 24 random letters and digits, new each time. Send the same \
                                ones only to retry this call or to go on waiting.";
const NEW_SECRET: Argument = argument(Presence::Expected, "secret", MAKE_UP_A_SECRET);
const TTL_MS: Argument = argument(
    Presence::Defaulted("900000"),
    "ttl_ms",
    "How long it lasts without a write or renewal.",
);
const WAIT_MS: Argument = optional("wait_ms", "How long to wait for it. 30000 is good.");
const META: Argument = optional(
    "meta",
    "A note for other agents, such as what you are doing.",
);
const LEASE: Argument = required("lease", "");
const HELD_LEASE: Argument = optional("lease", "");
const HELD_LEASES: Argument = optional("leases", "In place of `lease`: several under one token.");
const TOKEN: Argument = required("token", "");
const SECRET: Argument = required("secret", "From your grant.");
const PREFIX: Argument = optional("prefix", "Only names that start with this.");
const LIMIT: Argument = optional("limit", "");
const AFTER: Argument = optional("after", "The `next` of the previous page.");
const NEXT_OFFSET: Argument = optional(OFFSET, "The last result's `next_offset`.");
const QUEUE: Argument = required("queue", "A name that ends in `/`, such as `import/`.");

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "acquire_lease",
        action: Action::Call(Kind::Acquire),
        title: "Acquire a lease",
        description: "Get the exclusive right to a file, directory or other shared thing, before \
                      you work on it. Returns a grant: keep its `lease`, `token` and `secret`. It \
                      lasts 15 minutes by default and nothing renews it for you, so call \
                      write_state or renew_lease in time, and release_lease at the end. An error \
                      means that you do NOT hold it and must not start.",
        destructive: true,
        arguments: &[
            optional(
                "lease",
                "The name to hold, such as `repo/src/a.py`. It is plain text, never a pattern. A \
                 name that ends in `/` covers every name under it.",
            ),
            optional(
                "leases",
                "In place of `lease`: several, granted all or none under one token.",
            ),
            HOLDER,
            NEW_SECRET,
            TTL_MS,
            WAIT_MS,
            META,
            optional(
                "mode",
                "`shared` is for reading: it admits other readers, and allows no write.",
            ),
            optional(
                "takeover",
                "Replace your own live grant, its `meta` and `ttl_ms` too. To keep those, call \
                 resume.",
            ),
            optional(
                "if_token",
                "The token of your grant that expired. Acquires only if nobody has held the lease \
                 since.",
            ),
        ],
    },
    Tool {
        name: "claim_lease",
        action: Action::Call(Kind::Claim),
        title: "Claim any one lease of a list",
        description: "Acquire any one free name of a list that you send. The grant's `lease` says \
                      which. Finish it with `complete` on write_state or release_lease, so that \
                      nobody does it again. For a stored backlog, use claim_task.",
        destructive: false,
        arguments: &[
            required("leases", "Completed ones are skipped."),
            HOLDER,
            NEW_SECRET,
            TTL_MS,
            WAIT_MS,
            META,
        ],
    },
    Tool {
        name: "renew_lease",
        action: Action::Call(Kind::Renew),
        title: "Renew a lease",
        description: "Extend a lease or task that you hold. Call it before a long step, and just \
                      before you change anything outside Fencepost that it guards. After an \
                      error, stop and do what it says.",
        destructive: false,
        arguments: &[
            HELD_LEASE,
            HELD_LEASES,
            TOKEN,
            SECRET,
            optional("ttl_ms", "How long from now. By default, the grant's own."),
        ],
    },
    Tool {
        name: "release_lease",
        action: Action::Call(Kind::Release),
        title: "Release a lease",
        description: "Give up a lease as soon as you are done, so that others need not wait. Its \
                      stored state stays. An unfinished task goes back on its queue.",
        destructive: true,
        arguments: &[
            HELD_LEASE,
            HELD_LEASES,
            TOKEN,
            SECRET,
            optional(
                "complete",
                "The work is finished for good: nobody can acquire this name again. Leave it out \
                 for files and anything else that is used again.",
            ),
            optional(
                "reserve_for",
                "Hand it over: for `reserve_ms`, only this holder may acquire it.",
            ),
            optional("reserve_ms", ""),
        ],
    },
    Tool {
        name: "list_leases",
        action: Action::ListLeases,
        title: "List leases",
        description: "See who holds what exclusively, and for how much longer. To get your own \
                      leases back, call resume.",
        destructive: false,
        arguments: &[
            PREFIX,
            optional("status", ""),
            optional("holder", ""),
            optional(
                "lease",
                "Send this alone to see who holds, shares or awaits any name that overlaps it.",
            ),
            LIMIT,
            AFTER,
        ],
    },
    Tool {
        name: "read_state",
        action: Action::Call(Kind::State),
        title: "Read stored state",
        description: "Read what is stored under a lease: one `key`, or all entries if you send \
                      none. It needs no grant, but before you change a value, read it while you \
                      hold the lease.",
        destructive: false,
        arguments: &[
            LEASE,
            optional("key", ""),
            optional("prefix", "In place of `key`: keys that start with this."),
            LIMIT,
            AFTER,
            NEXT_OFFSET,
        ],
    },
    Tool {
        name: "write_state",
        action: Action::Call(Kind::Write),
        title: "Write state under a lease",
        description: "Store or delete values under a lease or task that you hold, all or none, and \
                      renew it. Save your progress here: it outlives the lease and your context. \
                      If you have lost the lease the write is refused. If you get no result, send \
                      exactly the same arguments again.",
        destructive: true,
        arguments: &[
            LEASE,
            TOKEN,
            SECRET,
            argument(
                Presence::Expected,
                "seq",
                "1 for your first write under this token, then the last result's `next_seq`. A \
                 retry keeps its number.",
            ),
            optional("set", "Keys and their new values, which may be any JSON."),
            optional("delete", "Keys to delete."),
            argument(
                Presence::Defaulted(r#""renew""#),
                "then",
                "`complete` finishes the work for good: nobody can acquire the lease again.",
            ),
        ],
    },
    Tool {
        name: "resume",
        action: Action::Resume,
        title: "Resume after a lost context",
        description: "Call this if you have lost your context or a grant's secret. Returns new \
                      grants for all the leases and tasks that you hold, and for those that \
                      expired and nobody has had since, with their `meta` and `ttl_ms`. Your old \
                      tokens stop working. Never send another agent's name.",
        destructive: true,
        arguments: &[
            required("holder", "The name under which you held them."),
            required(
                "secret",
                "Make up 24 random letters and digits. Send the same ones only to retry this call.",
            ),
            PREFIX,
            NEXT_OFFSET,
        ],
    },
    Tool {
        name: "add_tasks",
        action: Action::Call(Kind::Enqueue),
        title: "Add tasks",
        description: "Put up to 1,000 tasks on a queue, for any agent to claim. Safe to repeat.",
        destructive: false,
        arguments: &[
            QUEUE,
            required("tasks", ""),
            required("tasks.id", "Unique in the queue, without `/`."),
            optional("tasks.payload", "What the worker needs to know."),
            optional("tasks.priority", "Higher goes first."),
            optional(
                "tasks.after",
                "Ids of earlier tasks that must be completed first.",
            ),
            optional(
                "tasks.with",
                "Other leases, such as files, to grant with the task.",
            ),
            optional("tasks.delay_ms", ""),
            optional("tasks.max_attempts", ""),
            optional("if_exists", "For an id that exists as other work."),
        ],
    },
    Tool {
        name: "claim_task",
        action: Action::Call(Kind::Claim),
        title: "Claim a task",
        description: "Take the next task of a queue. Returns a grant as acquire_lease does, with \
                      `task.payload` and the `state` that earlier attempts saved. Do the work, \
                      call finish_task, then claim again with a new secret, until the result \
                      has `drained: true`.",
        destructive: false,
        arguments: &[
            QUEUE,
            HOLDER,
            required("secret", MAKE_UP_A_SECRET),
            TTL_MS,
            WAIT_MS,
            META,
        ],
    },
    Tool {
        name: "finish_task",
        action: Action::FinishTask,
        title: "Finish a task",
        description: "End a task that you claimed, and release its other leases. Send `result` if \
                      it is done, or `error` if it failed and should be tried again.",
        destructive: true,
        arguments: &[
            LEASE,
            TOKEN,
            SECRET,
            optional(RESULT, "The outcome, which list_tasks shows."),
            optional(
                "enqueue",
                "With `result`: follow-ups, as the arguments of add_tasks.",
            ),
            optional("error", "What went wrong, for the next attempt."),
            optional("final", "With `error`: never try it again."),
            optional(
                "retry_ms",
                "With `error`: the delay before the next attempt.",
            ),
        ],
    },
    Tool {
        name: "suspend_task",
        action: Action::Call(Kind::Suspend),
        title: "Suspend a task",
        description: "Put aside a task that has to wait, without using an attempt. Save progress \
                      with write_state first: any worker may claim it afterwards.",
        destructive: true,
        arguments: &[
            LEASE,
            TOKEN,
            SECRET,
            optional(
                "delay_ms",
                "How long at most, such as a Retry-After in milliseconds.",
            ),
            optional(
                "until",
                "Tasks or leases that must finish first, by whole name, such as `import/7`.",
            ),
            optional("enqueue", "Sub-tasks, as the arguments of add_tasks."),
        ],
    },
    Tool {
        name: "list_tasks",
        action: Action::ListTasks,
        title: "List tasks",
        description: "List a queue's tasks, each with its result as `value`. Without `queue`, \
                      lists the queues and counts their tasks by status.",
        destructive: false,
        arguments: &[
            optional("queue", ""),
            optional("status", ""),
            optional("id", "Only this task."),
            optional("wait_ms", "With `id`: wait for it to finish."),
            LIMIT,
            AFTER,
        ],
    },
];
