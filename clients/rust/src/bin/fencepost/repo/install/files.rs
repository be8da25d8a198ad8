//! Reading and writing the user's files, with failures that name them.

use std::path::Path;
use std::{fs, io};

use crate::exit::Failure;

/// Empty if there is no such file.
pub fn read(path: &Path) -> Result<String, Failure> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        other => other.map_err(failed("read", path)),
    }
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, text))
        .map_err(failed("write", path))
}

pub fn contains(path: &Path, text: &str) -> bool {
    read(path).is_ok_and(|it| it.contains(text))
}

pub fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::Io(format!("{verb} {}", path.display()), error)
}
