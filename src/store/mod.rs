//! The operations, each as two pure functions: `plan` turns requests into SQL
//! statements, and `outcome` turns the rows that come back into answers.
//!
//! Safety rests on one promise of D1's: `batch()` is a single transaction, and
//! transactions run one at a time. Within it, one statement of each operation
//! decides, the one named `decide` in its SQL file. A statement that matches no row is
//! no error, so the ones after it act only on rows that carry the attempt's
//! nonce. Rust words the answer, and never chooses whether a change is made.

mod backup;
#[expect(
    dead_code,
    unused_imports,
    reason = "some rows matter only by being there"
)]
mod generated {
    use serde::Serialize;

    use super::rows::{Columns, Returned, Row, Unreadable};
    use super::sql::{Pairs, Param, Plan, Sql, Statement, Yield};
    use crate::protocol::access::Role;
    use crate::protocol::refusal::{Code, Reason};

    include!(concat!(env!("OUT_DIR"), "/store.rs"));
}
mod history;
mod keys;
mod leases;
mod op;
mod page;
mod ranges;
mod rows;
mod sharing;
pub mod sql;
mod state;
mod steps;
mod tasks;
mod trip;
mod upkeep;
mod waiting;

pub use generated::STATEMENTS;
pub use leases::asking::list_of;
pub use op::{Form, Group, LineState, Op, Outcome, Pause};
pub use trip::{Results, Ring, Trip};
