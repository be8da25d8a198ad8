//! The `fencepost` command, end to end on the real server.

mod admin;
mod backup;
mod commit;
mod grants;
mod input;
mod loss;
mod put;
mod queues;
mod repo;
mod run;
mod selftest;
mod settings;
mod showing;
#[cfg(target_os = "linux")]
mod sleep;
mod stage;
#[cfg(target_os = "linux")]
mod stalled;
mod state;
mod tasks;
mod terminal;
mod tls;
mod waiting;
mod work;
