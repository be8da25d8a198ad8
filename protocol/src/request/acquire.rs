//! Acquire and claim, and leaving their queue.

use super::grant::{LEASES, LeaseNames};
use super::tasks::QueueName;
use super::{LEASE, Leases, Mint, Request, SECRET, WAIT_MS};
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Flag, Input, Json, Label, Optional, Required, SecretText, Whole, Word, fields,
};
use crate::limits;
use crate::refusal::{Refusal, Unit};
use crate::text::{Name, Secret};

fields! {
    /// The names of which any one will do.
    CANDIDATES: Required<LeaseNames> = ("leases", LeaseNames);
    /// Who holds the lease: a label, not a credential.
    HOLDER: Required<Label> = ("holder", Label::HOLDER);
    /// How long the grant lasts unless it is renewed.
    TTL_MS: Defaulted<Whole> = ("ttl_ms", Whole(limits::TTL_MS), limits::DEFAULT_TTL_MS);
    /// Random, and new for each acquisition. Sent again, it gets the same grant or keeps a place in
    /// the queue. Without one the service makes it, and the request is not safe to resend.
    NEW_SECRET: Optional<SecretText> = ("secret", SecretText);
    /// A note that is shown to those who find the lease held.
    META: Optional<Json> = ("meta", Json(limits::META_BYTES));
    /// How long to trust a waiting request without hearing from its caller. A grant that is won after a
    /// wait lasts only this long until it is renewed, and a wait for a directory ends after this long.
    CONFIRM_MS: Optional<Whole> = ("confirm_ms", Whole(limits::TTL_MS));
    /// Acquire only if this is still the lease's latest token, and was not revoked.
    IF_TOKEN: Optional<Whole> = ("if_token", Whole(limits::TOKEN));
    /// Replace a live grant of the same principal and holder.
    TAKEOVER: Defaulted<Flag> = ("takeover", Flag, false);
    /// Shared grants may overlap each other, and allow no write.
    MODE: Defaulted<Word<&str>> = ("mode", Word(&["exclusive", "shared"]), "exclusive");
    /// Claim a task of this queue, in place of one of `leases`.
    QUEUE: Optional<QueueName> = ("queue", QueueName);
    /// With `queue`: claim up to this many tasks under one token, and answer with `grants`.
    LIMIT: Optional<Whole> = ("limit", Whole(1..=limits::TASKS_PER_CLAIM));
    /// With `queue`: end the wait as soon as no task is ready, delayed or running.
    UNTIL_DRAINED: Defaulted<Flag> = ("until_drained", Flag, false);
}

pub const ACQUIRE: Input = Input::of(&[
    &LEASE,
    &LEASES,
    &HOLDER,
    &TTL_MS,
    &NEW_SECRET,
    &META,
    &WAIT_MS,
    &CONFIRM_MS,
    &IF_TOKEN,
    &TAKEOVER,
    &MODE,
])
.one_of(&["lease", "leases"]);
pub const CLAIM: Input = Input::of(&[
    &CANDIDATES,
    &HOLDER,
    &TTL_MS,
    &NEW_SECRET,
    &META,
    &WAIT_MS,
    &CONFIRM_MS,
    &QUEUE,
    &LIMIT,
    &UNTIL_DRAINED,
])
.one_of(&["leases", "queue"]);
pub const LEAVE: Input = Input::of(&[&SECRET]);

#[derive(Clone)]
pub struct Acquire {
    /// In a claim from a queue, the queue's name.
    pub leases: Leases,
    /// A claim: any one of the leases will do.
    pub any: bool,
    pub holder: Name,
    pub ttl_ms: u64,
    pub secret: Secret,
    /// The service made the secret, so the caller cannot repeat the request.
    pub minted: bool,
    /// JSON text.
    pub meta: Option<String>,
    pub wait_ms: u64,
    /// An earlier attempt of this same call took a place in the queue.
    pub has_waited: bool,
    pub confirm_ms: Option<u64>,
    /// This call has waited, so its caller may have gone.
    pub is_provisional: bool,
    pub if_token: Option<u64>,
    pub takeover: bool,
    pub shared: bool,
    pub from_queue: Option<FromQueue>,
}

#[derive(Clone, Copy)]
pub struct FromQueue {
    pub limit: Option<u64>,
    pub until_drained: bool,
}

impl Acquire {
    /// How long the grant lasts before its first renewal.
    pub fn first_ms(&self) -> u64 {
        let limit = self.confirm_ms.filter(|_| self.is_provisional);
        limit.map_or(self.ttl_ms, |ms| ms.min(self.ttl_ms))
    }

    /// How long this call may wait. One who waits for a directory holds up all under it.
    pub fn trusted_wait_ms(&self) -> u64 {
        let limit =
            (self.confirm_ms).filter(|_| self.names().iter().any(|name| name.ends_with('/')));
        limit.map_or(self.wait_ms, |ms| ms.min(self.wait_ms))
    }

    /// The queue to claim from.
    pub fn queue(&self) -> Option<&Name> {
        self.from_queue.and(self.leases.names().first())
    }

    /// The names asked for. A claim from a queue has none.
    pub fn names(&self) -> Vec<&str> {
        let names = self
            .leases
            .names()
            .iter()
            .filter(|_| self.from_queue.is_none());
        names.map(|name| &**name).collect()
    }
}

/// How many levels the names have in all.
pub(super) fn depth<'a>(names: impl IntoIterator<Item = &'a str>) -> usize {
    names
        .into_iter()
        .map(|name| name.split_inclusive('/').count())
        .sum()
}

pub fn acquire(fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    parse(Leases::parse(fields)?, false, fields, mint)
}

pub fn claim(fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    let for_queues: [&dyn Field; 2] = [&LIMIT, &UNTIL_DRAINED];
    let leases = match (
        QUEUE.read(fields)?,
        for_queues.iter().find(|field| field.is_in(fields)),
    ) {
        (Some(_), _) if CANDIDATES.is_in(fields) => {
            return Err(Refusal::invalid(
                "queue",
                "goes in place of `leases`. Send one or the other.",
            ));
        }
        (Some(queue), _) => Leases::One(queue),
        (None, Some(field)) => return Err(Refusal::invalid(field.name(), "needs `queue`.")),
        (None, None) => Leases::several(CANDIDATES.name(), CANDIDATES.read(fields)?)?,
    };
    parse(leases, true, fields, mint)
}

pub fn leave(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    SECRET.read(fields).map(Request::Leave)
}

fn parse(leases: Leases, any: bool, fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    let holder = HOLDER.read(fields)?;
    let if_token = IF_TOKEN.read(fields)?;
    if if_token.is_some() && leases.names().len() > 1 {
        return Err(Refusal::invalid("if_token", "works with one lease only."));
    }
    let levels = depth(leases.names().iter().map(|name| &**name));
    if levels > limits::DEPTH_PER_REQUEST {
        let problem = format!(
            "have {levels} levels in all, and the limit is {}. Name a directory above them.",
            limits::DEPTH_PER_REQUEST
        );
        return Err(
            Refusal::invalid("leases", problem).at_most(limits::DEPTH_PER_REQUEST, Unit::Levels)
        );
    }
    let from_queue = FromQueue {
        limit: LIMIT.read(fields)?,
        until_drained: UNTIL_DRAINED.read(fields)?,
    };
    Ok(Request::Acquire(Acquire {
        leases,
        any,
        holder,
        meta: META.read(fields)?,
        ttl_ms: TTL_MS.read(fields)?,
        minted: !NEW_SECRET.is_in(fields),
        secret: match NEW_SECRET.read(fields)? {
            Some(secret) => secret,
            None => Secret::parse(mint.secret())?,
        },
        wait_ms: WAIT_MS.read(fields)?,
        has_waited: false,
        confirm_ms: CONFIRM_MS.read(fields)?,
        is_provisional: false,
        if_token,
        takeover: TAKEOVER.read(fields)?,
        shared: MODE.read(fields)? == "shared",
        from_queue: QUEUE.is_in(fields).then_some(from_queue),
    }))
}
