//! Fencepost: leases with fencing tokens, as a Cloudflare Worker over D1.
//!
//! A request goes one way: bytes, a validated request ([`protocol`]), SQL
//! statements ([`store`]), one round trip, rows, an outcome, bytes ([`http`]).
//! Those parts also build natively, for the simulation and the fuzzer.

pub mod auth;
#[cfg(target_arch = "wasm32")]
mod edge;
pub mod http;
#[cfg(target_arch = "wasm32")]
mod mcp;
pub mod openapi;
#[cfg(target_arch = "wasm32")]
mod service;
pub mod store;

pub use fencepost_protocol as protocol;

#[cfg(target_arch = "wasm32")]
mod entry {
    use worker::{Context, Env, Result, ScheduleContext, ScheduledEvent, event, web_sys};

    use crate::edge::{self, Edge};
    use crate::{http, service};

    #[event(start)]
    fn start() {
        console_error_panic_hook::set_once();
    }

    #[event(fetch)]
    async fn fetch(
        request: web_sys::Request,
        env: Env,
        context: Context,
    ) -> Result<web_sys::Response> {
        // A caller that hangs up must not cancel a batch that carries other
        // requests, nor leave this future in memory for ever.
        let _alive = edge::keep_alive(&context);
        http::serve::serve(request, Edge::new(env, Some(context)).into()).await
    }

    #[event(scheduled)]
    async fn scheduled(_event: ScheduledEvent, env: Env, _context: ScheduleContext) {
        service::clean_up(&Edge::new(env, None)).await;
    }
}
