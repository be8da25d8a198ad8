use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use serde::Serialize;
use ureq::{Agent, Error, http};

use crate::Answer;
use crate::timeline::Handle;

const PATIENCE: Duration = Duration::from_secs(180);

/// Sends requests as they are given: no retries, and no status is an error.
#[derive(Clone)]
pub struct Client {
    transport: Transport,
    headers: Vec<(String, String)>,
}

#[derive(Clone)]
enum Transport {
    Http { agent: Agent, url: String },
    InProcess(Handle),
}

pub struct Request {
    pub method: String,
    /// The path, with any query.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A request that has been sent. Dropping it hangs up.
pub struct Pending(Connection);

enum Connection {
    Socket(TcpStream),
    InProcess(Handle, usize),
}

impl Pending {
    fn in_process(handle: &Handle, request: Request) -> Result<Self, Error> {
        let invocation = handle.with(|deployment| deployment.start(Some(request)));
        let invocation = invocation.ok_or(Error::ConnectionFailed)?;
        Ok(Self(Connection::InProcess(handle.clone(), invocation)))
    }

    #[track_caller]
    pub fn answer(self) -> Answer {
        answered("the server", self.try_answer())
    }

    fn try_answer(self) -> Result<Answer, Error> {
        match &self.0 {
            Connection::Socket(stream) => Ok(Answer::read(stream)),
            Connection::InProcess(handle, invocation) => {
                let outcome = handle.outcome(*invocation, PATIENCE.as_millis() as u64);
                let answer = outcome.ok_or(Error::Timeout(ureq::Timeout::Global))?;
                answer.ok_or(Error::ConnectionFailed)
            }
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let &Connection::InProcess(ref handle, invocation) = &self.0 {
            handle.with(move |deployment| deployment.hang_up(invocation));
        }
    }
}

fn agent(timeout: Duration) -> Agent {
    Agent::config_builder()
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .proxy(None)
        .max_redirects(0)
        .timeout_global(Some(timeout))
        .max_idle_connections(64)
        .max_idle_connections_per_host(64)
        // workerd closes a connection after 5 idle seconds.
        .max_idle_age(Duration::from_secs(2))
        .build()
        .into()
}

impl Client {
    pub fn new(url: &str) -> Self {
        let (agent, url) = (agent(PATIENCE), url.to_owned());
        Self::over(Transport::Http { agent, url })
    }

    pub(crate) fn in_process(handle: Handle) -> Self {
        Self::over(Transport::InProcess(handle))
    }

    fn over(transport: Transport) -> Self {
        let headers = Vec::new();
        Self { transport, headers }
    }

    #[track_caller]
    pub fn url(&self) -> &str {
        match &self.transport {
            Transport::Http { url, .. } => url,
            Transport::InProcess(_) => panic!("only a server from `workerd` has an address"),
        }
    }

    /// The same key and headers at another address, such as a proxy's.
    pub fn at(&self, url: &str) -> Self {
        let headers = self.headers.clone();
        Self {
            headers,
            ..Self::new(url)
        }
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        let (agent, url) = (agent(timeout), self.url().to_owned());
        let transport = Transport::Http { agent, url };
        Self {
            transport,
            ..self.clone()
        }
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.without_header(name);
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    fn without_header(&self, name: &str) -> Self {
        let mut client = self.clone();
        client
            .headers
            .retain(|(n, _)| !n.eq_ignore_ascii_case(name));
        client
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {key}"))
    }

    pub fn without_key(&self) -> Self {
        self.without_header("authorization")
    }

    /// Marks requests, so that the probe can pick out their round trips.
    pub fn tagged(&self, tag: &str) -> Self {
        self.with_header("x-probe-tag", tag)
    }

    fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Request {
        let replace = |client: Self, &(name, value): &(&str, &str)| client.with_header(name, value);
        Request {
            method: method.into(),
            target: path.into(),
            headers: headers.iter().fold(self.clone(), replace).headers,
            body: body.into(),
        }
    }

    /// `headers` replace the client's own of the same name.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Result<Answer, Error> {
        let request = self.request(method, path, headers, body.as_ref());
        let (agent, url) = match &self.transport {
            Transport::Http { agent, url } => (agent, url),
            Transport::InProcess(handle) => {
                return Pending::in_process(handle, request)?.try_answer();
            }
        };
        let start = http::Request::builder()
            .method(method)
            .uri(format!("{url}{path}"));
        let headers = request.headers.iter();
        let head = headers.fold(start, |head, (name, value)| head.header(name, value));
        let mut response = match &request.body[..] {
            [] if !matches!(method, "POST" | "PUT" | "PATCH") => agent.run(head.body(())?),
            body => agent.run(head.body(body)?),
        }?;
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into();
        let headers = response.headers().iter();
        let headers = headers.map(|(n, v)| (n.to_string(), text(v))).collect();
        let body = response.body_mut().with_config().read_to_vec()?;
        Ok(Answer::new(response.status().as_u16(), headers, &body))
    }

    #[track_caller]
    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Answer {
        answered(path, self.try_send(method, path, headers, body))
    }

    pub fn try_post(&self, path: &str, body: impl Serialize) -> Result<Answer, Error> {
        let body = serde_json::to_vec(&body).expect("a JSON body");
        self.try_send("POST", path, &[("content-type", "application/json")], body)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl Serialize) -> Answer {
        answered(path, self.try_post(path, body))
    }

    pub fn try_get(&self, path: &str, query: &[(&str, &str)]) -> Result<Answer, Error> {
        let mut path = path.to_owned();
        for (name, value) in query {
            path.push(if path.contains('?') { '&' } else { '?' });
            path.push_str(&format!("{name}={}", escape(value)));
        }
        self.try_send("GET", &path, &[], b"")
    }

    #[track_caller]
    pub fn get(&self, path: &str, query: &[(&str, &str)]) -> Answer {
        answered(path, self.try_get(path, query))
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Answer {
        self.send("DELETE", path, &[], b"")
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address()).expect("a listening server");
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Sends these bytes as the whole request.
    pub fn raw(&self, request: impl AsRef<[u8]>) -> Answer {
        let mut stream = self.connect();
        // A server may answer and hang up before it has read everything.
        let _ = stream.write_all(request.as_ref());
        Answer::read(stream)
    }

    /// Sends a POST and does not wait.
    pub fn begin(&self, path: &str, body: impl Serialize) -> Pending {
        let body = serde_json::to_string(&body).expect("a JSON body");
        if let Transport::InProcess(handle) = &self.transport {
            let request = self.request("POST", path, &[], body.as_bytes());
            return Pending::in_process(handle, request).expect("the server runs");
        }
        let mut request = format!("POST {path} HTTP/1.1\r\nhost: {}\r\n", self.address());
        for (name, value) in &self.headers {
            request.push_str(&format!("{name}: {value}\r\n"));
        }
        request.push_str(&format!("content-length: {}\r\n\r\n{body}", body.len()));
        let mut stream = self.connect();
        // workerd takes a reset for a caller that has gone, and a plain close for one still listening.
        let socket = socket2::SockRef::from(&stream);
        socket.set_linger(Some(Duration::ZERO)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        Pending(Connection::Socket(stream))
    }

    fn address(&self) -> &str {
        self.url().trim_start_matches("http://")
    }
}

#[track_caller]
fn answered(path: &str, result: Result<Answer, Error>) -> Answer {
    match result {
        Ok(answer) => answer,
        Err(error) => panic!("no answer from {path:.200}: {error}"),
    }
}

fn escape(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
