//! The Worker's handlers.

use worker::{Context, Env, Result, ScheduleContext, ScheduledEvent, event, web_sys};

use super::incoming::EdgeRequest;
use super::outgoing::{respond, respond_if_there};
use super::{Edge, js};
use crate::server::{self, Served};
use crate::service::{self, Invocation};

#[event(start)]
fn start() {
    console_error_panic_hook::set_once();
}

#[event(fetch)]
async fn fetch(request: web_sys::Request, env: Env, context: Context) -> Result<web_sys::Response> {
    // A caller that hangs up must not cancel a batch that carries other
    // requests, nor leave this future in memory for ever.
    let _alive = js::keep_alive(&context);
    let context = Some(context);
    let invocation = Invocation::new(Edge { env, context });
    let Served {
        response,
        if_unheard,
    } = server::serve(&invocation, &EdgeRequest::new(request)?).await;
    let Some(undo) = if_unheard else {
        return Ok(respond(&response)?);
    };
    let (answer, is_heard) = respond_if_there(response)?;
    let deliver = Box::pin(async {
        if !is_heard.await {
            undo.await;
        }
    });
    invocation.runtime.in_background(deliver).await;
    Ok(answer)
}

#[event(scheduled)]
async fn scheduled(_event: ScheduledEvent, env: Env, _context: ScheduleContext) {
    service::clean_up(&Invocation::new(Edge { env, context: None })).await;
}
