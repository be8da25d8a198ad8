//! Who may do what.

mod checking;
mod closed;
mod minting;
mod roles;
mod scope;
mod scope_of_holding;
mod scope_of_tasks;
