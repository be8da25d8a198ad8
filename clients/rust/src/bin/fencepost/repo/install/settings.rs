//! A coding agent's settings file, edited so that the user's order, spacing and comments stay.

use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::files::{failed, read, write};
use crate::exit::Failure;
use crate::repo::git::Git;
use crate::repo::hosts::Host;
use crate::repo::repository::{Repository, bad_config};

pub struct Settings<'a> {
    pub path: PathBuf,
    host: &'a Host,
    command: String,
    before: String,
    root: CstRootNode,
}

impl<'a> Settings<'a> {
    pub fn read(directory: &Path, host: &'a Host) -> Result<Self, Failure> {
        let path = directory.join(host.settings);
        let before = read(&path)?;
        let root = CstRootNode::parse(&before, &ParseOptions::default());
        let root = root.map_err(|error| malformed(&path, &format!("is not JSON: {error}")))?;
        Ok(Self {
            path,
            host,
            command: format!("fencepost repo hook {}", host.name),
            before,
            root,
        })
    }

    /// Gemini CLI reads a project's settings only in the directory that it starts in. The user's
    /// own reach every directory, so there the hook is for one repository, and harmless in others.
    pub fn of_user(repo: &Repository, host: &'a Host) -> Result<Option<Self>, Failure> {
        let home = std::env::var_os("GEMINI_CLI_HOME").map(PathBuf::from);
        let home = home.or_else(std::env::home_dir);
        let Some(home) = home.filter(|it| host.name == "gemini" && it.join(".gemini").is_dir())
        else {
            return Ok(None);
        };
        let mut settings = Self::read(&home, host)?;
        let place = repo.common_dir.to_string_lossy();
        let place = shlex::try_quote(&place).unwrap_or_default();
        let absent = format!("[ ! -d {place} ] || ! command -v fencepost >/dev/null");
        settings.command = format!("{absent} || {} {place}", settings.command);
        Ok(Some(settings))
    }

    pub fn is_tracked(&self) -> bool {
        let directory = self.path.ancestors().nth(2).unwrap_or(&self.path);
        Git::at(directory).succeeds(&["ls-files", "--error-unmatch", self.host.settings])
    }

    pub fn has_hooks(&self) -> bool {
        let mut events = self.host.events.iter();
        events.all(|&(event, matcher, _)| self.has_hook(event, matcher))
    }

    pub fn has_any_hook(&self) -> bool {
        self.command_in_use().is_some()
    }

    /// Adds those that are missing, and replaces those that do not match every tool.
    pub fn add_hooks(&self) -> Result<(), Failure> {
        let misshapen = || malformed(&self.path, "does not keep lists of hooks under \"hooks\"");
        let top = self.root.object_value_or_create().ok_or_else(misshapen)?;
        let events = top.object_value_or_create("hooks").ok_or_else(misshapen)?;
        let command = self.command_in_use().unwrap_or(self.command.clone());
        for &(event, matcher, timeout) in self.host.events {
            if self.has_hook(event, matcher) {
                continue;
            }
            let (outdated, command) = (self.hooks(event), command.clone());
            let hooks = json!([{"type": "command", "command": command, "timeout": timeout}]);
            let group = match matcher {
                Some(matcher) => json!({"matcher": matcher, "hooks": hooks}),
                None => json!({"hooks": hooks}),
            };
            events
                .array_value_or_create(event)
                .ok_or_else(misshapen)?
                .append(group);
            outdated.into_iter().for_each(|hook| self.remove(hook));
        }
        Ok(())
    }

    pub fn remove_hooks(&self) {
        for (event, ..) in self.host.events {
            let hooks = self.hooks(event).into_iter();
            hooks.for_each(|hook| self.remove(hook));
        }
    }

    /// Removes a hook, and each list or object that is empty for it.
    fn remove(&self, hook: CstNode) {
        let mut gone = hook;
        while let Some(parent) = gone.parent().filter(|it| !it.is_root()) {
            let has_others = parent.children_exclude_trivia_and_tokens().len() > 1;
            let is_group = parent.as_object().is_some_and(|it| is_group(&it));
            if has_others && !parent.is_object_prop() && !is_group {
                break;
            }
            gone = parent.into();
        }
        match gone
            .as_object()
            .filter(|it| it.parent().is_some_and(|it| it.is_root()))
        {
            Some(_) => self.root.clear_children(),
            None => gone.remove(),
        }
    }

    /// Writes what has changed, and then gives the path. A file with nothing left is removed.
    pub fn save(self) -> Result<Option<PathBuf>, Failure> {
        match self.root.to_string() {
            text if text == self.before => return Ok(None),
            text if text.is_empty() => {
                fs::remove_file(&self.path).map_err(failed("remove", &self.path))?;
                // This fails, as it should, unless the directory is empty.
                let _ = self.path.parent().map(fs::remove_dir);
            }
            text => write(&self.path, &text)?,
        }
        Ok(Some(self.path))
    }

    fn command_in_use(&self) -> Option<String> {
        let mut hooks = self.host.events.iter().flat_map(|it| self.hooks(it.0));
        let hook = hooks.next()?.to_serde_value()?;
        Some(hook["command"].as_str()?.to_owned())
    }

    fn has_hook(&self, event: &str, matcher: Option<&str>) -> bool {
        let group = |hook: &CstNode| CstNode::from(hook.ancestors().nth(2)?).to_serde_value();
        let mut groups = self.hooks(event).into_iter().filter_map(|it| group(&it));
        groups.any(|group| matcher.is_none() || group["matcher"].as_str() == matcher)
    }

    /// Our hooks for `event`, also where the user has put a path or a variable before the command.
    fn hooks(&self, event: &str) -> Vec<CstNode> {
        let elements = |list: Option<CstArray>| list.map(|it| it.elements()).unwrap_or_default();
        let events = self
            .root
            .object_value()
            .and_then(|top| top.object_value("hooks"));
        let groups = elements(events.and_then(|events| events.array_value(event)));
        let groups = groups.iter().filter_map(CstNode::as_object);
        let hooks = groups.flat_map(|group| elements(group.array_value("hooks")));
        let ours = |hook: &CstNode| {
            let hook = hook.to_serde_value().unwrap_or_default();
            hook["command"]
                .as_str()
                .is_some_and(|it| it.contains(&self.command))
        };
        hooks.filter(ours).collect()
    }
}

/// Whether this is a matcher with its hooks, which is nothing without them.
fn is_group(object: &CstObject) -> bool {
    object.array_value("hooks").is_some()
}

fn malformed(path: &Path, flaw: &str) -> Failure {
    let detail = format!("{} {flaw}. Mend it, then try again.", path.display());
    bad_config(detail)
}

/// Where Codex reads the hooks of every worktree: beside the shared `.git`, if that is a checkout
/// or stands for one. Otherwise each worktree has its own.
pub fn codex_root(repo: &Repository) -> Option<&Path> {
    let root = repo.common_dir.parent()?;
    let common_dir = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
    let found = root
        .join(".git")
        .exists()
        .then(|| Git::apart(root).read(&common_dir));
    (Path::new(&found?.ok()?) == repo.common_dir).then_some(root)
}
