//! `backup`, `move`, `restore` and `discard`.

mod file;
mod keys;
pub mod restore;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use fencepost::Client;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use self::file::{Summary, Writer};
use crate::exit::{Failure, REFUSED};
use crate::output::Output;
use crate::text;

/// After so many pages that bring it no nearer the end of the history, a backup gives up.
const PATIENCE: u32 = 200;

#[derive(Args)]
pub struct BackupArgs {
    /// Where to write it. A file that is there is replaced once the new one is whole
    file: PathBuf,
    /// Only the names under this directory
    #[arg(long, value_name = "DIRECTORY/", value_parser = directory)]
    prefix: Option<String>,
    /// The most records in one request, up to 5000 [default: 2000]
    #[arg(long, value_name = "N")]
    page_size: Option<u64>,
}

#[derive(Args)]
#[command(mut_arg("prefix", |it| it.required(true).help("The directory to move out")))]
pub struct MoveArgs {
    #[command(flatten)]
    backup: BackupArgs,
    /// Do not ask before revoking its grants and refusing its names here for good
    #[arg(long)]
    yes: bool,
}

#[derive(Args)]
pub struct DiscardArgs {
    /// The directory that `move` moved out
    #[arg(long, value_name = "DIRECTORY/")]
    prefix: String,
    /// Confirm that its data is safe elsewhere
    #[arg(long, required = true)]
    yes: bool,
}

/// It is drawn on standard error, if that is a terminal.
fn progress(out: Output, doing: &'static str) -> ProgressBar {
    if out.json {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:32} {percent:>3}% {elapsed}  {wide_msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
    (bar.with_message(doing)).with_finish(ProgressFinish::AndClear)
}

fn directory(text: &str) -> Result<String, &'static str> {
    (text.ends_with('/').then(|| text.to_owned())).ok_or("a directory's name ends in /")
}

pub fn backup(client: &Client, out: Output, args: &BackupArgs) -> Result<(), Failure> {
    let summary = take(client, out, args, None)?;
    let (file, at) = (args.file.display(), text::instant(summary.taken_at));
    if let Some(prefix) = &summary.prefix {
        out.note(&format!(
            "This is a copy, and {prefix} has not moved. `fencepost move` does that."
        ));
    }
    let what = summary.prefix.as_deref().unwrap_or("the state");
    out.done(&summary, &format!("Backed up {what} of {at} to {file}."))
}

pub fn move_out(client: &Client, out: Output, args: &MoveArgs) -> Result<(), Failure> {
    let prefix = args.backup.prefix.as_deref().unwrap_or_default();
    if !args.yes {
        confirm(&format!(
            "This revokes every grant under {prefix}, and {} will refuse those names for good.",
            client.url()
        ))?;
    }
    let mut has_closed = false;
    let taken = take(client, out, &args.backup, Some(&mut has_closed));
    if taken.is_err() && has_closed {
        out.note("The prefix may be closed already, and its data is still there. Run the same command again.");
    }
    let file = args.backup.file.display();
    let sentence = format!(
        "Moved {prefix} into {file}. This deployment now refuses its names: restore the file to one other."
    );
    out.done(&taken?, &sentence)
}

fn confirm(effect: &str) -> Result<(), Failure> {
    if !io::stdin().is_terminal() {
        return Err(Failure::Usage(format!(
            "{effect} To confirm that, add --yes."
        )));
    }
    eprint!("{} Go on? [y/N] ", text::inert(effect));
    let mut answer = String::new();
    (io::stdin().read_line(&mut answer)).map_err(Failure::io("read the answer"))?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::Coded(
            REFUSED,
            "declined",
            "Nothing was moved.".to_owned(),
        )),
    }
}

/// Writes the file. Only a move gives `has_closed`, and without it nothing is changed.
fn take(
    client: &Client,
    out: Output,
    args: &BackupArgs,
    mut has_closed: Option<&mut bool>,
) -> Result<Summary, Failure> {
    let prefix = args.prefix.as_deref();
    let is_copy = prefix.is_some() && has_closed.is_none();
    let mut file = Writer::create(&args.file, is_copy)?;
    let bar = progress(out, "Copying");
    let (mut after, mut nearest, mut fruitless) = (None, u64::MAX, 0);
    loop {
        let page = match prefix.filter(|_| is_copy) {
            Some(prefix) => client.copy_page(prefix, args.page_size, after.as_deref())?,
            None => client.backup_page(prefix, args.page_size, after.as_deref())?,
        };
        (page.parts.iter().flatten()).try_for_each(|part| file.add(part))?;
        bar.set_length(page.estimate.max(bar.position() + page.copied));
        bar.inc(page.copied);
        let is_read = page.must_close || (is_copy && page.next.is_none());
        if let Some(prefix) = prefix.filter(|_| is_read && file.parts == 0) {
            return Err(Failure::NotFound(format!(
                "There is no lease, value or task under {prefix}."
            )));
        }
        if let Some(taken_at) = page.taken_at {
            let summary = Summary {
                prefix: args.prefix.clone(),
                is_copy,
                parts: file.parts,
                taken_at,
                token_floor: page.token_floor,
            };
            return file.finish(summary.clone()).map(|()| summary);
        }
        if let Some(behind) = page.behind {
            bar.set_message(format!("Catching up: {behind} events to go"));
            fruitless = if behind < nearest { 0 } else { fruitless + 1 };
            nearest = nearest.min(behind);
        }
        // Nothing changes under a closed prefix, so a move that cannot catch up closes it early.
        let is_outrun = fruitless > PATIENCE;
        match (prefix, has_closed.as_deref_mut()) {
            (Some(prefix), Some(has_closed)) if page.must_close || (is_outrun && !*has_closed) => {
                bar.set_message("Closing the prefix");
                (*has_closed, fruitless) = (true, 0);
                while client.close_prefix(prefix, false)?.more {}
            }
            _ if is_outrun => {
                let detail = "The data changes faster than the backup can read it. Raise --page-size, or run it nearer the service or at a quieter time.";
                return Err(Failure::Coded(69, "too_busy", detail.into()));
            }
            _ => {}
        }
        after = page.next;
    }
}

pub fn discard(client: &Client, out: Output, args: &DiscardArgs) -> Result<(), Failure> {
    while client.close_prefix(&args.prefix, true)?.more {}
    let sentence = format!("Deleted the data of {}. It stays closed.", args.prefix);
    out.done(&json!({"discarded": true}), &sentence)
}
