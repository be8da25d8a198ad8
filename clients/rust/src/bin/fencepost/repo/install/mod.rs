//! `repo install`, `repo uninstall` and `repo doctor`.

mod doctor;
mod files;
mod husky;
mod scripts;
mod settings;

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::PossibleValuesParser;
use fencepost::ClientBuilder;
use serde_json::json;

use self::doctor::Report;
use self::files::{read, write};
pub use self::scripts::GIT_HOOKS;
use self::settings::{Settings, codex_root};
use super::hosts::{HOSTS, Host};
use super::repository::Repository;
use crate::exit::Failure;
use crate::output::Output;

/// Comes before each line that is added to `.git/info/exclude`.
const EXCLUDE_MARK: &str = "# Added by `fencepost repo install`";

#[derive(Args)]
pub struct InstallArgs {
    /// Only this coding agent's hooks, besides git's (repeatable) [default: all]
    #[arg(long, value_parser = PossibleValuesParser::new(HOSTS.map(|it| it.name)))]
    host: Vec<String>,
}

pub fn install(
    repo: &Repository,
    client: ClientBuilder,
    out: Output,
    args: &InstallArgs,
) -> Result<(), Failure> {
    let chosen = |host: &&Host| args.host.is_empty() || args.host.iter().any(|it| it == host.name);
    let hosts = Vec::from_iter(HOSTS.iter().filter(chosen));
    // Every file is read before any is written, so one that cannot be parsed changes nothing.
    let (mut drafts, mut notes, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for host in &hosts {
        for settings in all_settings(repo, host)? {
            if settings.has_hooks() {
                continue;
            }
            let path = settings.path.display();
            let worktree = repo.worktree_of(&settings.path);
            if worktree.is_some() && settings.is_tracked() {
                // Another worktree may be in use, so it is not made dirty.
                if worktree != Some(&repo.root) {
                    continue;
                }
                notes.push(format!(
                    "Git tracks {path}. Its hooks go wherever it is committed."
                ));
            }
            settings.add_hooks()?;
            drafts.push(settings);
        }
    }
    if repo.config.get("core.hookspath").is_none() {
        changed = scripts::install(&repo.common_dir)?;
    }
    repo.git.read(&["config", husky::INSTALLED, "true"])?;
    let repo = &Repository::at(&repo.root)?;
    if let Some(scripts) = husky::scripts(repo, &repo.root) {
        let added = husky::install(&scripts)?;
        let note = || format!("Commit the new lines in {}.", scripts.display());
        notes.extend((!added.is_empty()).then(note));
        changed.extend(added);
    }
    repo.worktrees.iter().try_for_each(|it| mend(repo, it))?;
    for settings in drafts {
        changed.extend(settings.save()?);
    }
    exclude(repo, &hosts)?;

    let report = Report::new(repo, client, &hosts);
    if out.json {
        return out.json(&json!({"changed": shown(&changed), "notes": notes, "doctor": report}));
    }
    list(out, "Set up", &changed)?;
    notes.iter().try_for_each(|note| out.done(&(), note))?;
    out.line("")?;
    report.print(out)
}

pub fn uninstall(repo: &Repository, out: Output) -> Result<(), Failure> {
    let mut changed = scripts::uninstall(&repo.common_dir)?;
    if repo.config.get(husky::INSTALLED).is_some() {
        repo.git.read(&["config", "--unset", husky::INSTALLED])?;
    }
    for worktree in &repo.worktrees {
        if let Some(scripts) = husky::scripts(repo, worktree) {
            changed.extend(husky::uninstall(&scripts.join("_"))?);
            if *worktree == repo.root {
                changed.extend(husky::uninstall(&scripts)?);
            }
        }
    }
    for host in &HOSTS {
        for settings in all_settings(repo, host)? {
            settings.remove_hooks();
            changed.extend(settings.save()?);
        }
    }
    let path = repo.common_dir.join("info/exclude");
    if path.exists() {
        let lines = HOSTS.iter().map(exclude_lines);
        let rest = lines.fold(read(&path)?, |text, ours| text.replace(&ours, ""));
        write(&path, &rest)?;
    }
    if out.json {
        return out.json(&json!({"changed": shown(&changed), "notes": []}));
    }
    list(out, "Restored", &changed)
}

pub fn doctor(repo: &Repository, client: ClientBuilder, out: Output) -> Result<(), Failure> {
    Report::new(repo, client, &Vec::from_iter(&HOSTS)).print(out)
}

/// Git's post-checkout hook: gives a worktree the hooks that the others have.
pub fn into_new_worktree(repo: &Repository) -> Result<(), Failure> {
    for host in &HOSTS {
        let hooked = |top: &PathBuf| has_any_hook(top, host);
        if !repo.root.join(host.settings).exists() && repo.worktrees.iter().any(hooked) {
            let settings = Settings::read(&repo.root, host)?;
            if !settings.is_tracked() {
                settings.add_hooks()?;
                settings.save()?;
            }
        }
    }
    mend(repo, &repo.root)
}

/// Puts git's hooks back in a worktree where husky has taken them over since the install.
pub fn mend(repo: &Repository, worktree: &Path) -> Result<(), Failure> {
    let set = [husky::INSTALLED, "core.hookspath"].map(|key| repo.config.get(key).is_some());
    let scripts = husky::scripts(repo, worktree).filter(|_| set == [true, true]);
    scripts.map_or(Ok(()), |scripts| husky::mend(&scripts))
}

pub fn has_any_hook(directory: &Path, host: &Host) -> bool {
    Settings::read(directory, host).is_ok_and(|it| it.has_any_hook())
}

/// Every file that a host may read this repository's hooks from.
fn all_settings<'a>(repo: &Repository, host: &'a Host) -> Result<Vec<Settings<'a>>, Failure> {
    let mut places = Vec::from_iter(repo.worktrees.iter().map(PathBuf::as_path));
    let root = codex_root(repo).filter(|root| host.name == "codex" && !places.contains(root));
    places.extend(root);
    let of_places = places.iter().map(|place| Settings::read(place, host));
    let of_user = Settings::of_user(repo, host).transpose();
    of_places.chain(of_user).collect()
}

/// Keeps the settings out of `git status`, and out of an agent's `git add --all`.
fn exclude(repo: &Repository, hosts: &[&Host]) -> Result<(), Failure> {
    let path = repo.common_dir.join("info/exclude");
    let text = read(&path)?;
    let lines = hosts.iter().map(|host| exclude_lines(host));
    let missing: String = lines.filter(|lines| !text.contains(lines)).collect();
    write(&path, &(missing + &text))
}

fn exclude_lines(host: &Host) -> String {
    format!("{EXCLUDE_MARK}\n/{}\n", host.settings)
}

fn shown(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|it| it.display().to_string()).collect()
}

fn list(out: Output, verb: &str, changed: &[PathBuf]) -> Result<(), Failure> {
    if changed.is_empty() {
        return out.line("Nothing needed changing.");
    }
    let mut lines = shown(changed).into_iter();
    lines.try_for_each(|path| out.done(&(), &format!("{verb} {path}")))
}
