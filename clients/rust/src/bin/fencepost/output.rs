//! Everything that is printed: tables for people, or JSON for programs.

use std::io::{self, IsTerminal, Write};

use nix::sys::signal::Signal;
use serde::Serialize;
use serde_json::{Value, json};

use crate::exit::Failure;
use crate::text;

const PAGE_ROWS: usize = 5000;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `line` as it is.
    pub fn line(self, line: &str) -> Result<(), Failure> {
        writeln!(io::stdout(), "{line}").map_err(unwritable)
    }

    /// Prints `value` exactly into a pipe or file, and inert on a terminal.
    pub fn value(self, value: &str) -> Result<(), Failure> {
        if !io::stdout().is_terminal() {
            return self.line(value);
        }
        let mut lines = value.split('\n');
        lines.try_for_each(|line| self.line(&text::inert(line)))
    }

    pub fn json(self, value: &impl Serialize) -> Result<(), Failure> {
        self.line(&inert_json(value)?)
    }

    /// For programs `value`, and for people `sentence`.
    pub fn done(self, value: &impl Serialize, sentence: &str) -> Result<(), Failure> {
        if self.json {
            return self.json(value);
        }
        self.line(&text::inert(sentence))
    }

    pub fn table<T: Serialize, const N: usize>(
        self,
        items: &[T],
        heading: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<(), Failure> {
        self.list(items.iter().map(Ok), heading, |item| row(item))
    }

    /// Prints a table of any length as its items come. Columns line up within each page.
    pub fn list<T: Serialize, const N: usize>(
        self,
        items: impl Iterator<Item = fencepost::Result<T>>,
        heading: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<(), Failure> {
        if self.json {
            let mut before = "[";
            for item in items {
                write!(io::stdout(), "{before}{}", inert_json(&item?)?).map_err(unwritable)?;
                before = ",";
            }
            return self.line(if before == "[" { "[]" } else { "]" });
        }
        let mut rows = vec![heading.map(String::from).to_vec()];
        for item in items {
            rows.push(row(&item?).to_vec());
            if rows.len() == PAGE_ROWS {
                self.rows(&std::mem::take(&mut rows))?;
            }
        }
        self.rows(&rows)
    }

    /// One answer, a field to a line.
    pub fn record(self, record: &impl Serialize) -> Result<(), Failure> {
        if self.json {
            return self.json(record);
        }
        let mut rows = Vec::new();
        flatten("", &json!(record), &mut rows);
        self.rows(&rows)
    }

    pub fn rows(self, rows: &[Vec<String>]) -> Result<(), Failure> {
        text::align(rows).iter().try_for_each(|it| self.line(it))
    }

    pub fn report(self, failure: &Failure) {
        match failure.describe() {
            Some((_, problem)) if self.json => to_stderr(&text::inert_json(&problem)),
            Some((sentence, _)) => self.note(&sentence),
            None => {}
        }
    }

    /// A remark for people, on standard error.
    pub fn note(self, sentence: &str) {
        if !self.json {
            to_stderr(&format!("fencepost: {}", text::inert(sentence)));
        }
    }
}

fn inert_json(value: &impl Serialize) -> Result<String, Failure> {
    let json = serde_json::to_string(value);
    let json = json.map_err(|error| Failure::io("make JSON")(error.into()))?;
    Ok(text::inert_json(&json))
}

pub fn unwritable(error: io::Error) -> Failure {
    match error.kind() {
        // The reader has had enough, as with `| head`.
        io::ErrorKind::BrokenPipe => Failure::signal(Signal::SIGPIPE as i32),
        _ => Failure::io("write to standard output")(error),
    }
}

fn to_stderr(line: &str) {
    // There is nowhere left to report a failure to report.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn flatten(name: &str, value: &Value, rows: &mut Vec<Vec<String>>) {
    match value {
        Value::Object(fields) => {
            for (field, value) in fields {
                let name = format!("{name}.{field}");
                flatten(name.trim_start_matches('.'), value, rows);
            }
        }
        _ => {
            let label = name.trim_end_matches("_ms").to_owned();
            rows.push(vec![label, text::field(name, value)]);
        }
    }
}

/// All of standard input.
pub fn read_stdin() -> Result<String, Failure> {
    io::read_to_string(io::stdin()).map_err(Failure::io("read standard input as UTF-8 text"))
}
