//! A coding agent's settings file, edited so that the user's order, spacing and comments stay.

use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::{failed, read, write};
use crate::exit::{BAD_SETTING, Failure};
use crate::repo::hosts::Host;

pub struct Settings<'a> {
    pub path: PathBuf,
    host: &'a Host,
    before: String,
    root: CstRootNode,
}

impl<'a> Settings<'a> {
    pub fn read(worktree: &Path, host: &'a Host) -> Result<Self, Failure> {
        let path = worktree.join(host.settings);
        let before = read(&path)?.unwrap_or_default();
        let root = CstRootNode::parse(&before, &ParseOptions::default());
        let root = root.map_err(|error| malformed(&path, &format!("is not JSON: {error}")))?;
        Ok(Self {
            path,
            host,
            before,
            root,
        })
    }

    pub fn has_hooks(&self) -> bool {
        self.host
            .events
            .iter()
            .all(|(event, ..)| self.has_hook(event))
    }

    pub fn add_hooks(&self) -> Result<(), Failure> {
        let misshapen = || malformed(&self.path, "does not keep lists of hooks under \"hooks\"");
        let top = self.root.object_value_or_create().ok_or_else(misshapen)?;
        let events = top.object_value_or_create("hooks").ok_or_else(misshapen)?;
        for &(event, matcher, timeout) in self.host.events {
            if self.has_hook(event) {
                continue;
            }
            let command = self.command();
            let hooks = json!([{"type": "command", "command": command, "timeout": timeout}]);
            let group = match matcher {
                Some(matcher) => json!({"matcher": matcher, "hooks": hooks}),
                None => json!({"hooks": hooks}),
            };
            events
                .array_value_or_create(event)
                .ok_or_else(misshapen)?
                .append(group);
        }
        Ok(())
    }

    /// Removes the hooks, and each list or object that is empty for it.
    pub fn remove_hooks(&self) {
        for (event, ..) in self.host.events {
            for hook in self.hooks(event) {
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

    fn command(&self) -> String {
        format!("fencepost repo hook {}", self.host.name)
    }

    fn has_hook(&self, event: &str) -> bool {
        !self.hooks(event).is_empty()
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
                .is_some_and(|it| it.contains(&self.command()))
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
    Failure::Coded(BAD_SETTING, "bad_config", detail)
}
