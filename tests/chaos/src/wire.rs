//! Requests and outcomes as HTTP.

use fencepost_support::{Answer, Client, Value, json};
use serde::Deserialize;

use crate::history::{Contents, Grant, Outcome, Refusal, Request};

/// The shortest that the protocol allows.
pub const TTL_MS: u64 = 1000;

/// What a client needs beside a [`Request`] to send it.
pub struct Session {
    pub lease: String,
    pub secret: String,
    pub wait_ms: u64,
}

/// Sends the request once. Gives nothing if its outcome is unknown.
pub fn send(client: &Client, session: &Session, request: &Request) -> Option<Answer> {
    let Session {
        lease,
        secret,
        wait_ms,
    } = session;
    let presenting = |token| json!({"lease": lease, "token": token, "secret": secret});
    let answer = match request {
        Request::Acquire { holder } => client.try_post(
            "/v1/acquire",
            json!({"lease": lease, "holder": holder, "secret": secret, "ttl_ms": TTL_MS, "wait_ms": wait_ms}),
        ),
        Request::Renew { token } => client.try_post("/v1/renew", presenting(token)),
        Request::Release { token } => client.try_post("/v1/release", presenting(token)),
        Request::Check { token } => client.try_post("/v1/check", json!({"lease": lease, "token": token})),
        Request::Write(write) => {
            let change = json!({"seq": write.seq, "set": write.contents, "then": write.then});
            client.try_post("/v1/write", fencepost_support::with(&presenting(&write.token), change))
        }
        Request::Read => client.try_get("/v1/state", &[("lease", lease)]),
    };
    decided(answer)
}

/// The answer, unless there is none or it says to send the request again.
pub fn decided<E>(answer: Result<Answer, E>) -> Option<Answer> {
    answer
        .ok()
        .filter(|answer| !["unavailable", "rate_limited"].contains(&answer.code()))
}

pub fn outcome(request: &Request, answer: &Answer) -> Outcome {
    expected(request, answer)
        .unwrap_or_else(|| Outcome::Unexpected(format!("{} {}", answer.status, answer.text)))
}

fn expected(request: &Request, answer: &Answer) -> Option<Outcome> {
    let body = &answer.json;
    Some(match (request, answer.status) {
        (Request::Acquire { .. }, 200) => Outcome::Granted(Grant {
            token: body["token"].as_u64()?,
            expires_at: body["expires_at"].as_i64()?,
            previous_token: body["previous"]["token"].as_u64(),
            replayed: body["replayed"].as_bool()?,
        }),
        (Request::Acquire { .. }, 409) if answer.code() == "held" => Outcome::Held {
            by: match body["reason"].as_str()? {
                "held" => Some(body["conflicts"][0]["holder"].as_str()?.to_owned()),
                "queued" => None,
                _ => return None,
            },
        },
        (Request::Renew { .. }, 200) => Outcome::Renewed {
            expires_at: body["expires_at"].as_i64()?,
        },
        (Request::Check { .. }, 200) if body["live"] == true => Outcome::Done { replayed: false },
        (Request::Write(_) | Request::Release { .. }, 200) => Outcome::Done {
            replayed: body["replayed"].as_bool()?,
        },
        (Request::Read, 200) => Outcome::Read(contents(body)?),
        (Request::Read, _) => return None,
        (_, 409) => Outcome::Refused(Refusal::deserialize(&body["code"]).ok()?),
        _ => return None,
    })
}

/// Reads a page of `/v1/state`. One key without the other is no valid state.
pub fn contents(page: &Value) -> Option<Contents> {
    match page["entries"].as_array()?.as_slice() {
        [] => Some(Contents::default()),
        [counter, set] => Some(Contents {
            counter: counter["value"].as_u64()?,
            set: Deserialize::deserialize(&set["value"]).ok()?,
        }),
        _ => None,
    }
}
