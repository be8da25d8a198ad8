//! A call as the fields of a real request.

use fencepost_worker::protocol::request::Kind;
use serde_json::{Map, Value, json};

use crate::call::{Acquire, Ask, Form, Name, Presented, Reserve, Then, Write};
use crate::model::scope;

/// What a request needs from earlier answers, tokens apart.
pub struct Context<'a> {
    pub cursor: Option<&'a str>,
    pub key_id: &'a dyn Fn(Name) -> String,
}

/// The operation and its fields. Clean-up has none, since only the cron trigger asks for it.
pub fn encode(ask: &Ask, context: &Context) -> Option<(Kind, Value)> {
    let (kind, mut fields) = match ask {
        Ask::Acquire(ask) => (
            if ask.form == Form::Claim {
                Kind::Claim
            } else {
                Kind::Acquire
            },
            acquire(ask),
        ),
        Ask::Renew { grant, ttl_ms } => (Kind::Renew, presenting(grant, json!({"ttl_ms": ttl_ms}))),
        Ask::Release {
            grant,
            complete,
            reserve,
        } => (
            Kind::Release,
            presenting(
                grant,
                reserving(*reserve, json!({"complete": complete.then_some(true)})),
            ),
        ),
        Ask::Write(ask) => (Kind::Write, write(ask)),
        Ask::Check { lease, token } => (Kind::Check, json!({"lease": lease, "token": token.value})),
        Ask::Revoke {
            lease,
            token,
            reserve,
        } => (
            Kind::Revoke,
            reserving(*reserve, json!({"lease": lease, "token": token.value})),
        ),
        Ask::Reopen { lease, token } => {
            (Kind::Reopen, json!({"lease": lease, "token": token.value}))
        }
        Ask::Leave { secret } => (Kind::Leave, json!({"secret": secret.text()})),
        Ask::Lease { lease } => (Kind::Lease, json!({"lease": lease})),
        Ask::Leases {
            prefix,
            status,
            holder,
        } => (
            Kind::Leases,
            json!({"prefix": prefix, "status": status, "holder": holder}),
        ),
        Ask::State { lease, key } => (Kind::State, json!({"lease": lease, "key": key})),
        Ask::Entries { lease } => (Kind::State, json!({"lease": lease})),
        Ask::Watch => (
            Kind::Events,
            json!({"after": context.cursor, "limit": 1000}),
        ),
        Ask::Stats => (Kind::Stats, json!({})),
        Ask::Whoami => (Kind::Whoami, json!({})),
        Ask::MintKey { name, ttl_ms } => (
            Kind::CreateKey,
            json!({"name": name, "role": "admin", "prefixes": [scope(name)], "ttl_ms": ttl_ms}),
        ),
        Ask::DeleteKey { name } => (Kind::DeleteKey, json!({"id": (context.key_id)(name)})),
        Ask::Keys => (Kind::Keys, json!({})),
        Ask::Recover { token_floor } => (Kind::Recover, json!({"token_floor": token_floor})),
        Ask::CleanUp => return None,
    };
    fields.as_object_mut()?.retain(|_, value| !value.is_null());
    Some((kind, fields))
}

fn acquire(ask: &Acquire) -> Value {
    let fields = json!({
        "holder": ask.holder, "secret": ask.secret.text(), "ttl_ms": ask.ttl_ms, "meta": ask.meta,
        "wait_ms": ask.wait.then_some(30_000), "takeover": ask.takeover.then_some(true),
        "if_token": ask.if_token.map(|token| token.value),
    });
    naming(ask.form, &ask.leases, fields)
}

fn write(ask: &Write) -> Value {
    let set: Map<_, _> = ask
        .changes
        .iter()
        .filter_map(|&(key, value)| Some((key.into(), value?.into())))
        .collect();
    let delete: Vec<_> = ask
        .changes
        .iter()
        .filter(|(_, value)| value.is_none())
        .map(|&(key, _)| key)
        .collect();
    let then = ask.then.map(|then| match then {
        Then::Renew => "renew",
        Then::Release => "release",
        Then::Complete => "complete",
    });
    json!({
        "lease": ask.lease, "token": ask.token.value, "secret": ask.secret.text(), "seq": ask.seq, "then": then,
        "set": (!set.is_empty()).then_some(set), "delete": (!delete.is_empty()).then_some(delete),
    })
}

fn naming(form: Form, leases: &[Name], mut fields: Value) -> Value {
    match form {
        Form::One => fields["lease"] = json!(leases[0]),
        Form::Several | Form::Claim => fields["leases"] = json!(leases),
    }
    fields
}

fn presenting(grant: &Presented, mut fields: Value) -> Value {
    fields["token"] = json!(grant.token.value);
    fields["secret"] = json!(grant.secret.text());
    naming(grant.form, &grant.leases, fields)
}

fn reserving(reserve: Option<Reserve>, mut fields: Value) -> Value {
    if let Some(Reserve { holder, ms }) = reserve {
        fields["reserve_for"] = json!(holder);
        fields["reserve_ms"] = json!(ms);
    }
    fields
}
