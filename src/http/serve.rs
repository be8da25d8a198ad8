//! From a request to the operation that it names, and back.

use std::rc::Rc;

use percent_encoding::percent_decode_str;
use worker::web_sys;

use super::metrics;
use super::response::{JSON, Response};
use super::routes::{self, Route, Target};
use crate::edge::Edge;
use crate::edge::incoming::Incoming;
use crate::edge::outgoing::{respond, respond_if_there};
use crate::protocol::answer::{self, Answer};
use crate::protocol::body;
use crate::protocol::fields::Fields;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Kind;
use crate::service::{Service, report, send_one};
use crate::{mcp, openapi};

pub async fn serve(request: web_sys::Request, edge: Rc<Edge>) -> worker::Result<web_sys::Response> {
    let incoming = Incoming::new(request);
    let (_, path, _) = incoming.url();
    let route = routes::find(&incoming.method, path);
    let label = route.as_ref().map_or("unknown", |route| route.path);
    let refuse = |principal: Option<&str>, refusal| {
        report(label, principal, &refusal);
        Response::from(&refusal)
    };
    if !routes::needs_key(path) {
        return Ok(respond(
            &route.map_or_else(|refusal| refuse(None, refusal), public),
        )?);
    }
    let admitted = if path == "/mcp" {
        mcp::check_origin(&incoming)
    } else {
        Ok(())
    };
    let service = match admitted.and_then(|()| Service::open(&edge, &incoming, label)) {
        Ok(service) => service,
        Err(refusal) => return Ok(respond(&refuse(None, refusal))?),
    };
    let answered = keyed(&service, &incoming, route).await;
    let response =
        answered.unwrap_or_else(|refusal| refuse(Some(service.caller().name()), refusal));
    let Some(undo) = service.if_unheard() else {
        return Ok(respond(&response)?);
    };

    let (answer, is_heard) = respond_if_there(response)?;
    let later = Rc::clone(&edge);
    edge.afterwards(async move {
        if !is_heard.await {
            send_one(&later, undo).await;
        }
    })
    .await;
    Ok(answer)
}

fn public(route: &Route) -> Response {
    match route.target {
        Target::OpenApi => Response::new(200, JSON, openapi::DOCUMENT.into()),
        _ => Response::json(
            200,
            &serde_json::json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}),
        ),
    }
}

async fn keyed(
    service: &Service<'_>,
    incoming: &Incoming,
    route: Result<&Route, Refusal>,
) -> Result<Response, Refusal> {
    if let Err(refusal) = service.spend_allowance().await {
        return match route {
            Ok(route) if route.target == Target::Mcp => {
                mcp::turn_away(service, incoming, refusal).await
            }
            _ => Err(refusal),
        };
    }
    let answered = match route {
        Ok(route) => dispatch(service, incoming, route).await,
        Err(refusal) => Err(refusal),
    };
    // A deleted key is told so, whatever else is wrong with its request.
    if answered.is_err() {
        service.require_live_key().await?;
    }
    answered
}

async fn dispatch(
    service: &Service<'_>,
    incoming: &Incoming,
    route: &Route,
) -> Result<Response, Refusal> {
    if route.target == Target::Mcp {
        return mcp::serve(service, incoming).await;
    }
    let (_, path, query) = incoming.url();
    let mut fields = Fields::from_query(query)?;
    if let Some(id) = route.id(path) {
        fields.push("id", &percent_decode_str(id).decode_utf8_lossy().into());
    }
    let (bytes, text);
    if route.method == "POST" {
        if let Some((name, _)) = fields.iter().next() {
            let detail = "This route takes its fields in a JSON body, not in the query string. Move them there.";
            return Err(Refusal::new(Code::InvalidRequest, detail)
                .with(|facts| facts.field = Some(name.chars().take(64).collect())));
        }
        bytes = incoming.bytes().await?;
        text = body::decode(&bytes)?;
        // Recover alone needs no field, and so no body.
        if !(route.target == Target::Operation(Kind::Recover) && text.trim().is_empty()) {
            fields = Fields::from_json("The body", &text)?;
        }
    }
    Ok(match route.target {
        Target::Batch => Response::of_batch(&service.batch(&fields).await?),
        Target::Operation(kind) => Response::json(200, &service.call(kind, &fields).await?),
        _ => match service.call(Kind::Stats, &fields).await? {
            Answer::Stats(answer::Stats { scoped, service }) => Response::new(
                200,
                metrics::CONTENT_TYPE,
                metrics::render(&scoped, service.as_ref()),
            ),
            other => Response::json(200, &other),
        },
    })
}
