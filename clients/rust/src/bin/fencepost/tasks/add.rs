//! `tasks add`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use fencepost::{Client, Error};
use indicatif::ProgressBar;
use serde::Serialize;

use super::counted;
use super::input::{self, Item, Options, Reader};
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
    /// Read the lines of this file, with - for standard input
    #[arg(long, short, value_name = "PATH", conflicts_with = "items")]
    file: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(Default, Serialize)]
struct Tally {
    added: u64,
    existing: u64,
}

struct Adding<'a> {
    client: &'a Client,
    queue: &'a str,
    reader: Reader<'a>,
    tally: Tally,
}

pub fn add(client: &Client, out: Output, args: &AddArgs) -> Result<(), Failure> {
    let text;
    let items = if args.items.is_empty() {
        text = input::decode(&read(args.file.as_deref())?)?;
        input::lines(&text)
    } else {
        input::arguments(&args.items)
    };
    let mut adding = Adding {
        client,
        queue: &args.queue,
        reader: Reader::checked(&args.queue, &args.options, &items)?,
        tally: Tally::default(),
    };
    let bar = match out.json {
        true => ProgressBar::hidden(),
        false => ProgressBar::new(items.len() as u64),
    };
    for step in items.chunks(STEP) {
        adding.send(step)?;
        bar.inc(step.len() as u64);
    }
    bar.finish_and_clear();
    let mut sentence = format!("Added {} to {}.", counted(adding.tally.added), args.queue);
    if adding.tally.existing > 0 {
        sentence += &format!(" {} existed already.", adding.tally.existing);
    }
    out.done(&adding.tally, &sentence)
}

fn read(file: Option<&Path>) -> Result<Vec<u8>, Failure> {
    if let Some(path) = file.filter(|path| *path != "-") {
        return std::fs::read(path).map_err(Failure::io(&format!("read {}", path.display())));
    }
    let mut bytes = Vec::new();
    let read = io::stdin().read_to_end(&mut bytes);
    read.map_err(Failure::io("read standard input"))?;
    Ok(bytes)
}

impl Adding<'_> {
    /// The service's rules are its own to apply, so a task that it refuses is found by halving.
    fn send(&mut self, items: &[Item]) -> Result<(), Failure> {
        let tasks = items.iter().map(|item| self.reader.task(item));
        let tasks = tasks.collect::<Result<Vec<_>, _>>()?;
        match (self.client.enqueue(self.queue, tasks), items) {
            (Ok(enqueued), _) => {
                self.tally.added += enqueued.added;
                self.tally.existing += enqueued.existing.len() as u64;
                Ok(())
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
