//! Scoped keys.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::op::Op;
use super::page;
use super::rows::Rows;
use super::sql::{Plan, sql};
use crate::auth::key_id;
use crate::protocol::answer::{self, Answer, Key, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{NewKey, Page};

pub fn plan_create(plan: &mut Plan, new: &NewKey) {
    plan.bind("id", &*key_id(&new.key))
        .bind("name", &*new.claims.name)
        .bind("role", new.claims.role.as_str())
        .bind_json("prefixes", &new.claims.scope)
        .bind("ttl_ms", new.ttl_ms)
        .run(sql!("keys/free_name"))
        .run(sql!("keys/create"))
        .ask(sql!("keys/named"))
        .ask(sql!("shared/reader"));
}

pub fn created(rows: &mut Rows, new: &NewKey) -> Reply {
    let name_taken = match rows.optional::<Key>()? {
        Some(record) if record.id == key_id(&new.key) => {
            return Ok(Answer::NewKey(answer::CreatedKey {
                key: new.key.clone(),
                record,
            }));
        }
        other => other.is_some(),
    };
    rows.reader()?;
    Err(if name_taken {
        let name = quote(&new.claims.name);
        Refusal::new(
            Code::NameTaken,
            format!("A key named {name} exists. Choose another name, or delete that key first."),
        )
    } else {
        let detail = "The new key would outlive this one. Send a shorter `ttl_ms`, or none to end both together.";
        Refusal::new(Code::Forbidden, detail)
    })
}

pub fn plan_list(plan: &mut Plan, op: &Op, page: &Page) {
    plan.bind_json("scope", op.caller.scope())
        .bind("from", &*page.from)
        .bind("limit", page.limit)
        .ask(sql!("shared/reader"))
        .ask(sql!("keys/visible", "keys/page"));
}

pub fn list(rows: &mut Rows, page: &Page) -> Reply {
    rows.reader()?;
    let (keys, next) = page::cut(rows.all()?, page.limit, |_| true);
    Ok(Answer::Keys(answer::KeyPage { keys, next }))
}

pub fn plan_delete(plan: &mut Plan, op: &Op, id: &str) {
    plan.bind_json("scope", op.caller.scope())
        .bind("id", id)
        .ask(sql!("keys/visible", "keys/delete"))
        .ask(sql!("shared/reader"));
}

pub fn deleted(rows: &mut Rows) -> Reply {
    if rows.optional::<IgnoredAny>()?.is_some() {
        return Ok(Answer::Deleted(answer::Deleted { deleted: true }));
    }
    rows.reader()?;
    Err(Refusal::new(
        Code::NotFound,
        "No key within this key's scope has that id. `GET /v1/keys` lists the ids.",
    ))
}

pub fn plan_whoami(plan: &mut Plan) {
    plan.ask(sql!("keys/whoami"));
}

pub fn whoami(rows: &mut Rows, op: &Op) -> Reply {
    #[derive(Deserialize)]
    struct Row {
        expires_at: Option<u64>,
    }
    let Row { expires_at } = rows.optional()?.ok_or_else(Refusal::key_gone)?;
    let claims = op.caller.claims.clone();
    Ok(Answer::Identity(answer::Identity {
        name: claims.name,
        role: claims.role,
        prefixes: claims.scope,
        root: op.caller.is_root(),
        expires_at,
    }))
}
