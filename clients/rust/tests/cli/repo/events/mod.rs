//! Agents that send their hook the events which the real hosts sent. `npm run test:hosts` records
//! those in the files beside this one.

use fencepost_support::{Value, json, unique, with};

use super::Project;
use crate::stage::{Ran, Running};

pub const HOSTS: [&str; 3] = ["claude", "codex", "gemini"];

const CLAUDE: &str = include_str!("claude.jsonl");
const GEMINI_SHELL: &str =
    "GEMINI_CLI=1 GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=";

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

    fn editing(self, file: &str) -> (&'static str, Value) {
        match self.host {
            "claude" => ("Edit", json!({"file_path": self.path(file)})),
            "codex" => patch(&format!("*** Update File: {file}\n@@\n-a\n+b")),
            _ => ("replace", json!({"file_path": file})),
        }
    }

    pub fn begin_edit(self, file: &str) -> Running {
        let (tool, input) = self.editing(file);
        self.before(tool, input)
    }

    /// Only asks whether it may.
    pub fn edit(self, file: &str) -> Ran {
        self.begin_edit(file).finish()
    }

    /// A whole edit, which has to be allowed, and puts `text` in the file.
    #[track_caller]
    pub fn change(self, file: &str, text: &str) {
        self.edit(file).ok();
        let stage = &self.project.stage;
        stage.write(&format!("{}/{file}", self.worktree), &format!("{text}\n"));
        let (tool, input) = self.editing(file);
        assert_eq!(self.after(tool, input), "");
    }

    pub fn patch(self, hunks: &str) -> Running {
        let (tool, input) = patch(hunks);
        self.before(tool, input)
    }

    pub fn read(self, file: &str) {
        let (tool, input) = match self.host {
            "claude" => ("Read", json!({"file_path": self.path(file)})),
            "codex" => (
                "Bash",
                json!({"command": format!("sed -n '1,200p' {file}")}),
            ),
            _ => ("read_file", json!({"file_path": file})),
        };
        self.before(tool, input.clone()).finish().ok();
        self.after(tool, input);
    }

    /// Runs `command` as the host's shell tool would, between the hooks.
    pub fn shell(self, command: &str) -> Ran {
        self.shell_and_news(command).0
    }

    /// The same, and what the hook then tells the model.
    pub fn shell_and_news(self, command: &str) -> (Ran, String) {
        let (tool, variable) = match self.host {
            "claude" => ("Bash", format!("CLAUDE_CODE_SESSION_ID={}", self.session)),
            "codex" => ("Bash", format!("CODEX_SESSION_ID={}", self.session)),
            _ => ("run_shell_command", GEMINI_SHELL.to_owned()),
        };
        let input = json!({"command": command});
        let before = self.before(tool, input.clone()).finish();
        if !before.status.success() {
            return (before, String::new());
        }
        let script = format!("export {} {variable}; {command}", self.variables);
        let ran = self.project.sh(self.worktree, &script);
        let news = match self.host == "claude" && !ran.status.success() {
            true => news(self.send("PostToolUseFailure", tool, input, &[])),
            false => self.after(tool, input),
        };
        (ran, news)
    }

    /// Tells the hook that the MCP tool `acquire_lease` has answered with this grant.
    pub fn acquired(self, grant: &Value) {
        let tool = match self.host {
            "gemini" => "mcp_fencepost_acquire_lease",
            _ => "mcp__fencepost__acquire_lease",
        };
        let token = grant["token"].to_string();
        let fill = [
            ("the-lease", grant["lease"].as_str().unwrap()),
            (
                "the-grants-made-up-secret",
                grant["secret"].as_str().unwrap(),
            ),
            ("1111111111111111", &token),
        ];
        news(self.send(self.events()[1], tool, json!({}), &fill));
    }

    /// What the model is told as its session starts.
    pub fn start(self) -> String {
        news(self.send("SessionStart", "", Value::Null, &[]))
    }

    pub fn end(self) {
        let name = self.subagent.map_or("SessionEnd", |_| "SubagentStop");
        assert_eq!(self.send(name, "", Value::Null, &[]).finish().ok(), "");
    }

    pub fn before(self, tool: &str, input: Value) -> Running {
        self.send(self.events()[0], tool, input, &[])
    }

    pub fn after(self, tool: &str, input: Value) -> String {
        news(self.send(self.events()[1], tool, input, &[]))
    }

    fn events(self) -> [&'static str; 2] {
        match self.host {
            "gemini" => ["BeforeTool", "AfterTool"],
            _ => ["PreToolUse", "PostToolUse"],
        }
    }

    fn path(self, file: &str) -> Value {
        json!(self.project.stage.path(self.worktree).join(file))
    }

    /// The recorded event of this name and tool, or else the nearest to it.
    fn recorded(self, name: &str, tool: &str) -> Value {
        let own = match self.host {
            "claude" => CLAUDE,
            "codex" => include_str!("codex.jsonl"),
            _ => include_str!("gemini.jsonl"),
        };
        let lines = own.lines().chain(CLAUDE.lines());
        let events = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        let named = events.filter(|event| event["hook_event_name"] == name);
        named.min_by_key(|it| it["tool_name"] != tool).unwrap()
    }

    fn send(self, name: &str, tool: &str, input: Value, fill: &[(&str, &str)]) -> Running {
        let mut event = self.recorded(name, tool);
        if event["tool_name"] == tool {
            event["tool_input"] = with(&event["tool_input"], input);
        } else if !tool.is_empty() {
            event = with(&event, json!({"tool_name": tool, "tool_input": input}));
        }
        if let Some(id) = event.get_mut("tool_use_id") {
            *id = json!(format!("{:?} {tool}", self.subagent));
        }
        let who = json!({"session_id": self.session, "agent_id": self.subagent});
        let event = with(&with(&event, who), json!({"cwd": self.path("")})).to_string();
        let event = fill.iter().fold(event, |it, (a, b)| it.replace(a, b));
        let file = unique("event");
        self.project.stage.write(&file, &event);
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

fn patch(hunks: &str) -> (&'static str, Value) {
    let patch = format!("*** Begin Patch\n{hunks}\n*** End Patch\n");
    ("apply_patch", json!({"command": patch}))
}

/// What a hook adds to the model's context. If it adds nothing, this is its complaint.
fn news(hook: Running) -> String {
    let Ran { stdout, stderr, .. } = hook.finish().exits(0);
    if stdout.is_empty() {
        return stderr;
    }
    let answer: Value = serde_json::from_str(&stdout).unwrap();
    let context = &answer["hookSpecificOutput"]["additionalContext"];
    context.as_str().unwrap().to_owned()
}
