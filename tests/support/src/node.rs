use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::{Client, root};

/// One of the programs in `tests/server`. It ends when its standard input closes, so it cannot
/// outlive this process even if it is never dropped.
pub(crate) struct Program {
    child: Child,
    announced: Value,
    pub control: Client,
}

impl Program {
    pub fn start(script: &str, args: &[String]) -> Self {
        let mut child = Command::new("node")
            .arg(root().join("tests/server").join(script))
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("node on PATH, as `npm test` arranges");
        let mut line = String::new();
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        let announced: Value = serde_json::from_str(&line).unwrap_or_default();
        let Some(control) = announced["control"].as_str().map(Client::new) else {
            let ended = child.wait();
            panic!("{script} did not start ({ended:?}); its error is above. {line}");
        };
        Self {
            child,
            announced,
            control,
        }
    }

    /// A string from the line it printed at the start, by JSON pointer.
    pub fn announced(&self, pointer: &str) -> &str {
        string_at(&self.announced, pointer)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // `wait` closes standard input first.
        let _ = self.child.wait();
    }
}

/// A server in `tests/server/host.mjs`, which runs all those of this process.
pub(crate) struct Hosted(Value);

static HOST: LazyLock<Program> = LazyLock::new(|| Program::start("host.mjs", &[]));

impl Hosted {
    /// The flags are those of `tests/server/serve.mjs`.
    pub fn start(flags: &[String]) -> Self {
        Self(HOST.control.post("/start", json!({"flags": flags})).ok())
    }

    /// One of its addresses, by JSON pointer.
    pub fn announced(&self, pointer: &str) -> &str {
        string_at(&self.0, pointer)
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        HOST.control.post("/stop", &self.0);
    }
}

fn string_at<'a>(announced: &'a Value, pointer: &str) -> &'a str {
    let found = announced.pointer(pointer).and_then(Value::as_str);
    found.unwrap_or_else(|| panic!("no {pointer} in {announced}"))
}
