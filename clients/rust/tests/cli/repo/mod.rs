//! `repo` and `git`, on real git.

mod agents;
mod events;
mod fence;
mod git_hooks;
mod install;
mod land;
mod naming;
mod reserve;
mod shell;
mod unlanded;

use std::fs;

use fencepost_support::{Proxy, Value, json, workerd::shared};

use crate::stage::{Ran, Running, Stage};

/// How a hook refuses a tool call.
const REFUSED: i32 = 2;

const SET_UP: &str = r#"
    git config --global user.name Test
    git config --global user.email test@example.invalid
    git config --global init.defaultBranch main
    git init -q --bare $L.git
    git init -q one && cd one
    git remote add origin "$HOME/$L.git"
    mkdir src docs
    for file in src/a.py src/b.py docs/guide.md; do echo $file > $file; done
    echo /build/ > .gitignore
    git add . && git commit -qm Start && git push -qu origin main
    git worktree add -q ../two"#;

/// A remote, `$L.git`, and a clone of it with the worktrees `one` and `two`.
pub struct Project {
    pub stage: Stage,
}

impl Project {
    pub fn new() -> Self {
        Self::on(Stage::new())
    }

    pub fn proxied() -> (Self, Proxy) {
        let (stage, proxy) = Stage::proxied();
        (Self::on(stage), proxy)
    }

    fn on(stage: Stage) -> Self {
        let project = Self { stage };
        project.sh(".", SET_UP).ok();
        project
    }

    pub fn start(&self, directory: &str, script: &str) -> Running {
        let settings = "export HOME=\"$PWD\" GIT_CONFIG_NOSYSTEM=1";
        let script = format!("{settings}; cd {directory}\n{script}");
        self.stage.start(&script)
    }

    pub fn sh(&self, directory: &str, script: &str) -> Ran {
        self.start(directory, script).finish()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.stage.path(file)).unwrap()
    }

    pub fn script(&self, file: &str, body: &str) {
        self.stage.write(file, &format!("#!/bin/sh\n{body}\n"));
        self.sh(".", &format!("chmod +x {file}")).ok();
    }

    /// What follows `repos/NAME/` in a lease's name, in full.
    pub fn lease(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.stage.lease)
    }

    /// `LEASE HOLDER` for each live grant, as the service has them.
    pub fn held(&self) -> Vec<String> {
        let prefix = self.lease("");
        let found = shared().get("/v1/holders", &[("prefix", &prefix)]).ok();
        let line = |it: &Value| {
            let (lease, holder) = (
                it["lease"].as_str().unwrap(),
                it["holder"].as_str().unwrap(),
            );
            format!("{} {holder}", lease.strip_prefix(&prefix).unwrap())
        };
        found["holders"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }

    /// The subjects of a ref's commits on the remote, newest first.
    pub fn remote(&self, name: &str) -> Vec<String> {
        let log = self.sh("$L.git", &format!("git log --format=%s {name}"));
        log.ok().lines().map(str::to_owned).collect()
    }

    pub fn info(&self, rest: &str) -> Value {
        shared()
            .get("/v1/lease", &[("lease", &self.lease(rest))])
            .ok()
    }

    pub fn revoke(&self, rest: &str) {
        let grant = json!({"lease": self.lease(rest), "token": self.info(rest)["token"]});
        shared().post("/v1/revoke", grant).ok();
    }
}
