//! The coding agents that can run a hook, and what their events mean.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

pub struct Host {
    /// As it is typed on the command line.
    pub name: &'static str,
    /// Its settings, from the top of a worktree.
    pub settings: &'static str,
    /// The events to hook, each with its matcher if it has one, and its timeout in the host's unit.
    pub events: &'static [(&'static str, Option<&'static str>, u32)],
    /// Names the directory that the session began in, for a hook.
    pub project_variable: Option<&'static str>,
    /// Each names the session, for a shell command of the agent's.
    pub session_variables: &'static [&'static str],
}

pub const HOSTS: [Host; 3] = [
    Host {
        name: "claude",
        settings: ".claude/settings.local.json",
        events: &[
            ("PreToolUse", Some("*"), 30),
            ("PostToolUse", Some("Read|Bash"), 30),
            ("SubagentStop", None, 30),
            ("SessionEnd", None, 5),
        ],
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        session_variables: &["CLAUDE_CODE_SESSION_ID"],
    },
    Host {
        name: "codex",
        settings: ".codex/hooks.json",
        events: &[
            ("PreToolUse", Some(".*"), 30),
            ("PostToolUse", Some("Bash"), 30),
            ("SubagentStop", None, 30),
            ("SessionEnd", None, 3),
        ],
        project_variable: None,
        session_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    },
    Host {
        name: "gemini",
        settings: ".gemini/settings.json",
        events: &[
            ("BeforeTool", Some(".*"), 30_000),
            ("AfterTool", Some("read_file|run_shell_command"), 30_000),
            ("SessionEnd", None, 5_000),
        ],
        project_variable: Some("GEMINI_PROJECT_DIR"),
        session_variables: &[],
    },
];

/// The headings in a patch of Codex's that name a file.
const PATCH_HEADINGS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

/// Programs that show a file. Codex has no other way to read one.
const READERS: [&str; 8] = ["cat", "sed", "nl", "head", "tail", "less", "more", "bat"];

/// What every host sends on standard input.
#[derive(Deserialize)]
pub struct Event {
    pub session_id: String,
    /// Only inside a subagent.
    pub agent_id: Option<String>,
    pub cwd: PathBuf,
    hook_event_name: String,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
}

pub enum Action {
    /// A tool is about to run, and will edit these paths, which for most tools are none.
    Edit(Vec<String>),
    /// A tool has shown the agent these paths.
    Read(Vec<String>),
    /// The session or the subagent is over.
    End,
    Nothing,
}

impl Event {
    pub fn action(&self) -> Result<Action, String> {
        Ok(match self.hook_event_name.as_str() {
            "PreToolUse" | "BeforeTool" => Action::Edit(self.edited()?),
            "PostToolUse" | "AfterTool" if self.tool_response["error"].is_null() => {
                Action::Read(self.shown())
            }
            "SessionEnd" => Action::End,
            "SubagentStop" if self.agent_id.is_some() => Action::End,
            _ => Action::Nothing,
        })
    }

    /// Whether a shell command is about to run that cannot tell which session it is in.
    pub fn starts_unnamed_shell(&self) -> bool {
        self.hook_event_name == "BeforeTool" && self.tool_name == "run_shell_command"
    }

    fn edited(&self) -> Result<Vec<String>, String> {
        let paths = match self.tool_name.as_str() {
            "Write" | "Edit" | "MultiEdit" | "write_file" | "replace" => self.input("file_path"),
            "NotebookEdit" => self.input("notebook_path"),
            "apply_patch" => patched(self.command()),
            // Codex also applies a patch that is given to its shell.
            "Bash" if self.command().starts_with("apply_patch") => {
                return Ok(patched(self.command()));
            }
            _ => return Ok(Vec::new()),
        };
        if paths.is_empty() {
            return Err(format!("This call of {} names no file.", self.tool_name));
        }
        Ok(paths)
    }

    fn shown(&self) -> Vec<String> {
        match self.tool_name.as_str() {
            "Read" | "read_file" => self.input("file_path"),
            "Bash" | "run_shell_command" => {
                let commands = self.command().split(['|', ';', '&', '\n']);
                let commands = commands.filter_map(shlex::split);
                let reads =
                    |words: &Vec<String>| words.first().is_some_and(|it| READERS.contains(&&**it));
                commands
                    .filter(reads)
                    .flat_map(|words| words.into_iter().skip(1))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn input(&self, field: &str) -> Vec<String> {
        Vec::from_iter(self.tool_input[field].as_str().map(str::to_owned))
    }

    fn command(&self) -> &str {
        self.tool_input["command"]
            .as_str()
            .unwrap_or_default()
            .trim()
    }
}

fn patched(patch: &str) -> Vec<String> {
    let path = |line: &str| {
        let path = PATCH_HEADINGS
            .iter()
            .find_map(|it| line.trim().strip_prefix(it))?;
        Some(path.trim().to_owned())
    };
    patch.lines().filter_map(path).collect()
}
