//! CSV and TSV. Each row becomes a JSON object of its cells, as text, under the columns' names.

use std::fs::File;
use std::io::{Read, Seek, Take};
use std::os::unix::fs::FileExt;

use csv::{ByteRecord, Reader, ReaderBuilder};
use serde_json::json;

use super::source::{Item, Items, LINE, MAX_ITEM_BYTES, Source, bad, unreadable};
use crate::exit::Failure;

const NO_HEADER: &str = "The first row must name the columns. If it does not, name them with \
                         --columns, or take each line as it is with --format text.";

pub struct Table<'a> {
    source: &'a Source,
    reader: Reader<Take<&'a File>>,
    delimiter: u8,
    /// Where the row that was read last starts.
    line: u64,
    pub columns: Vec<String>,
}

impl<'a> Table<'a> {
    /// Without `columns`, the first row names them.
    pub fn open(source: &'a Source, usual: u8, columns: &[String]) -> Result<Self, Failure> {
        // Where the comma is the decimal mark, spreadsheets save CSV with semicolons.
        let mut first_line = source
            .head
            .trim_ascii_start()
            .split(|it| b"\r\n".contains(it));
        let first_line = first_line.next().unwrap_or_default();
        let unquoted = Vec::from_iter(first_line.split(|&it| it == b'"').step_by(2).flatten());
        let candidates = [usual, b',', b';', b'\t', b'|'];
        let delimiter = candidates.into_iter().find(|it| unquoted.contains(&it));
        let delimiter = delimiter.unwrap_or(usual);

        (&source.file).rewind().map_err(unreadable)?;
        let mut builder = ReaderBuilder::new();
        let builder = builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true);
        let mut table = Self {
            source,
            reader: builder.from_reader((&source.file).take(0)),
            delimiter,
            line: 1,
            columns: columns.to_vec(),
        };
        if columns.is_empty() {
            let header = table.cells()?.unwrap_or_default();
            table.columns = Vec::from_iter(header.iter().map(|name| name.trim().to_owned()));
            let are_numbers = table.columns.iter().all(|it| it.parse::<f64>().is_ok());
            if !header.is_empty() && (are_numbers || header.iter().any(|it| it.contains("://"))) {
                return Err(table.bad(&format!("It looks like data. {NO_HEADER}")));
            }
        }
        for (index, name) in table.columns.iter().enumerate() {
            if !name.is_empty() && table.columns[..index].contains(name) {
                return Err(table.bad(&format!("Two columns are named {name:?}. {NO_HEADER}")));
            }
        }
        Ok(table)
    }

    pub fn items(mut self) -> Items<'a> {
        Box::new(std::iter::from_fn(move || self.item().transpose()))
    }

    fn item(&mut self) -> Result<Option<Item>, Failure> {
        let Some(cells) = self.cells()? else {
            return Ok(None);
        };
        if cells
            .iter()
            .map(|it| it.trim_start_matches('\u{feff}').trim())
            .eq(&self.columns)
        {
            return Err(self.bad("It repeats the names of the columns. Remove it."));
        }
        let mut members = Vec::new();
        for index in 0..cells.len().max(self.columns.len()) {
            let name = self.columns.get(index).filter(|name| !name.is_empty());
            match (name, cells.get(index)) {
                (Some(name), Some(cell)) => {
                    members.push(format!("{}:{}", json!(name), json!(cell)))
                }
                (Some(name), None) => {
                    return Err(self.bad(&format!("It has no cell for the column {name:?}.")));
                }
                (None, Some(cell)) if !cell.trim().is_empty() => {
                    let problem = format!(
                        "Its cell {} is in no named column of {}. {NO_HEADER}",
                        index + 1,
                        json!(self.columns)
                    );
                    return Err(self.bad(&problem));
                }
                (None, _) => {}
            }
        }
        let text = format!("{{{}}}", members.join(","));
        Ok(Some(Item {
            kind: LINE,
            number: self.line,
            text,
        }))
    }

    /// The next row that is not blank.
    fn cells(&mut self) -> Result<Option<Vec<String>>, Failure> {
        let mut record = ByteRecord::new();
        loop {
            let start = self.reader.position().clone();
            self.reader.get_mut().set_limit(MAX_ITEM_BYTES);
            let found = self.reader.read_byte_record(&mut record);
            let found = found.map_err(|error| unreadable(error.into()))?;
            let mut raw = vec![0; (self.reader.position().byte() - start.byte()) as usize];
            (self.source.file.read_exact_at(&mut raw, start.byte())).map_err(unreadable)?;
            let skipped = raw.iter().take_while(|it| b"\r\n".contains(it));
            self.line = start.line() + skipped.filter(|&&it| it == b'\n').count() as u64;
            if self.reader.get_ref().limit() == 0 {
                return Err(self.bad("It is over 1 MiB. Is a quote left open?"));
            }
            if !found {
                return Ok(None);
            }
            let raw = self
                .source
                .text(&raw)
                .map_err(|problem| self.bad(problem))?;
            let cells = Vec::from_iter(
                record
                    .iter()
                    .map(|it| String::from_utf8_lossy(it).into_owned()),
            );
            if raw.contains('\0') {
                return Err(self.bad("It holds a NUL. Save the table as UTF-8 text."));
            }
            if !self.is_spelled_by(&cells, raw.trim_start_matches(['\r', '\n'])) {
                return Err(self.bad(
                    "A cell starts with a quote and does not end with one. Quote the whole cell, and double each quote in it.",
                ));
            }
            if cells.iter().any(|cell| !cell.trim().is_empty()) {
                return Ok(Some(cells));
            }
        }
    }

    /// The parser refuses nothing: it drops a stray quote, and an open one swallows the rows below.
    fn is_spelled_by(&self, cells: &[String], raw: &str) -> bool {
        let rest = cells.iter().try_fold(raw, |rest, cell| {
            let rest = match rest.starts_with('"') {
                true => rest.strip_prefix(&format!("\"{}\"", cell.replace('"', "\"\""))),
                false => rest.strip_prefix(cell.as_str()),
            }?;
            Some(
                rest.strip_prefix(char::from(self.delimiter))
                    .unwrap_or(rest),
            )
        });
        rest.is_some()
    }

    fn bad(&self, problem: &str) -> Failure {
        bad(LINE, self.line, problem)
    }
}
