//! From a request to the operation that it names, and back.

use percent_encoding::percent_decode_str;

use super::metrics;
use super::response::{JSON, Response};
use super::routes::{Route, Target};
use crate::incoming::{Head, Incoming};
use crate::openapi;
use crate::protocol::answer;
use crate::protocol::body;
use crate::protocol::fields::Fields;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Kind;
use crate::service::Service;

/// Answers a route that needs no key.
pub fn public(route: &Route) -> Response {
    match route.target {
        Target::OpenApi => Response::new(200, JSON, openapi::DOCUMENT.into()),
        _ => Response::json(
            200,
            &answer::Health {
                status: "ok",
                version: env!("CARGO_PKG_VERSION"),
            },
        ),
    }
}

pub async fn serve(
    service: &Service<'_>,
    incoming: &dyn Incoming,
    route: &Route,
) -> Result<Response, Refusal> {
    let Head { path, query, .. } = incoming.head();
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
        _ => {
            let (stats, queues) = service.metrics(&fields).await?;
            Response::new(200, metrics::CONTENT_TYPE, metrics::render(&stats, &queues))
        }
    })
}
