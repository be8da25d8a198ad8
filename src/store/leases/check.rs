//! Whether a token is live.

use super::presented;
use crate::protocol::answer::{Answer, Live, Mode, Reply};
use crate::protocol::refusal::Code;
use crate::protocol::request::Check;
use crate::store::generated::standing as sql;
use crate::store::generated::types::Presented;
use crate::store::op::Op;
use crate::store::ranges::path;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;

pub fn plan(op: &Op, Check { grant, covering }: &Check) -> Vec<Statement> {
    let nearest_first = grant
        .leases
        .names()
        .iter()
        .flat_map(|name| path(name).rev());
    let names = nearest_first
        .take(if *covering { usize::MAX } else { 1 })
        .filter(|name| op.caller.scope().covers(name));
    let presented: Vec<Presented> = names
        .map(|lease| presented::row(op, grant, lease))
        .collect();
    sql::Params {
        nonce: 0,
        presented,
        is_advice: true,
    }
    .plan()
}

/// A live grant answers if there is one. Otherwise the lease that knows most about the token does.
pub fn outcome(returned: &Returned) -> Reply {
    let rows = sql::Rows::read(returned)?.grants.into_iter();
    let row = rows.min_by_key(|row| match row.fault() {
        None => 0,
        Some(Code::StaleToken) => 2,
        Some(Code::UnknownToken) => 3,
        Some(_) => 1,
    });
    let row = row.ok_or(Unreadable)?;
    require_key(row.known)?;
    if let Some(code) = row.fault() {
        return Err(presented::refusal(code, &row.lease, row.holder.as_deref()));
    }
    Ok(Answer::Live(Live {
        live: true,
        holder: row.holder.ok_or(Unreadable)?,
        remaining_ms: row.remaining_ms.ok_or(Unreadable)?,
        lease: row.lease,
        mode: Mode::of(row.shared),
    }))
}
