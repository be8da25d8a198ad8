//! `revoke`, `reopen`, `unreserve`, `erase`, `keys` and `batch`.

use std::time::Duration;

use clap::{Args, Subcommand};
use fencepost::{Client, Key};
use serde_json::json;
use serde_json::value::RawValue;

use crate::args::{Successor, duration};
use crate::exit::Failure;
use crate::output::{Output, read_stdin};
use crate::text;

#[derive(Args)]
pub struct RevokeArgs {
    /// The lease's name
    lease: String,
    /// The grant to end, as `fencepost ls` shows it. A successor's is never touched
    #[arg(long)]
    token: u64,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    successor: Successor,
}

#[derive(Args)]
pub struct EraseArgs {
    /// Erase the names that start so, such as threads/
    // A shell variable that is unset must not stand for every name.
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prefix: String,
    /// Only names that have had no write for this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    older_than: Option<Duration>,
    /// Confirm that their values are to be deleted for good
    #[arg(long, required = true)]
    yes: bool,
}

#[derive(Subcommand)]
pub enum KeysCommand {
    /// Make a key and print it, this once
    Create {
        /// The principal that its grants and events will show
        name: String,
        /// What it may do
        #[arg(long, value_parser = ["read", "write", "admin"])]
        role: String,
        /// Leases that it may see start so (repeatable; '' is all)
        #[arg(long, required = true)]
        prefix: Vec<String>,
        /// How long it lasts [default: as long as the key in use]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        ttl: Option<Duration>,
    },
    /// List keys
    #[command(visible_alias = "list")]
    Ls,
    /// Delete a key, with effect on its next request
    Delete {
        /// Its id, as `fencepost keys ls` shows it
        #[arg(allow_hyphen_values = true)]
        id: String,
    },
}

pub fn revoke(client: &Client, out: Output, args: &RevokeArgs) -> Result<(), Failure> {
    let (reason, next) = (args.reason.as_deref(), args.successor.reservation());
    client.revoke(&args.lease, args.token, reason, next.as_ref())?;
    out.done(
        &json!({"revoked": true}),
        &format!("Revoked {}.", args.lease),
    )
}

pub fn reopen(client: &Client, out: Output, lease: &str, token: u64) -> Result<(), Failure> {
    client.reopen(lease, token)?;
    out.done(&json!({"reopened": true}), &format!("Reopened {lease}."))
}

pub fn unreserve(client: &Client, out: Output, lease: &str, holder: &str) -> Result<(), Failure> {
    let unreserved = client.unreserve(lease, holder)?;
    let verb = if unreserved {
        "is no longer"
    } else {
        "was not"
    };
    let sentence = format!("{lease} {verb} reserved for {holder}.");
    out.done(&json!({"unreserved": unreserved}), &sentence)
}

pub fn erase(client: &Client, out: Output, args: &EraseArgs) -> Result<(), Failure> {
    let erased = client.erase(&args.prefix, args.older_than)?;
    let mut sentence = format!("Names erased: {}.", erased.changed);
    if erased.kept > 0 {
        sentence += &format!(" Kept as tasks, in use or too recent: {}.", erased.kept);
    }
    out.done(&erased, &sentence)
}

pub fn keys(client: &Client, out: Output, command: &KeysCommand) -> Result<(), Failure> {
    match command {
        KeysCommand::Create {
            name,
            role,
            prefix,
            ttl,
        } => {
            let made = client.create_key(name, role, prefix, *ttl)?;
            out.note(&format!(
                "Made key {}. It is shown only this once.",
                made.id
            ));
            out.done(&made, made.key.expose())
        }
        KeysCommand::Ls => out.list(
            client.list_keys(),
            ["ID", "NAME", "ROLE", "PREFIXES", "EXPIRES"],
            cells,
        ),
        KeysCommand::Delete { id } => {
            if !client.delete_key(id)? {
                return Err(Failure::NotFound(format!("No key has the id {id:?}.")));
            }
            out.done(&json!({"deleted": true}), &format!("Deleted key {id}."))
        }
    }
}

fn cells(key: &Key) -> [String; 5] {
    [
        key.id.clone(),
        key.name.clone(),
        key.role.clone(),
        json!(key.prefixes).to_string(),
        key.expires_at.map_or("never".to_owned(), text::instant),
    ]
}

pub fn batch(client: &Client, out: Output) -> Result<(), Failure> {
    let input = read_stdin()?;
    let ops: Vec<&RawValue> = serde_json::from_str(&input)
        .map_err(|error| Failure::Usage(format!("Standard input is not a JSON array: {error}.")))?;
    out.json(&client.batch(&ops)?)
}
