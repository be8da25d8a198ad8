//! Holds the store's SQL files to the migrations. build.rs turns them into Rust, and
//! docs/internals/architecture.md describes their format.

mod check;
#[expect(dead_code, reason = "build.rs reads the rest")]
mod parse;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// It makes no file, and fails if a statement is at fault.
pub fn files(root: &Path) -> Result<Vec<crate::File>> {
    let database = rusqlite::Connection::open_in_memory()?;
    for migration in parse::sql_files(&root.join("migrations"))? {
        database.execute_batch(&fs::read_to_string(migration)?)?;
    }
    for file in parse::store(&root.join("src/store"))?.1 {
        check::file(&database, &file).with_context(|| format!("{}.sql", file.name))?;
    }
    Ok(Vec::new())
}
