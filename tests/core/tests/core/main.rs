//! One test program, so that most tests share one server.

mod acquire;
mod auth;
mod batch;
mod costs;
mod fencing;
mod forms;
mod limits;
mod live_leases;
mod logs;
mod migrations;
mod names;
mod problems;
mod reads;
mod release;
mod renew;
mod restart;
mod support;
mod values;
mod write;
