//! Which proxy the environment selects for an address. The rule is the same in every client.

use std::net::IpAddr;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::{Error, Result};

pub(crate) fn for_uri(uri: &Uri) -> Result<Option<Proxy>> {
    let host = uri.host().unwrap_or_default().to_ascii_lowercase();
    let address = variable(uri.scheme_str().unwrap_or_default()).or_else(|| variable("all"));
    let direct = is_loopback(&host) || is_excepted(uri, &variable("no").unwrap_or_default());
    let Some(address) = address.filter(|_| !direct) else {
        return Ok(None);
    };
    match Proxy::new(&address) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        _ => Err(Error::config(
            "The proxy in https_proxy, http_proxy or all_proxy must be http(s)://HOST[:PORT].",
        )),
    }
}

fn variable(kind: &str) -> Option<String> {
    let name = format!("{kind}_proxy");
    let value = std::env::var(&name).or_else(|_| std::env::var(name.to_ascii_uppercase()));
    value.ok().filter(|value| !value.is_empty())
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// Whether `no_proxy` covers `uri`, by ureq's matching. That knows no ports, and needs to be told
/// that a domain covers its subdomains.
fn is_excepted(uri: &Uri, no_proxy: &str) -> bool {
    let port = uri
        .port_u16()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let mut matcher = Proxy::builder(ProxyProtocol::Http);
    for entry in no_proxy
        .split(',')
        .map(str::trim)
        .filter(|it| !it.is_empty())
    {
        let entry = entry.strip_suffix(&port).unwrap_or(entry);
        let domain = entry.trim_start_matches("*.").trim_start_matches('.');
        matcher = matcher.no_proxy(domain).no_proxy(&format!(".{domain}"));
    }
    matcher.build().is_ok_and(|it| it.is_no_proxy(uri))
}

#[test]
fn no_proxy_covers_only_what_it_names() {
    let uri = |host: &str| format!("http://{host}").parse().unwrap();
    for (host, no_proxy, expected) in [
        ("example.com.", "", false),
        ("example.com.", "other,", false),
        ("notexample.com", "example.com", false),
        ("example.com:81", "example.com:82", false),
        ("example.com:81", "other, example.com:81", true),
        ("a.Example.com", "example.COM", true),
        ("example.com", "*.example.com", true),
        ("10.1.2.3", "10.1.*", true),
        ("example.com", "*", true),
    ] {
        assert_eq!(
            is_excepted(&uri(host), no_proxy),
            expected,
            "{host} {no_proxy}"
        );
    }
}
