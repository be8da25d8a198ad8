//! The hook that a coding agent's host runs around each tool call.
//!
//! Exit code 2 refuses the call, and the host shows standard error to the model. Any other failure
//! would let the call through, as would the host's timeout, so neither may happen to an edit. The
//! hook never answers "allow", which would skip the user's own permission prompt.

mod changes;
mod editing;
mod event;
mod gemini;
mod session;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fencepost::ClientBuilder;
use serde_json::json;

use self::event::{Event, Moment};
use self::session::Session;
use super::hosts::Host;
use super::identity::Identity;
use super::install;
use super::names::resolve;
use super::notes::{self, Note};
use super::repository::Repository;
use crate::exit::Failure;
use crate::output::{Output, read_stdin};

const DENY: u8 = 2;

/// Well within the 30 s after which a host gives up on the hook.
const DEADLINE: Duration = Duration::from_secs(20);

struct Hook<'a> {
    session: Session<'a>,
    host: &'a Host,
    event: &'a Event,
    out: Output,
}

/// A hook in the user's own settings is `only_for` one repository, by its `.git` directory.
pub fn run(
    client: ClientBuilder,
    out: Output,
    host: &Host,
    only_for: Option<&Path>,
) -> Result<(), Failure> {
    let deny = |failure| Failure::Coded(DENY, "edit_refused", for_model(host, failure));
    let event: Event = serde_json::from_str(&read_stdin().map_err(deny)?).map_err(|error| {
        Failure::Usage(format!("Standard input is not a hook's event: {error}."))
    })?;
    let Some(moment) = event.moment() else {
        return Ok(());
    };
    let edits = moment == Moment::BeforeTool && event.edited() != Ok(Vec::new());
    let project = host.project_variable.and_then(std::env::var_os);
    let project = project.map_or(event.cwd.clone(), PathBuf::from);
    let repo = match Repository::find(&project) {
        Ok(Some(repo)) => repo,
        Err(failure) if edits && only_for.is_none() => return Err(deny(failure)),
        _ => return Ok(()),
    };
    if only_for.is_some_and(|it| it != repo.common_dir || install::has_any_hook(&project, host)) {
        return Ok(());
    }
    let cwd = resolve(&event.directory(), ".");
    let hook = Hook {
        session: Session {
            repo: &repo,
            client: client.timeout(Duration::from_secs(5)),
            who: Identity::of_agent(host, &event.session_id, event.agent_id.as_deref()),
            worktree: repo.worktree_of(&cwd).unwrap_or(&repo.root),
        },
        host,
        event: &event,
        out,
    };
    if moment == Moment::BeforeTool && event.tool_name == "run_shell_command" {
        gemini::refuse_unchecked_push(&repo, event.command()).map_err(deny)?;
    }
    match hook.handle(moment) {
        Err(failure) if edits => Err(deny(failure)),
        // Nothing else is held up. The next edit finds out whether the holds have lasted.
        Err(failure) => {
            out.report(&failure);
            Ok(())
        }
        Ok(()) => Ok(()),
    }
}

impl Hook<'_> {
    fn handle(&self, moment: Moment) -> Result<(), Failure> {
        let Session { repo, worktree, .. } = self.session;
        Note::hook_ran(repo, self.host.name, worktree).write("")?;
        match moment {
            Moment::Start => {
                self.tell(&[briefing(repo)?])?;
                notes::prune(repo);
                self.session.start()
            }
            Moment::BeforeTool => self.before(),
            Moment::AfterTool => self.after(),
            Moment::End => self.session.in_each(&BTreeSet::new(), |it, _| it.end()),
        }
    }

    fn before(&self) -> Result<(), Failure> {
        let (repo, worktree) = (&self.session.repo, &self.session.worktree);
        let (who, event) = (&self.session.who, self.event);
        if event.is_shell() {
            install::mend(repo, worktree)?;
        }
        if event.tool_name == "run_shell_command" {
            Note::shell_user(repo, worktree).write(&who.name)?;
        }
        if event.is_opaque() {
            self.started().write("")?;
        }
        let edited = self.paths(&event.edited().map_err(Failure::Usage)?);
        if !edited.is_empty() {
            refuse_at_deadline(self.out, repo.fails_open());
        }
        self.session.in_each(&edited, |session, mut files| {
            files.retain(|file| !session.repo.ignores(&file.path));
            if files.is_empty() {
                session.renew().unwrap_or_else(|it| self.out.report(&it));
                return Ok(());
            }
            repo.unless_failing_open(self.out, session.edit(&files))
        })
    }

    fn after(&self) -> Result<(), Failure> {
        let (repo, worktree) = (&self.session.repo, &self.session.worktree);
        let (who, event) = (&self.session.who, self.event);
        let start = self.started().written_at();
        self.started().remove();
        let mut changed = match start {
            Some(start) => changes::since(repo, worktree, who, start)?,
            None => BTreeSet::new(),
        };
        if !event.failed() {
            let edited = self.paths(&event.edited().unwrap_or_default());
            let mut shown = self.paths(&event.shown());
            shown.retain(|path| path.is_file());
            self.session.note_seen(&edited, &shown, &changed)?;
            changed.extend(edited.into_iter().filter(|path| !repo.ignores(path)));
        }
        if changed.is_empty() && !event.is_opaque() {
            return Ok(());
        }
        let (grants, mut news) = (event.grants(), Vec::new());
        let checked = self.session.in_each(&changed, |session, files| {
            session.adopt(&grants)?;
            news.extend(session.notice(&files, start)?);
            if event.is_shell() {
                session.settle().unwrap_or_else(|it| self.out.report(&it));
            }
            Ok(())
        });
        if let Err(failure) = repo.unless_failing_open(self.out, checked) {
            news.push(words(failure));
        }
        self.tell(&news)
    }

    /// Is written as a tool call starts, so that its time is by the clock that stamps files.
    fn started(&self) -> Note {
        Note::new(self.session.repo, "call", &self.event.call_id())
    }

    fn paths(&self, typed: &[String]) -> BTreeSet<PathBuf> {
        let (repo, event, from) = (self.session.repo, self.event, self.event.directory());
        let meanings = |typed: &String| match event.tool_name.as_str() {
            tool @ ("replace" | "write_file" | "read_file") => {
                gemini::meanings(repo, &from, typed, tool == "replace")
            }
            _ => vec![resolve(&from, typed)],
        };
        typed.iter().flat_map(meanings).collect()
    }

    /// Adds to what the model reads next.
    fn tell(&self, news: &[String]) -> Result<(), Failure> {
        if news.is_empty() {
            return Ok(());
        }
        let text = with_caveat(self.host, format!("Fencepost: {}", news.join(" ")));
        let event = &self.event.hook_event_name;
        let context = json!({"hookEventName": event, "additionalContext": text});
        self.out.json(&json!({"hookSpecificOutput": context}))
    }
}

fn briefing(repo: &Repository) -> Result<String, Failure> {
    let (branch, keep) = (
        repo.trunk().branch,
        humantime::format_duration(repo.keep()?),
    );
    let landing = match repo.config.remote() {
        Some(_) => format!(
            " When the user wants your commits on {branch}, run `fencepost git land`, which \
             rebases, pushes and releases your holds."
        ),
        None => String::new(),
    };
    Ok(format!(
        "Other agents share this repository. Each file that you change is held for you until the \
         change is on {branch}, or for {keep} after your last tool call. You need not take leases \
         yourself. Leave alone any file that another holds.{landing}"
    ))
}

fn words(failure: Failure) -> String {
    match failure {
        Failure::Coded(_, "held" | "read_again" | "behind" | "unchecked", detail) => detail,
        other => other.describe().unwrap_or_default().0,
    }
}

fn for_model(host: &Host, failure: Failure) -> String {
    with_caveat(host, words(failure))
}

fn with_caveat(host: &Host, text: String) -> String {
    let names_command = ["`fencepost ", "`git ", "with git"].map(|it| text.contains(it));
    match names_command.contains(&true) {
        true => text + host.caveat,
        false => text,
    }
}

/// Ends the process in time, whatever it is waiting for.
fn refuse_at_deadline(out: Output, fails_open: bool) {
    std::thread::spawn(move || {
        std::thread::sleep(DEADLINE);
        out.note("Fencepost could not check this edit in time. Try it again, or tell the user.");
        std::process::exit(if fails_open { 0 } else { DENY.into() });
    });
}
