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
    let shared = read(&store.join("types.sql"), &File::default())?;
    let mut text = emit::shared(&shared);
    for subject in entries(&store, Path::is_dir)? {
        for path in sql_files(&subject)? {
            let file = read(&path, &shared)?;
            check::file(&database, &file).with_context(|| path.display().to_string())?;
            text += &emit::operation(&file);
        }
    }
    let path = "src/store/generated.rs".into();
    Ok(vec![crate::File { path, text }])
}

fn read(path: &Path, shared: &File) -> Result<File> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let source = fs::read_to_string(path)?;
    File::parse(&name, &source, shared).with_context(|| path.display().to_string())
}

fn sql_files(directory: &Path) -> Result<Vec<PathBuf>> {
    entries(directory, |path| {
        path.extension().is_some_and(|extension| extension == "sql")
    })
}

fn entries(directory: &Path, keep: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| keep(path));
    paths.sort();
    Ok(paths)
}
