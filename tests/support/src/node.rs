use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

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
        let found = self.announced.pointer(pointer).and_then(Value::as_str);
        found.unwrap_or_else(|| panic!("no {pointer} in {}", self.announced))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // `wait` closes standard input first.
        let _ = self.child.wait();
    }
}
