//! Who may do what.

mod checking;
mod closed;
mod minting;
mod roles;
mod scope;
