//! A queue's settings.

use super::tasks::QUEUE;
use super::{Mint, Request};
use crate::answer::Rate;
use crate::fields::Fields;
use crate::input::{Field, Flag, Input, Nested, Optional, Required, Type, Whole, fields};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::Name;

fields! {
    /// While it is true, no task starts.
    PAUSED: Optional<Flag> = ("paused", Flag);
    /// The most tasks that run at once, across all workers. 0 lifts the limit.
    CONCURRENCY: Optional<Whole> = ("concurrency", Whole(limits::QUEUE_LIMIT));
    /// At most `count` tasks start in any `per_ms`. 0, or a `count` of 0, lifts the limit.
    RATE: Optional<RateLimit> = ("rate", RateLimit);
    /// How many tasks may start.
    COUNT: Required<Whole> = ("count", Whole(limits::QUEUE_LIMIT));
    /// The length of the window.
    PER_MS: Optional<Whole> = ("per_ms", Whole(limits::DELAY_MS));
    /// Clean-up purges a task this long after it has finished. 0 keeps it until it is purged.
    KEEP_MS: Optional<Whole> = ("keep_ms", Whole(limits::DELAY_MS));
}

pub const SET: Input = Input::of(&[&QUEUE, &PAUSED, &CONCURRENCY, &RATE, &KEEP_MS]);

/// What is `None` stays as it is.
#[derive(Clone)]
pub struct SetQueue {
    pub queue: Name,
    pub paused: Option<bool>,
    pub concurrency: Option<u64>,
    pub rate: Option<Rate>,
    pub keep_ms: Option<u64>,
}

pub fn set(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::SetQueue(SetQueue {
        queue: QUEUE.read(fields)?,
        paused: PAUSED.read(fields)?,
        concurrency: CONCURRENCY.read(fields)?,
        rate: RATE.read(fields)?,
        keep_ms: KEEP_MS.read(fields)?,
    }))
}

pub struct RateLimit;

impl RateLimit {
    const NONE: Rate = Rate {
        count: 0,
        per_ms: 0,
    };
    const OBJECT: Nested<Rate> = Nested(Input::of(&[&COUNT, &PER_MS]), |fields| {
        match (COUNT.read(fields)?, PER_MS.read(fields)?) {
            (0, _) => Ok(Self::NONE),
            (count, Some(per_ms @ 1..)) => Ok(Rate { count, per_ms }),
            _ => Err(Refusal::invalid(
                PER_MS.name(),
                "must be at least 1 for a `count` above 0.",
            )),
        }
    });
}

impl Type for RateLimit {
    type Value = Rate;

    fn parse(&self, field: &str, json: &str) -> Result<Rate, Refusal> {
        match json {
            "0" => Ok(Self::NONE),
            _ => Self::OBJECT.parse(field, json),
        }
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> serde_json::Value {
        Self::OBJECT.schema()
    }
}
