//! Deterministic simulation: the whole Worker on the [`native`] runtime, beside an independent
//! model of the protocol.
//!
//! `generate` makes steps from a seed, `scripts` has some written out, and `world` plays each. Two checkers that share nothing
//! judge every transaction: `referee` holds its answers to the `model`, and `guarantees` inspects
//! the tables. `exchange` holds each response to what the request's attempts did. [`mutant`] shows
//! that the checkers can fail.

pub mod call;
mod callers;
pub mod database;
mod exchange;
mod generate;
mod guarantees;
pub mod history;
mod judge;
mod link;
mod matching;
mod model;
pub mod mutant;
pub mod native;
mod probe;
mod referee;
mod scripts;
mod search;
mod shrink;
mod tables;
mod tally;
mod wire;
mod world;

pub use guarantees::promises;
pub use judge::Checkers;
pub use search::{Counterexample, Finding, Simulation};
pub use tally::Tally;

/// Also replaces SQLite's `malloc`, which the simulation keeps busy.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
