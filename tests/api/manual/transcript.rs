//! Plays the `console` blocks of a Markdown page through bash.
//!
//! A line that starts with `$ ` is a command, and what follows it is its output. `command &` runs in
//! the background until `wait`, which shows its output.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use fencepost_support::*;

use super::compare::Examples;

pub struct Step {
    pub command: String,
    pub shown: String,
}

pub fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut in_console = false;
    for line in page.lines() {
        if line.trim_start().starts_with("```") {
            in_console = line.trim() == "```console";
        } else if !in_console {
            continue;
        } else if let Some(command) = line.trim_start().strip_prefix("$ ") {
            steps.push(Step {
                command: command.to_owned(),
                shown: String::new(),
            });
        } else {
            let step = steps.last_mut().expect("a block starts with a command");
            let unfinished =
                step.command.ends_with('\\') || step.command.matches('\'').count() % 2 == 1;
            let part = if unfinished {
                &mut step.command
            } else {
                &mut step.shown
            };
            part.push('\n');
            part.push_str(line);
        }
    }
    steps
}

pub struct Session<'a> {
    server: &'a Server,
    /// The variables and functions so far, which every later command starts with.
    definitions: String,
    background: Option<Child>,
    examples: Examples,
}

impl<'a> Session<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self {
            server,
            definitions: String::new(),
            background: None,
            examples: Examples::default(),
        }
    }

    pub fn run(&mut self, step: &Step) -> Result<(), String> {
        let command = self.examples.make_real(&step.command);
        let first_word = command.split_whitespace().next().unwrap_or_default();
        if let Some(show) = declaration(&command) {
            self.definitions += &output_of(self.spawn(&format!("{command}\n{show}")))?;
            return Ok(());
        }
        if let Some(command) = command.strip_suffix(" &") {
            self.background = Some(self.spawn(command));
            return Ok(());
        }
        // A reader sees what a background command did only after it has had time to do it.
        let may_repeat =
            self.background.is_some() && first_word == "curl" && !command.contains(" -d ");
        let start = now();
        loop {
            let child = match first_word {
                "wait" => self
                    .background
                    .take()
                    .ok_or("nothing runs in the background")?,
                _ => self.spawn(&command),
            };
            let outcome =
                output_of(child).and_then(|output| self.examples.compare(&step.shown, &output));
            if outcome.is_ok() || !may_repeat || now() - start > Duration::from_secs(30) {
                return outcome;
            }
            sleep_ms(50);
        }
    }

    fn spawn(&self, command: &str) -> Child {
        Command::new("bash")
            .args([
                "-o",
                "pipefail",
                "-c",
                &format!("{}{command}", self.definitions),
            ])
            .env("FENCEPOST_URL", self.server.url())
            .env("FENCEPOST_KEY", self.server.key())
            .env("no_proxy", "127.0.0.1")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .expect("bash starts")
    }
}

/// If `command` defines a variable or a function, the command that prints what it came to.
fn declaration(command: &str) -> Option<String> {
    let word = command
        .trim_start_matches("export ")
        .split_whitespace()
        .next()?;
    match word.split_once('=') {
        Some((variable, _)) => Some(format!("declare -p {variable}")),
        None => Some(format!("declare -f {}", word.strip_suffix("()")?)),
    }
}

fn output_of(child: Child) -> Result<String, String> {
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    if output.status.success() {
        Ok(printed)
    } else {
        Err(format!("{}: {printed}", output.status))
    }
}
