//! Many operations in one request.

use super::acquire::depth;
use super::{Kind, Listing, Mint, Request};
use crate::access::Caller;
use crate::fields::Fields;
use crate::input::{Input, List, Raw, Required, Text, fields};
use crate::limits;
use crate::refusal::{Refusal, Unit};

fields! {
    /// The operations, which are carried out in order.
    OPS: Required<List<Raw>> =
        ("ops", List::not_empty(Raw, limits::OPS_PER_BATCH, "is empty. Send at least one operation."));
    /// Which operation this is.
    OP: Required<Text> = ("op", Text::ANY);
}

pub const BATCH: Input = Input::of(&[&OPS]);

/// Each operation of a batch, or its own refusal. Only a bad envelope refuses the whole.
pub fn parse_batch(
    fields: &Fields,
    caller: &Caller,
    mint: &dyn Mint,
) -> Result<Vec<Result<Request, Refusal>>, Refusal> {
    BATCH.admit(fields)?;
    let ops = OPS.read(fields)?;
    let parsed: Vec<_> = ops
        .iter()
        .map(|json| parse_op(json, caller, mint))
        .collect();
    let names = parsed.iter().flatten().flat_map(Request::leases);
    let levels = depth(names.map(|name| &**name));
    if levels > limits::DEPTH_PER_BATCH {
        let problem = format!(
            "name leases with {levels} levels in all, and the limit is {}. Split the batch.",
            limits::DEPTH_PER_BATCH
        );
        return Err(Refusal::invalid("ops", problem).at_most(limits::DEPTH_PER_BATCH, Unit::Levels));
    }
    Ok(parsed)
}

fn parse_op(json: &str, caller: &Caller, mint: &dyn Mint) -> Result<Request, Refusal> {
    let mut fields = Fields::from_json("Each of `ops`", json)?;
    let op = OP.read(&fields)?;
    fields.remove("op");
    let batch_op = |kind: &Kind| kind.operation().batch_op;
    let Some(kind) = Kind::ALL.iter().find(|kind| batch_op(kind) == Some(&op)) else {
        let ops: Vec<_> = Kind::ALL.iter().filter_map(batch_op).collect();
        let problem = format!("must be one of: {}.", ops.join(", "));
        return Err(Refusal::invalid("op", problem));
    };
    match Request::parse(*kind, &fields, caller, mint)? {
        Request::Entries(list) if matches!(list.of, Listing::Versions { .. }) => Err(
            Refusal::invalid("versions", "cannot go in a batch, which reads no lists."),
        ),
        Request::Entries(_) => Err(Refusal::invalid(
            "key",
            "is required: a batch reads single keys, not lists.",
        )),
        Request::Write(write) if write.enqueue.is_some() => Err(Refusal::invalid(
            "enqueue",
            "cannot go in a batch. Send this write on its own.",
        )),
        request if request.wait_ms() > 0 => Err(Refusal::invalid(
            "wait_ms",
            "must be 0 in a batch. To wait, send this operation on its own.",
        )),
        request => Ok(request),
    }
}
