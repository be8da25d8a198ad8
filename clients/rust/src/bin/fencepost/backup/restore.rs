//! `restore`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use clap::Args;
use fencepost::{Client, Restore, RestoreProgress};
use serde_json::json;
use serde_json::value::RawValue;

use super::file::Verified;
use super::keys::Choice;
use super::progress;
use crate::exit::{Failure, REFUSED};
use crate::output::Output;
use crate::text;

#[derive(Args)]
pub struct RestoreArgs {
    /// A file that `fencepost backup` or `fencepost move` wrote
    file: PathBuf,
    /// Only if the file holds this directory
    #[arg(long, value_name = "DIRECTORY/")]
    prefix: Option<String>,
    /// First revoke the grants and delete the data that are there
    #[arg(long)]
    replace: bool,
    /// Bring back these scoped keys, or all without names, except those that were deleted here
    #[arg(long, value_name = "NAME,...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    keys: Option<Vec<String>>,
    /// Take a file of `backup --prefix`, and confirm that no other deployment grants its names
    #[arg(long)]
    from_copy: bool,
    /// Make all later tokens exceed this, as well as the backup's
    #[arg(long, value_name = "TOKEN")]
    token_floor: Option<u64>,
}

pub fn restore(client: &Client, out: Output, args: &RestoreArgs) -> Result<(), Failure> {
    let bar = progress(out, "Checking the file");
    bar.tick();
    let file = Verified::open(&args.file)?;
    let summary = &file.summary;
    require_prefix(args.prefix.as_deref(), summary.prefix.as_deref())?;
    if let Some(prefix) = summary
        .prefix
        .as_ref()
        .filter(|_| summary.is_copy && !args.from_copy)
    {
        return Err(Failure::Coded(
            REFUSED,
            "not_moved",
            format!(
                "This file is a copy of {prefix}, whose source may still grant those names. To move them, \
             make the file with `fencepost move`. If no other deployment grants them, add --from-copy."
            ),
        ));
    }
    let keys = Choice {
        asked: args.keys.as_deref(),
    };
    let keys_left_out = keys.left_out(client, &file)?;
    // The same file with the same keys goes on where it stopped. To replace, each run starts over.
    let variant = match args.replace {
        true => Some(fastrand::u64(..)),
        false => keys
            .asked
            .map(|names| BuildHasherDefault::<DefaultHasher>::new().hash_one(names)),
    };
    let id = variant.map_or(file.sha256.clone(), |it| format!("{}-{it:x}", file.sha256));
    let restore = Restore {
        id: &id,
        prefix: summary.prefix.as_deref(),
    };
    let token_floor = summary.token_floor.max(args.token_floor.unwrap_or(0));
    bar.set_length(summary.parts);
    bar.set_message("Making room");
    let mut reached = step(|| match summary.is_copy {
        true => client.start_restore_of_copy(restore, token_floor, args.replace),
        false => client.start_restore(restore, token_floor, args.replace),
    })?;

    bar.set_message("Restoring");
    let mut keys_skipped = Vec::new();
    let mut send = |position, part: Option<&RawValue>| {
        if !reached.done && reached.position == position {
            reached = step(|| client.restore_part(restore, position, part))?;
            keys_skipped.append(&mut reached.keys_skipped);
        }
        bar.set_position(position);
        Ok(reached.done)
    };
    let sent = (file.parts(|position, part| send(position, Some(&*keys.filter(part)?)).map(drop)))
        .and_then(|()| send(summary.parts, None));
    drop(bar);
    if !sent.inspect_err(|_| out.note("The restore is unfinished. Run the same command again."))? {
        let detail = "The service lost parts that it had taken. Run the same command again.";
        return Err(Failure::Coded(69, "unavailable", detail.into()));
    }
    for name in &keys_skipped {
        out.note(&format!(
            "Left out the key {name:?}, since it was deleted here or another key has its name."
        ));
    }
    if !keys_left_out.is_empty() {
        out.note(&format!(
            "Left out the keys {}, which may have been deleted since the backup. Mint new ones, or \
             before any work starts here, restore again with --replace --keys=NAME,...",
            json!(keys_left_out)
        ));
    }
    let mut done = json!(summary);
    done["keys_left_out"] = json!(keys_left_out);
    done["keys_skipped"] = json!(keys_skipped);
    let (what, at) = (
        summary.prefix.as_deref().unwrap_or("the state"),
        text::instant(summary.taken_at),
    );
    out.done(&done, &format!("Restored {what} of {at}."))
}

/// Repeats a request for as long as it has more to do.
fn step(call: impl Fn() -> fencepost::Result<RestoreProgress>) -> Result<RestoreProgress, Failure> {
    loop {
        let progress = call()?;
        if !progress.more {
            return Ok(progress);
        }
    }
}

fn require_prefix(asked: Option<&str>, held: Option<&str>) -> Result<(), Failure> {
    let detail = match (asked, held) {
        (Some(asked), None) => format!(
            "This is a backup of a whole service, which may still serve {asked}. To move that, use `fencepost move`."
        ),
        (Some(asked), Some(held)) if asked != held => {
            format!("This file holds the prefix {held}, not {asked}.")
        }
        _ => return Ok(()),
    };
    Err(Failure::Usage(detail))
}
