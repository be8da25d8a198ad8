//! Giving up a place in the queue, so that those behind need not wait for it to lapse.

use super::rows::Rows;
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::text::Secret;

pub fn plan(plan: &mut Plan, secret: &Secret) {
    plan.bind("secret_hash", secret.hash())
        .ask(sql!("shared/reader"))
        .add(Yield::Departure, sql!("leave/decide"))
        .add(
            Yield::Heads,
            sql!("leave/wanted", "shared/span", "shared/heads"),
        );
}

pub fn outcome(rows: &mut Rows) -> Reply {
    if !rows.departed {
        rows.reader()?;
    }
    Ok(Answer::Left(answer::Left {
        left: rows.departed,
    }))
}
