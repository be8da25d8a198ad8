//! A call as a real HTTP request.

use fencepost_worker::protocol::request::Kind;
use serde_json::{Map, Value, json};

use crate::call::{Acquire, Ask, Call, Form, Name, Presented, Reserve, Then, Write};
use crate::model::scope;
use crate::native::Request;

/// What a request needs from earlier answers, tokens apart.
pub struct Context<'a> {
    pub cursor: Option<&'a str>,
    pub key_id: &'a dyn Fn(Name) -> String,
}

/// Clean-up has none, since only the cron trigger asks for it.
pub fn request(ask: &Ask, context: &Context) -> Option<Request> {
    let (kind, fields) = encode(ask, context)?;
    let (method, path) = kind.operation().route;
    if method == "POST" {
        return Some(Request::new(method, path).body(fields.to_string()));
    }
    if let Some(id) = fields["id"].as_str() {
        return Some(Request::new(method, &path.replace("{id}", id)));
    }
    let mut request = Request::new(method, path);
    for (name, value) in fields.as_object()? {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        request.url.query_pairs_mut().append_pair(name, &text);
    }
    Some(request)
}

pub fn batch(calls: &[Call], context: &Context) -> Request {
    let op = |call: &Call| {
        let (kind, mut fields) = encode(&call.ask, context).expect("a batch holds operations");
        fields["op"] = json!(kind.operation().batch_op);
        fields
    };
    let ops: Vec<_> = calls.iter().map(op).collect();
    Request::new("POST", "/v1/batch").body(json!({"ops": ops}).to_string())
}

/// The operation and its fields.
fn encode(ask: &Ask, context: &Context) -> Option<(Kind, Value)> {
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
        Ask::Watch { wait_ms } => (
            Kind::Events,
            json!({"after": context.cursor, "limit": 1000, "wait_ms": wait_ms}),
        ),
        Ask::Stats => (Kind::Stats, json!({})),
        Ask::Whoami => (Kind::Whoami, json!({})),
        Ask::MintKey { name, ttl_ms, .. } => (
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
        "wait_ms": ask.wait_ms, "takeover": ask.takeover.then_some(true),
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
