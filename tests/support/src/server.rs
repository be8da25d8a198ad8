//! A server for a test, on either back end.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::control::Control;
use crate::node::Hosted;
use crate::timeline::Timeline;
use crate::workerd::{self, Slot};
use crate::{Client, Probe, root};

/// A server that other tests may be using too. Keep apart from them with [`crate::unique`] names.
pub fn shared() -> &'static Server {
    if !is_in_process() {
        return workerd::shared();
    }
    // Each test has a clock of its own, and so a server of its own. It stops when the test ends.
    let start = || &*Box::leak(Server::start().into());
    Timeline::current().shared.get_or_init(start)
}

/// Whether servers run in this process, unless a test asks for workerd.
pub fn is_in_process() -> bool {
    match std::env::var("FENCEPOST_TEST_BACKEND").as_deref() {
        Ok("workerd") => false,
        Ok("in-process" | "") | Err(_) => cfg!(feature = "in-process"),
        Ok(other) => panic!("FENCEPOST_TEST_BACKEND is in-process or workerd, not {other:?}"),
    }
}

/// The service, with storage of its own. As a [`Client`], it holds the root key.
pub struct Server {
    client: Client,
    control: Control,
    key: String,
    workerd: Option<(Hosted, Option<Arc<Slot>>)>,
}

#[derive(Clone, Default)]
pub struct Builder {
    pub(crate) needs_workerd: bool,
    pub(crate) has_probe: bool,
    pub(crate) lacks_bell: bool,
    pub(crate) is_unmigrated: bool,
    pub(crate) vars: BTreeMap<String, String>,
    /// For `tests/server/serve.mjs`.
    pub(crate) flags: Vec<String>,
}

/// The files of a server's storage at one moment.
pub struct StorageCopy(TempDir);

impl Builder {
    pub fn probe(mut self) -> Self {
        self.has_probe = true;
        self
    }

    /// An empty value leaves the variable unset.
    pub fn var(mut self, name: &str, value: &str) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    pub fn no_bell(mut self) -> Self {
        self.lacks_bell = true;
        self
    }

    pub fn no_migrate(mut self) -> Self {
        self.is_unmigrated = true;
        self
    }

    #[track_caller]
    pub(crate) fn flag(mut self, flag: impl Into<String>) -> Self {
        assert!(self.needs_workerd, "this needs `workerd::builder()`");
        self.flags.push(flag.into());
        self
    }

    pub fn assets(self) -> Self {
        self.flag("--assets")
    }

    pub fn rate_limit(self, requests_a_minute: u32) -> Self {
        self.flag(format!("--rate-limit={requests_a_minute}"))
    }

    /// Adds a JavaScript Worker bound to the same database. A relative path starts at the checkout.
    pub fn worker(self, file: impl AsRef<Path>) -> Self {
        self.flag(format!("--worker={}", root().join(file).display()))
    }

    pub fn start(self) -> Server {
        #[cfg(feature = "in-process")]
        if is_in_process() && !self.needs_workerd {
            return self.launch_in_process();
        }
        self.launch_workerd(Some(Slot::take()))
    }

    #[cfg(feature = "in-process")]
    fn launch_in_process(self) -> Server {
        use crate::in_process::InProcess;
        use crate::timeline::Handle;

        let key = self.vars.get("ADMIN_KEY").cloned();
        let key = key.unwrap_or_else(|| crate::unique("the-root-key"));
        let (timeline, root_key) = (Timeline::current(), key.clone());
        let index = timeline.deploy(move || Box::new(InProcess::new(&self, &root_key)));
        let handle = Handle { timeline, index };
        Server {
            client: Client::in_process(handle.clone()).with_key(&key),
            control: Control::InProcess(handle),
            key,
            workerd: None,
        }
    }

    pub(crate) fn launch_workerd(self, slot: Option<Arc<Slot>>) -> Server {
        let switches = [
            (self.has_probe, "--probe"),
            (self.lacks_bell, "--no-bell"),
            (self.is_unmigrated, "--no-migrate"),
        ];
        let mut args = self.flags;
        args.extend(
            switches
                .iter()
                .filter(|(on, _)| *on)
                .map(|(_, flag)| flag.to_string()),
        );
        args.extend(
            self.vars
                .iter()
                .map(|(name, value)| format!("--var={name}={value}")),
        );
        let hosted = Hosted::start(&args);
        let key = hosted.announced("/key").to_owned();
        Server {
            client: Client::new(hosted.announced("/url")).with_key(&key),
            control: Control::Workerd(Client::new(hosted.announced("/control"))),
            key,
            workerd: Some((hosted, slot)),
        }
    }
}

impl Server {
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub fn start() -> Self {
        Self::builder().start()
    }

    /// The root key it first started with.
    pub fn key(&self) -> &str {
        &self.key
    }

    #[track_caller]
    fn announced(&self, pointer: &str) -> &str {
        let (hosted, _) = self.workerd.as_ref().expect("a server from `workerd`");
        hosted.announced(pointer)
    }

    pub fn worker_url(&self, index: usize) -> &str {
        self.announced(&format!("/workers/{index}"))
    }

    pub fn storage(&self) -> &Path {
        Path::new(self.announced("/storage"))
    }

    pub fn probe(&self) -> Probe {
        Probe::new(self.control.clone())
    }

    /// Applies a migration, or any other file of statements, under this name.
    #[track_caller]
    pub fn apply(&self, name: &str, sql: &str) {
        self.control
            .order("migrate", json!([{"name": name, "sql": sql}]));
    }

    /// Runs SQL on the Worker's database, unseen by the probe, and gives the rows.
    #[track_caller]
    pub fn sql(&self, sql: &str, params: &[Value]) -> Vec<Value> {
        let mut answer = self
            .control
            .order("sql", json!({"sql": sql, "params": params}));
        serde_json::from_value(answer["results"].take()).unwrap()
    }

    /// A range scan reads one row past its end, if there is one. This adds a grant that sorts last,
    /// so that counts do not depend on whether a random secret's hash happens to.
    pub fn steady_row_counts(&self) {
        let last =
            "INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce)
                    VALUES ('~', '', 0, '', '', 0, 0)";
        self.sql(last, &[]);
    }

    /// Runs the scheduled handler to its end.
    #[track_caller]
    pub fn cron(&self) {
        self.control.cron();
    }

    /// What the Worker has logged. A line may arrive a moment after its request's answer.
    pub fn logs(&self) -> Vec<String> {
        let lines = self.control.ask("logs", json!({}));
        let message = |line: &Value| line["message"].as_str().unwrap().to_owned();
        lines.as_array().unwrap().iter().map(message).collect()
    }

    /// Ends the service at once: on workerd, with SIGKILL.
    pub fn kill(&self) {
        self.control.order("kill", json!({}));
    }

    /// Starts a killed server on the same port and storage.
    pub fn revive(&self) {
        self.control.order("start", json!({"vars": {}}));
    }

    pub fn restart(&self) {
        self.restart_with(&[]);
    }

    /// Restarts with some variables changed. An empty value unsets one.
    pub fn restart_with(&self, vars: &[(&str, &str)]) {
        let vars: Map<_, _> = vars.iter().map(|&(n, v)| (n.into(), v.into())).collect();
        self.kill();
        self.control.order("start", json!({"vars": vars}));
    }

    /// Copies the storage's files while the server is down.
    pub fn copy_storage(&self) -> StorageCopy {
        let copy = TempDir::new().unwrap();
        self.kill();
        copy_tree(self.storage(), copy.path());
        self.revive();
        StorageCopy(copy)
    }

    pub fn restore_storage(&self, copy: &StorageCopy) {
        self.kill();
        fs::remove_dir_all(self.storage()).unwrap();
        copy_tree(copy.0.path(), self.storage());
        self.revive();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Control::InProcess(handle) = &self.control {
            handle.remove();
        }
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_tree(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
