//! Readers and writers wait in one line.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fencepost_support::*;

use super::{kept_out, paths, reading, share};

#[test]
fn a_reader_that_comes_after_a_waiting_writer_waits_behind_it() {
    let (server, [src, file]) = (shared(), paths(["src/", "src/a"]));
    let early = share(&src, "early");
    let writer = Waiter::acquiring(server, one(&file, "writer"));
    for name in [&src, &file] {
        let refusal = kept_out(reading(name, "late"), "queued");
        assert_eq!(column(&refusal["waiting"], "holder"), ["writer"]);
    }
    let late = Waiter::acquiring(server, reading(&src, "late"));
    server.release(&early).ok();
    server.release(&writer.grant()).ok();
    assert_eq!(late.grant()["mode"], "shared");
}

#[test]
fn readers_next_in_line_are_served_together_and_the_writer_behind_them_after() {
    let (server, lease) = (shared(), unique("lease"));
    let first = server.hold(&lease, "first");
    let readers = ["a", "b", "c"].map(|name| Waiter::acquiring(server, reading(&lease, name)));
    let writer = Waiter::acquiring(server, one(&lease, "writer"));
    let last = Waiter::acquiring(server, reading(&lease, "last"));
    sleep_ms(100);
    server.release(&first).ok();
    let freed = now();
    for grant in readers.map(Waiter::grant) {
        server.release(&grant).ok();
    }
    server.release(&writer.grant()).ok();
    last.grant();
    // On the virtual clock, that was by the bell and not by polls.
    assert!(!is_in_process() || now() - freed < Duration::from_secs(1));
    let mut events = server.history(("lease", &lease));
    events.retain(|event| event["type"] == "acquired");
    assert_eq!(column(&events.into(), "holder")[4..], ["writer", "last"]);
}

#[test]
fn a_reader_is_not_kept_waiting_by_a_waiting_reader() {
    let [src, a, b] = paths(["src/", "src/a", "src/b"]);
    shared().hold(&a, "writer");
    shared().take_place(&reading(&src, "reader"));
    share(&b, "another");
}

#[test]
fn a_stream_of_readers_cannot_starve_a_writer() {
    let (server, lease) = (shared(), unique("lease"));
    let is_served = AtomicBool::new(false);
    // Each reader leaves only once the next is in, or has been turned away.
    let mut held = Some(share(&lease, "reader"));
    let stream = || {
        eventually("the writer is served", || {
            let next = server.call("acquire", reading(&lease, &unique("reader")));
            let next = (next.code() != "held").then(|| next.ok());
            if let Some(grant) = std::mem::replace(&mut held, next) {
                server.release(&grant).ok();
            }
            is_served.load(Ordering::Relaxed)
        });
    };
    alongside(stream, || {
        sleep_ms(200);
        Waiter::start(server, "/v1/acquire", one(&lease, "writer")).grant();
        is_served.store(true, Ordering::Relaxed);
    });
}
