//! HTTPS, to a loopback server with a certificate of its own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::stage::Stage;

const HEALTHY: &str =
    "HTTP/1.1 200 OK\r\ncontent-length: 29\r\n\r\n{\"status\":\"ok\",\"version\":\"1\"}";

/// Answers one request, and leaves its certificate in ca.pem. Returns its URL.
fn serve_once(s: &Stage) -> String {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    s.write("ca.pem", &identity.cert.pem());
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[allow(deprecated)] // In favour of naming a provider. Only ring is built.
    let config = ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(vec![identity.cert.der().clone()], key.into());
    let connection = ServerConnection::new(Arc::new(config.unwrap())).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = StreamOwned::new(connection, listener.accept()?.0);
        let mut head = BufReader::new(&mut stream).lines().map_while(Result::ok);
        head.find(String::is_empty);
        stream.write_all(HEALTHY.as_bytes()).and(stream.flush())
    });
    url
}

#[test]
fn a_certificate_named_by_ssl_cert_file_is_trusted() {
    let s = Stage::new();
    let script = format!(
        "SSL_CERT_FILE=ca.pem fencepost health --json --url {}",
        serve_once(&s)
    );
    assert_eq!(s.sh(&script).json()["status"], "ok");
}

#[test]
fn an_unknown_certificate_is_refused_without_retries() {
    let s = Stage::new();
    let script = format!("fencepost health --retry-for 1h --url {}", serve_once(&s));
    s.sh(&script).exits(69).says("certificate");
}
