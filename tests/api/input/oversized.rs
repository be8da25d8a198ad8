//! Bodies far past the limits are refused before they have been read, with flat memory.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::thread;

use fencepost_support::*;

const CHUNK_BYTES: usize = 100_000;
/// 100 MB.
const CHUNKS: usize = 1000;

#[derive(Clone, Copy)]
enum Framing {
    ContentLength,
    Chunked,
}

/// Starts a 100 MB write, sends up to `chunks` of it, and reads the answer.
fn upload(server: &Server, framing: Framing, chunks: usize) -> Answer {
    let spaces = " ".repeat(CHUNK_BYTES);
    let (header, chunk, end) = match framing {
        Framing::ContentLength => (
            format!("content-length: {}", CHUNKS * CHUNK_BYTES),
            spaces,
            "",
        ),
        Framing::Chunked => (
            "transfer-encoding: chunked".into(),
            format!("{CHUNK_BYTES:x}\r\n{spaces}\r\n"),
            "0\r\n\r\n",
        ),
    };
    let head = format!(
        "POST /v1/write HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n{header}\r\n\r\n",
        server.key()
    );
    let stream = server.connect();
    let send = |mut stream: &TcpStream| {
        stream.write_all(head.as_bytes())?;
        (0..chunks).try_for_each(|_| stream.write_all(chunk.as_bytes()))?;
        stream.write_all(if chunks == CHUNKS {
            end.as_bytes()
        } else {
            b""
        })
    };
    thread::scope(|scope| {
        // Sending fails once the server has answered and hung up.
        scope.spawn(|| send(&stream).ok());
        let answer = Answer::read(&stream);
        stream.shutdown(Shutdown::Both).ok();
        answer
    })
}

/// Runs `abuse` several times on a server of its own, whose Wasm memory must not follow the input.
fn assert_flat_memory(abuse: impl Fn(&Server)) {
    let server = workerd::builder().probe().start();
    server.acquire("before", "a", 60_000);
    let before = server.probe().wasm_bytes();
    abuse(&server);
    let once = server.probe().wasm_bytes();
    (0..4).for_each(|_| abuse(&server));
    let after = server.probe().wasm_bytes();

    println!("Wasm memory: {before} bytes, {once} after one, {after} after five");
    assert!(
        after - before < 4 << 20,
        "memory grew from {before} to {after} bytes"
    );
    assert_eq!(server.probe().wasm_instances(), 1, "the Worker crashed");
    server.acquire("after", "a", 60_000);
}

#[test]
fn a_100_mb_body_is_refused_on_its_content_length_alone() {
    upload(workerd::shared(), Framing::ContentLength, 0).refused(413, "too_large");
}

#[test]
fn a_100_mb_body_without_content_length_is_refused_within_its_first_megabyte() {
    upload(workerd::shared(), Framing::Chunked, 10).refused(413, "too_large");
}

#[test]
fn a_100_mb_body_leaves_memory_flat() {
    assert_flat_memory(|server| {
        drop(upload(server, Framing::ContentLength, CHUNKS).refused(413, "too_large"))
    });
}

#[test]
fn a_100_mb_body_without_content_length_leaves_memory_flat() {
    assert_flat_memory(|server| {
        drop(upload(server, Framing::Chunked, CHUNKS).refused(413, "too_large"))
    });
}

#[test]
fn nesting_100_000_deep_is_refused_with_flat_memory() {
    assert_flat_memory(|server| {
        for (open, close) in [("[", "]"), ("{\"a\":", "}"), ("[", "")] {
            let body = format!(
                r#"{{"set": {{"k": {}0{}}}}}"#,
                open.repeat(100_000),
                close.repeat(100_000)
            );
            let problem = server
                .send("POST", "/v1/write", &[], body.as_bytes())
                .refused(400, "invalid_request");
            assert!(
                problem["detail"].as_str().unwrap().contains("nesting"),
                "{problem}"
            );
        }
    });
}
