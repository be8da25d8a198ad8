//! The service as one authenticated request sees it.

use std::cell::Cell;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::invocation::Invocation;
use super::retry;
use super::runtime::Task;
use crate::auth::Keyring;
use crate::protocol::access::{Caller, Claims};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Mint, Request};
use crate::store::{Op, Outcome};

/// The shorter of the two periods that Cloudflare's rate limit can have. It does not say when one ends.
const RATE_PERIOD_SECONDS: u64 = 10;

pub struct Service<'a> {
    pub invocation: &'a Rc<Invocation>,
    /// Whether the caller has hung up.
    pub(super) is_gone: &'a dyn Fn() -> bool,
    /// Names the request in the log.
    route: &'static str,
    keyring: Keyring,
    pub(super) caller: Rc<Caller>,
    pub(super) if_unheard: Cell<Option<Request>>,
    /// A wait's call to the bell, until it is answered.
    pub(super) bell_call: Cell<Option<Task<'static, bool>>>,
}

impl<'a> Service<'a> {
    pub fn open(
        invocation: &'a Rc<Invocation>,
        authorization: Option<&str>,
        is_gone: &'a dyn Fn() -> bool,
        route: &'static str,
    ) -> Result<Self, Refusal> {
        let keyring = invocation.keyring()?;
        let caller = Rc::new(keyring.authenticate(authorization)?);
        Ok(Self {
            invocation,
            is_gone,
            route,
            keyring,
            caller,
            if_unheard: Cell::default(),
            bell_call: Cell::default(),
        })
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Counts the request against its principal's rate limit.
    pub async fn spend_allowance(&self) -> Result<(), Refusal> {
        if self.invocation.runtime.admits(self.caller.name()).await {
            return Ok(());
        }
        let detail = "This key has made too many requests, and this one changed nothing. Wait for `Retry-After`, then resend it.";
        Err(Refusal::new(Code::RateLimited, detail)
            .with(|facts| facts.retry_after = Some(RATE_PERIOD_SECONDS)))
    }

    /// Refuses a deleted key, for a request that has not reached the database, where every statement checks.
    pub async fn require_live_key(&self) -> Result<(), Refusal> {
        if self.caller.is_root() || self.invocation.queries() > 0 {
            return Ok(());
        }
        match self.attempt(Request::Whoami).await.reply {
            Err(refusal) if refusal.code == Code::Unauthorized => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Whether the invocation can afford another step, with its retries.
    pub fn has_queries_left(&self) -> bool {
        self.invocation.queries() < retry::MAX_QUERIES
    }

    /// What to do if the answer finds its caller gone: release a grant whose
    /// secret the service made, and which so nobody could ever use.
    pub fn if_unheard(&self) -> Option<Task<'static>> {
        let release = Op::new(&self.caller, self.if_unheard.take()?);
        let invocation = Rc::clone(self.invocation);
        Some(Box::pin(async move {
            retry::send_one(&invocation, release).await;
        }))
    }

    /// Logs a refusal that goes back inside a 200.
    pub fn report(&self, refusal: &Refusal) {
        self.invocation
            .report(self.route, Some(self.caller.name()), refusal);
    }

    pub(super) async fn attempt(&self, request: Request) -> Outcome {
        retry::send_one(self.invocation, Op::new(&self.caller, request)).await
    }
}

impl Mint for Service<'_> {
    fn secret(&self) -> String {
        // The prefix keeps a secret from starting with `-`, where a command line would take it for a flag.
        format!(
            "s_{}",
            URL_SAFE_NO_PAD.encode(self.invocation.runtime.random::<18>())
        )
    }

    fn key(&self, claims: &Claims) -> String {
        self.keyring.sign(claims, &self.secret())
    }
}
