//! The backup file, in JSON Lines: a heading, one line for each part, a summary, and the SHA-256
//! of all the lines before. Only one line is in memory at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

use crate::exit::Failure;

const FORMAT: u64 = 1;
/// For a copy of one directory. A release that knows only the first would restore it as a move.
const COPY_FORMAT: u64 = 2;
/// No part is longer than a request may be.
const LINE_BYTES: u64 = 1024 * 1024;

#[derive(Clone, Deserialize, Serialize)]
pub struct Summary {
    /// The directory that it holds, or none for the whole service.
    pub prefix: Option<String>,
    /// The directory did not move, so the source may still grant its names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_copy: bool,
    pub parts: u64,
    pub taken_at: u64,
    pub token_floor: u64,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Line<'a> {
    FencepostBackup(u64),
    Part(#[serde(borrow)] &'a RawValue),
    Summary(Summary),
    Sha256(String),
}

fn hex(hash: &Context) -> String {
    let digest = hash.clone().finish();
    let digits = digest.as_ref().iter().map(|byte| format!("{byte:02x}"));
    digits.collect()
}

/// Writes beside `path`, so that what is there stays until the backup is whole.
pub struct Writer {
    path: PathBuf,
    aside: BufWriter<NamedTempFile>,
    hash: Context,
    pub parts: u64,
}

impl Writer {
    pub fn create(path: &Path, is_copy: bool) -> Result<Self, Failure> {
        if path.exists() && !path.is_file() {
            let detail = format!("{} is not a regular file.", path.display());
            return Err(Failure::Usage(detail));
        }
        let create = || {
            let mut name = path.file_name().unwrap_or_default().to_owned();
            name.push(".partial-");
            NamedTempFile::with_prefix_in(name, directory(path)?)
        };
        let mut writer = Self {
            path: path.into(),
            aside: BufWriter::new(create().map_err(cannot("write", path))?),
            hash: Context::new(&SHA256),
            parts: 0,
        };
        let format = if is_copy { COPY_FORMAT } else { FORMAT };
        writer.write(&Line::FencepostBackup(format))?;
        Ok(writer)
    }

    pub fn add(&mut self, part: &RawValue) -> Result<(), Failure> {
        self.parts += 1;
        self.write(&Line::Part(part))
    }

    pub fn finish(mut self, summary: Summary) -> Result<(), Failure> {
        self.write(&Line::Summary(summary))?;
        self.write(&Line::Sha256(hex(&self.hash)))?;
        let keep = || {
            let file = self.aside.into_inner()?;
            file.as_file().sync_all()?;
            file.persist(&self.path)?;
            File::open(directory(&self.path)?)?.sync_all()
        };
        keep().map_err(cannot("write", &self.path))
    }

    fn write(&mut self, line: &Line) -> Result<(), Failure> {
        let mut write = || {
            let mut bytes = serde_json::to_vec(line)?;
            bytes.push(b'\n');
            self.hash.update(&bytes);
            self.aside.write_all(&bytes)
        };
        write().map_err(cannot("write", &self.path))
    }
}

fn directory(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path).map(|path| path.with_file_name(""))
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure + use<> {
    let doing = format!("{verb} {}", path.display());
    move |error| Failure::Io(doing, error)
}

/// A file that has been read to its end, and found whole.
pub struct Verified {
    path: PathBuf,
    file: File,
    pub summary: Summary,
    pub sha256: String,
}

impl Verified {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let file = File::open(path).map_err(cannot("read", path))?;
        let (summary, sha256) = read(path, &file, |_, _| Ok(()))?;
        Ok(Self {
            path: path.into(),
            file,
            summary,
            sha256,
        })
    }

    /// Reads it again, and gives `each` every part with its position.
    pub fn parts(
        &self,
        each: impl FnMut(u64, &RawValue) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        if read(&self.path, &self.file, each)?.1 != self.sha256 {
            return Err(bad(&self.path, "changed while it was being restored"));
        }
        Ok(())
    }
}

fn bad(path: &Path, problem: &str) -> Failure {
    Failure::Coded(65, "bad_backup", format!("{} {problem}.", path.display()))
}

fn read(
    path: &Path,
    mut file: &File,
    mut each: impl FnMut(u64, &RawValue) -> Result<(), Failure>,
) -> Result<(Summary, String), Failure> {
    file.rewind().map_err(cannot("read", path))?;
    let (mut reader, mut hash) = (BufReader::new(file), Context::new(&SHA256));
    let (mut bytes, mut number, mut summary) = (Vec::new(), 0, None);
    loop {
        hash.update(&bytes);
        bytes.clear();
        number += 1;
        let line = reader
            .by_ref()
            .take(LINE_BYTES)
            .read_until(b'\n', &mut bytes);
        line.map_err(cannot("read", path))?;
        let is_last = reader.fill_buf().map_err(cannot("read", path))?.is_empty();
        let line = (bytes.strip_suffix(b"\n")).and_then(|it| serde_json::from_slice(it).ok());
        let problem = match (number, line, summary.take()) {
            (1, Some(Line::FencepostBackup(FORMAT | COPY_FORMAT)), _) => continue,
            (1, Some(Line::FencepostBackup(_)), _) => "needs a later version of fencepost".into(),
            (1, ..) => "is not a file that `fencepost backup` wrote".into(),
            (_, Some(Line::Part(part)), None) => {
                each(number - 2, part)?;
                continue;
            }
            (_, Some(Line::Summary(it)), None) if it.parts == number - 2 => {
                summary = Some(it);
                continue;
            }
            (_, Some(Line::Sha256(sum)), Some(summary)) if is_last && sum == hex(&hash) => {
                return Ok((summary, sum));
            }
            (_, Some(Line::Sha256(_)), _) => "is damaged: it does not match its checksum".into(),
            _ if is_last && !bytes.ends_with(b"\n") => format!("is cut off at line {number}"),
            _ => format!("is damaged at line {number}"),
        };
        return Err(bad(path, &problem));
    }
}
