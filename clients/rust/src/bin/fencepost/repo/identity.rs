//! Who is asking. An agent has to be one holder in its hooks, in its shell and in git's hooks.

use std::path::Path;

use super::hosts::{HOSTS, Host};
use super::notes::{Note, fingerprint};
use super::repository::Repository;

#[derive(Clone)]
pub struct Identity {
    pub name: String,
    /// The agents that started it, whose holds it may edit under.
    pub parents: Vec<String>,
}

impl Identity {
    pub fn named(name: String) -> Self {
        let parents = Vec::new();
        Self { name, parents }
    }

    /// The agent of a hook's event.
    pub fn of_agent(host: &Host, session: &str, subagent: Option<&str>) -> Self {
        let own = session_name(host, session);
        // An agent that another started has that one's variables too, and its shell goes by
        // whichever comes first. As a subagent of that one, it is not in its own shell's way.
        let mut earlier = HOSTS.iter().take_while(|it| it.name != host.name);
        let agent = match (variable("FENCEPOST_HOLDER"), earlier.find_map(session_of)) {
            (Some(name), _) => Self::named(name),
            (None, Some(starter)) => Self::named(starter).subagent(&own),
            (None, None) => Self::named(own),
        };
        subagent.into_iter().fold(agent, Self::subagent)
    }

    /// The agent whose shell this command runs in, if anything says so.
    pub fn of_shell(repo: &Repository) -> Option<Self> {
        // Gemini CLI does not tell its shell the session, so its hook leaves a note.
        let noted =
            || variable("GEMINI_CLI").and_then(|_| Note::shell_user(repo, &repo.root).read());
        let name = variable("FENCEPOST_HOLDER").or_else(|| HOSTS.iter().find_map(session_of));
        name.or_else(noted).map(Self::named)
    }

    /// Whoever runs this command: an agent, or else the worktree's person.
    pub fn of_command(repo: &Repository) -> Self {
        Self::of_shell(repo).unwrap_or_else(|| Self::of_worktree(&repo.root))
    }

    /// Whoever works in this worktree and has no other name.
    fn of_worktree(top: &Path) -> Self {
        let machine = hostname::get().unwrap_or_default();
        let directory = top.file_name().unwrap_or_default();
        let suffix = fingerprint(&*top.to_string_lossy()) >> 40;
        Self::named(format!(
            "{:.64}:{:.40}-{suffix:06x}",
            machine.to_string_lossy(),
            directory.to_string_lossy()
        ))
    }

    /// Whether `holder` is this one or one of its subagents.
    pub fn includes(&self, holder: &str) -> bool {
        holder == self.name || holder.starts_with(&self.subagent_prefix())
    }

    fn subagent(mut self, id: &str) -> Self {
        let name = self.subagent_prefix() + id;
        self.parents.push(std::mem::replace(&mut self.name, name));
        self
    }

    fn subagent_prefix(&self) -> String {
        format!("{}/subagent-", self.name)
    }
}

fn session_of(host: &Host) -> Option<String> {
    let session = host.session_variables.iter().find_map(|it| variable(it))?;
    Some(session_name(host, &session))
}

fn session_name(host: &Host, session: &str) -> String {
    format!("{}-{session}", host.name)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
