//! Turns the store's SQL files into Rust, once they have been checked against the migrations.
//! docs/architecture.md describes their format.

mod check;
mod emit;
mod parse;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::parse::File;

pub fn files(root: &Path) -> Result<Vec<crate::File>> {
    let database = rusqlite::Connection::open_in_memory()?;
    for migration in sql_files(&root.join("migrations"))? {
        database.execute_batch(&fs::read_to_string(migration)?)?;
    }
    let store = root.join("src/store");
    let shared = read(&store.join("shared.sql"), &File::default())?;
    let mut text = emit::shared(&shared);
    for path in sql_files(&store)? {
        if !path.ends_with("shared.sql") {
            let file = read(&path, &shared)?;
            check::file(&database, &file).with_context(|| path.display().to_string())?;
            text += &emit::operation(&file);
        }
    }
    let path = "src/store/generated.rs".into();
    Ok(vec![crate::File { path, text }])
}

/// A file that `@uses` another may include that one's pieces and tables.
fn read(path: &Path, shared: &File) -> Result<File> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let source = fs::read_to_string(path)?;
    let used = source
        .lines()
        .find_map(|line| line.strip_prefix("-- @uses "));
    let used = used.map(|other| read(&path.with_file_name(format!("{other}.sql")), shared));
    File::parse(&name, &source, used.transpose()?.as_ref().unwrap_or(shared))
        .with_context(|| path.display().to_string())
}

fn sql_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sql"));
    paths.sort();
    Ok(paths)
}
