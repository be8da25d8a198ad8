//! `tasks add`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::Args;
use fencepost::{Client, Error, IfExists};
use indicatif::ProgressBar;
use serde::Serialize;

use super::counted;
use super::input::{Format, Options, Reader};
use super::rows::Table;
use super::source::{self, Item, Source};
use crate::exit::Failure;
use crate::output::Output;

/// As many as one request can add.
const STEP: usize = 1000;

#[derive(Args)]
pub struct AddArgs {
    /// The queue's name, which ends in /
    queue: String,
    /// The tasks [default: the lines of standard input]
    #[arg(value_name = "ITEM")]
    items: Vec<String>,
    /// Read this file, with - for standard input
    #[arg(long, short, value_name = "PATH", conflicts_with = "items")]
    file: Option<PathBuf>,
    /// What each line or ITEM is [default: csv or tsv by the file's name, tasks if the first starts with {, and otherwise text]
    #[arg(long)]
    format: Option<Format>,
    /// NULs divide the input, as from `find -print0` [default: if it ends in one]
    #[arg(long, short = '0', conflicts_with = "items")]
    null: bool,
    /// The names of the columns, for a table that has no header
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// What to do if an id exists with another payload, --after or --with
    #[arg(long, value_enum, default_value = "refuse")]
    if_exists: IfExists,
    #[command(flatten)]
    options: Options,
}

#[derive(Default, Serialize)]
struct Tally {
    added: u64,
    existing: u64,
    #[serde(skip_serializing_if = "is_zero")]
    trimmed: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

struct Adding<'a> {
    client: &'a Client,
    queue: &'a str,
    if_exists: IfExists,
    reader: Reader<'a>,
    tally: Tally,
}

pub fn add(client: &Client, out: Output, args: &AddArgs) -> Result<(), Failure> {
    let path = args.file.as_deref().filter(|path| *path != "-");
    let source = args
        .items
        .is_empty()
        .then(|| Source::read(path))
        .transpose()?;
    let (format, layout) = args.layout(source.as_ref(), path)?;
    let items = || match layout {
        Layout::Arguments => Ok(source::arguments(&args.items)),
        Layout::Divided(source, separator) => source.items(separator),
        Layout::Table(source, usual) => Table::open(source, usual, &args.columns).map(Table::items),
    };
    let reader = Reader::checked(&args.queue, &args.options, format, items)?;
    let mut tally = Tally {
        trimmed: reader.trimmed,
        ..Tally::default()
    };
    if let Layout::Table(source, usual) = layout {
        tally.columns = Table::open(source, usual, &args.columns)?.columns;
    }
    let bar = match out.json {
        true => ProgressBar::hidden(),
        false => ProgressBar::new(reader.items),
    };
    let mut adding = Adding {
        client,
        queue: &args.queue,
        if_exists: args.if_exists,
        reader,
        tally,
    };
    let (mut step, mut bytes) = (Vec::new(), 0);
    for item in bar.wrap_iter(items()?) {
        let item = item?;
        bytes += item.text.len() as u64;
        step.push(item);
        if step.len() == STEP || bytes >= source::MAX_ITEM_BYTES {
            adding.send(&std::mem::take(&mut step))?;
            bytes = 0;
        }
    }
    adding.send(&step)?;
    bar.finish_and_clear();
    adding.tally.report(out, &args.queue)
}

#[derive(Clone, Copy)]
enum Layout<'a> {
    Arguments,
    /// Into items, by this byte.
    Divided(&'a Source, u8),
    /// With the delimiter that is usual for its format.
    Table(&'a Source, u8),
}

impl AddArgs {
    /// How the input is divided, and its format unless the first item is to tell.
    fn layout<'a>(
        &self,
        source: Option<&'a Source>,
        path: Option<&Path>,
    ) -> Result<(Option<Format>, Layout<'a>), Failure> {
        // Linux knows the name of a file that standard input is redirected from.
        let name = path.map_or_else(
            || Path::new("/dev/stdin").canonicalize(),
            |it| Ok(it.into()),
        );
        let extension = name
            .unwrap_or_default()
            .extension()
            .map(OsStr::to_ascii_lowercase);
        let format = self.format.or(match extension {
            _ if self.null || source.is_none() => None,
            Some(it) if it == "tsv" => Some(Format::Tsv),
            Some(it) if it == "csv" => Some(Format::Csv),
            _ => (!self.columns.is_empty()).then_some(Format::Csv),
        });
        let is_table = matches!(format, Some(Format::Csv | Format::Tsv));
        let layout = match (source, format) {
            (Some(source), Some(Format::Csv)) if !self.null => Layout::Table(source, b','),
            (Some(source), Some(Format::Tsv)) if !self.null => Layout::Table(source, b'\t'),
            _ if is_table || !self.columns.is_empty() => {
                let detail =
                    "A table is CSV or TSV in a file or on standard input, without --null.";
                return Err(Failure::Usage(detail.to_owned()));
            }
            (Some(source), _) if self.null => Layout::Divided(source, 0),
            (Some(source), _) => Layout::Divided(source, source.separator()),
            (None, _) => Layout::Arguments,
        };
        // A file's name may start like JSON.
        let are_names = matches!(layout, Layout::Divided(_, 0)) && self.options.id_field.is_none();
        Ok((format.or(are_names.then_some(Format::Text)), layout))
    }
}

impl Tally {
    fn report(&self, out: Output, queue: &str) -> Result<(), Failure> {
        if self.trimmed > 0 {
            out.note(&format!(
                "Left out the white space around {} of the lines. If it is part of them, add --keep-spaces.",
                self.trimmed
            ));
        }
        let mut sentence = format!("Added {} to {queue}.", counted(self.added));
        if self.existing > 0 {
            sentence += &format!(" {} existed already.", self.existing);
        }
        if !self.columns.is_empty() {
            sentence += &format!(" The columns are {}.", serde_json::json!(self.columns));
        }
        out.done(self, &sentence)
    }
}

impl Adding<'_> {
    /// The service's rules are its own to apply, so a task that it refuses is found by halving.
    fn send(&mut self, items: &[Item]) -> Result<(), Failure> {
        let tasks = items.iter().map(|item| self.reader.task(item));
        let tasks = tasks.collect::<Result<Vec<_>, _>>()?;
        match (
            self.client.enqueue_with(self.queue, tasks, self.if_exists),
            items,
        ) {
            (Ok(enqueued), _) => {
                self.tally.added += enqueued.added;
                self.tally.existing += enqueued.existing.len() as u64;
                Ok(())
            }
            (Err(Error::Refused(mut problem)), _)
                if problem.code == "task_exists" && self.tally.added > 0 =>
            {
                let added = counted(self.tally.added);
                problem.detail +=
                    &format!(" That was a later request: earlier ones added {added}.");
                Err(Error::Refused(problem).into())
            }
            (Err(error), _) if !is_of_a_task(&error) => Err(error.into()),
            (Err(error), [item]) => {
                let detail = error
                    .problem()
                    .detail
                    .replace(" This is in `tasks[0]`.", "");
                let advice = "The tasks before it are added. Mend it and run this again.";
                Err(item.bad(&format!("{detail} {advice}")))
            }
            (Err(_), _) => {
                let (first, second) = items.split_at(items.len() / 2);
                self.send(first).and_then(|()| self.send(second))
            }
        }
    }
}

fn is_of_a_task(error: &Error) -> bool {
    let field = error.problem().fields.get("field");
    matches!(error.code(), "invalid_request" | "too_large") && field.is_none_or(|it| it != "queue")
}
