//! Round trips and rows, as D1 itself counts them. They carry over to a deployed database.

mod operations;
mod row_costs;
mod scale;
mod waiting;
mod workload;
