//! The way in: finds a request's route, checks its key, and hands it to HTTP or to MCP.

use std::rc::Rc;

use crate::http::response::{JSON, Response};
use crate::http::routes::{self, Route, Target};
use crate::incoming::{Head, Incoming};
use crate::protocol::limits::BODY_BYTES;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::Kind;
use crate::service::{Invocation, Service, Task};
use crate::{http, mcp};

pub struct Served {
    pub response: Response,
    /// To be run if no byte of the response's body can be delivered.
    pub if_unheard: Option<Task<'static>>,
}

impl From<Response> for Served {
    fn from(response: Response) -> Self {
        Self {
            response,
            if_unheard: None,
        }
    }
}

pub async fn serve(invocation: &Rc<Invocation>, incoming: &dyn Incoming) -> Served {
    let Head { method, path, .. } = incoming.head();
    let route = routes::find(method, path);
    let label = route.as_ref().map_or("unknown", |route| route.path);
    let refuse = |principal: Option<&str>, refusal| {
        invocation.report(label, principal, &refusal);
        Response::from(&refusal)
    };
    if !routes::needs_key(path) {
        let response = route.map_or_else(|refusal| refuse(None, refusal), http::serve::public);
        return response.into();
    }
    let admitted = if path == "/mcp" {
        mcp::check_origin(incoming)
    } else {
        Ok(())
    };
    let authorization = incoming.header("authorization");
    let is_gone = || incoming.is_gone();
    let open = |()| Service::open(invocation, authorization.as_deref(), &is_gone, label);
    let service = match admitted.and_then(open) {
        Ok(service) => service,
        Err(refusal) => return refuse(None, refusal).into(),
    };
    let answered = answer(&service, incoming, route).await;
    Served {
        response: answered.unwrap_or_else(|refusal| refuse(Some(service.caller().name()), refusal)),
        if_unheard: service.if_unheard(),
    }
}

/// Answers a request that has brought a well-signed key.
async fn answer(
    service: &Service<'_>,
    incoming: &dyn Incoming,
    route: Result<&Route, Refusal>,
) -> Result<Response, Refusal> {
    let is_mcp = matches!(route, Ok(route) if route.target == Target::Mcp);
    let from_mcp = |(status, body)| Response::new(status, JSON, body);
    match admit(service, incoming, &route).await {
        Ok(()) => {}
        Err(refusal) if is_mcp => {
            return (mcp::turn_away(service, incoming, refusal).await).map(from_mcp);
        }
        Err(refusal) => {
            // Hanging up on a caller in the middle of its body would lose it the answer.
            _ = incoming.bytes().await;
            return Err(refusal);
        }
    }
    let answered = match route {
        Ok(_) if is_mcp => mcp::serve(service, incoming).await.map(from_mcp),
        Ok(route) => http::serve::serve(service, incoming, route).await,
        Err(refusal) => Err(refusal),
    };
    // A deleted key is told so, whatever else is wrong with its request.
    if answered.is_err() {
        service.require_live_key().await?;
    }
    answered
}

/// Holds a request to its key's rate limit, and makes a large body wait for its turn to be read.
async fn admit(
    service: &Service<'_>,
    incoming: &dyn Incoming,
    route: &Result<&Route, Refusal>,
) -> Result<(), Refusal> {
    service.spend_allowance().await?;
    let is_urgent =
        |route: &&Route| matches!(route.target, Target::Operation(Kind::Renew | Kind::Release));
    let bytes = incoming
        .header("content-length")
        .and_then(|length| length.parse().ok());
    let Some(bytes) =
        bytes.filter(|bytes| *bytes <= BODY_BYTES && !route.as_ref().is_ok_and(is_urgent))
    else {
        return Ok(());
    };
    service.invocation.admit_body(bytes).await
}
