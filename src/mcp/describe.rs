//! What the server says of itself: in the methods that ask, and with every stateless result.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::rpc::{self, Call, Fault};
use super::tools;
use super::version::{Era, HANDSHAKE, VERSIONS};
use crate::protocol::access::Caller;
use crate::protocol::refusal::quote;

const INSTRUCTIONS: &str = include_str!("instructions.txt");

/// The members of one object, and then those of another.
#[derive(Serialize)]
struct Merged<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

fn merged(first: impl Serialize, second: impl Serialize) -> impl Serialize {
    Merged { first, second }
}

#[derive(Serialize)]
struct Listing {
    tools: Vec<&'static RawValue>,
}

fn server_info() -> Value {
    json!({"name": "fencepost", "title": "Fencepost", "version": env!("CARGO_PKG_VERSION")})
}

/// The response to any method but `tools/call`.
pub fn describe(caller: &Caller, call: &Call, era: Era) -> Result<Box<RawValue>, Fault> {
    let introduction = json!({"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS.trim()});
    // Private, because the list of tools depends on the key's role.
    let caching = json!({"ttlMs": 300_000, "cacheScope": "private"});
    let listing = || Listing {
        tools: tools::list(caller),
    };
    Ok(match (call.method.as_str(), era) {
        ("server/discover", Era::Stateless) => {
            let versions = json!({"supportedVersions": VERSIONS});
            succeed(call, era, merged(merged(introduction, versions), caching))
        }
        ("tools/list", Era::Stateless) => succeed(call, era, merged(listing(), caching)),
        ("tools/list", Era::Handshake) => succeed(call, era, listing()),
        ("ping", Era::Handshake) => succeed(call, era, json!({})),
        ("initialize", Era::Handshake) => {
            let asked = call.text("protocolVersion").unwrap_or_default();
            let [newest, ..] = HANDSHAKE;
            let agreed = HANDSHAKE.into_iter().find(|version| *version == asked);
            let handshake =
                json!({"protocolVersion": agreed.unwrap_or(newest), "serverInfo": server_info()});
            succeed(call, era, merged(introduction, handshake))
        }
        (method, _) => return Err(no_such_method(method, era)),
    })
}

/// The response that carries `result`.
pub fn succeed(call: &Call, era: Era, result: impl Serialize) -> Box<RawValue> {
    let stamp = (era == Era::Stateless).then(|| {
        let meta = json!({"io.modelcontextprotocol/serverInfo": server_info()});
        json!({"resultType": "complete", "_meta": meta})
    });
    rpc::success(&call.id, merged(result, stamp))
}

fn no_such_method(method: &str, era: Era) -> Fault {
    let message = format!(
        "There is no method {}. This server has tools only: see `tools/list`.",
        quote(method)
    );
    Fault {
        // To a client that shook hands, a 404 would mean that its session has ended.
        status: if era == Era::Stateless { 404 } else { 200 },
        ..Fault::new(rpc::METHOD_NOT_FOUND, message)
    }
}
