//! The tools. Each is an operation of the API, with defaults for a caller that cannot renew in the background.

use serde_json::Value;

use super::result;
use super::rpc::{self, Call, Fault, Members};
use crate::protocol::access::Caller;
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::fields::Fields;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Kind;
use crate::service::Service;

const DEFAULT_TTL_MS: u64 = 15 * 60 * 1000;
/// How many empty pages of a filtered list one call steps over.
const SKIPPED_PAGES: usize = 3;

pub struct Tool {
    name: &'static str,
    kind: Kind,
    /// As `tools/list` gives it.
    definition: &'static str,
}

macro_rules! tool {
    ($name:literal, $kind:ident) => {
        Tool {
            name: $name,
            kind: Kind::$kind,
            definition: include_str!(concat!("tools/", $name, ".json")),
        }
    };
}

static TOOLS: [Tool; 7] = [
    tool!("acquire_lease", Acquire),
    tool!("claim_lease", Claim),
    tool!("renew_lease", Renew),
    tool!("release_lease", Release),
    tool!("list_leases", Leases),
    tool!("read_state", State),
    tool!("write_state", Write),
];

/// A JSON array of the tools that the caller's role allows.
pub fn list(caller: &Caller) -> String {
    let allowed: Vec<_> = (TOOLS.iter())
        .filter(|tool| caller.require_role(tool.kind.role()).is_ok())
        .map(|tool| tool.definition)
        .collect();
    format!("[{}]", allowed.join(","))
}

/// The tool that a `tools/call` asks for.
pub fn named_in(call: &Call) -> Result<&'static Tool, Fault> {
    let name = (call.text("name"))
        .ok_or_else(|| Fault::new(rpc::INVALID_PARAMS, "`params.name` must be a tool's name."))?;
    TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names = TOOLS.each_ref().map(|tool| tool.name).join(", ");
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
    ) -> Result<Members, Refusal> {
        match self.run(service, arguments.unwrap_or("{}")).await {
            Ok(answer) => Ok(result::of_answer(self.kind, &answer)),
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
        let default: Option<(_, Value)> = match self.kind {
            Kind::Acquire | Kind::Claim => Some(("ttl_ms", DEFAULT_TTL_MS.into())),
            Kind::Write => Some(("then", "renew".into())),
            _ => None,
        };
        if let Some((name, value)) = default.filter(|(name, _)| fields.raw(name).is_none()) {
            replace(&mut fields, name, &value);
        }
        let mut skipped = 0;
        loop {
            match service.call(self.kind, &fields).await? {
                // A model would take an empty page to mean that it holds nothing.
                Answer::Leases(answer::LeasePage {
                    leases,
                    next: Some(next),
                    ..
                }) if leases.is_empty() && skipped < SKIPPED_PAGES => {
                    replace(&mut fields, "after", &next.into());
                    skipped += 1;
                }
                answer => return Ok(answer),
            }
        }
    }
}

fn replace(fields: &mut Fields, name: &str, value: &Value) {
    fields.remove(name);
    fields.push(name, value);
}
