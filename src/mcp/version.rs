//! Which revision of the protocol a request speaks, and whether its headers agree with its body.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::rpc::{self, Call, Fault};
use crate::incoming::Incoming;
use crate::protocol::refusal::quote;

const STATELESS: &str = "2026-07-28";
/// What a request that names no revision speaks. It alone has batches.
const OLDEST: &str = "2025-03-26";
/// Newest first.
pub const HANDSHAKE: [&str; 3] = ["2025-11-25", "2025-06-18", OLDEST];
pub const VERSIONS: [&str; 4] = [STATELESS, HANDSHAKE[0], HANDSHAKE[1], HANDSHAKE[2]];

const VERSION_HEADER: &str = "MCP-Protocol-Version";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// The two generations of the protocol.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Era {
    /// The client starts with `initialize`. We keep no session, which those revisions allow.
    Handshake,
    /// Every request states its revision in `_meta`, and repeats its method in headers.
    Stateless,
}

pub fn has_batches(incoming: &dyn Incoming) -> bool {
    let version = incoming.header(VERSION_HEADER);
    version.is_none_or(|version| version == OLDEST)
}

pub fn era(incoming: &dyn Incoming, call: &Call) -> Result<Era, Fault> {
    let meta = rpc::object("`_meta`", call.param("_meta").unwrap_or("{}"))?;
    let stated = rpc::text(meta.raw(VERSION_KEY));
    if let Some(stated) = &stated {
        mirrored(
            VERSION_HEADER,
            incoming.header(VERSION_HEADER),
            stated,
            true,
        )?;
    }
    let era = match incoming.header(VERSION_HEADER).as_deref().unwrap_or(OLDEST) {
        // The handshake negotiates through its parameters, whatever a header says.
        _ if call.method == "initialize" && stated.is_none() => Era::Handshake,
        STATELESS => Era::Stateless,
        version if HANDSHAKE.contains(&version) => Era::Handshake,
        version => return Err(unsupported(version)),
    };

    let is_stateless = era == Era::Stateless;
    let has_capabilities = meta
        .raw(CAPABILITIES_KEY)
        .is_some_and(|json| json.starts_with('{'));
    if is_stateless && (stated.is_none() || !has_capabilities) {
        return Err(Fault::new(
            rpc::INVALID_PARAMS,
            format!("`params._meta` must hold `{VERSION_KEY}` and `{CAPABILITIES_KEY}`."),
        ));
    }
    let method = incoming.header("Mcp-Method");
    mirrored("Mcp-Method", method, &call.method, is_stateless)?;
    if let ("tools/call", Some(name)) = (call.method.as_str(), call.text("name")) {
        let header = incoming.header("Mcp-Name").map(decoded);
        mirrored("Mcp-Name", header, &name, is_stateless)?;
    }
    Ok(era)
}

/// Holds a header to the value in the body that it repeats.
fn mirrored(name: &str, header: Option<String>, body: &str, required: bool) -> Result<(), Fault> {
    let problem = match header {
        None if required => "is missing".into(),
        Some(header) if header != body => format!("is {}", quote(&header)),
        _ => return Ok(()),
    };
    Err(Fault::new(
        rpc::HEADER_MISMATCH,
        format!(
            "The header `{name}` {problem}. It must be {}, as in the body.",
            quote(body)
        ),
    ))
}

/// A header's value, which the client may have wrapped as `=?base64?…?=`.
fn decoded(header: String) -> String {
    (header.strip_prefix("=?base64?"))
        .and_then(|rest| STANDARD.decode(rest.strip_suffix("?=")?).ok())
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .unwrap_or(header)
}

fn unsupported(version: &str) -> Fault {
    let data = serde_json::json!({"supported": VERSIONS, "requested": version});
    let message = format!(
        "Protocol version {} is not supported. Use one of: {}.",
        quote(version),
        VERSIONS.join(", ")
    );
    Fault {
        data: Some(data),
        ..Fault::new(rpc::UNSUPPORTED_VERSION, message)
    }
}
