//! Who is asking. An agent has to be one holder in its hooks, in its shell and in git's hooks.

use std::path::Path;

use super::hosts::HOSTS;
use super::record::fingerprint;

pub struct Identity {
    pub name: String,
    /// The holders whose holds it may edit under: a subagent's parent, and its worktree.
    pub parents: Vec<String>,
}

impl Identity {
    /// The agent of a hook's event.
    pub fn of_agent(host: &str, session: &str, subagent: Option<&str>, worktree: &Path) -> Self {
        let session = variable("FENCEPOST_HOLDER").unwrap_or_else(|| session_name(host, session));
        let mut agent = Self::named(Some(session), worktree);
        if let Some(id) = subagent {
            agent.parents.push(agent.name.clone());
            agent.name = subagent_prefix(&agent.name) + id;
        }
        agent
    }

    /// This holder, or with no name the worktree itself.
    pub fn named(name: Option<String>, worktree: &Path) -> Self {
        let worktree = worktree_name(worktree);
        Self {
            parents: Vec::from_iter(name.is_some().then(|| worktree.clone())),
            name: name.unwrap_or(worktree),
        }
    }

    /// Whether `holder` is this one or one of its subagents.
    pub fn includes(&self, holder: &str) -> bool {
        holder == self.name || holder.starts_with(&subagent_prefix(&self.name))
    }
}

/// The holder that this command's environment names.
pub fn from_environment() -> Option<String> {
    variable("FENCEPOST_HOLDER").or_else(|| {
        HOSTS.iter().find_map(|host| {
            let session = host.session_variables.iter().find_map(|it| variable(it))?;
            Some(session_name(host.name, &session))
        })
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn session_name(host: &str, session: &str) -> String {
    format!("{host}-{session}")
}

fn subagent_prefix(parent: &str) -> String {
    format!("{parent}/subagent-")
}

fn worktree_name(top: &Path) -> String {
    let machine = hostname::get().unwrap_or_default();
    let directory = top.file_name().unwrap_or_default();
    let suffix = fingerprint(&top.to_string_lossy()) >> 40;
    format!(
        "{:.64}:{:.40}-{suffix:06x}",
        machine.to_string_lossy(),
        directory.to_string_lossy()
    )
}
