//! Why a task is not running, in words.

use fencepost::WaitingFor;

use crate::text;

/// What follows "waiting for".
pub fn waiting_for(it: &WaitingFor) -> String {
    let name = it
        .lease
        .as_deref()
        .unwrap_or("a name outside this key's scope");
    let status = it.status.as_deref();
    let what = match (it.reason.as_str(), status, &it.holder) {
        ("lease", Some("reserved"), Some(holder)) => format!("{name}, reserved for {holder}"),
        ("lease", Some("queued"), Some(holder)) => format!("{name}, which {holder} waits for"),
        ("lease", _, Some(holder)) => format!("{name}, {} by {holder}", status.unwrap_or("held")),
        ("lease" | "task", Some(status), _) => format!("{name} ({status})"),
        ("lease" | "task", ..) => name.to_owned(),
        ("completion", ..) => format!("{name} to be completed"),
        ("cycle", ..) => format!("{name}, which waits for it in turn"),
        ("delay", ..) => "a delay".to_owned(),
        ("paused", ..) => "the queue to be resumed".to_owned(),
        (limit @ ("concurrency" | "rate"), ..) => format!("the queue's {limit} limit"),
        (other, ..) => other.to_owned(),
    };
    match it.until {
        Some(at) => format!("{what}, until {}", text::instant(at)),
        None => what,
    }
}
