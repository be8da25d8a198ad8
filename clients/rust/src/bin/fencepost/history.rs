//! `events` and `watch`.

use clap::Args;
use fencepost::{Client, Error, Event, Events};

use crate::exit::Failure;
use crate::output::Output;
use crate::text;

#[derive(Args)]
pub struct EventsArgs {
    /// Only this lease [default: all that the key may see]
    lease: Option<String>,
    /// Only leases whose names start so
    #[arg(long, conflicts_with = "lease")]
    prefix: Option<String>,
    /// Start after this cursor, from an earlier event or read
    #[arg(long, value_name = "CURSOR", allow_hyphen_values = true)]
    after: Option<String>,
    /// Start with the lease's newest N events
    #[arg(long, value_name = "N", requires = "lease", conflicts_with = "after")]
    last: Option<u32>,
}

#[derive(Args)]
pub struct WatchArgs {
    #[command(flatten)]
    which: EventsArgs,
    /// Exit after N events
    #[arg(long, value_name = "N")]
    count: Option<u64>,
}

impl EventsArgs {
    fn scope(&self, client: &Client) -> Events {
        let all = client.events().limit(1000);
        match (&self.lease, &self.prefix) {
            (Some(lease), _) => all.lease(lease),
            (_, Some(prefix)) => all.prefix(prefix),
            _ => all,
        }
    }

    fn start(&self, client: &Client) -> Events {
        match (&self.after, self.last) {
            (Some(cursor), _) => self.scope(client).after(cursor),
            (_, Some(count)) => self.scope(client).last(count),
            _ => self.scope(client),
        }
    }
}

pub fn events(client: &Client, out: Output, args: &EventsArgs) -> Result<(), Failure> {
    let pages = std::iter::successors(Some(args.start(client).page()), |page| {
        let page = page.as_ref().ok().filter(|page| page.more)?;
        Some(args.scope(client).after(&page.next).page())
    });
    let events = pages.flat_map(|page| match page {
        Ok(page) => page.events.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    let heading = ["TIME", "EVENT", "LEASE", "HOLDER", "TOKEN", "DETAILS"];
    out.list(events, heading, cells)
}

pub fn watch(client: &Client, out: Output, args: &WatchArgs) -> Result<(), Failure> {
    let mut left = args.count.unwrap_or(u64::MAX);
    let mut events = args.which.start(client).watch()?;
    while left > 0
        && let Some(event) = events.next()
    {
        match event {
            Ok(event) => {
                let [time, kind, rest @ ..] = cells(&event);
                let line = format!("{time}  {kind:9}  {}", rest.join("  "));
                out.done(&event, line.trim_end())?;
                left -= 1;
            }
            Err(Error::Unavailable(problem)) => {
                out.note(&format!("{problem} Still watching."));
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn cells(event: &Event) -> [String; 6] {
    let details = event.fields.iter().filter_map(|(name, value)| {
        let empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        (!empty).then(|| format!("{name}={}", text::clip(&text::field(name, value), 60)))
    });
    [
        text::instant(event.at),
        event.kind.clone(),
        event.lease.clone(),
        event.holder.clone(),
        event.token.to_string(),
        details.collect::<Vec<_>>().join(" "),
    ]
}
