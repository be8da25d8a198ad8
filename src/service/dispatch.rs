//! Carrying out one operation, or a batch of them.

use std::mem::discriminant;
use std::rc::Rc;

use super::caller::Service;
use super::retry;
use crate::protocol::answer::{Answer, QueuePage, Recovered, Reply, Stats};
use crate::protocol::fields::Fields;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Kind, Page, Request, parse_batch};
use crate::store::{Form, Op, Outcome};

impl Service<'_> {
    /// Validates and carries out one operation, waiting if it asks to.
    pub async fn call(&self, kind: Kind, fields: &Fields<'_>) -> Reply {
        match Request::parse(kind, fields, &self.caller, self)? {
            Request::Acquire(request) => self.acquire(request).await,
            Request::Events(request) => self.watch(request).await,
            Request::Tasks(request) if request.wait_ms > 0 => self.await_task(request).await,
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
}
