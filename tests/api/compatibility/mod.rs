//! What earlier releases wrote and rely on keeps working.

mod backup_file;
mod database;
mod database_with_tasks;
mod migrations;
mod program;
mod recorded;
mod unmigrated;
