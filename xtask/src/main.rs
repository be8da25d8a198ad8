//! Generates the files that are derived from others.
//!
//! `generate` writes them, and `check` fails if any is stale. Name jobs after either to run only those.

mod answers;
mod clients;
mod mcp;
mod openapi;
mod sql;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// A generated file.
pub struct File {
    /// Relative to the top of the repository.
    pub path: PathBuf,
    pub text: String,
}

/// Makes files from the repository at the given path, and writes nothing.
type Job = fn(&Path) -> Result<Vec<File>>;

const JOBS: &[(&str, Job)] = &[
    ("openapi", openapi::files),
    ("mcp", mcp::files),
    ("clients", clients::files),
    ("sql", sql::files),
];

fn main() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    let names: Vec<_> = JOBS.iter().map(|(name, _)| *name).collect();
    let (write, only) = match args.split_first() {
        Some((command, only)) if command == "generate" => (true, only),
        Some((command, only)) if command == "check" => (false, only),
        _ => bail!("Usage: xtask generate|check [{}]...", names.join("|")),
    };
    if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
        bail!(
            "There is no job {unknown:?}. The jobs are: {}.",
            names.join(", ")
        );
    }

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut stale = Vec::new();
    for (name, job) in JOBS {
        if !only.is_empty() && !only.iter().any(|wanted| wanted == name) {
            continue;
        }
        for File { path, text } in job(&root).with_context(|| format!("The job `{name}` failed"))? {
            let (full, shown) = (root.join(&path), path.display().to_string());
            if fs::read_to_string(&full).is_ok_and(|current| current == text) {
                continue;
            }
            if write {
                fs::write(&full, text).with_context(|| format!("Cannot write {shown}"))?;
                println!("Wrote {shown}");
            } else {
                stale.push(shown);
            }
        }
    }
    ensure!(
        stale.is_empty(),
        "These files are stale. Run `npm run generate`.\n  {}",
        stale.join("\n  ")
    );
    Ok(())
}
