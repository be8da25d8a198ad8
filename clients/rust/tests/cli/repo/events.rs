//! Agents that send their hook the events which each host documents.

use fencepost_support::{Value, json, unique, with};

use super::Project;
use crate::stage::{Ran, Running};

pub const HOSTS: [&str; 3] = ["claude", "codex", "gemini"];

#[derive(Clone, Copy)]
pub struct Agent<'a> {
    project: &'a Project,
    host: &'a str,
    session: &'a str,
    worktree: &'a str,
    subagent: Option<&'a str>,
    /// Assignments for the host's environment.
    variables: &'a str,
}

impl Project {
    pub fn agent<'a>(&'a self, host: &'a str, session: &'a str, worktree: &'a str) -> Agent<'a> {
        Agent {
            project: self,
            host,
            session,
            worktree,
            subagent: None,
            variables: "",
        }
    }
}

impl<'a> Agent<'a> {
    pub fn subagent(self, id: &'a str) -> Self {
        Self {
            subagent: Some(id),
            ..self
        }
    }

    pub fn with(self, variables: &'a str) -> Self {
        Self { variables, ..self }
    }

    pub fn begin_edit(self, file: &str) -> Running {
        let path = self.path(file);
        match self.host {
            "claude" => self.before(
                "Edit",
                json!({"file_path": path, "old_string": "a", "new_string": "b"}),
            ),
            "codex" => self.patch(&format!("*** Update File: {file}\n@@\n-a\n+b")),
            _ => self.before(
                "replace",
                json!({"file_path": file, "old_string": "a", "new_string": "b"}),
            ),
        }
    }

    pub fn edit(self, file: &str) -> Ran {
        self.begin_edit(file).finish()
    }

    pub fn patch(self, hunks: &str) -> Running {
        let patch = format!("*** Begin Patch\n{hunks}\n*** End Patch\n");
        self.before("apply_patch", json!({"command": patch}))
    }

    pub fn read(self, file: &str) {
        let (event, tool, input) = match self.host {
            "claude" => ("PostToolUse", "Read", json!({"file_path": self.path(file)})),
            "codex" => (
                "PostToolUse",
                "Bash",
                json!({"command": format!("sed -n '1,200p' {file}")}),
            ),
            _ => ("AfterTool", "read_file", json!({"file_path": file})),
        };
        self.before(tool, input.clone()).finish().ok();
        let response = if self.host == "codex" {
            json!("text")
        } else {
            json!({})
        };
        let fields = json!({"tool_name": tool, "tool_input": input, "tool_response": response});
        self.send(event, fields).finish().ok();
    }

    /// Runs `command` as the host's shell tool would, after the hook.
    pub fn shell(self, command: &str) -> Ran {
        let (tool, variable) = match self.host {
            "claude" => ("Bash", format!("CLAUDE_CODE_SESSION_ID={}", self.session)),
            "codex" => ("Bash", format!("CODEX_SESSION_ID={}", self.session)),
            _ => ("run_shell_command", "GEMINI_CLI=1".to_owned()),
        };
        self.before(tool, json!({"command": command})).finish().ok();
        let script = format!("export {} {variable}; {command}", self.variables);
        self.project.sh(self.worktree, &script)
    }

    pub fn end(self) {
        let ending = match self.subagent {
            Some(_) => self.send("SubagentStop", json!({"stop_hook_active": false})),
            None => self.send("SessionEnd", json!({"reason": "other"})),
        };
        assert_eq!(ending.finish().ok(), "");
    }

    pub fn before(self, tool: &str, input: Value) -> Running {
        let event = if self.host == "gemini" {
            "BeforeTool"
        } else {
            "PreToolUse"
        };
        self.send(event, json!({"tool_name": tool, "tool_input": input}))
    }

    fn path(self, file: &str) -> Value {
        json!(self.project.stage.path(self.worktree).join(file))
    }

    fn send(self, name: &str, fields: Value) -> Running {
        let mut event = json!({"session_id": self.session, "transcript_path": "transcript.jsonl",
            "cwd": self.path(""), "hook_event_name": name});
        if let Some(id) = self.subagent {
            event = with(
                &event,
                json!({"agent_id": id, "agent_type": "general-purpose"}),
            );
        }
        let file = unique("event");
        self.project
            .stage
            .write(&file, &with(&event, fields).to_string());
        let Self {
            host, variables, ..
        } = self;
        let project = match host {
            "claude" => "CLAUDE_PROJECT_DIR=$PWD",
            "gemini" => "GEMINI_PROJECT_DIR=$PWD",
            _ => "",
        };
        let script = format!("{variables} {project} fencepost repo hook {host} < ~/{file}");
        self.project.start(self.worktree, &script)
    }
}
