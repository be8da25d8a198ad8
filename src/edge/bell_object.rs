//! The bell as a Durable Object, which holds sleepers' calls open until a ring concerns them.

use worker::{DurableObject, Env, Request, Response, Result, State, durable_object};

use super::bell::RUNG;
use super::js::sleep;
use crate::service::bell::{self, Interest};

#[durable_object]
pub struct Bell(bell::Bell);

impl DurableObject for Bell {
    fn new(_: State, _: Env) -> Self {
        Self(bell::Bell::default())
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let body = request.text().await?;
        let is_rung = if request.path() == "/ring" {
            self.0.ring(serde_json::from_str(&body)?);
            false
        } else {
            let interest: Interest = serde_json::from_str(&body)?;
            let timer = sleep(interest.timeout_ms);
            self.0.listen(interest, timer).await
        };
        Ok(Response::empty()?.with_status(if is_rung { RUNG } else { 204 }))
    }
}
