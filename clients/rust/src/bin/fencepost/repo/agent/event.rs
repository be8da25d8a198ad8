//! What a host sends its hook, and what that means.

use std::path::PathBuf;

use fencepost::Grant;
use serde::Deserialize;
use serde_json::Value;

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
    pub hook_event_name: String,
    #[serde(default)]
    pub tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
    tool_use_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Start,
    BeforeTool,
    AfterTool,
    /// The session or the subagent is over.
    End,
}

impl Event {
    pub fn moment(&self) -> Option<Moment> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Moment::Start,
            "PreToolUse" | "BeforeTool" => Moment::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Moment::AfterTool,
            "SessionEnd" => Moment::End,
            "SubagentStop" if self.agent_id.is_some() => Moment::End,
            _ => return None,
        })
    }

    pub fn failed(&self) -> bool {
        self.hook_event_name == "PostToolUseFailure" || !self.tool_response["error"].is_null()
    }

    pub fn is_shell(&self) -> bool {
        matches!(self.tool_name.as_str(), "Bash" | "run_shell_command")
    }

    /// Whether the tool could change any file, without naming it.
    pub fn is_opaque(&self) -> bool {
        self.is_shell() || self.is_mcp()
    }

    fn is_mcp(&self) -> bool {
        self.tool_name.starts_with("mcp_")
    }

    /// The same before and after one call of a tool.
    pub fn call_id(&self) -> String {
        let call = self.tool_use_id.clone();
        let call = call.unwrap_or_else(|| self.tool_input.to_string());
        format!("{} {call}", self.session_id)
    }

    /// Where the tool's relative paths start.
    pub fn directory(&self) -> PathBuf {
        let inner = self.tool_input["dir_path"].as_str();
        self.cwd.join(inner.unwrap_or_default())
    }

    /// The paths that the tool edits, which for most tools are none.
    pub fn edited(&self) -> Result<Vec<String>, String> {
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

    /// The paths that the tool shows the agent, among other words.
    pub fn shown(&self) -> Vec<String> {
        if matches!(self.tool_name.as_str(), "Read" | "read_file") {
            return self.input("file_path");
        }
        let (mut paths, mut directory) = (Vec::new(), PathBuf::new());
        let commands = self.command().split(['|', ';', '&', '\n']);
        for words in commands
            .filter_map(shlex::split)
            .filter(|_| self.is_shell())
        {
            let writes = |word: &String| word.starts_with('>') || word.starts_with("-i");
            match words.as_slice() {
                [cd, inner] if cd == "cd" => directory.push(inner),
                [program, rest @ ..]
                    if READERS.contains(&&**program) && !rest.iter().any(writes) =>
                {
                    let path = |word| directory.join(word).to_string_lossy().into_owned();
                    paths.extend(rest.iter().map(path));
                }
                _ => {}
            }
        }
        paths
    }

    /// The grants in what an MCP tool answered.
    pub fn grants(&self) -> Vec<Grant> {
        let mut grants = Vec::new();
        if self.is_mcp() {
            collect_grants(&self.tool_response, &mut grants);
        }
        grants
    }

    pub fn command(&self) -> &str {
        let command = self.tool_input["command"].as_str();
        command.unwrap_or_default().trim()
    }

    fn input(&self, field: &str) -> Vec<String> {
        Vec::from_iter(self.tool_input[field].as_str().map(str::to_owned))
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

/// Each host wraps a tool's answer in its own way, as JSON or as text with JSON in it.
fn collect_grants(value: &Value, grants: &mut Vec<Grant>) {
    grants.extend(Grant::deserialize(value).ok());
    match value {
        Value::Object(fields) => fields.values().for_each(|it| collect_grants(it, grants)),
        Value::Array(items) => items.iter().for_each(|it| collect_grants(it, grants)),
        Value::String(text) => {
            let json = text.find('{').map_or("", |start| &text[start..]);
            if let Some(Ok(inner)) = serde_json::Deserializer::from_str(json).into_iter().next() {
                collect_grants(&inner, grants);
            }
        }
        _ => {}
    }
}
