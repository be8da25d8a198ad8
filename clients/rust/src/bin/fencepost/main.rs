//! The `fencepost` command.

mod admin;
mod args;
mod backup;
mod commands;
mod commit;
mod exit;
mod git;
mod grants;
mod help;
mod history;
mod holders;
mod ledger;
mod output;
mod put;
mod reads;
mod repo;
mod run;
mod selftest;
mod signals;
mod tasks;
mod text;
mod value;
mod waiting;
mod work;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches};
use fencepost::{Client, ClientBuilder};

use crate::commands::{Cli, Command};
use crate::exit::Failure;
use crate::output::Output;

fn main() -> ExitCode {
    if run::watchdog::is_this_process() {
        run::watchdog::serve();
        return ExitCode::SUCCESS;
    }
    let matches = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let out = Output { json: cli.json };
    match dispatch(cli, out) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            out.report(&failure);
            ExitCode::from(failure.exit_code())
        }
    }
}

fn dispatch(cli: Cli, out: Output) -> Result<(), Failure> {
    if let Command::Completions { shell } = cli.command {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "fencepost", &mut script);
        return out.line(String::from_utf8_lossy(&script).trim_end());
    }
    // Some of these need no service, so each connects for itself.
    let client = &match &cli.command {
        Command::Repo(command) => return repo::dispatch(settings(&cli), out, command),
        Command::Git(command) => return git::dispatch(settings(&cli), out, command),
        _ => settings(&cli).build()?,
    };
    match cli.command {
        Command::Run(args) => run::run(client, out, &args),
        Command::Acquire(args) => grants::acquire(client, out, &args, false),
        Command::Claim(args) => grants::claim(client, out, &args),
        Command::Renew(args) => grants::renew(client, out, &args),
        Command::Release(args) => grants::release(client, out, &args),
        Command::Fail(args) => grants::fail(client, out, &args),
        Command::Suspend(args) => tasks::suspend(client, out, &args),
        Command::Tasks(command) => tasks::dispatch(client, out, &command),
        Command::Work(args) => work::work(client, out, &args),
        Command::Put(args) => put::put(client, out, &args),
        Command::Commit(args) => commit::commit(client, out, &args),
        Command::Get(args) => reads::get(client, out, &args),
        Command::Entries(args) => reads::entries(client, out, &args),
        Command::History(args) => reads::history(client, out, &args),
        Command::Ls(args) => reads::ls(client, out, &args),
        Command::Show { lease } => reads::show(client, out, &lease.name),
        Command::Check(args) => holders::check(client, out, &args),
        Command::Holders(args) => holders::holders(client, out, &args),
        Command::Events(args) => history::events(client, out, &args),
        Command::Watch(args) => history::watch(client, out, &args),
        Command::Revoke(args) => admin::revoke(client, out, &args),
        Command::Reopen { lease, token } => admin::reopen(client, out, &lease, token),
        Command::Unreserve { lease, holder } => admin::unreserve(client, out, &lease, &holder),
        Command::Erase(args) => admin::erase(client, out, &args),
        Command::Recover { token_floor, .. } => out.record(&client.recover(token_floor)?),
        Command::Backup(args) => backup::backup(client, out, &args),
        Command::Move(args) => backup::move_out(client, out, &args),
        Command::Restore(args) => backup::restore::restore(client, out, &args),
        Command::Discard(args) => backup::discard(client, out, &args),
        Command::Keys(command) => admin::keys(client, out, &command),
        Command::Batch => admin::batch(client, out),
        Command::Selftest => selftest::run(client, out),
        Command::Whoami => out.record(&client.whoami()?),
        Command::Stats => out.record(&client.stats()?),
        Command::Metrics => out.value(client.metrics()?.trim_end()),
        Command::Health => out.record(&client.health()?),
        Command::Completions { .. } | Command::Repo(_) | Command::Git(_) => Ok(()),
    }
}

fn settings(cli: &Cli) -> ClientBuilder {
    let mut client = Client::builder().timeout(cli.timeout);
    if let Some(url) = &cli.url {
        client = client.url(url);
    }
    // Someone who only looks at the wrong address should hear of it soon.
    let brief = cli.command.only_looks().then_some(Duration::from_secs(3));
    if let Some(retry_for) = cli.retry_for.or(brief) {
        client = client.retry_for(retry_for);
    }
    client
}
