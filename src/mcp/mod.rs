//! The operations as MCP tools: one stateless endpoint for both generations of the protocol.

mod advice;
mod call;
mod describe;
mod fit;
mod names;
mod reads;
mod refusals;
mod result;
mod resume;
mod rpc;
mod tasks;
mod tools;
mod version;

use serde_json::value::RawValue;

use self::describe::{describe, succeed};
use self::rpc::{Call, Fault, to_json};
use crate::incoming::Incoming;
use crate::protocol::body;
use crate::protocol::refusal::{Code, Refusal};
use crate::service::Service;

/// The messages of a batch share one invocation's allowance of queries.
const MESSAGES_PER_BATCH: usize = 10;

/// An HTTP status, and the response if there is one. A notification has none.
type Answered = (u16, Option<Box<RawValue>>);

/// The status and the body that answer a request.
pub async fn serve(
    service: &Service<'_>,
    incoming: &dyn Incoming,
) -> Result<(u16, String), Refusal> {
    let bytes = incoming.bytes().await?;
    let text = body::decode(&bytes)?;
    let (status, body) = match batch(incoming, &text) {
        Ok(None) => reply(service, incoming, &text).await?,
        Ok(Some(messages)) => reply_to_each(service, incoming, &messages).await?,
        Err(fault) => fail(service, None, &fault).await?,
    };
    service.require_live_key().await?;
    Ok((status, body.map(|json| to_json(&json)).unwrap_or_default()))
}

/// Refuses a page of another site. A site that rebinds its name to a local server
/// makes the two origins equal, so without TLS only loopback counts as our own.
pub fn check_origin(incoming: &dyn Incoming) -> Result<(), Refusal> {
    let Some(origin) = incoming.header("origin") else {
        return Ok(());
    };
    let own = &incoming.head().origin;
    let is_loopback = ["http://127.0.0.1", "http://[::1]", "http://localhost"]
        .iter()
        .filter_map(|host| own.strip_prefix(host))
        .any(|port| port.is_empty() || port.starts_with(':'));
    if origin.eq_ignore_ascii_case(own) && (is_loopback || own.starts_with("https://")) {
        return Ok(());
    }
    Err(Refusal::new(
        Code::Forbidden,
        "A web page of another origin may not call `/mcp`. Call it from a program, which sends no `Origin` header.",
    ))
}

/// Refuses a request without carrying it out. A tool call gets the refusal as its
/// result, because hosts do not show HTTP errors to the model.
pub async fn turn_away(
    service: &Service<'_>,
    incoming: &dyn Incoming,
    refusal: Refusal,
) -> Result<(u16, String), Refusal> {
    let bytes = incoming.bytes().await.unwrap_or_default();
    let text = body::decode(&bytes).unwrap_or_default();
    if let Ok(Some(call)) = Call::parse(&text)
        && let Ok(era) = version::era(incoming, &call)
        && call.method == "tools/call"
    {
        service.report(&refusal);
        let body = succeed(&call, era, result::of_refusal(None, &refusal));
        return Ok((200, to_json(&body)));
    }
    Err(refusal)
}

/// The messages of a JSON-RPC batch, or `None` if the body is not an array.
fn batch<'a>(incoming: &dyn Incoming, text: &'a str) -> Result<Option<Vec<&'a RawValue>>, Fault> {
    if !text.trim_start().starts_with('[') {
        return Ok(None);
    }
    let messages: Vec<&RawValue> = serde_json::from_str(text).map_err(Fault::unparsed)?;
    if version::has_batches(incoming) && (1..=MESSAGES_PER_BATCH).contains(&messages.len()) {
        return Ok(Some(messages));
    }
    Err(Fault::invalid_request(format!(
        "Send one message a request. Only revision 2025-03-26 has batches, of 1 to {MESSAGES_PER_BATCH} messages."
    )))
}

async fn reply_to_each(
    service: &Service<'_>,
    incoming: &dyn Incoming,
    messages: &[&RawValue],
) -> Result<Answered, Refusal> {
    let mut bodies = Vec::new();
    for message in messages {
        match reply(service, incoming, message.get()).await {
            Ok((_, body)) => bodies.extend(body),
            Err(refusal) if bodies.is_empty() => return Err(refusal),
            // The key went meanwhile. A 401 for the whole would deny what earlier messages did.
            Err(refusal) => {
                service.report(&refusal);
                let id = Call::parse(message.get())
                    .ok()
                    .flatten()
                    .map(|call| call.id);
                let fault = Fault::new(rpc::UNAUTHORIZED, refusal.detail);
                bodies.push(rpc::failure(id.as_deref(), &fault));
            }
        }
    }
    Ok(if bodies.is_empty() {
        (202, None)
    } else {
        (200, serde_json::value::to_raw_value(&bodies).ok())
    })
}

/// Answers one message. Only a deleted key is refused outside JSON-RPC.
async fn reply(
    service: &Service<'_>,
    incoming: &dyn Incoming,
    message: &str,
) -> Result<Answered, Refusal> {
    let call = match Call::parse(message) {
        Ok(Some(call)) => call,
        Ok(None) => return Ok((202, None)),
        Err((id, fault)) => return fail(service, id.as_deref(), &fault).await,
    };
    let era = match version::era(incoming, &call) {
        Ok(era) => era,
        Err(fault) => return fail(service, Some(&call.id), &fault).await,
    };
    let outcome = match call.method.as_str() {
        "tools/call" => match tools::named_in(&call) {
            Ok(tool) => {
                let result = tool.call(service, call.param("arguments")).await?;
                Ok(succeed(&call, era, result))
            }
            Err(fault) => Err(fault),
        },
        _ => describe(service.caller(), &call, era),
    };
    match outcome {
        Ok(response) => Ok((200, Some(response))),
        Err(fault) => fail(service, Some(&call.id), &fault).await,
    }
}

async fn fail(service: &Service<'_>, id: Option<&str>, fault: &Fault) -> Result<Answered, Refusal> {
    service.require_live_key().await?;
    service.report(&Refusal::new(Code::InvalidRequest, ""));
    Ok((fault.status, Some(rpc::failure(id, fault))))
}
