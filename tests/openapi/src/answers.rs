//! The bodies of successful answers, as `protocol::answer` writes them.

use fencepost_worker::protocol::request::Kind;
use serde_json::{Value, json};

use crate::fields::{ROLES, STATUSES};
use crate::requests::BATCHED;
use crate::schema::{
    Schema, any, any_named, extend, flag, list, named, object, open_word, text, whole,
};

type Schemas = Vec<(&'static str, Value)>;

/// The names of the schemas that an operation's answer can have.
pub fn shapes(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Acquire | Kind::Renew => &["Grant", "Grants"],
        Kind::Claim => &["Grant"],
        Kind::Release => &["Released", "ReleasedEach"],
        Kind::Write => &["Written"],
        Kind::Check => &["Live"],
        Kind::Revoke => &["Revoked"],
        Kind::Reopen => &["Reopened"],
        Kind::Leave => &["Left"],
        Kind::Lease => &["LeaseRead"],
        Kind::Leases => &["LeasePage"],
        Kind::State => &["EntryRead", "EntryPage"],
        Kind::Events => &["EventPage"],
        Kind::Stats => &["Stats"],
        Kind::Whoami => &["Identity"],
        Kind::CreateKey => &["NewKey"],
        Kind::Keys => &["KeyPage"],
        Kind::DeleteKey => &["Deleted"],
        Kind::Recover => &["Recovered"],
    }
}

pub fn schemas() -> Schemas {
    [grants(), endings(), reads(), keys(), service()].concat()
}

fn replayed() -> (&'static str, Value) {
    (
        "replayed",
        flag().about("An earlier attempt had already done this."),
    )
}

fn next() -> (&'static str, Value) {
    let about = "The `after` of the next page, or null on the last. An empty page can have one.";
    ("next", text().or_null().about(about))
}

fn cursor() -> (&'static str, Value) {
    (
        "cursor",
        text().about("As `after` on `/v1/events`: all that happened since."),
    )
}

fn each<const N: usize>(names: [&'static str; N], schema: fn() -> Value) -> Schemas {
    names.map(|name| (name, schema())).into()
}

/// What a grant and a lease's record both say.
fn tenure() -> Value {
    let numbers = [
        "token",
        "ttl_ms",
        "acquired_at",
        "expires_at",
        "remaining_ms",
    ];
    object(
        [
            each(["lease", "holder", "principal"], text),
            each(numbers, whole),
        ]
        .concat(),
    )
}

fn reservation() -> [(&'static str, Value); 2] {
    [("reserved_for?", text()), ("reserved_until?", whole())]
}

fn grants() -> Schemas {
    let previous = object([
        ("holder", text()),
        ("token", whole()),
        ("ended", open_word(&["released", "expired", "revoked"])),
    ]);
    let previous = previous
        .or_null()
        .about("The grant before this one, which may have left work half done.");
    let grant = extend(
        tenure(),
        [("secret", text()), replayed(), ("previous", previous)],
    );
    let several = object([
        ("token", whole()),
        ("secret", text()),
        replayed(),
        ("grants", list(named("Grant"))),
    ]);
    let written = extend(
        object(each(["token", "seq", "next_seq", "remaining_ms"], whole)),
        [replayed(), ("live", flag().about("The grant still holds."))],
    );
    vec![
        ("Grant", grant),
        ("Grants", several),
        ("Written", written),
        (
            "Live",
            object([
                ("live", flag()),
                ("holder", text()),
                ("remaining_ms", whole()),
            ]),
        ),
    ]
}

fn endings() -> Schemas {
    let ended = |verb| extend(object([(verb, flag()), replayed()]), reservation());
    let result = extend(
        ended("released"),
        [("lease", text()), ("code?", named("Code"))],
    );
    vec![
        ("Released", ended("released")),
        (
            "ReleasedEach",
            object([("released", flag()), replayed(), ("results", list(result))]),
        ),
        ("Revoked", ended("revoked")),
        ("Reopened", object([("reopened", flag()), replayed()])),
        ("Left", object([("left", flag())])),
    ]
}

fn reads() -> Schemas {
    let lease = extend(
        tenure(),
        [
            ("status", open_word(&STATUSES)),
            ("meta", any()),
            ("reserved_for", text().or_null()),
            ("reserved_until", whole().or_null()),
            ("waiters", whole()),
        ],
    );
    let waiter = object([
        ("holder", text()),
        ("principal", text()),
        ("since", whole()),
    ]);
    let entry = extend(
        object(each(["token", "seq", "written_at"], whole)),
        [("key", text()), ("value", any()), ("holder", text())],
    );
    let types = [
        "acquired",
        "released",
        "completed",
        "reopened",
        "revoked",
        "reserved",
        "expired",
        "written",
        "fenced",
    ];
    let event = object([
        ("at", whole()),
        ("type", open_word(&types)),
        ("lease", text()),
        ("token", whole()),
        ("holder", text()),
        ("principal", text()),
        cursor(),
        ("expires_at?", whole()),
        ("seq?", whole()),
        ("keys?", list(text())),
        ("deleted?", list(text())),
        ("reason?", text()),
    ]);
    let more = flag().about("There are more already: call again at once.");
    vec![
        (
            "LeaseRead",
            extend(lease.clone(), [("queue", list(waiter)), cursor()]),
        ),
        ("Lease", lease),
        (
            "LeasePage",
            object([("leases", list(named("Lease"))), next(), cursor()]),
        ),
        ("EntryRead", extend(entry.clone(), [cursor()])),
        ("Entry", entry),
        (
            "EntryPage",
            object([("entries", list(named("Entry"))), next(), cursor()]),
        ),
        ("Event", extend(event, reservation())),
        (
            "EventPage",
            object([
                ("events", list(named("Event"))),
                ("next", text()),
                ("more", more),
            ]),
        ),
    ]
}

fn keys() -> Schemas {
    let claims = object([
        ("name", text()),
        ("role", open_word(&ROLES)),
        ("prefixes", list(text())),
        ("expires_at", whole().or_null()),
    ]);
    let key = extend(
        claims.clone(),
        [
            ("id", text()),
            ("created_at", whole()),
            ("created_by", text()),
        ],
    );
    vec![
        ("Identity", extend(claims, [("root", flag())])),
        (
            "NewKey",
            extend(key.clone(), [("key", text().about("Shown this once."))]),
        ),
        ("Key", key),
        ("KeyPage", object([("keys", list(named("Key"))), next()])),
        ("Deleted", object([("deleted", flag())])),
    ]
}

fn service() -> Schemas {
    let whole_service = extend(
        object(each(
            [
                "events_kept",
                "cleanup_backlog",
                "last_token",
                "token_lead_ms",
            ],
            whole,
        )),
        [
            (
                "events_total",
                json!({"type": "object", "additionalProperties": whole()}),
            ),
            ("cleaned_at", whole().or_null()),
            ("database_bytes", whole().or_null()),
        ],
    );
    let whole_service = whole_service
        .or_null()
        .about("Null unless the key covers every lease.");
    let figures = [
        "now",
        "leases_held",
        "leases_overdue",
        "longest_hold_ms",
        "waiters",
        "longest_wait_ms",
        "writes_fenced",
    ];

    let mut bodies: Vec<&str> = BATCHED.into_iter().flat_map(shapes).copied().collect();
    bodies.retain(|name| *name != "EntryPage");
    bodies.push("Problem");
    bodies.sort_unstable();
    bodies.dedup();
    let result = object([("status", whole()), ("body", any_named(&bodies))]);

    let error = object([
        ("code", json!({"type": "integer"})),
        ("message", text()),
        ("data?", any()),
    ]);
    let response = object([
        ("jsonrpc", text()),
        ("id?", json!({"type": ["string", "integer"]})),
        ("result?", json!({"type": "object"})),
        ("error?", error),
    ]);
    vec![
        (
            "Stats",
            extend(object(each(figures, whole)), [("service", whole_service)]),
        ),
        ("Recovered", object(each(["revoked", "token_floor"], whole))),
        ("BatchResults", object([("results", list(result))])),
        ("Health", object(each(["status", "version"], text))),
        ("JsonRpcResponse", response),
    ]
}
