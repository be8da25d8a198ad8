//! Waiting for a grant, with a status line, until it comes or a signal does.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use clap::Args;
use fencepost::{Acquire, Client, Lease, LeaseSet, Problem};
use serde_json::value::RawValue;

use crate::args::{DEFAULT_TTL, duration, ttl};
use crate::exit::Failure;
use crate::output::Output;
use crate::signals::Inbox;
use crate::text;
use crate::value::json;

#[derive(Args)]
pub struct Wanted {
    /// The lease's name. One that ends in / covers every name under it
    #[arg(value_name = "LEASE", required = true)]
    pub leases: Vec<String>,
    #[command(flatten)]
    pub terms: Terms,
    /// Only if this is still the lease's latest token
    #[arg(long, value_name = "TOKEN")]
    if_token: Option<u64>,
    /// For reading: others may hold it so too, and nobody may write
    #[arg(long)]
    pub shared: bool,
}

#[derive(Args, Clone)]
pub struct Terms {
    /// The label that others see [default: host name, process id and a random suffix]
    #[arg(long)]
    pub holder: Option<String>,
    /// How long the grant outlives its last renewal
    #[arg(long, value_name = "DURATION", value_parser = ttl, default_value = &**DEFAULT_TTL)]
    pub ttl: Duration,
    /// How long to wait, with 0 for not at all [default: for ever]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub wait: Option<Duration>,
    /// What others see beside the holder
    #[arg(long, value_name = "JSON", value_parser = json)]
    pub meta: Option<Box<RawValue>>,
    /// Replace a live grant that has the same key and --holder
    #[arg(long, requires = "holder")]
    pub takeover: bool,
    /// Show no status while waiting
    #[arg(long, short)]
    pub quiet: bool,
}

impl Wanted {
    pub fn new(leases: Vec<String>, terms: Terms) -> Self {
        Self {
            leases,
            terms,
            if_token: None,
            shared: false,
        }
    }

    /// All of the leases, or with `any` one of them.
    pub fn obtain(
        &self,
        client: &Client,
        any: bool,
        out: Output,
        inbox: &Inbox,
    ) -> Result<LeaseSet, Failure> {
        let subject = match self.leases.as_slice() {
            [name] => name.clone(),
            names => format!("{} leases", names.len()),
        };
        let one = |request: Acquire<'_, Lease>| request.acquire().map(Into::into);
        match self.leases.as_slice() {
            names if any => self.wait(subject, client.claim(names), one, out, inbox),
            [name] => self.wait(subject, client.lease(name), one, out, inbox),
            names => self.wait(
                subject,
                client.lease_all(names),
                |it| it.acquire(),
                out,
                inbox,
            ),
        }
    }

    /// Has `send` send `request` on these terms, while the status line speaks of `subject`.
    pub fn wait<T, R>(
        &self,
        subject: String,
        request: Acquire<'_, T>,
        send: impl FnOnce(Acquire<'_, T>) -> fencepost::Result<R>,
        out: Output,
        inbox: &Inbox,
    ) -> Result<R, Failure> {
        let mut status = Status::new(out, subject);
        let mut signal = None;
        let observer = |held: Option<&Problem>| {
            if !self.terms.quiet && !out.json {
                status.show(held);
            }
            signal = inbox.next(Duration::ZERO);
            signal.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        };
        let outcome = send(self.shape(request, observer));
        status.clear();
        match signal.or_else(|| inbox.next(Duration::ZERO)) {
            Some(signal) => Err(Failure::signal(signal as i32)),
            None => Ok(outcome?),
        }
    }

    fn shape<'a, T>(
        &self,
        request: Acquire<'a, T>,
        observer: impl FnMut(Option<&Problem>) -> ControlFlow<()> + 'a,
    ) -> Acquire<'a, T> {
        let mut request = request.ttl(self.terms.ttl).takeover(self.terms.takeover);
        request = request.shared(self.shared);
        if let Some(holder) = &self.terms.holder {
            request = request.holder(holder);
        }
        if let Some(wait) = self.terms.wait {
            request = request.wait(wait);
        }
        if let Some(meta) = &self.terms.meta {
            request = request.meta(meta);
        }
        if let Some(token) = self.if_token {
            request = request.if_token(token);
        }
        request.while_waiting(observer)
    }
}

/// One line, redrawn on a terminal, and elsewhere written anew when its news changes.
struct Status {
    out: Output,
    subject: String,
    began: Instant,
    redraws: bool,
    shown: String,
}

impl Status {
    fn new(out: Output, subject: String) -> Self {
        let dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            out,
            subject,
            began: Instant::now(),
            redraws: io::stderr().is_terminal() && !dumb,
            shown: String::new(),
        }
    }

    fn show(&mut self, held: Option<&Problem>) {
        let seconds = self.began.elapsed().as_secs();
        let news = match held {
            Some(held) => news(held),
            None if seconds >= 2 => "no answer from the service yet".to_owned(),
            None => return,
        };
        let subject = &self.subject;
        let line = if self.redraws {
            format!(
                "waiting {} for {subject}: {news}",
                text::span(seconds * 1000)
            )
        } else {
            format!("waiting for {subject}: {news}")
        };
        if line == self.shown {
            return;
        }
        if self.redraws {
            // With wrapping off, a long line stays on its row, where the next can replace it.
            let _ = write!(
                io::stderr(),
                "\r\x1b[K\x1b[?7l{}\x1b[?7h",
                text::inert(&line)
            );
        } else {
            self.out.note(&line);
        }
        self.shown = line;
    }

    fn clear(&self) {
        if self.redraws && !self.shown.is_empty() {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

fn news(held: &Problem) -> String {
    let reserved = held.fields.get("reason").is_some_and(|it| it == "reserved");
    let obstacle = match held.conflicts().first() {
        Some(conflict) if reserved => format!("reserved for {}", conflict.holder),
        Some(conflict) => format!("held by {}", conflict.holder),
        None if held.code == "no_task" => "no task is ready".to_owned(),
        None => "not free".to_owned(),
    };
    match held.position() {
        Some(position) => format!("{obstacle}, number {position} in the queue"),
        None => obstacle,
    }
}
