//! Granting and ending leases.

mod acquire;
mod claim;
mod directories;
mod finish;
mod hand_over;
mod jobs;
mod release;
mod renew;
mod resume;
mod revoke;
mod several;
mod take_over;
