//! Listing and calling the tools that [`TOOLS`] declares.

use serde_json::value::RawValue;

use super::call::ToolCall;
use super::result::{self, ToolResult};
use super::rpc::{self, Call, Fault};
use super::{reads, resume, tasks};
use crate::protocol::access::Caller;
use crate::protocol::answer::Answer;
use crate::protocol::fields::Fields;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Kind;
use crate::protocol::tools::{self, Action, Presence, TOOLS};
use crate::service::Service;

/// Each of [`TOOLS`] as `tools/list` gives it, in the same order. `npm run generate` writes it.
const DEFINITIONS: &str = include_str!("tools.json");
/// Several hosts end a call at 60 s, and the last query of a wait may take 10 s.
const LONGEST_WAIT_MS: u64 = 45_000;

pub struct Tool(&'static tools::Tool);

/// The definitions of the tools that the caller's role allows.
pub fn list(caller: &Caller) -> Vec<&'static RawValue> {
    let definitions: Vec<&RawValue> = serde_json::from_str(DEFINITIONS).unwrap_or_default();
    (TOOLS.iter().zip(definitions))
        .filter(|(tool, _)| caller.require_role(tool.action.kind().role()).is_ok())
        .map(|(_, definition)| definition)
        .collect()
}

/// The tool that a `tools/call` asks for.
pub fn named_in(call: &Call) -> Result<Tool, Fault> {
    let name = (call.text("name"))
        .ok_or_else(|| Fault::new(rpc::INVALID_PARAMS, "`params.name` must be a tool's name."))?;
    let tool = TOOLS.iter().find(|tool| tool.name == name);
    tool.map(Tool).ok_or_else(|| {
        let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        let names = names.join(", ");
        let message = format!("There is no tool {}. The tools are: {names}.", quote(&name));
        // Older clients read the body of a 200 only, and the model needs these words.
        Fault {
            status: 200,
            ..Fault::new(rpc::INVALID_PARAMS, message)
        }
    })
}

impl Tool {
    /// The call's result. Every refusal is one too, but that of a deleted key.
    pub async fn call(
        &self,
        service: &Service<'_>,
        arguments: Option<&str>,
    ) -> Result<ToolResult, Refusal> {
        let call = self.admit(arguments.unwrap_or("{}"));
        let outcome = match &call {
            Ok(call) => run(service, call).await,
            Err(refusal) => Err(refusal.clone()),
        };
        match outcome {
            Err(refusal) if refusal.code != Code::Unauthorized => {
                service.require_live_key().await?;
                service.report(&refusal);
                Ok(result::of_refusal(call.as_ref().ok(), &refusal))
            }
            outcome => outcome,
        }
    }

    /// Holds the arguments to those that the tool offers. Their operation validates the values.
    fn admit<'a>(&self, json: &'a str) -> Result<ToolCall<'a>, Refusal> {
        let action = self.0.action;
        let offered = || (self.0.arguments.iter()).filter(|it| !it.name.contains('.'));
        let names: Vec<_> = offered().map(|argument| argument.name).collect();
        let mut arguments = Fields::from_json("`arguments`", json)?;
        arguments.only(&names, action.kind().operation().input.ignored)?;
        for argument in offered() {
            match (arguments.raw(argument.name), argument.presence) {
                (Some(_), _) => {}
                (None, Presence::Required) => {
                    return Err(Refusal::invalid(argument.name, "is required."));
                }
                (None, Presence::Defaulted(json)) => arguments.set_default(argument.name, json),
                // A null may be no field of the operation that the others choose.
                (None, _) => arguments.remove(argument.name),
            }
        }
        let mut call = ToolCall { action, arguments };
        let too_long = LONGEST_WAIT_MS..=*limits::WAIT_MS.end();
        if (call.get("wait_ms")).is_some_and(|ms| too_long.contains(&ms)) {
            call.arguments.remove("wait_ms");
            call.arguments.push("wait_ms", &LONGEST_WAIT_MS.into());
        }
        Ok(call)
    }
}

async fn run(service: &Service<'_>, call: &ToolCall<'_>) -> Result<ToolResult, Refusal> {
    let reply = match call.action {
        Action::Call(Kind::State) => return reads::state(service, call).await,
        Action::Call(Kind::Suspend) => return tasks::suspend(service, call).await,
        Action::Call(kind) => service.call(kind, &call.arguments).await,
        Action::ListLeases => reads::leases(service, call).await,
        Action::ListTasks => reads::tasks(service, call).await,
        Action::FinishTask => return tasks::finish(service, call).await,
        Action::Resume => return resume::resume(service, call).await,
    };
    match reply {
        Ok(Answer::Grant(grant)) if grant.task.is_some() => {
            Ok(tasks::with_state(service, call, &grant).await)
        }
        Ok(answer) => Ok(result::of_answer(call, &answer)),
        Err(Refusal { facts, .. }) if facts.drained == Some(true) => {
            Ok(tasks::drained(&facts.counts.unwrap_or_default()))
        }
        Err(refusal) => Err(refusal),
    }
}
