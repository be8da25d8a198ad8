//! Round trips and rows, as D1 itself counts them. They carry over to a deployed database.

mod bounds;
mod idle;
mod operations;
mod row_costs;
mod scale;
mod state;
mod statements;
mod tasks;
mod waiting;
mod workload;
