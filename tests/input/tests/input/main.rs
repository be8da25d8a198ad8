//! What callers send: any value comes back as it went in, and no input is the service's fault.

mod doors;
mod oversized;
mod parsing;
mod strategies;
mod values;
