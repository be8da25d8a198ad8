//! Callers that stand in line.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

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
    answer: Receiver<Answer>,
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
        let (sender, answer) = channel();
        let abandoned = Arc::new(AtomicBool::new(false));
        let (client, stop) = (client.clone(), abandoned.clone());
        let request = with(&request, json!({"wait_ms": 60_000}));
        std::thread::spawn(move || {
            while !stop.load(Ordering::Relaxed) {
                match client.try_post(path, &request) {
                    Ok(answer) if answer.code() == "held" => {}
                    Ok(answer) => return drop(sender.send(answer)),
                    Err(_) => return,
                }
            }
        });
        Self { answer, abandoned }
    }

    /// Its answer, unless two minutes pass first.
    pub fn try_answer(self) -> Option<Answer> {
        self.answer.recv_timeout(Duration::from_secs(120)).ok()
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
