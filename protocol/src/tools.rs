//! The MCP tools. Each is an operation, with words for a model and defaults for a caller that cannot
//! renew in the background. A tool takes all the fields of its operation, with the same limits.

use crate::request::Kind;

pub struct Tool {
    pub name: &'static str,
    pub kind: Kind,
    pub title: &'static str,
    pub description: &'static str,
    /// It can end a grant or overwrite state.
    pub destructive: bool,
    /// Optional fields that a model is told to send, so that its call is safe to repeat.
    pub required: &'static [&'static str],
    /// Fields with the JSON that a call gets when it leaves them out.
    pub defaults: &'static [(&'static str, &'static str)],
    /// Words for a model, in place of a field's own description.
    pub wording: &'static [Wording],
}

/// A field's name and its description.
type Wording = (&'static str, &'static str);

const FIFTEEN_MINUTES: (&str, &str) = ("ttl_ms", "900000");

const HOLDER: Wording = (
    "holder",
    "Your own name, unique among the agents and the same in every call. Use the one you were \
     given, if any: it is how you find your leases after losing your context.",
);
const NEW_SECRET: Wording = (
    "secret",
    "Make up 24 random letters and digits, new for each acquisition. Send the same ones only to \
     retry this call or to go on waiting: a retry then returns the same grant, never a second \
     one.",
);
const TTL_MS: Wording = (
    "ttl_ms",
    "How long the lease lasts without a write or renewal, in milliseconds. Raise it before one \
     long step.",
);
const WAIT_MS: Wording = (
    "wait_ms",
    "How long to wait in the queue if it is not free, in milliseconds. 30000 is a good wait.",
);
const META: Wording = (
    "meta",
    "A note that other agents see while you hold the lease, such as what you are doing. At most 4 \
     KiB.",
);
const LEASE_OR_LEASES: Wording = (
    "lease",
    "The lease's name. Required unless you send `leases`.",
);
const HELD_LEASES: Wording = (
    "leases",
    "In place of `lease`: several that you acquired together.",
);
const TOKEN: Wording = (
    "token",
    "The `token` of your own grant, exactly as it was returned.",
);
const SECRET: Wording = ("secret", "The `secret` of your own grant.");
const LIMIT: Wording = ("limit", "The most items to return.");
const AFTER: Wording = ("after", "The `next` of the previous page.");
const LEASE: Wording = ("lease", "The lease's name.");

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "acquire_lease",
        kind: Kind::Acquire,
        title: "Acquire a lease",
        description: "Get the exclusive right to a task, file, directory or other shared thing, \
                      before you work on it. Returns a grant: keep its `lease`, `token` and \
                      `secret`. It lasts 15 minutes by default and nothing renews it for you, so \
                      call write_state or renew_lease in time, and release_lease at the end. An \
                      error means that you do NOT hold it and must not start. If you hold it but \
                      have lost the secret, call this with `takeover: true`.",
        destructive: true,
        required: &["secret"],
        defaults: &[FIFTEEN_MINUTES],
        wording: &[
            (
                "lease",
                "The name to hold, such as `tasks/42`. Required unless you send `leases`. A name \
                 that ends in `/` covers every name under it.",
            ),
            (
                "leases",
                "In place of `lease`: several names, granted all or none under one token.",
            ),
            HOLDER,
            NEW_SECRET,
            TTL_MS,
            WAIT_MS,
            META,
            (
                "takeover",
                "Replace a live grant that has your key and your `holder`, after you lost its \
                 secret. The old token stops working. Never use it with another agent's name.",
            ),
            (
                "if_token",
                "The token of your grant that expired. Acquires only if nobody has held the lease \
                 since, so that what you read still stands.",
            ),
        ],
    },
    Tool {
        name: "claim_lease",
        kind: Kind::Claim,
        title: "Claim any one lease of a list",
        description: "Pick up one free item from a list of tasks that several agents share. \
                      Returns a grant as acquire_lease does, and its `lease` says which item is \
                      yours. It lasts 15 minutes by default. Finish the item with `then: \
                      \"complete\"` on write_state or `complete: true` on release_lease, so that \
                      nobody does it again. The error `held` means that none is free now, and \
                      `all_completed` that no work is left.",
        destructive: false,
        required: &["secret"],
        defaults: &[FIFTEEN_MINUTES],
        wording: &[
            (
                "leases",
                "The names to choose from. Completed ones are skipped.",
            ),
            HOLDER,
            NEW_SECRET,
            TTL_MS,
            WAIT_MS,
            META,
        ],
    },
    Tool {
        name: "renew_lease",
        kind: Kind::Renew,
        title: "Renew a lease",
        description: "Extend a lease that you hold, keeping its token. Call it before a long \
                      step, and just before you change anything outside Fencepost that the lease \
                      guards. An error means that you may have lost the lease: stop, and do what \
                      the error says. Safe to repeat.",
        destructive: false,
        required: &[],
        defaults: &[],
        wording: &[
            LEASE_OR_LEASES,
            HELD_LEASES,
            TOKEN,
            SECRET,
            (
                "ttl_ms",
                "How long from now, in milliseconds. By default, as long as it was acquired for. \
                 It never shortens the lease.",
            ),
        ],
    },
    Tool {
        name: "release_lease",
        kind: Kind::Release,
        title: "Release a lease",
        description: "Give up a lease as soon as you are done, so that others need not wait for \
                      it to expire. Its stored state stays. Safe to repeat.",
        destructive: true,
        required: &[],
        defaults: &[],
        wording: &[
            LEASE_OR_LEASES,
            HELD_LEASES,
            TOKEN,
            SECRET,
            (
                "complete",
                "The work is finished for good: nobody can acquire this name again unless an \
                 admin reopens it. Leave it out for files and anything else that is used again.",
            ),
            (
                "reserve_for",
                "Hand the lease over: for a while, only this holder may acquire it.",
            ),
            (
                "reserve_ms",
                "How long `reserve_for` lasts, in milliseconds.",
            ),
        ],
    },
    Tool {
        name: "list_leases",
        kind: Kind::Leases,
        title: "List leases",
        description: "See who holds what, and for how much longer. After losing your context, \
                      send your `holder` and status `held` to find your own leases, then get each \
                      back through acquire_lease with `takeover: true`. A token in this list is \
                      no use without its secret, which is never shown. The list is complete only \
                      when `next` is null.",
        destructive: false,
        required: &[],
        defaults: &[],
        wording: &[LIMIT, AFTER],
    },
    Tool {
        name: "read_state",
        kind: Kind::State,
        title: "Read stored state",
        description: "Read what is stored under a lease: one `key`, or all entries if you send \
                      none. It needs no grant, but before you change a value, read it while you \
                      hold the lease. A list is complete only when `next` is null.",
        destructive: false,
        required: &[],
        defaults: &[],
        wording: &[
            LEASE,
            ("key", "The one key to read."),
            (
                "prefix",
                "In place of `key`: only keys that start with this.",
            ),
            LIMIT,
            AFTER,
        ],
    },
    Tool {
        name: "write_state",
        kind: Kind::Write,
        title: "Write state under a lease",
        description: "Store or delete values under a lease that you hold, all or none, and renew \
                      the lease. Save your progress here: it outlives the lease and your context. \
                      If you have lost the lease the write is refused, so it cannot overwrite a \
                      successor's work. If you get no result, send exactly the same arguments \
                      again.",
        destructive: true,
        required: &["seq"],
        defaults: &[("then", r#""renew""#)],
        wording: &[
            LEASE,
            TOKEN,
            SECRET,
            (
                "seq",
                "1 for your first write under this token, then the `next_seq` of the last result. \
                 A retry keeps its number. Never send an old write under a new one.",
            ),
            ("set", "Keys and their new values, which may be any JSON."),
            ("delete", "Keys to delete."),
            (
                "then",
                "What becomes of the lease with this write. `complete` marks its work finished \
                 for good, so that nobody can acquire it again.",
            ),
        ],
    },
];
