//! Which proxy the environment selects for an address. The rule is the same in every client.

use std::net::IpAddr;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::{Error, Result};

pub(crate) fn for_uri(uri: &Uri) -> Result<Option<Proxy>> {
    let host = uri.host().unwrap_or_default().to_ascii_lowercase();
    let address = variable(uri.scheme_str().unwrap_or_default()).or_else(|| variable("all"));
    let exceptions = variable("no").unwrap_or_default().to_ascii_lowercase();
    let excepted = |entry: &str| covers(entry.trim(), &host, uri.port_u16());
    let direct = is_loopback(&host) || exceptions.split(',').any(excepted);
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

fn covers(entry: &str, host: &str, port: Option<u16>) -> bool {
    if let Some(start) = entry.strip_suffix('*') {
        return host.starts_with(start);
    }
    let domain = format!(".{}", entry.trim_start_matches(['*', '.']));
    format!(".{host}").ends_with(&domain)
        || port.is_some_and(|port| format!(".{host}:{port}").ends_with(&domain))
}
