//! Listing and calling the tools that [`TOOLS`] declares.

use serde_json::value::RawValue;

use super::result::{self, ToolResult};
use super::rpc::{self, Call, Fault};
use crate::protocol::access::Caller;
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::fields::Fields;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::tools::{self, TOOLS};
use crate::service::Service;

/// Each of [`TOOLS`] as `tools/list` gives it, in the same order. `npm run generate` writes it.
const DEFINITIONS: &str = include_str!("tools.json");
/// How many empty pages of a filtered list one call steps over.
const SKIPPED_PAGES: usize = 3;

pub struct Tool(&'static tools::Tool);

/// The definitions of the tools that the caller's role allows.
pub fn list(caller: &Caller) -> Vec<&'static RawValue> {
    let definitions: Vec<&RawValue> = serde_json::from_str(DEFINITIONS).unwrap_or_default();
    (TOOLS.iter().zip(definitions))
        .filter(|(tool, _)| caller.require_role(tool.kind.role()).is_ok())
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
        match self.run(service, arguments.unwrap_or("{}")).await {
            Ok(answer) => Ok(result::of_answer(self.0.kind, &answer)),
            Err(refusal) if refusal.code == Code::Unauthorized => Err(refusal),
            Err(refusal) => {
                service.require_live_key().await?;
                service.report(&refusal);
                Ok(result::of_refusal(&refusal))
            }
        }
    }

    async fn run(&self, service: &Service<'_>, arguments: &str) -> Reply {
        let mut fields = Fields::from_json("`arguments`", arguments)?;
        for (name, json) in self.0.defaults {
            fields.set_default(name, json);
        }
        let mut skipped = 0;
        loop {
            match service.call(self.0.kind, &fields).await? {
                // A model would take an empty page to mean that it holds nothing.
                Answer::Leases(answer::LeasePage {
                    leases,
                    next: Some(next),
                    ..
                }) if leases.is_empty() && skipped < SKIPPED_PAGES => {
                    fields.remove("after");
                    fields.push("after", &next.into());
                    skipped += 1;
                }
                answer => return Ok(answer),
            }
        }
    }
}
