//! Whether a token is live.

use super::generated::check as sql;
use super::op::Op;
use super::presented;
use super::rows::{Returned, Unreadable, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Live, Reply};
use crate::protocol::refusal::Code;
use crate::protocol::request::Presented;

pub fn plan(op: &Op, grant: &Presented) -> Vec<Statement> {
    let presented = presented::rows(op, grant).collect();
    sql::Params { presented }.plan()
}

pub fn outcome(returned: &Returned, grant: &Presented) -> Reply {
    let row = sql::Rows::read(returned)?.answer;
    require_key(row.known)?;
    let remaining_ms = row.remaining_ms.unwrap_or(0);
    if let Some(code) = row
        .fault
        .or((remaining_ms == 0).then_some(Code::LeaseExpired))
    {
        let lease = grant.leases.names().first().ok_or(Unreadable)?;
        return Err(presented::refusal(code, lease, row.holder.as_deref()));
    }
    Ok(Answer::Live(Live {
        live: true,
        holder: row.holder.ok_or(Unreadable)?,
        remaining_ms,
    }))
}
