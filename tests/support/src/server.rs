use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Condvar, LazyLock, Mutex};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::node::Program;
use crate::{Client, Probe, root};

/// A server for the whole test binary. Tests that use it keep apart with [`crate::unique`] names.
pub fn shared() -> &'static Server {
    static SHARED: LazyLock<Server> = LazyLock::new(|| Server::launch(&[], None));
    &SHARED
}

/// The Worker on workerd, with storage of its own. As a [`Client`], it holds the root key.
pub struct Server {
    program: Program,
    client: Client,
    _slot: Option<Slot>,
}

#[derive(Default)]
pub struct Builder {
    args: Vec<String>,
}

/// The files of a server's storage at one moment.
pub struct StorageCopy(TempDir);

impl Builder {
    fn flag(mut self, flag: impl Into<String>) -> Self {
        self.args.push(flag.into());
        self
    }

    pub fn probe(self) -> Self {
        self.flag("--probe")
    }

    /// An empty value leaves the variable unset.
    pub fn var(self, name: &str, value: &str) -> Self {
        self.flag(format!("--var={name}={value}"))
    }

    pub fn no_bell(self) -> Self {
        self.flag("--no-bell")
    }

    pub fn no_migrate(self) -> Self {
        self.flag("--no-migrate")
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
        Server::launch(&self.args, Some(Slot::take()))
    }
}

impl Server {
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub fn start() -> Self {
        Self::builder().start()
    }

    fn launch(args: &[String], slot: Option<Slot>) -> Self {
        let program = Program::start("serve.mjs", args);
        let client = Client::new(program.announced("/url")).with_key(program.announced("/key"));
        Self {
            program,
            client,
            _slot: slot,
        }
    }

    /// The root key it first started with.
    pub fn key(&self) -> &str {
        self.program.announced("/key")
    }

    pub fn worker_url(&self, index: usize) -> &str {
        self.program.announced(&format!("/workers/{index}"))
    }

    pub fn storage(&self) -> &Path {
        Path::new(self.program.announced("/storage"))
    }

    pub fn probe(&self) -> Probe {
        Probe::new(self.program.control.clone())
    }

    #[track_caller]
    fn order(&self, path: &str, body: Value) -> Value {
        self.program.control.post(path, body).ok()
    }

    /// Runs SQL on the Worker's database, unseen by the probe, and gives the rows.
    #[track_caller]
    pub fn sql(&self, sql: &str, params: &[Value]) -> Vec<Value> {
        let mut answer = self.order("/sql", json!({"sql": sql, "params": params}));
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
        self.order("/cron", json!({}));
    }

    /// What the Worker has logged. A line may arrive a moment after its request's answer.
    pub fn logs(&self) -> Vec<String> {
        let lines = self.program.control.get("/logs", &[]).ok();
        let message = |line: &Value| line["message"].as_str().unwrap().to_owned();
        lines.as_array().unwrap().iter().map(message).collect()
    }

    /// Ends workerd with SIGKILL.
    pub fn kill(&self) {
        self.order("/kill", json!({}));
    }

    /// Starts a killed server on the same port and storage.
    pub fn revive(&self) {
        self.order("/start", json!({}));
    }

    pub fn restart(&self) {
        self.restart_with(&[]);
    }

    /// Restarts with some variables changed. An empty value unsets one.
    pub fn restart_with(&self, vars: &[(&str, &str)]) {
        let vars: Map<_, _> = vars.iter().map(|&(n, v)| (n.into(), v.into())).collect();
        self.kill();
        self.order("/start", json!({"vars": vars}));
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

/// Leave to run one server. It keeps a machine with many cores from starting one for every test.
struct Slot;

static FREE_SLOTS: Mutex<usize> = Mutex::new(3);
static SLOT_FREED: Condvar = Condvar::new();

impl Slot {
    fn take() -> Self {
        let free = FREE_SLOTS.lock().unwrap();
        *SLOT_FREED.wait_while(free, |free| *free == 0).unwrap() -= 1;
        Self
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *FREE_SLOTS.lock().unwrap() += 1;
        SLOT_FREED.notify_one();
    }
}
