//! The schema of each field that a request can have.

use fencepost_worker::protocol::limits;
use fencepost_worker::protocol::request::Kind;
use serde_json::Value;

use crate::schema::{Schema, any, flag, list, text, whole, within, word};

pub const STATUSES: [&str; 5] = ["held", "released", "expired", "revoked", "completed"];
pub const ROLES: [&str; 3] = ["read", "write", "admin"];
/// No control character, and no space at either end.
const NAME: &str = r"^[^\x00-\x20\x7f-\xa0]([^\x00-\x1f\x7f-\x9f]*[^\x00-\x20\x7f-\xa0])?$";

pub fn field(kind: Kind, field: &str) -> Value {
    let acquires = matches!(kind, Kind::Acquire | Kind::Claim);
    match (field, kind) {
        ("lease", _) => name(limits::NAME_BYTES)
            .about("A lease's name. One that ends in `/` covers every name under it."),
        ("leases", Kind::Claim) => leases().about("The names of which any one will do."),
        ("leases", _) => leases().about("Several leases under one token, in place of `lease`."),
        ("holder", _) => name(limits::HOLDER_BYTES).about("Who holds the lease: a label, not a credential."),
        ("token", _) => within(limits::TOKEN).about("The grant's fencing token."),
        ("secret", _) if acquires => secret().about(
            "Random, and new for each acquisition. Sent again, it gets the same grant or keeps a place in the queue. \
             Without one the service makes it, and the request is not safe to resend.",
        ),
        ("secret", _) => secret().about("The secret of the acquisition."),
        ("ttl_ms", _) if acquires => within(limits::TTL_MS)
            .with("default", limits::DEFAULT_TTL_MS)
            .about("How long the grant lasts unless it is renewed."),
        ("ttl_ms", Kind::CreateKey) => within(limits::KEY_TTL_MS)
            .about("How long the key lasts. By default, as long as the key that mints it."),
        ("ttl_ms", _) => within(limits::TTL_MS)
            .about("How long from now. By default, the grant's own `ttl_ms`."),
        ("meta", _) => any().about(&format!(
            "Any JSON of up to {} bytes, shown to those who find the lease held.",
            limits::META_BYTES
        )),
        ("wait_ms", _) => within(limits::WAIT_MS)
            .with("default", 0)
            .about("How long the answer may wait for a change."),
        ("if_token", _) => within(limits::TOKEN)
            .about("Acquire only if this is still the lease's latest token, and was not revoked."),
        ("takeover", _) => flag().about("Replace a live grant of the same principal and holder."),
        ("complete", _) => flag().about("Finish the lease: nobody can acquire it until it is reopened."),
        ("reserve_for", _) => name(limits::HOLDER_BYTES).about("The only holder that may acquire next."),
        // A default would lead generated clients to send it without `reserve_for`.
        ("reserve_ms", _) => within(limits::TTL_MS).about(&format!(
            "How long `reserve_for` lasts. By default, {}.",
            limits::DEFAULT_RESERVE_MS
        )),
        ("reason", _) => text()
            .with("maxLength", limits::REASON_BYTES)
            .about("Why, for the history."),
        ("seq", _) => within(limits::SEQ)
            .with("default", 1)
            .about("Raise it for each new write to a key. A retry keeps its number."),
        ("set", _) => any()
            .with("type", "object")
            .with("propertyNames", name(limits::NAME_BYTES))
            .with("additionalProperties", true)
            .with("maxProperties", limits::KEYS_PER_WRITE)
            .about("Keys and their values, which are any JSON and read back byte for byte."),
        ("delete", _) => names(limits::KEYS_PER_WRITE).about(&format!(
            "Keys to delete. With those of `set`, 1 to {} different keys.",
            limits::KEYS_PER_WRITE
        )),
        ("then", _) => word(&["renew", "release", "complete"])
            .about("What becomes of the grant, in the same transaction, if this attempt applies."),
        ("key", _) => name(limits::NAME_BYTES).about("The one key to read, in place of a list."),
        ("prefix", _) => prefix().about("Only names that start with this."),
        ("status", _) => word(&STATUSES).about("Only leases in this state."),
        ("limit", _) => whole()
            .with("minimum", 1)
            .with("default", limits::DEFAULT_PAGE)
            .about(&format!("The size of a page, which is at most {}.", limits::MAX_PAGE)),
        ("after", Kind::Events) => text()
            .about("A `next` or a `cursor`, or `now`. By default, the oldest event that is kept."),
        ("after", _) => text().about("The `next` of the page before."),
        ("last", _) => within(1..=limits::MAX_PAGE)
            .about("With `lease`, and in place of `after`: its newest events, this many."),
        ("name", _) => name(limits::HOLDER_BYTES).about("The principal on the key's grants and events."),
        ("role", _) => word(&ROLES).about("Each role may do all that the ones before it may."),
        ("prefixes", _) => list(prefix())
            .with("minItems", 1)
            .with("maxItems", limits::PREFIXES_PER_KEY)
            .about(&format!(
                "The starts of the names that the key may use, {} bytes in all. `[\"\"]` is every lease.",
                limits::PREFIX_BYTES_PER_KEY
            )),
        ("id", _) => text().with("minLength", 1).about("The key's `id`."),
        ("token_floor", _) => within(limits::TOKEN_FLOOR).about("Every later token is above this."),
        _ => panic!("{kind:?} has a new field, `{field}`: describe it here"),
    }
}

fn name(max_bytes: usize) -> Value {
    text()
        .with("minLength", 1)
        .with("maxLength", max_bytes)
        .with("pattern", NAME)
}

fn names(max: usize) -> Value {
    list(name(limits::NAME_BYTES))
        .with("maxItems", max)
        .with("uniqueItems", true)
}

fn leases() -> Value {
    names(limits::LEASES_PER_REQUEST).with("minItems", 1)
}

fn prefix() -> Value {
    text().with("maxLength", limits::NAME_BYTES)
}

fn secret() -> Value {
    text()
        .with("minLength", *limits::SECRET_LENGTH.start())
        .with("maxLength", *limits::SECRET_LENGTH.end())
        .with("pattern", "^[ -~]*$")
}
