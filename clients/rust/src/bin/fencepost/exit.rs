//! Why a command fails, and the exit code for each reason.

use std::io;

use fencepost::{Error, Problem};
use serde_json::{Value, json, to_string};

pub const HELP: &str = "\
Exit codes:
    0  done
    1  work: tasks are left failed or blocked. tasks wait: it failed or was cancelled
    2  bad command line
   65  refused for another reason
   66  no such lease, task, value or key
   69  service unavailable
   73  lease already completed, or queue drained
   74  local input or output failed
   75  lease held by another, no task ready, or task not finished
   76  fenced: the grant is over
   77  API key refused
   78  settings missing or malformed
  124  run: --max-hold passed
  126  run: command could not be started
  127  run: command not found
Otherwise run exits as its command did, with 128+N for signal N.";

pub const REFUSED: u8 = 65;
pub const HELD: u8 = 75;
pub const FENCED: u8 = 76;
pub const BAD_SETTING: u8 = 78;

/// The flag for each field that a refusal can name.
const FLAGS: [(&str, &str); 19] = [
    ("ttl_ms", "--ttl"),
    ("reserve_ms", "--reserve"),
    ("reserve_for", "--reserve-for"),
    ("takeover", "--takeover"),
    ("if_token", "--if-token"),
    ("token_floor", "--token-floor"),
    ("holder", "--holder"),
    ("meta", "--meta"),
    ("status", "--status"),
    ("retry_ms", "--retry"),
    ("delay_ms", "--delay"),
    ("reason", "--reason"),
    ("prefixes", "--prefix"),
    ("until", "--until"),
    ("concurrency", "--concurrency"),
    ("count", "--rate"),
    ("per_ms", "--rate"),
    ("keep_ms", "--keep"),
    ("older_than_ms", "--older-than"),
];

/// The service speaks of its own fields. This names the flag that stands for the one at issue.
fn hint(problem: &Problem) -> Option<String> {
    let named = problem.fields.get("field").and_then(Value::as_str);
    let (field, flag) = match problem.code.as_str() {
        "held" | "no_task" => ("wait_ms", "--wait"),
        "not_empty" => ("replace", "--replace"),
        "task_exists" => ("if_exists", "--if-exists"),
        _ => *FLAGS.iter().find(|(field, _)| named == Some(field))?,
    };
    (problem.detail.contains(field)).then(|| format!(" The flag for `{field}` is {flag}."))
}

pub enum Failure {
    Client(Error),
    /// A write whose outcome is unknown, and the number under which to send it again.
    Unsettled(Error, u64),
    Usage(String),
    NotFound(String),
    Io(String, io::Error),
    CannotStart(String, io::Error),
    /// This lease's deadline came too near for a job to go on.
    Unrenewed(String),
    MaxHold,
    /// A refusal of the command's own: its exit code, its `code`, and what to tell the user.
    Coded(u8, &'static str, String),
    /// An exit code that needs no words: a job's own, or that for a signal.
    Status(u8),
}

impl Failure {
    pub fn signal(number: i32) -> Self {
        Self::Status(u8::try_from(128 + number).unwrap_or(u8::MAX))
    }

    /// For `map_err`, with what was being done.
    pub fn io(doing: &str) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io(doing.to_owned(), error)
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Client(error) | Self::Unsettled(error, _) => match (error, error.code()) {
                (Error::Unavailable(_), _) => 69,
                (Error::Completed(_), _) => 73,
                (Error::Held(_), _) => HELD,
                (Error::Fenced(_), _) => FENCED,
                (_, "task_failed" | "task_cancelled") => 1,
                (_, "unauthorized" | "forbidden") => 77,
                (Error::Config(_), _) | (_, "not_configured") => BAD_SETTING,
                _ => REFUSED,
            },
            Self::Usage(_) => 2,
            Self::NotFound(_) => 66,
            Self::Io(..) => 74,
            Self::Unrenewed(_) => FENCED,
            Self::MaxHold => 124,
            Self::CannotStart(_, error) if error.kind() == io::ErrorKind::NotFound => 127,
            Self::CannotStart(..) => 126,
            Self::Coded(status, ..) | Self::Status(status) => *status,
        }
    }

    /// The failure for people, and as JSON for programs, unless there is nothing to say.
    pub fn describe(&self) -> Option<(String, String)> {
        let (code, detail) = match self {
            Self::Client(error) => {
                let mut problem = error.problem().clone();
                problem.detail.extend(hint(error.problem()));
                return Some((problem.to_string(), to_string(&problem).ok()?));
            }
            Self::Unsettled(error, seq) => {
                let mut problem = error.problem().clone();
                problem.fields.insert("seq".to_owned(), json!(seq));
                let advice = format!("To send it again safely, add --seq {seq}.");
                return Some((format!("{error} {advice}"), to_string(&problem).ok()?));
            }
            Self::Usage(detail) => ("usage", detail.clone()),
            Self::NotFound(detail) => ("not_found", detail.clone()),
            Self::Io(doing, error) => ("io", format!("Cannot {doing}: {error}.")),
            Self::CannotStart(program, error) => ("cannot_start", format!("{program}: {error}.")),
            Self::Unrenewed(lease) => (
                "deadline_passed",
                format!("Lease {lease:?} was not renewed in time, so the command was stopped."),
            ),
            Self::MaxHold => (
                "max_hold",
                "The command was stopped at --max-hold.".to_owned(),
            ),
            Self::Coded(_, code, detail) => (*code, detail.clone()),
            Self::Status(_) => return None,
        };
        let problem = json!({"code": code, "detail": detail, "may_have_applied": false});
        Some((format!("{code}: {detail}"), problem.to_string()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Client(error)
    }
}
