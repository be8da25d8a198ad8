//! The operations, each as two pure functions: `plan` turns requests into SQL
//! statements, and `outcome` turns the rows that come back into answers.
//!
//! Safety rests on one promise of D1's: `batch()` is a single transaction, and
//! transactions run one at a time. Within it, one statement of each operation
//! decides, the one named `decide` in its SQL file. A statement that matches no row is
//! no error, so the ones after it act only on rows that carry the attempt's
//! nonce. Rust words the answer, and never chooses whether a change is made.

mod acquire;
mod backup;
mod change_tasks;
mod check;
mod clean_up;
mod close;
mod end;
mod enqueue;
mod events;
#[rustfmt::skip]
#[expect(dead_code, reason = "some rows matter only by being there")]
mod generated;
mod holders;
mod keys;
mod leases;
mod leave;
mod obstacles;
mod op;
mod page;
mod parts;
mod presented;
mod queues;
mod ranges;
mod recover;
mod renew;
mod reopen;
mod restore;
mod rows;
mod sharing;
pub mod sql;
mod state;
mod stats;
mod tasks;
mod tidy;
mod trip;
mod write;

pub use acquire::list_of;
pub use op::{LineState, Op, Outcome, Pause, Tidy, Twin};
pub use trip::{Results, Ring, Trip};
