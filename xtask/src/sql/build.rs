//! The Worker's build script. It turns the store's SQL files into Rust.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::string_slice,
    reason = "it runs at build time"
)]

mod emit;
mod parse;

use std::path::Path;
use std::{env, fs};

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=src/store");
    let (types, files) = parse::store(Path::new("src/store"))?;
    let operations: String = files.iter().map(emit::operation).collect();
    let text = [emit::shared(&types), operations, emit::all(&files)].concat();
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("store.rs"),
        text,
    )?)
}
