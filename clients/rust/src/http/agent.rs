//! The HTTP agent: which address, through which proxy, trusting which certificates.

use std::path::Path;
use std::sync::Arc;

use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::http::proxy;
use crate::{Error, Result};

pub(crate) fn for_url(url: &str) -> Result<Agent> {
    let malformed = || {
        Error::config(
            "FENCEPOST_URL must be an http:// or https:// address with no user name or query, \
             such as http://127.0.0.1:8787.",
        )
    };
    let uri: Uri = url.parse().map_err(|_| malformed())?;
    let host = uri.host().filter(|host| !host.is_empty());
    let (Some(scheme @ ("http" | "https")), Some(_)) = (uri.scheme_str(), host) else {
        return Err(malformed());
    };
    if url.contains(['?', '#', '@']) {
        return Err(malformed());
    }
    let roots = match std::env::var_os("SSL_CERT_FILE") {
        Some(file) if scheme == "https" && !file.is_empty() => read_roots(Path::new(&file))?,
        _ => RootCerts::WebPki,
    };
    // rustls would rather have aws-lc, for post-quantum key exchange, at a far longer build.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(roots);
    let config = Agent::config_builder()
        .http_status_as_error(false)
        // A redirect would carry secrets to an address that the user never named.
        .max_redirects(0)
        .proxy(proxy::for_uri(&uri)?)
        .tls_config(tls.build())
        .user_agent(concat!("fencepost-rust/", env!("CARGO_PKG_VERSION")));
    Ok(config.build().new_agent())
}

fn read_roots(file: &Path) -> Result<RootCerts> {
    let unusable = |why: &str| Error::config(format!("SSL_CERT_FILE ({}): {why}.", file.display()));
    let pem = std::fs::read(file).map_err(|error| unusable(&error.to_string()))?;
    let certificates: Vec<_> = parse_pem(&pem)
        .map_while(std::result::Result::ok)
        .filter_map(|item| match item {
            PemItem::Certificate(certificate) => Some(certificate),
            _ => None,
        })
        .collect();
    if certificates.is_empty() {
        return Err(unusable("it holds no PEM certificate"));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
