//! `backup`, `restore` and `discard`.

mod file;
pub mod restore;

use std::path::PathBuf;

use clap::Args;
use fencepost::Client;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use self::file::{Summary, Writer};
use crate::exit::Failure;
use crate::output::Output;
use crate::text;

/// After so many pages that bring it no nearer the end of the history, a backup gives up.
const PATIENCE: u32 = 200;

#[derive(Args)]
pub struct BackupArgs {
    /// Where to write it. A file that is there is replaced once the backup is whole
    file: PathBuf,
    /// Move this directory out: back it up, revoke its grants, and refuse its names here for good
    #[arg(long, value_name = "DIRECTORY/")]
    prefix: Option<String>,
    /// The most records in one request, up to 5000 [default: 2000]
    #[arg(long, value_name = "N")]
    page_size: Option<u64>,
}

#[derive(Args)]
pub struct DiscardArgs {
    /// The directory that `backup --prefix` moved out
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

pub fn backup(client: &Client, out: Output, args: &BackupArgs) -> Result<(), Failure> {
    let mut has_closed = false;
    let taken = take(client, out, args, &mut has_closed);
    if taken.is_err() && has_closed {
        out.note("The prefix may be closed already, and its data is still there. Run the same command again.");
    }
    let summary = taken?;
    let (file, at) = (args.file.display(), text::instant(summary.taken_at));
    let sentence = match &summary.prefix {
        Some(prefix) => format!(
            "Moved {prefix} into {file}. This deployment now refuses its names: restore the file to one other."
        ),
        None => format!("Backed up the state of {at} to {file}."),
    };
    out.done(&summary, &sentence)
}

fn take(
    client: &Client,
    out: Output,
    args: &BackupArgs,
    has_closed: &mut bool,
) -> Result<Summary, Failure> {
    let (prefix, mut file) = (args.prefix.as_deref(), Writer::create(&args.file)?);
    let bar = progress(out, "Copying");
    let (mut after, mut nearest, mut fruitless) = (None, u64::MAX, 0);
    loop {
        let page = client.backup_page(prefix, args.page_size, after.as_deref())?;
        (page.parts.iter().flatten()).try_for_each(|part| file.add(part))?;
        bar.set_length(page.estimate.max(bar.position() + page.copied));
        bar.inc(page.copied);
        if let Some(taken_at) = page.taken_at {
            let summary = Summary {
                prefix: args.prefix.clone(),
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
        match prefix {
            Some(prefix) if page.must_close || (is_outrun && !*has_closed) => {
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
