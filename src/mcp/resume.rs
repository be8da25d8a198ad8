//! Giving a holder back all that it had.
//!
//! The list of its grants only proposes. Each is acquired again on condition of its old token, so
//! the database refuses one that changed hands in between. Each new secret derives from the call's
//! and from the names, so a repeat of the call finds the grants that it made, and replays them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::advice::{KEEP_THE_GRANT, sentences};
use super::call::ToolCall;
use super::fit::fit;
use super::result::{self, ToolResult};
use crate::protocol::answer::{Answer, Grant, Holder, Holders, Mode, Reply};
use crate::protocol::digest::digest;
use crate::protocol::fields::Fields;
use crate::protocol::input::{SecretText, Type};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Lost, Refusal};
use crate::protocol::request::{Acquire, Kind, Request};
use crate::protocol::text::Secret;
use crate::protocol::tools::OFFSET;
use crate::service::Service;

/// What one acquire is to bring back: a task, or the other leases of one token.
struct Held {
    /// Any one of its leases. They all have the same terms.
    terms: Holder,
    names: Vec<String>,
}

#[derive(Default, Serialize)]
struct Resumed {
    grants: Vec<Regained>,
    lost: Vec<Lost>,
    /// Some of the holder's grants are in neither list.
    more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

#[derive(Serialize)]
struct Regained {
    #[serde(flatten)]
    grant: Grant,
    meta: Option<Box<RawValue>>,
}

pub async fn resume(service: &Service<'_>, call: &ToolCall<'_>) -> Result<ToolResult, Refusal> {
    service.caller().require_role(Kind::Acquire.role())?;
    let secret = SecretText.parse("secret", call.arguments.raw("secret").unwrap_or_default())?;
    let (offset, mut fields) = (call.offset()?, call.arguments.clone());
    fields.remove("secret");
    fields.remove(OFFSET);
    fields.push("limit", &limits::MAX_PAGE.into());
    let Answer::Holders(Holders {
        holders,
        expired,
        more: is_cut_short,
        ..
    }) = service.call(Kind::Holders, &fields).await?
    else {
        return Err(Refusal::undecided());
    };
    let (own, foreign): (Vec<_>, Vec<_>) = (holders.into_iter().chain(expired))
        .partition(|grant| grant.principal == service.caller().name());

    let mut resumed = Resumed::default();
    for (index, batch) in grouped(own).chunks(limits::OPS_PER_BATCH).enumerate() {
        if index > 0 && !service.has_queries_left() {
            resumed.more = true;
            break;
        }
        match acquire_again(service, batch, &secret).await {
            Ok(replies) => {
                (batch.iter().zip(replies)).for_each(|(it, reply)| resumed.add(it, reply))
            }
            Err(refusal) if index == 0 => return Err(refusal),
            // A refusal of the call would deny what the earlier batches did.
            Err(refusal) => {
                service.report(&refusal);
                resumed.more = true;
                break;
            }
        }
    }
    let advice = resumed.advice(is_cut_short, !foreign.is_empty());
    resumed.more |= is_cut_short;

    // A repeat finds the same grants, and so can show those that there was no room for.
    (resumed.grants).sort_by(|a, b| a.grant.lease.cmp(&b.grant.lease));
    resumed.grants.drain(..offset.min(resumed.grants.len()));
    resumed.next_offset = fit(&resumed)
        .shown
        .get("grants")
        .map(|shown| offset + shown);
    let rest = resumed.next_offset.map(|_| {
        "You hold more than `grants` shows. Call again with the same secret, and `offset` set to `next_offset`."
    });
    Ok(result::success(resumed, &sentences([Some(&*advice), rest])))
}

/// A task brings the other leases that it needs, so those get no acquire of their own.
fn grouped(mut grants: Vec<Holder>) -> Vec<Held> {
    let needs = |task: &Holder| {
        let others = task
            .needs
            .iter()
            .flatten()
            .filter(|name| **name != task.lease);
        others
            .map(|name| (name.clone(), task.token))
            .collect::<Vec<_>>()
    };
    let needed: BTreeSet<_> = grants.iter().flat_map(needs).collect();
    grants.retain(|grant| !needed.contains(&(grant.lease.clone(), grant.token)));
    // One takeover replaces all of a holder's shared grants on a name.
    let mut seen = BTreeSet::new();
    grants.retain(|grant| grant.mode == Mode::Exclusive || seen.insert(grant.lease.clone()));

    let mut groups = BTreeMap::new();
    for terms in grants {
        let name = terms.lease.clone();
        let task = terms.needs.is_some().then(|| name.clone());
        let key = (terms.remaining_ms == 0, terms.token, task);
        let names = Vec::new();
        groups
            .entry(key)
            .or_insert(Held { terms, names })
            .names
            .push(name);
    }
    groups.into_values().collect()
}

/// One reply for each of `batch`, from one round trip.
async fn acquire_again(
    service: &Service<'_>,
    batch: &[Held],
    secret: &Secret,
) -> Result<Vec<Reply>, Refusal> {
    // A task that ran out is charged its attempt before it can be had again. A read of its queue does that.
    let queues: BTreeSet<_> = (batch.iter().map(|held| &held.terms))
        .filter(|terms| terms.needs.is_some() && terms.remaining_ms == 0)
        .filter_map(|terms| terms.lease.rsplit_once('/'))
        .map(|(queue, _)| format!("{queue}/"))
        .collect();
    let reads = queues.iter().map(|queue| {
        let mut fields = Fields::default();
        fields.push("queue", &queue.as_str().into());
        fields.push("status", &"running".into());
        fields.push("limit", &1.into());
        Request::parse(Kind::Tasks, &fields, service.caller(), service)
    });
    let acquires = batch.iter().map(|held| held.request(service, secret));
    let mut replies = service.call_each(reads.chain(acquires).collect()).await?;
    Ok(replies.split_off(queues.len().min(replies.len())))
}

impl Held {
    fn request(&self, service: &Service<'_>, secret: &Secret) -> Result<Request, Refusal> {
        let Self { terms, names } = self;
        let (principal, mode) = (&terms.principal, json!(terms.mode));
        let parts = [
            secret.reveal(),
            principal,
            &terms.holder,
            mode.as_str().unwrap_or_default(),
        ];
        let derived = digest(parts.into_iter().chain(names.iter().map(String::as_str)));
        let mut fields = Fields::default();
        fields.push("leases", &json!(names));
        fields.push("holder", &json!(terms.holder));
        fields.push("secret", &json!(format!("s_{derived}")));
        fields.push("mode", &mode);
        fields.push("ttl_ms", &json!(terms.ttl_ms));
        // A task that ran out must not take a lease that it needs from a later grant of this holder.
        fields.push("takeover", &json!(terms.remaining_ms > 0));
        fields.set_default("meta", terms.meta.as_deref().map_or("null", RawValue::get));
        Ok(
            match Request::parse(Kind::Acquire, &fields, service.caller(), service)? {
                // Several leases can go on one condition here, because they had one token.
                Request::Acquire(request) if !request.shared => Request::Acquire(Acquire {
                    if_token: Some(terms.token),
                    ..request
                }),
                request => request,
            },
        )
    }
}

impl Resumed {
    fn add(&mut self, held: &Held, reply: Reply) {
        match reply {
            Ok(Answer::Grants(several)) => {
                let each = several.grants.into_iter().map(|grant| Regained {
                    grant,
                    meta: held.terms.meta.clone(),
                });
                self.grants.extend(each);
            }
            Err(Refusal { code, .. }) if code != Code::Unavailable => {
                let names = held.names.iter().cloned();
                self.lost.extend(names.map(|lease| Lost { lease, code }));
            }
            _ => self.more = true,
        }
    }

    fn advice(&self, is_cut_short: bool, has_foreign: bool) -> String {
        let grants = || self.grants.iter().map(|regained| &regained.grant);
        let least_ms = grants().map(|grant| grant.remaining_ms).min();
        let holding = least_ms.map(|ms| {
            format!(
                "You hold each of `grants`, for at least {} more seconds. Your old tokens no longer work. \
                 {KEEP_THE_GRANT} Writes start again at `seq` 1. Call read_state on each to see how far \
                 you got, look for half-done work, and release those that you no longer need.",
                ms / 1000
            )
        });
        let is_empty = self.grants.is_empty() && self.lost.is_empty();
        let notes = [
            (
                is_empty && !self.more && !is_cut_short,
                "There is nothing to resume under this `holder`. Acquire or claim what you need.",
            ),
            (
                grants().any(|grant| grant.task.is_some()),
                "End each one that has a `task` with finish_task.",
            ),
            (
                !self.lost.is_empty(),
                "The leases in `lost` did NOT come back: change nothing that they guard. \
                 If an earlier resume had this secret, call again with a new one.",
            ),
            (
                self.more,
                "This is NOT all. Call again with exactly the same arguments.",
            ),
            (
                is_cut_short,
                "There were too many to list. Call again for each `prefix` that is missing.",
            ),
            (
                has_foreign,
                "Grants that another key made under this `holder` were left alone.",
            ),
        ];
        let notes = notes.map(|(applies, words)| applies.then_some(words));
        sentences([holding.as_deref()].into_iter().chain(notes))
    }
}
