//! What callers send: any value comes back as it went in, and no input is the service's fault.

mod forms;
mod limits;
mod names;
mod oversized;
mod parsing;
mod problems;
mod properties;
mod round_trips;
mod strategies;
