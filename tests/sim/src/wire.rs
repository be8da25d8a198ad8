//! A call as a real HTTP request.

use fencepost_worker::protocol::request::Kind;
use serde_json::{Map, Value, json};

use crate::call::{
    Acquire, Action, Age, Around, Ask, Call, Change, Enqueue, Form, MARKER, Name, NewTask,
    Presented, Reserve, Then, Write, task_id,
};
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
    if let ("DELETE", Some(id)) = (method, fields["id"].as_str()) {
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
    let (kind, fields) = match ask {
        Ask::Acquire(ask) => (
            if matches!(ask.form, Form::Claim | Form::Queue) {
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
        Ask::Commit { writes, holds } => {
            let writes: Value = writes.iter().map(write).collect();
            let holds: Value = holds
                .iter()
                .map(|hold| presenting(hold, json!({})))
                .collect();
            (Kind::Commit, json!({"writes": writes, "holds": holds}))
        }
        Ask::Check {
            lease,
            token,
            secret,
            covering,
        } => (
            Kind::Check,
            json!({
                "lease": lease, "token": token.value, "secret": secret.map(|secret| secret.text()),
                "covering": covering.then_some(true),
            }),
        ),
        Ask::Holders(Around::Lease(lease)) => (Kind::Holders, json!({"lease": lease})),
        Ask::Holders(Around::Prefix(prefix, holder)) => {
            (Kind::Holders, json!({"prefix": prefix, "holder": holder}))
        }
        Ask::Enqueue(ask) => (Kind::Enqueue, enqueue(ask)),
        Ask::Fail(ask) => {
            let fields =
                json!({"error": ask.error, "retry_ms": ask.retry_ms, "final": ask.is_final});
            (Kind::Fail, presenting(&ask.grant, fields))
        }
        Ask::Suspend(ask) => {
            let children = ask.children.as_ref().map(enqueue);
            let fields = json!({"delay_ms": ask.delay_ms, "until": ask.until, "enqueue": children});
            (Kind::Suspend, presenting(&ask.grant, fields))
        }
        Ask::SetQueue(ask) => (
            Kind::SetQueue,
            json!({
                "queue": ask.queue, "paused": ask.paused, "concurrency": ask.concurrency, "keep_ms": ask.keep_ms,
                "rate": ask.rate.map(|(count, per_ms)| json!({"count": count, "per_ms": per_ms})),
            }),
        ),
        Ask::Tasks {
            queue,
            status,
            task,
            key,
        } => (
            Kind::Tasks,
            json!({"queue": queue, "status": status, "id": task.map(task_id), "key": key}),
        ),
        Ask::Queues { prefix } => (Kind::Queues, json!({"prefix": prefix})),
        Ask::Change(ask) => change(ask),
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
        Ask::Unreserve { lease, holder } => {
            (Kind::Unreserve, json!({"lease": lease, "holder": holder}))
        }
        Ask::Erase {
            prefix,
            older_than_ms,
        } => (
            Kind::Erase,
            json!({"prefix": prefix, "older_than_ms": older_than_ms}),
        ),
        Ask::Versions { lease, key } => (
            Kind::State,
            json!({"lease": lease, "key": key, "versions": true}),
        ),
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
        Ask::Recover { token_floor, .. } => (Kind::Recover, json!({"token_floor": token_floor})),
        Ask::Close { prefix } => (Kind::Close, json!({"prefix": prefix})),
        Ask::CleanUp | Ask::RollCall => return None,
    };
    Some((kind, without_nulls(fields)))
}

fn without_nulls(mut fields: Value) -> Value {
    if let Value::Object(fields) = &mut fields {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}

fn ids(tasks: &[Name]) -> Option<Value> {
    (!tasks.is_empty()).then(|| tasks.iter().copied().map(task_id).collect())
}

fn enqueue(ask: &Enqueue) -> Value {
    let task = |task: &NewTask| {
        without_nulls(json!({
            "id": task_id(task.lease), "payload": task.payload, "priority": task.priority, "delay_ms": task.delay_ms,
            "after": ids(&task.after), "with": (!task.with.is_empty()).then_some(&task.with),
            "max_attempts": task.max_attempts, "retry_ms": task.retry_ms,
        }))
    };
    let tasks: Value = ask.tasks.iter().map(task).collect();
    without_nulls(
        json!({"queue": ask.queue, "tasks": tasks, "if_exists": ask.keeps_existing.then_some("keep")}),
    )
}

fn change(ask: &Change) -> (Kind, Value) {
    let kind = match ask.action {
        Action::Retry => Kind::RetryTasks,
        Action::Cancel => Kind::CancelTasks,
        Action::Purge => Kind::PurgeTasks,
    };
    let tokens = (ask.tokens.iter()).map(|token| token.map_or(0, |it| it.value));
    let mut fields = json!({
        "queue": ask.queue, "ids": ids(&ask.tasks), "status": ask.status,
        "tokens": (!ask.tokens.is_empty()).then(|| tokens.collect::<Value>()),
    });
    match ask.age {
        Age::AtLeast(ms) => fields["older_than_ms"] = ms.into(),
        Age::FinishedBy(instant) => fields["finished_by"] = instant.into(),
        Age::Any | Age::BySetting => {}
    }
    (kind, fields)
}

fn acquire(ask: &Acquire) -> Value {
    let fields = json!({
        "holder": ask.holder, "secret": ask.secret.text(), "ttl_ms": ask.ttl_ms, "meta": ask.meta,
        "wait_ms": ask.wait_ms, "takeover": ask.takeover.then_some(true),
        "if_token": ask.if_token.map(|token| token.value), "mode": ask.shared.then_some("shared"),
        "confirm_ms": ask.confirm_ms, "limit": ask.limit, "until_drained": ask.until_drained.then_some(true),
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
        .filter(|(key, value)| value.is_none() && !key.starts_with(MARKER))
        .map(|&(key, _)| key)
        .collect();
    let then = ask.then.map(|then| match then {
        Then::Renew => "renew",
        Then::Release => "release",
        Then::Complete => "complete",
    });
    without_nulls(json!({
        "lease": ask.lease, "token": ask.token.value, "secret": ask.secret.text(), "seq": ask.seq, "then": then,
        "set": (!set.is_empty()).then_some(set), "delete": (!delete.is_empty()).then_some(delete),
        "keep": ask.keep, "enqueue": ask.follow_up.as_ref().map(enqueue),
    }))
}

fn naming(form: Form, leases: &[Name], mut fields: Value) -> Value {
    match form {
        Form::One => fields["lease"] = json!(leases[0]),
        Form::Queue => fields["queue"] = json!(leases[0]),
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
