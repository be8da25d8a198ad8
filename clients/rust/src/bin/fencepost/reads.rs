//! `get`, `entries`, `history`, `ls` and `show`.

use clap::Args;
use fencepost::{Client, Entry, LeaseFilter, LeaseInfo, Pages};

use crate::args::LeaseName;
use crate::exit::Failure;
use crate::output::Output;
use crate::{tasks, text};

#[derive(Args)]
struct KeyName {
    /// The lease's name, unless --lease or its variable gives it, and the key
    #[arg(value_name = "[LEASE] KEY", num_args = 1..=2, required = true, action = clap::ArgAction::Set)]
    names: Vec<String>,
    /// The lease's name
    #[arg(long, env = "FENCEPOST_LEASE")]
    lease: Option<String>,
}

impl KeyName {
    fn parts(&self) -> Result<(&str, &str), Failure> {
        match (self.names.as_slice(), &self.lease) {
            ([lease, key], _) | ([key], Some(lease)) => Ok((lease, key)),
            _ => {
                let advice = "Give a lease and a key. `fencepost entries LEASE` lists all keys.";
                Err(Failure::Usage(advice.to_owned()))
            }
        }
    }
}

#[derive(Args)]
#[command(override_usage = "fencepost get [OPTIONS] [LEASE] <KEY>")]
pub struct GetArgs {
    #[command(flatten)]
    key: KeyName,
    /// Go on to print each later value, through outages
    #[arg(long, short)]
    follow: bool,
    /// With --follow, exit after N values
    #[arg(long, value_name = "N", requires = "follow")]
    count: Option<u64>,
}

#[derive(Args)]
pub struct EntriesArgs {
    #[command(flatten)]
    lease: LeaseName,
    /// Only keys that start so
    #[arg(long)]
    prefix: Option<String>,
    /// Start with the last key
    #[arg(long)]
    reverse: bool,
    /// Show each value's size in bytes, and fetch no value
    #[arg(long)]
    sizes: bool,
}

#[derive(Args)]
#[command(override_usage = "fencepost history [OPTIONS] [LEASE] <KEY>")]
pub struct HistoryArgs {
    #[command(flatten)]
    key: KeyName,
    /// Print only the JSON of the value with this number, to give to put --as-json
    #[arg(long, value_name = "N")]
    back: Option<usize>,
}

#[derive(Args)]
pub struct LsArgs {
    /// Only names that start so
    prefix: Option<String>,
    /// Only held, released, expired, revoked or completed
    #[arg(long)]
    status: Option<String>,
    /// Only this holder's
    #[arg(long)]
    holder: Option<String>,
}

pub fn get(client: &Client, out: Output, args: &GetArgs) -> Result<(), Failure> {
    let (lease, key) = args.key.parts()?;
    let missing = format!("Lease {lease:?} has no key {key:?}.");
    if !args.follow {
        let entry = client.get(lease, key)?.ok_or(Failure::NotFound(missing))?;
        return print_entry(out, &entry);
    }
    let mut left = args.count.unwrap_or(u64::MAX);
    let mut values = client.follow(lease, key);
    while left > 0
        && let Some(found) = values.next()
    {
        match found? {
            Some(entry) => {
                print_entry(out, &entry)?;
                left -= 1;
            }
            None if out.json => out.line("null")?,
            None => out.note(&format!("{missing} Still following.")),
        }
    }
    Ok(())
}

fn print_entry(out: Output, entry: &Entry) -> Result<(), Failure> {
    if out.json {
        return out.json(entry);
    }
    out.value(entry.value::<String>().as_deref().unwrap_or(entry.raw()))
}

pub fn entries(client: &Client, out: Output, args: &EntriesArgs) -> Result<(), Failure> {
    let prefix = args.prefix.as_deref().unwrap_or_default();
    if args.sizes {
        let sizes = ordered(client.sizes(&args.lease.name, prefix), args.reverse);
        return out.list(sizes, ["KEY", "HOLDER", "WRITTEN", "BYTES"], |entry| {
            [
                entry.key.clone(),
                entry.holder.clone(),
                text::instant(entry.written_at),
                entry.size.to_string(),
            ]
        });
    }
    let entries = ordered(client.entries(&args.lease.name, prefix), args.reverse);
    out.list(entries, ["KEY", "HOLDER", "WRITTEN", "VALUE"], |entry| {
        [
            entry.key.clone(),
            entry.holder.clone(),
            text::instant(entry.written_at),
            text::clip(&text::inert_json(entry.raw()), 60),
        ]
    })
}

fn ordered<T>(list: Pages<T>, reverse: bool) -> Pages<T> {
    if reverse { list.reversed() } else { list }
}

pub fn history(client: &Client, out: Output, args: &HistoryArgs) -> Result<(), Failure> {
    let (lease, key) = args.key.parts()?;
    let versions: Vec<Entry> = client.versions(lease, key).collect::<Result<_, _>>()?;
    // The value that stands is number 0, so a key that has been deleted starts at 1.
    let first = match versions.first() {
        Some(newest) => usize::from(newest.kept.is_some()),
        None => {
            return Err(Failure::NotFound(format!(
                "Lease {lease:?} has no key {key:?}."
            )));
        }
    };
    let mut numbered = (first..).zip(&versions);
    if let Some(back) = args.back {
        let missing = format!("The key {key:?} has no value number {back}.");
        let found = numbered.find(|(number, _)| *number == back);
        let (_, entry) = found.ok_or(Failure::NotFound(missing))?;
        return if out.json {
            out.json(entry)
        } else {
            out.value(entry.raw())
        };
    }
    if out.json {
        return out.json(&versions);
    }
    let heading = ["BACK", "WRITTEN", "HOLDER", "TOKEN", "VALUE"].map(String::from);
    let rows = numbered.map(|(number, entry)| {
        vec![
            number.to_string(),
            text::instant(entry.written_at),
            entry.holder.clone(),
            entry.token.to_string(),
            text::clip(&text::inert_json(entry.raw()), 60),
        ]
    });
    out.rows(&Vec::from_iter([heading.into()].into_iter().chain(rows)))
}

pub fn ls(client: &Client, out: Output, args: &LsArgs) -> Result<(), Failure> {
    let filter = LeaseFilter {
        prefix: args.prefix.as_deref(),
        status: args.status.as_deref(),
        holder: args.holder.as_deref(),
    };
    let leases = client.list_leases(filter);
    let heading = ["LEASE", "STATUS", "HOLDER", "TOKEN", "LEFT", "WAITERS"];
    out.list(leases, heading, |lease| {
        [
            lease.lease.clone(),
            lease.status.clone(),
            lease.holder.clone(),
            lease.token.to_string(),
            left(lease),
            lease.waiters.to_string(),
        ]
    })
}

pub fn show(client: &Client, out: Output, name: &str) -> Result<(), Failure> {
    let Some(lease) = client.get_lease(name)? else {
        return tasks::show_unclaimed(client, out, name);
    };
    if out.json {
        return out.json(&lease);
    }
    let mut rows = vec![
        ("lease", lease.lease.clone()),
        ("status", lease.status.clone()),
        ("holder", lease.holder.clone()),
        ("principal", lease.principal.clone()),
        ("token", lease.token.to_string()),
        ("acquired", text::instant(lease.acquired_at)),
        ("left", left(&lease)),
    ];
    rows.extend(
        lease
            .meta
            .map(|meta| ("meta", text::inert_json(meta.get()))),
    );
    rows.extend(lease.reserved_for.map(|holder| ("reserved for", holder)));
    rows.extend(lease.queue.into_iter().flatten().map(|waiter| {
        let since = text::instant(waiter.since);
        ("waiting", format!("{} since {since}", waiter.holder))
    }));
    let rows = rows.into_iter().map(|(label, it)| vec![label.into(), it]);
    out.rows(&rows.collect::<Vec<_>>())
}

fn left(lease: &LeaseInfo) -> String {
    match lease.status.as_str() {
        "held" => text::span(lease.remaining_ms),
        _ => "-".to_owned(),
    }
}
