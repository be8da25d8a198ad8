//! Callers that stand in line.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::time::Background;
use crate::{Answer, Client, Value, json, number, with};

impl Client {
    /// Takes or refreshes a place in the queue without staying connected, and gives the position.
    pub fn take_place(&self, request: &Value) -> u64 {
        let answer = self.post("/v1/acquire", with(request, json!({"wait_ms": 1})));
        number(&answer.refused(409, "held")["position"])
    }
}

/// A caller that waits in the background until it gets any answer but `held`.
pub struct Waiter {
    answer: Background<Option<Answer>>,
    abandoned: Arc<AtomicBool>,
}

impl Waiter {
    /// Returns once the caller has its place, so waiters made in turn stand in that order.
    pub fn acquiring(client: &Client, request: Value) -> Self {
        client.take_place(&request);
        Self::start(client, "/v1/acquire", request)
    }

    /// As [`Waiter::acquiring`], for a claim.
    pub fn claiming(client: &Client, request: Value) -> Self {
        client
            .post("/v1/claim", with(&request, json!({"wait_ms": 1})))
            .refused(409, "held");
        Self::start(client, "/v1/claim", request)
    }

    /// Returns at once, before the caller has a place.
    pub fn start(client: &Client, path: &'static str, request: Value) -> Self {
        let abandoned = Arc::new(AtomicBool::new(false));
        let (client, stop) = (client.clone(), abandoned.clone());
        let request = with(&request, json!({"wait_ms": 60_000}));
        let (work, answer) = Background::prepare(move || {
            let asking = std::iter::repeat_with(|| client.try_post(path, &request).ok());
            asking
                .map_while(|answer| answer)
                .find(|answer| answer.code() != "held" || stop.load(Ordering::Relaxed))
        });
        std::thread::spawn(work);
        Self { answer, abandoned }
    }

    /// Its answer, unless two minutes pass first.
    pub fn try_answer(self) -> Option<Answer> {
        self.answer.join_within(Duration::from_secs(120))?
    }

    #[track_caller]
    pub fn answer(self) -> Answer {
        self.try_answer().expect("the waiter gets an answer")
    }

    pub fn grant(self) -> Value {
        self.answer().ok()
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}
