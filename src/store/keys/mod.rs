//! Scoped keys.

use crate::auth::key_id;
use crate::protocol::access::Scope;
use crate::protocol::answer::{Answer, CreatedKey, Deleted, Identity, Key, KeyPage, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{NewKey, Page};
use crate::store::generated::{create_key, delete_key, list_keys, types, whoami};
use crate::store::op::Op;
use crate::store::page;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps;

pub fn plan_create(op: &Op, new: &NewKey) -> Vec<Statement> {
    let plan = create_key::Params {
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        id: &key_id(&new.key),
        name: &new.claims.name,
        role: new.claims.role.as_str(),
        prefixes: new.claims.scope.within(""),
        ttl_ms: new.ttl_ms,
    }
    .plan();
    steps::read(op, plan)
}

pub fn created(returned: &Returned, new: &NewKey) -> Reply {
    let rows = create_key::Rows::read(returned)?;
    let name_taken = match rows.named {
        Some(row) if row.id == key_id(&new.key) => {
            return Ok(Answer::NewKey(CreatedKey {
                key: new.key.clone(),
                record: shown(row),
            }));
        }
        other => other.is_some(),
    };
    steps::cursor(returned)?;
    Err(if name_taken {
        let name = quote(&new.claims.name);
        Refusal::new(
            Code::NameTaken,
            format!("A key named {name} exists. Choose another name, or delete that key first."),
        )
    } else {
        let detail = "The new key would outlive this one. Send a shorter `ttl_ms`, or none to end both together.";
        Refusal::new(Code::Forbidden, detail).with(|facts| facts.field = Some("ttl_ms".into()))
    })
}

pub fn plan_list(op: &Op, page: &Page) -> Vec<Statement> {
    let plan = list_keys::Params {
        scope: op.caller.scope().within(""),
        from: &page.from,
        limit: page.limit,
        max_scan: limits::PAGE_SCAN,
    }
    .plan();
    steps::read(op, plan)
}

pub fn list(returned: &Returned, page: &Page) -> Reply {
    let rows = list_keys::Rows::read(returned)?;
    steps::cursor(returned)?;
    let (page, next) = page::cut(rows.page, page.limit, |_| true);
    let keys = page.into_iter().map(shown).collect();
    Ok(Answer::Keys(KeyPage { keys, next }))
}

pub fn plan_delete(op: &Op, id: &str) -> Vec<Statement> {
    let plan = delete_key::Params {
        key_id: &op.caller.key_id,
        scope: op.caller.scope().within(""),
        id,
    }
    .plan();
    steps::read(op, plan)
}

pub fn deleted(returned: &Returned) -> Reply {
    let rows = delete_key::Rows::read(returned)?;
    if rows.decide.is_some() {
        return Ok(Answer::Deleted(Deleted { deleted: true }));
    }
    steps::cursor(returned)?;
    Err(Refusal::new(
        Code::NotFound,
        "No key within this key's scope has that id. `GET /v1/keys` lists the ids.",
    ))
}

pub fn plan_whoami(op: &Op) -> Vec<Statement> {
    let key_id = &op.caller.key_id;
    whoami::Params { key_id }.plan()
}

pub fn whoami(returned: &Returned, op: &Op) -> Reply {
    let own = whoami::Rows::read(returned)?
        .key
        .ok_or_else(Refusal::key_gone)?;
    let claims = op.caller.claims.clone();
    Ok(Answer::Identity(Identity {
        name: claims.name,
        role: claims.role,
        prefixes: claims.scope,
        root: op.caller.is_root(),
        expires_at: own.expires_at,
    }))
}

fn shown(row: types::Key) -> Key {
    Key {
        id: row.id,
        name: row.name,
        role: row.role,
        prefixes: Scope::new(row.prefixes),
        created_at: row.created_at,
        created_by: row.created_by,
        expires_at: row.expires_at,
    }
}
