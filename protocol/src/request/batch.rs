//! Many operations in one request.

use super::{Kind, Mint, Request};
use crate::access::Caller;
use crate::fields::{Fields, required};
use crate::limits;
use crate::refusal::Refusal;

const OPS: [(&str, Kind); 11] = [
    ("acquire", Kind::Acquire),
    ("claim", Kind::Claim),
    ("renew", Kind::Renew),
    ("release", Kind::Release),
    ("write", Kind::Write),
    ("check", Kind::Check),
    ("revoke", Kind::Revoke),
    ("reopen", Kind::Reopen),
    ("leave", Kind::Leave),
    ("lease", Kind::Lease),
    ("state", Kind::State),
];

/// Each operation of a batch, or its own refusal. Only a bad envelope refuses the whole.
pub fn parse_batch(
    fields: &Fields,
    caller: &Caller,
    mint: &dyn Mint,
) -> Result<Vec<Result<Request, Refusal>>, Refusal> {
    fields.only(&["ops"], &[])?;
    let ops = required("ops", fields.list("ops", limits::OPS_PER_BATCH)?)?;
    if ops.is_empty() {
        return Err(Refusal::invalid(
            "ops",
            "is empty. Send at least one operation.",
        ));
    }
    Ok(ops
        .into_iter()
        .map(|json| parse_op(json, caller, mint))
        .collect())
}

fn parse_op(json: &str, caller: &Caller, mint: &dyn Mint) -> Result<Request, Refusal> {
    let mut fields = Fields::from_json("Each of `ops`", json)?;
    let op = required("op", fields.text("op")?)?;
    fields.remove("op");
    let Some((_, kind)) = OPS.iter().find(|(name, _)| *name == op) else {
        return Err(Refusal::invalid(
            "op",
            format!("must be one of: {}.", OPS.map(|(name, _)| name).join(", ")),
        ));
    };
    match Request::parse(*kind, &fields, caller, mint)? {
        Request::Entries(_) => Err(Refusal::invalid(
            "key",
            "is required: a batch reads single keys, not lists.",
        )),
        request if request.wait_ms() > 0 => Err(Refusal::invalid(
            "wait_ms",
            "must be 0 in a batch. To wait, send this operation on its own.",
        )),
        request => Ok(request),
    }
}
