//! What earlier releases wrote and rely on keeps working.

mod database;
mod migrations;
mod program;
mod rollout;
