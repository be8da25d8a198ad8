//! Deterministic simulation: the Worker's own parser, operations, SQL and migrations on native
//! SQLite under a simulated clock, beside an independent model of the protocol.
//!
//! [`generate`] makes steps from a seed, and [`world`] plays each on the [`service`]. Then two
//! checkers that share nothing judge it: [`referee`] holds every answer to the [`model`], and
//! [`guarantees`] inspects the tables. [`mutant`] shows that they can fail.

pub mod call;
mod callers;
pub mod database;
mod generate;
mod guarantees;
pub mod history;
mod matching;
mod model;
pub mod mutant;
pub mod native;
mod referee;
mod search;
pub mod service;
mod shrink;
mod tables;
mod tally;
mod wire;
mod world;

pub use search::{Counterexample, Simulation};
pub use tally::Tally;
pub use world::Checkers;
