//! `repo install` and `repo uninstall`.

mod scripts;
mod settings;

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::json;

pub use self::scripts::GIT_HOOKS;
use self::settings::Settings;
use super::Repository;
use super::hosts::{HOSTS, Host};
use crate::exit::Failure;
use crate::git::process::Git;
use crate::output::Output;

/// Comes before each line that is added to `.git/info/exclude`.
const EXCLUDE_MARK: &str = "# Added by `fencepost repo install`";

#[derive(Args)]
pub struct InstallArgs {
    /// Only this coding agent's hooks, besides git's (repeatable) [default: all]
    #[arg(long, value_parser = PossibleValuesParser::new(HOSTS.map(|it| it.name)))]
    host: Vec<String>,
}

pub fn install(repo: &Repository, out: Output, args: &InstallArgs) -> Result<(), Failure> {
    let chosen = |host: &&Host| args.host.is_empty() || args.host.iter().any(|it| it == host.name);
    let hosts = Vec::from_iter(HOSTS.iter().filter(chosen));
    // Every file is read before any is written, so one that cannot be parsed changes nothing.
    let (mut drafts, mut notes) = (Vec::new(), Vec::new());
    for worktree in &repo.worktrees {
        for host in &hosts {
            let settings = Settings::read(worktree, host)?;
            if settings.has_hooks() {
                continue;
            }
            let path = settings.path.display();
            if is_tracked(worktree, host) {
                notes.push(format!(
                    "Git tracks {path}. Its hooks go wherever it is committed."
                ));
                // Another worktree may be in use, so it is not made dirty.
                if *worktree != repo.root {
                    notes.push(format!("{path} has no hooks until then."));
                    continue;
                }
            }
            settings.add_hooks()?;
            drafts.push(settings);
        }
    }
    let mut changed = match repo.setting("core.hookspath") {
        Some(directory) => {
            notes.push(scripts::advice(directory));
            Vec::new()
        }
        None => scripts::install(&repo.common_dir)?,
    };
    for settings in drafts {
        changed.extend(settings.save()?);
    }
    exclude(repo, &hosts)?;
    if hosts.iter().any(|host| host.name == "codex") {
        notes.push("Codex skips new hooks until you trust them with /hooks.".to_owned());
    }
    notes.push(format!(
        "Agents need fencepost on their PATH, FENCEPOST_URL, and in FENCEPOST_KEY a key for {}.",
        repo.prefix
    ));
    report(out, "Set up", &changed, &notes)
}

pub fn uninstall(repo: &Repository, out: Output) -> Result<(), Failure> {
    let mut changed = scripts::uninstall(&repo.common_dir)?;
    for worktree in &repo.worktrees {
        for host in &HOSTS {
            let settings = Settings::read(worktree, host)?;
            settings.remove_hooks();
            changed.extend(settings.save()?);
        }
    }
    let path = repo.common_dir.join("info/exclude");
    if let Some(text) = read(&path)? {
        let lines = HOSTS.iter().map(exclude_lines);
        write(
            &path,
            &lines.fold(text, |text, ours| text.replace(&ours, "")),
        )?;
    }
    report(out, "Restored", &changed, &[])
}

/// Git's post-checkout hook: gives a worktree the hooks that the others have.
pub fn into_new_worktree(repo: &Repository) -> Result<(), Failure> {
    for host in HOSTS.iter().filter(|host| !is_tracked(&repo.root, host)) {
        let hooked = |top: &PathBuf| Settings::read(top, host).is_ok_and(|it| it.has_hooks());
        if !repo.root.join(host.settings).exists() && repo.worktrees.iter().any(hooked) {
            let settings = Settings::read(&repo.root, host)?;
            settings.add_hooks()?;
            settings.save()?;
        }
    }
    Ok(())
}

fn is_tracked(worktree: &Path, host: &Host) -> bool {
    Git::at(worktree).succeeds(&["ls-files", "--error-unmatch", host.settings])
}

/// Keeps the settings out of `git status`, and out of an agent's `git add --all`.
fn exclude(repo: &Repository, hosts: &[&Host]) -> Result<(), Failure> {
    let path = repo.common_dir.join("info/exclude");
    let text = read(&path)?.unwrap_or_default();
    let lines = hosts.iter().map(|host| exclude_lines(host));
    let missing: String = lines.filter(|lines| !text.contains(lines)).collect();
    write(&path, &(missing + &text))
}

fn exclude_lines(host: &Host) -> String {
    format!("{EXCLUDE_MARK}\n/{}\n", host.settings)
}

fn report(out: Output, verb: &str, changed: &[PathBuf], notes: &[String]) -> Result<(), Failure> {
    let changed = Vec::from_iter(changed.iter().map(|path| path.to_string_lossy()));
    if out.json {
        return out.json(&json!({"changed": changed, "notes": notes}));
    }
    let done = changed.iter().map(|path| format!("{verb} {path}"));
    let nothing = changed
        .is_empty()
        .then(|| "Nothing needed changing.".to_owned());
    let mut lines = done.chain(nothing).chain(notes.iter().cloned());
    lines.try_for_each(|line| out.done(&(), &line))
}

fn read(path: &Path) -> Result<Option<String>, Failure> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(failed("read", path)),
    }
}

fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, text))
        .map_err(failed("write", path))
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::Io(format!("{verb} {}", path.display()), error)
}
