//! Requests, answers and refusals. Nothing here does I/O or knows the runtime.

pub mod access;
pub mod answer;
pub mod body;
pub mod cursor;
pub mod digest;
pub mod fields;
pub mod input;
pub mod limits;
pub mod part;
pub mod refusal;
pub mod request;
pub mod routes;
mod terms;
pub mod text;
pub mod tools;

pub use request::operations;
