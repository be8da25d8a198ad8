//! The hook that a coding agent's host runs around each tool call.
//!
//! Exit code 2 refuses the call, and the host shows standard error to the model. Any other failure
//! would let the call through, as would the host's timeout, so neither may happen to an edit. The
//! hook never answers "allow", which would skip the user's own permission prompt.

use std::path::{Path, PathBuf};
use std::time::Duration;

use fencepost::{Client, ClientBuilder};

use super::editing::File;
use super::holder::Holder;
use super::hosts::{Action, Event, Host};
use super::identity::Identity;
use super::names::resolve;
use super::record::{self, Record};
use super::{Repository, unless_failing_open};
use crate::exit::Failure;
use crate::git::process::Git;
use crate::output::{Output, read_stdin};

const DENY: u8 = 2;

/// Well within the 30 s after which a host gives up on the hook.
const DEADLINE: Duration = Duration::from_secs(20);

struct Call<'a> {
    repo: &'a Repository,
    client: ClientBuilder,
    who: Identity,
    worktree: &'a Path,
}

pub fn run(client: ClientBuilder, out: Output, host: &Host) -> Result<(), Failure> {
    let event: Event = serde_json::from_str(&read_stdin().map_err(deny)?).map_err(|error| {
        Failure::Usage(format!("Standard input is not a hook's event: {error}."))
    })?;
    let action = event.action().map_err(Failure::Usage)?;
    let edits = matches!(&action, Action::Edit(paths) if !paths.is_empty());
    match handle(client, out, host, &event, &action) {
        Err(failure) if edits => Err(deny(failure)),
        // Nothing else is held up. The next edit finds out whether the holds have lasted.
        Err(failure) => {
            out.report(&failure);
            Ok(())
        }
        Ok(()) => Ok(()),
    }
}

fn handle(
    client: ClientBuilder,
    out: Output,
    host: &Host,
    event: &Event,
    action: &Action,
) -> Result<(), Failure> {
    let project = host.project_variable.and_then(std::env::var_os);
    let Some(repo) = &Repository::find(&project.map_or(event.cwd.clone(), PathBuf::from))? else {
        return Ok(());
    };
    let files = match action {
        Action::Edit(paths) | Action::Read(paths) => files(repo, &event.cwd, paths),
        Action::End | Action::Nothing => Vec::new(),
    };
    let place = files
        .first()
        .map_or(resolve(&event.cwd, "."), |it| it.path.clone());
    let worktree = repo.worktree_of(&place).unwrap_or(&repo.root);
    let call = Call {
        repo,
        client: client
            .timeout(Duration::from_secs(5))
            .retry_for(Duration::ZERO),
        who: Identity::of_agent(host, &event.session_id, event.agent_id.as_deref()),
        worktree,
    };
    if event.starts_unnamed_shell() {
        record::note_shell_user(repo, worktree, &call.who.name)?;
    }
    match action {
        Action::Edit(_) => match Vec::from_iter(files.into_iter().filter(|it| tracks(repo, it))) {
            files if files.is_empty() => call.renew(),
            files => {
                refuse_at_deadline(out, repo.fails_open());
                unless_failing_open(repo, out, call.edit(&files))
            }
        },
        Action::Read(_) => call.note_reads(&files),
        Action::End => call.end(),
        Action::Nothing => Ok(()),
    }
}

impl Call<'_> {
    fn open<'a>(&'a self, client: &'a Client, who: &Identity) -> Result<Holder<'a>, Failure> {
        Holder::open(self.repo, client, who, self.worktree)
    }

    fn edit(&self, files: &[File]) -> Result<(), Failure> {
        let client = self
            .client
            .clone()
            .retry_for(Duration::from_secs(3))
            .build()?;
        self.open(&client, &self.who)?.begin_edit(files)
    }

    fn renew(&self) -> Result<(), Failure> {
        let mut holders = self.who.parents.iter().chain([&self.who.name]);
        if holders.any(|holder| !Record::read(self.repo, holder).holds.is_empty()) {
            self.open(&self.client.clone().build()?, &self.who)?
                .renew(None)?;
        }
        Ok(())
    }

    fn note_reads(&self, files: &[File]) -> Result<(), Failure> {
        let record = Record::read(self.repo, &self.who.name);
        let once_held =
            |file: &&File| file.path.is_file() && record.known_at(&file.lease).is_some();
        for file in files.iter().filter(once_held) {
            self.open(&self.client.clone().build()?, &self.who)?
                .has_read(file)?;
        }
        Ok(())
    }

    /// What the agent knew stays on record, for a session that is resumed.
    fn end(&self) -> Result<(), Failure> {
        let records = Record::all(self.repo).into_iter();
        for record in records.filter(|it| self.who.includes(&it.holder) && !it.holds.is_empty()) {
            let client = self.client.clone().build()?;
            let who = Identity::named(record.holder);
            let mut holder = self.open(&client, &who)?;
            holder.release(&holder.record.holds.clone())?;
        }
        record::prune(self.repo);
        Ok(())
    }
}

/// Those of `paths` that are in a worktree.
fn files(repo: &Repository, cwd: &Path, paths: &[String]) -> Vec<File> {
    let file = |path: &String| {
        let path = resolve(cwd, path);
        let lease = repo.lease_at(&path, false)?;
        Some(File { path, lease })
    };
    paths.iter().filter_map(file).collect()
}

/// Whether git would commit the file. Each worktree has a copy of its own of any other.
fn tracks(repo: &Repository, file: &File) -> bool {
    let git = Git::at(repo.worktree_of(&file.path).unwrap_or(&repo.root));
    let ignored = git.succeeds(&["check-ignore", "-q", &file.path.to_string_lossy()]);
    !ignored && !file.path.starts_with(&repo.common_dir)
}

fn deny(failure: Failure) -> Failure {
    let why = match failure {
        Failure::Coded(_, "held" | "read_again" | "unchecked", detail) => detail,
        other => other.describe().unwrap_or_default().0,
    };
    Failure::Coded(DENY, "edit_refused", why)
}

/// Ends the process in time, whatever it is waiting for.
fn refuse_at_deadline(out: Output, fails_open: bool) {
    std::thread::spawn(move || {
        std::thread::sleep(DEADLINE);
        out.note("Fencepost could not check this edit in time. Try it again, or tell the user.");
        std::process::exit(if fails_open { 0 } else { DENY.into() });
    });
}
