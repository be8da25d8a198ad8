//! The client and its settings.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::HeaderValue;

use crate::http::agent;
use crate::http::call::Call;
use crate::http::gateway::Gateway;
use crate::http::transport::Transport;
use crate::leases::renewer::Renewer;
use crate::wire::Request;
use crate::{Error, Result, Secret};

/// A connection to one Fencepost service. Clones share connections and renew their leases together.
#[derive(Clone)]
pub struct Client {
    pub(crate) transport: Arc<Transport>,
    pub(crate) renewer: Arc<Renewer>,
    holder: Arc<str>,
}

/// Settings for a [`Client`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClientBuilder {
    url: Option<String>,
    key: Option<Secret>,
    holder: Option<String>,
    timeout: Option<Duration>,
    retry_for: Option<Duration>,
}

impl Client {
    /// A client for `FENCEPOST_URL` with the key in `FENCEPOST_KEY`.
    pub fn from_env() -> Result<Self> {
        Self::builder().build()
    }

    /// Settings other than the defaults.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// The service's address.
    pub fn url(&self) -> &str {
        &self.transport.url
    }

    /// The holder name that acquisitions use unless they give another.
    pub fn holder(&self) -> &str {
        &self.holder
    }

    pub(crate) fn fetch<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        Ok(self.transport.json(call)?.body)
    }

    pub(crate) fn send<T: DeserializeOwned>(&self, request: &impl Request) -> Result<T> {
        self.fetch(&Call::of(request)?)
    }
}

impl ClientBuilder {
    /// The service's address. Default: `FENCEPOST_URL`.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// The API key. Default: `FENCEPOST_KEY`.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(Secret::from(key.into()));
        self
    }

    /// The label on this client's grants. Default: host name, process id and a random suffix.
    pub fn holder(mut self, holder: impl Into<String>) -> Self {
        self.holder = Some(holder.into());
        self
    }

    /// How long one attempt may take. Default: 15 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// How long to go on resending after the first failure. Default: 30 s.
    pub fn retry_for(mut self, retry_for: Duration) -> Self {
        self.retry_for = Some(retry_for);
        self
    }

    /// Checks the settings. Nothing is sent yet.
    pub fn build(self) -> Result<Client> {
        let url = setting(
            self.url.as_deref(),
            "FENCEPOST_URL",
            "the service's address",
        )?;
        let url = url.trim().trim_end_matches('/').to_owned();
        let agent = agent::for_url(&url)?;
        let key = self.key.as_ref().map(Secret::expose);
        let key = setting(key, "FENCEPOST_KEY", "an API key")?;
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", key.trim()))
            .map_err(|_| Error::config("FENCEPOST_KEY holds a control character."))?;
        authorization.set_sensitive(true);
        let timeout = self.timeout.unwrap_or(Duration::from_secs(15));
        if timeout.is_zero() {
            return Err(Error::config("The timeout must be more than zero."));
        }
        let transport = Arc::new(Transport {
            agent: Mutex::new((agent, std::process::id())),
            gateway: Gateway::default(),
            url,
            authorization,
            // Longer would overflow the clock's arithmetic, and mean nothing more.
            timeout: timeout.min(Duration::from_secs(u32::MAX.into())),
            retry_for: self.retry_for.unwrap_or(Duration::from_secs(30)),
        });
        Ok(Client {
            renewer: Renewer::new(Arc::clone(&transport)),
            transport,
            holder: self.holder.unwrap_or_else(default_holder).into(),
        })
    }
}

/// The value given, or else the one in the environment.
pub(crate) fn setting(given: Option<&str>, variable: &str, meaning: &str) -> Result<String> {
    given
        .map(str::to_owned)
        .or_else(|| std::env::var(variable).ok())
        .filter(|value| !value.trim().is_empty())
        .ok_or_else(|| Error::config(format!("Set {variable} to {meaning}.")))
}

fn default_holder() -> String {
    let host = hostname::get().unwrap_or_else(|_| "host".into());
    let (pid, suffix) = (std::process::id(), fastrand::u16(..));
    format!("{}-{pid}-{suffix:04x}", host.to_string_lossy())
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("url", &self.url())
            .field("holder", &self.holder)
            .finish_non_exhaustive()
    }
}
