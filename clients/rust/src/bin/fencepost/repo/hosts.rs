//! The coding agents that can run a hook.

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
    /// Follows any advice to run a command.
    pub caveat: &'static str,
}

pub const HOSTS: [Host; 3] = [
    Host {
        name: "claude",
        settings: ".claude/settings.local.json",
        events: &[
            ("SessionStart", None, 30),
            ("PreToolUse", Some("*"), 30),
            ("PostToolUse", Some("*"), 30),
            ("PostToolUseFailure", Some("*"), 30),
            ("SubagentStop", None, 30),
            ("SessionEnd", None, 5),
        ],
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        session_variables: &["CLAUDE_CODE_SESSION_ID"],
        caveat: "",
    },
    Host {
        name: "codex",
        settings: ".codex/hooks.json",
        events: &[
            ("SessionStart", None, 30),
            ("PreToolUse", Some(".*"), 30),
            ("PostToolUse", Some(".*"), 30),
            ("SubagentStop", None, 30),
            ("SessionEnd", None, 3),
        ],
        project_variable: None,
        session_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
        caveat: " A sandbox blocks `fencepost`, and git commands that write. If you are in one, ask \
                 for approval to run them outside it, or leave them to the user.",
    },
    Host {
        name: "gemini",
        settings: ".gemini/settings.json",
        events: &[
            ("SessionStart", None, 30_000),
            ("BeforeTool", Some(".*"), 30_000),
            ("AfterTool", Some(".*"), 30_000),
            ("SessionEnd", None, 5_000),
        ],
        project_variable: Some("GEMINI_PROJECT_DIR"),
        session_variables: &[],
        caveat: "",
    },
];
