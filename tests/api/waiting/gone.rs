//! Waiters that give up or hang up in the middle of a wait.

use std::io::Write;
use std::net::TcpStream;

use fencepost_support::*;

fn until_queued(server: &Server, lease: &str) {
    eventually("the caller is queued", || {
        server.read_lease(lease)["waiters"] == 1
    });
}

/// A wait that has gone on for some time, on a connection whose plain close workerd does not report.
fn long_wait(server: &Server, lease: &str) -> TcpStream {
    let body = json!({"lease": lease, "holder": "waiter", "ttl_ms": LONG_MS, "wait_ms": 60_000})
        .to_string();
    let mut stream = server.connect();
    let head = format!(
        "host: localhost\r\nauthorization: Bearer {}\r\ncontent-length: {}",
        server.key(),
        body.len()
    );
    write!(stream, "POST /v1/acquire HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    until_queued(server, lease);
    sleep_ms(1200);
    stream
}

#[test]
fn a_wait_that_was_left_or_cleared_by_recover_ends_without_a_grant() {
    let server = Server::start();
    for route in ["leave", "recover"] {
        let grant = server.hold(route, "first");
        let request = with(&one(route, "waiter"), json!({"wait_ms": 60_000}));
        let connection = server.begin("/v1/acquire", &request);
        until_queued(&server, route);
        if route == "leave" {
            server
                .post("/v1/leave", json!({"secret": request["secret"]}))
                .ok();
            server.release(&grant).ok();
        } else {
            server.post("/v1/recover", json!({})).ok();
        }
        assert_eq!(
            connection.answer().refused(409, "held")["position"],
            Value::Null
        );
        assert_has(
            &server.read_lease(route),
            json!({"holder": "first", "waiters": 0}),
        );
    }
}

#[test]
fn a_grant_whose_only_secret_cannot_be_delivered_does_not_keep_the_lease() {
    let (server, lease) = (workerd::shared(), unique("lock"));
    let grant = server.hold(&lease, "first");
    drop(long_wait(server, &lease));
    let next = Waiter::acquiring(server, one(&lease, "next"));
    server.release(&grant).ok();
    assert_eq!(next.grant()["holder"], "next");
}

#[test]
fn a_waiter_without_a_secret_that_is_still_there_keeps_its_grant() {
    let (server, lease) = (workerd::shared(), unique("lock"));
    let first = server.hold(&lease, "first");
    let connection = long_wait(server, &lease);
    server.release(&first).ok();
    let grant = Answer::read(connection).ok();
    sleep_ms(500);
    server.set(&grant, json!({"k": 1})).ok();
}
