//! Carrying out requests: the part that HTTP, batch and MCP have in common.

mod admission;
pub mod bell;
mod clean_up;
pub mod failure;
mod group;
mod invocation;
mod isolate;
mod packing;
mod retry;
mod runtime;
mod wait;
mod watch;

use std::cell::Cell;
use std::mem::discriminant;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

pub use self::clean_up::clean_up;
pub use self::invocation::Invocation;
pub use self::isolate::Isolate;
pub use self::runtime::{Runtime, Task};
use crate::auth::Keyring;
use crate::protocol::access::{Caller, Claims};
use crate::protocol::answer::{Answer, QueuePage, Recovered, Reply, Stats};
use crate::protocol::fields::Fields;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Kind, Mint, Page, Request, parse_batch};
use crate::store::{Form, Op, Outcome};

/// The shorter of the two periods that Cloudflare's rate limit can have. It does not say when one ends.
const RATE_PERIOD_SECONDS: u64 = 10;

/// The service as one authenticated request sees it.
pub struct Service<'a> {
    pub invocation: &'a Rc<Invocation>,
    /// Whether the caller has hung up.
    is_gone: &'a dyn Fn() -> bool,
    /// Names the request in the log.
    route: &'static str,
    keyring: Keyring,
    caller: Rc<Caller>,
    if_unheard: Cell<Option<Request>>,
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

    /// Validates and carries out one operation, waiting if it asks to.
    pub async fn call(&self, kind: Kind, fields: &Fields<'_>) -> Reply {
        match Request::parse(kind, fields, &self.caller, self)? {
            Request::Acquire(request) => self.acquire(request).await,
            Request::Events(request) => self.watch(request).await,
            request @ Request::Recover { .. } => self.recover(request).await,
            request => self.attempt(request).await.reply,
        }
    }

    /// The first step fences every grant. The rest record that, for as long as the queries last.
    async fn recover(&self, request: Request) -> Reply {
        let mut answer = self.attempt(request.clone()).await.reply?;
        while let Answer::Recovered(
            total @ Recovered {
                more: Some(true), ..
            },
        ) = &mut answer
            && self.has_queries_left()
            && let Ok(Answer::Recovered(step)) = self.attempt(request.clone()).await.reply
        {
            *total = Recovered {
                revoked: total.revoked + step.revoked,
                ..step
            };
        }
        Ok(answer)
    }

    /// The stats and the first page of queues, in one round trip.
    pub async fn metrics(&self, fields: &Fields<'_>) -> Result<(Stats, QueuePage), Refusal> {
        let page = Page {
            from: String::new(),
            limit: limits::MAX_PAGE,
        };
        let requests = [
            Request::parse(Kind::Stats, fields, &self.caller, self)?,
            Request::Queues {
                prefix: String::new(),
                page,
            },
        ];
        let ops = requests.map(|request| Op::new(&self.caller, request));
        let mut replies = retry::send(self.invocation, Rc::new(ops))
            .await?
            .into_iter()
            .map(|outcome| outcome.reply);
        match (replies.next().transpose()?, replies.next().transpose()?) {
            (Some(Answer::Stats(stats)), Some(Answer::Queues(queues))) => Ok((stats, queues)),
            _ => Err(Refusal::undecided()),
        }
    }

    /// Carries out the operations of a batch, in order, in one round trip.
    pub async fn batch(&self, fields: &Fields<'_>) -> Result<Vec<Reply>, Refusal> {
        self.call_each(parse_batch(fields, &self.caller, self)?)
            .await
    }

    /// Whether the invocation can afford another step, with its retries.
    pub fn has_queries_left(&self) -> bool {
        self.invocation.queries() < wait::MAX_QUERIES
    }

    /// As [`Self::batch`], for requests that have been through [`Request::parse`].
    pub async fn call_each(
        &self,
        parsed: Vec<Result<Request, Refusal>>,
    ) -> Result<Vec<Reply>, Refusal> {
        let mut ops = Vec::new();
        let keep =
            |request: Result<_, _>| request.map(|it| ops.push(Op::new(&self.caller, it))).err();
        let refused: Vec<Option<Refusal>> = parsed.into_iter().map(keep).collect();
        let kinds: Vec<_> = ops.iter().map(|op| discriminant(&op.request)).collect();
        for (op, kind) in ops.iter_mut().zip(&kinds) {
            op.batch_size = kinds.iter().filter(|other| *other == kind).count() as u64;
        }
        if let Some(last) = ops.last_mut()
            && matches!(&last.request, Request::Acquire(claim) if claim.queue().is_some())
        {
            last.form = Form::Plain;
        }
        let ops: Rc<[Op]> = ops.into();
        let outcomes = if ops.is_empty() {
            Vec::new()
        } else {
            retry::send(self.invocation, Rc::clone(&ops)).await?
        };
        // A roll call lets a later call get further.
        let roll_call = ops.iter().zip(&outcomes).find_map(|(op, outcome)| {
            let form = (outcome.next).filter(|form| matches!(form, Form::RollCall { .. }))?;
            Some(Op { form, ..op.clone() })
        });
        if let Some(roll_call) = roll_call {
            retry::send_one(self.invocation, roll_call).await;
        }
        self.require_live_key().await?;
        let is_gone = |outcome: &Outcome| {
            outcome
                .reply
                .as_ref()
                .is_err_and(|refusal| refusal.code == Code::Unauthorized)
        };
        // One refusal for all says that none of them took effect.
        if !outcomes.is_empty() && outcomes.iter().all(is_gone) {
            return Err(Refusal::key_gone());
        }
        let mut outcomes = outcomes.into_iter();
        let replies: Vec<Reply> = (refused.into_iter())
            .filter_map(|refusal| {
                refusal
                    .map(Err)
                    .or_else(|| outcomes.next().map(|outcome| outcome.reply))
            })
            .collect();
        replies
            .iter()
            .filter_map(|reply| reply.as_ref().err())
            .for_each(|refusal| self.report(refusal));
        Ok(replies)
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
        report(
            self.invocation,
            self.route,
            Some(self.caller.name()),
            refusal,
        );
    }

    async fn attempt(&self, request: Request) -> Outcome {
        retry::send_one(self.invocation, Op::new(&self.caller, request)).await
    }
}

impl Mint for Service<'_> {
    fn secret(&self) -> String {
        // The prefix keeps a secret from starting with `-`, where a command line would take it for a flag.
        format!(
            "s_{}",
            URL_SAFE_NO_PAD.encode(self.invocation.random::<18>())
        )
    }

    fn key(&self, claims: &Claims) -> String {
        self.keyring.sign(claims, &self.secret())
    }
}

/// The one log line of a refusal or a failure.
pub fn report(invocation: &Invocation, route: &str, principal: Option<&str>, refusal: &Refusal) {
    let status = refusal.code.status();
    let line = serde_json::json!({
        "event": if status >= 500 { "failed" } else { "refused" },
        "route": route,
        "status": status,
        "code": refusal.code,
        "principal": principal,
        "lease": refusal.facts.lease,
        "cause": refusal.facts.cause,
    });
    invocation.runtime.log(status >= 500, &line);
}
