//! The input of `tasks add`, as lines or NUL-separated items. It is kept in a temporary file, so
//! that it can be checked to its end before anything is sent, whatever its size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::exit::{Failure, REFUSED};

/// No task is nearly so long, and no more than this of the input is in memory.
pub const MAX_ITEM_BYTES: u64 = 1 << 20;

pub const LINE: &str = "Line";
const ITEM: &str = "Item";

/// A line, a row or an argument.
#[derive(Clone)]
pub struct Item {
    pub kind: &'static str,
    pub number: u64,
    pub text: String,
}

pub type Items<'a> = Box<dyn Iterator<Item = Result<Item, Failure>> + 'a>;

impl Item {
    pub fn bad(&self, problem: &str) -> Failure {
        bad(self.kind, self.number, problem)
    }
}

pub fn bad(kind: &str, number: u64, problem: &str) -> Failure {
    Failure::Coded(REFUSED, "bad_input", format!("{kind} {number}: {problem}"))
}

pub fn unreadable(error: io::Error) -> Failure {
    Failure::io("keep the input in a temporary file")(error)
}

pub fn arguments(texts: &[String]) -> Items<'_> {
    let numbered = (1..).zip(texts.iter().cloned());
    Box::new(numbered.map(|(number, text)| {
        Ok(Item {
            kind: ITEM,
            number,
            text,
        })
    }))
}

pub struct Source {
    /// The input in UTF-8, unless it was not text.
    pub file: File,
    /// Its start, which shows how it is divided.
    pub head: Vec<u8>,
    was_utf16: bool,
}

impl Source {
    /// Reads UTF-8, or UTF-16 with a byte order mark, from `path` or else standard input.
    pub fn read(path: Option<&Path>) -> Result<Self, Failure> {
        let mut file = tempfile::tempfile().map_err(unreadable)?;
        let copy = || {
            let mut input: Box<dyn Read> = match path {
                Some(path) => Box::new(File::open(path)?),
                None => Box::new(io::stdin()),
            };
            let (mut mark, mut head) = (Vec::new(), Vec::new());
            input.by_ref().take(2).read_to_end(&mut mark)?;
            let mut decoder = DecodeReaderBytesBuilder::new();
            let decoder = decoder.utf8_passthru(true).strip_bom(true);
            io::copy(&mut decoder.build(mark.as_slice().chain(input)), &mut file)?;
            file.rewind()?;
            (&file).take(MAX_ITEM_BYTES).read_to_end(&mut head)?;
            let was_utf16 = matches!(mark[..], [0xff, 0xfe] | [0xfe, 0xff]);
            Ok(Self {
                file,
                head,
                was_utf16,
            })
        };
        let name = path.map_or("standard input".into(), Path::to_string_lossy);
        copy().map_err(Failure::io(&format!("copy {name} to a temporary file")))
    }

    /// What ends an item. UTF-16 without a mark has NULs too, but one is beside each newline.
    pub fn separator(&self) -> u8 {
        let has = |byte| self.head.contains(&byte);
        let is_wide = self.head.windows(2).any(|pair| pair == b"\n\0");
        let is_whole = (self.head.len() as u64) < MAX_ITEM_BYTES;
        if has(0) && !is_wide && (!is_whole || self.head.ends_with(&[0])) {
            0
        } else if has(b'\r') && !has(b'\n') {
            b'\r'
        } else {
            b'\n'
        }
    }

    pub fn text<'a>(&self, bytes: &'a [u8]) -> Result<&'a str, &'static str> {
        match str::from_utf8(bytes) {
            // The decoder puts this in place of what is not UTF-16.
            Ok(text) if self.was_utf16 && text.contains(char::REPLACEMENT_CHARACTER) => {
                Err("It is not UTF-16. Save it as UTF-8.")
            }
            text => text.map_err(|_| "It is not UTF-8. Save it as UTF-8."),
        }
    }

    /// The items between NULs exactly, or the lines that are not blank, without their ends.
    pub fn items(&self, separator: u8) -> Result<Items<'_>, Failure> {
        (&self.file).rewind().map_err(unreadable)?;
        let (mut reader, mut number) = (BufReader::new(&self.file), 0);
        let kind = if separator == 0 { ITEM } else { LINE };
        let mut next = move || loop {
            let (mut bytes, mut rest) = (Vec::new(), reader.by_ref().take(MAX_ITEM_BYTES));
            if rest.read_until(separator, &mut bytes).map_err(unreadable)? == 0 {
                return Ok(None);
            }
            number += 1;
            if rest.limit() == 0 {
                return Err(bad(
                    kind,
                    number,
                    "It is over 1 MiB. Put each task on one line.",
                ));
            }
            let text = self.text(bytes.strip_suffix(&[separator]).unwrap_or(&bytes));
            let mut text = text.map_err(|problem| bad(kind, number, problem))?;
            if kind == LINE {
                // Files that were joined have a byte order mark at the start of each.
                text = text.trim_start_matches('\u{feff}').trim_end_matches('\r');
            }
            if !text.is_empty() && (kind == ITEM || !text.trim().is_empty()) {
                let text = text.to_owned();
                return Ok(Some(Item { kind, number, text }));
            }
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
