//! A lease name, a directory and a shell in which `fencepost` reaches the shared server.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use fencepost_support::{Proxy, Value, eventually, json, unique, with, workerd::shared};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, setsid};
use tempfile::TempDir;

/// Ends a job's script: says that it has started, and waits for the test's `go`.
pub const IDLE: &str = "echo $$ > pid; until [ -e go ] || [ ! -e pid ]; do sleep 0.1; done";

pub struct Stage {
    /// `$L` in scripts.
    pub lease: String,
    url: String,
    dir: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub struct Running {
    child: Child,
    output: TempDir,
}

impl Stage {
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        Self {
            lease: unique("cli"),
            url: shared().url().to_owned(),
            dir,
        }
    }

    /// The same, but commands reach the server through the proxy.
    pub fn proxied() -> (Self, Proxy) {
        let proxy = Proxy::start(shared().url());
        let url = proxy.url().to_owned();
        (Self { url, ..Self::new() }, proxy)
    }

    /// `program` in a session of its own, away from any terminal that the tests run in.
    pub fn command(&self, program: &str) -> Command {
        let bin = Path::new(env!("CARGO_BIN_EXE_fencepost")).parent().unwrap();
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(self.dir.path()).env_clear();
        command.env("PATH", path).env("TMPDIR", self.path("tmp"));
        command
            .env("L", &self.lease)
            .env("FENCEPOST_URL", &self.url);
        command.env("FENCEPOST_KEY", shared().key());
        // SAFETY: setsid and signal are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                // A test runner in the background, or under nohup, ignores some of these.
                for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
                    nix::libc::signal(signal as i32, nix::libc::SIG_DFL);
                }
                Ok(setsid().map(drop)?)
            })
        };
        command
    }

    pub fn start(&self, script: &str) -> Running {
        let output = TempDir::new().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let mut shell = self.command("sh");
        shell.args(["-ec", script]).stdin(Stdio::null());
        let child = shell.stdout(file("1")).stderr(file("2")).spawn().unwrap();
        Running { child, output }
    }

    pub fn sh(&self, script: &str) -> Ran {
        self.start(script).finish()
    }

    /// Runs `script` with a fresh grant in its environment.
    pub fn holding(&self, script: &str) -> Ran {
        self.sh(&format!(
            "eval \"$(fencepost acquire $L --ttl 1h --export --quiet)\"\n{script}"
        ))
    }

    /// Starts `fencepost run $L FLAGS`, with the shell script `job` as its command.
    pub fn job(&self, flags: &str, job: &str) -> Running {
        self.write("job.sh", job);
        self.start(&format!("exec fencepost run $L {flags} -- sh -e job.sh"))
    }

    /// Compiles C files of the checkout, and gives the shell command that preloads them.
    #[cfg(target_os = "linux")]
    pub fn preload(&self, sources: &[&str]) -> &'static str {
        let mut cc = self.command("cc");
        cc.args(["-shared", "-fPIC", "-o", "preload.so"]);
        cc.args(sources.iter().map(|it| fencepost_support::root().join(it)));
        assert!(cc.status().unwrap().success());
        "export LD_PRELOAD=$PWD/preload.so"
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// The first line of a file, once a script has written it.
    pub fn await_line(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.path(name)).unwrap_or_default();
        eventually(&format!("{name} is written"), || read().contains('\n'));
        read().lines().next().unwrap().to_owned()
    }

    pub fn await_pid(&self, name: &str) -> Pid {
        Pid::from_raw(self.await_line(name).parse().unwrap())
    }

    pub fn info(&self) -> Value {
        shared().get("/v1/lease", &[("lease", &self.lease)]).json
    }

    pub fn stored(&self, key: &str) -> Value {
        let query = [("lease", self.lease.as_str()), ("key", key)];
        shared().get("/v1/state", &query).json["value"].clone()
    }

    pub fn count_events(&self, kind: &str) -> usize {
        let query = [("lease", self.lease.as_str()), ("limit", "1000")];
        let page = shared().get("/v1/events", &query).ok();
        let events = page["events"].as_array().unwrap();
        events.iter().filter(|event| event["type"] == kind).count()
    }

    pub fn rival(&self) -> Value {
        shared().acquire(&self.lease, "rival", 600_000)
    }

    /// Acquires the lease as soon as it is free.
    pub fn successor(&self) -> Value {
        let request = json!({"lease": self.lease, "holder": "next", "wait_ms": 50_000});
        shared().post("/v1/acquire", request).ok()
    }

    pub fn revoke(&self) {
        let grant = json!({"lease": self.lease});
        let token = json!({"token": self.info()["token"]});
        shared().post("/v1/revoke", with(&grant, token)).ok();
    }

    pub fn await_waiters(&self, count: u64) {
        eventually("the queue has its length", || {
            self.info()["waiters"] == count
        });
    }
}

/// The state letter that `ps` would show, or `None` once the process is dead.
pub fn state(pid: Pid) -> Option<char> {
    let state = match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => stat.rsplit(") ").next()?.chars().next(),
        Err(_) if Path::new("/proc/self").exists() => None,
        Err(_) => {
            let args = ["-o", "stat=", "-p", &pid.to_string()];
            let shown = Command::new("ps").args(args).output().unwrap().stdout;
            String::from_utf8_lossy(&shown).trim().chars().next()
        }
    };
    state.filter(|state| !matches!(state, 'Z' | 'X'))
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.output.path().join(name)).unwrap()
    }

    pub fn await_stdout(&self, text: &str) {
        eventually(text, || self.read("1").contains(text));
    }

    pub fn await_stderr(&self, text: &str) {
        eventually(text, || self.read("2").contains(text));
    }

    pub fn finish(mut self) -> Ran {
        eventually("the command ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        Ran {
            status: self.child.wait().unwrap(),
            stdout: self.read("1"),
            stderr: self.read("2"),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn problem(&self) -> Value {
        serde_json::from_str(&self.stderr).unwrap()
    }
}
