//! `git run`, `git push` and the pre-receive hook.

use fencepost_support::{Rule, eventually};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Project;
use crate::stage::{IDLE, Ran, Running, state};

const FENCED_PUSH: &str = "fencepost git run main -- fencepost git push";
const PRE_RECEIVE: &str = "mkdir -p $L.git/hooks; cd $L.git/hooks
    fencepost git pre-receive > pre-receive; chmod +x pre-receive";

/// Stops `git push` before it reaches the remote, once `fencepost git push` has checked all it can.
const BEFORE_CONNECTING: &str = "PATH=$HOME/slow:$PATH";
/// Stops it after the remote has listed its refs, so that only the remote can refuse.
const BEFORE_SENDING: &str = "STOP_IN_HOOK=1";

impl Project {
    fn commit(&self, directory: &str, subject: &str) {
        self.sh(
            directory,
            &format!("git commit -q --allow-empty -m {subject}"),
        )
        .ok();
    }

    /// Holds `main` from a worktree. Commands under the grant run apart from the job, where the
    /// watchdog cannot stop them, so that only the fence does.
    fn hold(&self, directory: &str, flags: &str) -> Running {
        let job = format!(
            "export -p > ~/{directory}.env; mkdir ~/{directory}.job; cd ~/{directory}.job; {IDLE}"
        );
        let script = format!("exec fencepost git run main {flags} -- sh -ec '{job}'");
        let run = self.start(directory, &script);
        self.stage.await_line(&format!("{directory}.job/pid"));
        run
    }

    fn under(&self, directory: &str, script: &str) -> Ran {
        self.sh(directory, &format!(". ~/{directory}.env; {script}"))
    }
}

/// A push from the worktree `one` whose git has got SIGSTOP.
struct Frozen {
    push: Option<Running>,
    git: Pid,
}

impl Frozen {
    fn start(p: &Project, name: &str, when: &str, flag: &str) -> Self {
        let script = format!(". ~/one.env; PID=$HOME/{name} {when} fencepost git push {flag}");
        let push = Some(p.start("one", &script));
        let git = p.stage.await_pid(name);
        eventually("git is stopped", || state(git) == Some('T'));
        Self { push, git }
    }

    fn wake(mut self) -> Ran {
        kill(self.git, Signal::SIGCONT).unwrap();
        self.push.take().unwrap().finish()
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        if self.push.is_some() {
            let _ = kill(self.git, Signal::SIGKILL);
        }
    }
}

fn with_freezers() -> Project {
    let p = Project::new();
    let git = p
        .sh(".", "mkdir -p slow one/.git/hooks; command -v git")
        .ok();
    let stop = |pid| format!("{{ echo {pid} > $PID; kill -STOP {pid}; }}");
    p.script(
        "slow/git",
        &format!(
            "[ $3 != push ] || {}\nexec {} \"$@\"",
            stop("$$"),
            git.trim()
        ),
    );
    p.script(
        "one/.git/hooks/pre-push",
        &format!("[ -z \"$STOP_IN_HOOK\" ] || {}", stop("$PPID")),
    );
    p
}

fn frozen_pushes_are_refused(p: &Project, ttl: &str, lose: impl FnOnce(&Running)) {
    p.commit("one", "A");
    let a = p.hold("one", &format!("--ttl {ttl}"));
    let freeze = |round: &str| {
        let ways = [BEFORE_CONNECTING, BEFORE_SENDING].map(|when| [(when, ""), (when, "--force")]);
        let start = |(n, (when, flag))| Frozen::start(p, &format!("{round}{n}"), when, flag);
        Vec::from_iter(ways.concat().into_iter().enumerate().map(start))
    };
    let refused = |push: Frozen| drop(push.wake().exits(76).says("A later holder has fenced main"));
    let (early, late) = (freeze("early"), freeze("late"));
    lose(&a);

    let _b = p.hold("two", "--ttl 1h");
    early.into_iter().for_each(refused);
    assert_eq!(p.remote("main"), ["Start"]);
    p.commit("two", "B");
    p.under("two", "fencepost git push").ok();
    late.into_iter().for_each(refused);
    assert_eq!(p.remote("main"), ["B", "Start"]);
}

#[test]
fn a_holder_that_is_frozen_just_before_its_push_is_refused_before_and_after_its_successors() {
    frozen_pushes_are_refused(&with_freezers(), "10s", |a| a.signal(Signal::SIGSTOP));
}

#[test]
fn so_is_one_that_is_revoked_where_the_remote_has_the_hook() {
    let p = with_freezers();
    p.sh(".", PRE_RECEIVE).ok();
    frozen_pushes_are_refused(&p, "1h", |_| p.revoke("branches/main"));
}

#[test]
fn a_push_that_lands_before_the_successors_stamp_is_fetched_by_it() {
    let p = with_freezers();
    p.sh(".", "git clone -q $L.git clone").ok();
    p.commit("one", "A");
    let _a = p.hold("one", "--ttl 1h");
    let push = Frozen::start(&p, "push", BEFORE_SENDING, "");
    p.revoke("branches/main");
    // The successor has read the fence, and is about to stamp it.
    let script = "fencepost git run main -- git log --format=%s origin/main";
    let b = p.start(
        "clone",
        &format!("PID=$HOME/stamp {BEFORE_CONNECTING} {script}"),
    );
    let git = p.stage.await_pid("stamp");
    let stamp = Frozen { push: Some(b), git };
    eventually("git is stopped", || state(git) == Some('T'));
    push.wake().ok();
    p.sh(".", "mv slow/git slow/gone").ok();
    assert_eq!(stamp.wake().ok(), "A\nStart\n");
}

#[test]
fn a_token_read_from_the_service_is_no_use_without_its_secret() {
    let p = Project::new();
    p.commit("one", "A");
    let _a = p.hold("one", "--ttl 1h");
    p.revoke("branches/main");
    let _b = p.hold("two", "--ttl 1h");
    p.under("one", "fencepost git push")
        .exits(76)
        .says("stale_token");
    let token = &p.info("branches/main")["token"];
    let borrowed = p.under(
        "one",
        &format!("FENCEPOST_TOKEN={token} fencepost git push -f"),
    );
    borrowed.exits(76).says("wrong_secret");
    assert_eq!(p.remote("main"), ["Start"]);
}

#[test]
fn a_push_whose_answer_was_lost_is_safe_to_repeat() {
    let p = Project::new();
    let _a = p.hold("one", "--ttl 1h");
    // The remote dies once it has moved the refs, before it can say so, and is then out of reach.
    let hook = format!("{}.git/hooks/reference-transaction", p.stage.lease);
    p.script(
        &hook,
        "[ $1 != committed ] || { rm $0; mv $PWD ~/away; kill -KILL $PPID; }",
    );
    p.commit("one", "A");
    p.under("one", "fencepost git push").exits(65);
    p.sh(".", "mv away $L.git").ok();
    assert_eq!(p.remote("main"), ["A", "Start"]);
    p.under("one", "fencepost git push").ok();
    assert_eq!(p.remote("main"), ["A", "Start"]);

    p.revoke("branches/main");
    p.sh("two", "git merge -q origin/main").ok();
    p.commit("two", "B");
    p.sh("two", FENCED_PUSH).ok();
    assert_eq!(
        p.under("one", "fencepost git push --json").json()["replayed"],
        true
    );
    p.under("one", "fencepost git push --force").exits(76);
    assert_eq!(p.remote("main"), ["B", "A", "Start"]);
}

#[test]
fn nothing_is_pushed_while_the_service_cannot_be_asked() {
    let (p, proxy) = Project::proxied();
    let _a = p.hold("one", "--ttl 1h");
    p.commit("one", "A");
    proxy.rule(Rule::new("drop_request").path("/v1/check").always());
    p.under("one", "fencepost git push --retry-for 0").exits(69);
    assert_eq!(p.remote("main"), ["Start"]);
}

#[test]
fn the_holder_can_push_often_make_a_branch_and_force_only_on_request() {
    let p = Project::new();
    let _a = p.hold("one", "--ttl 1h");
    p.commit("one", "A");
    p.under("one", "fencepost git push").ok();
    let rewrite = "git commit -q --amend --allow-empty -m Other; fencepost git push";
    p.under("one", rewrite).exits(65).says("rejected");
    assert_eq!(p.remote("main"), ["A", "Start"]);
    p.under("one", "fencepost git push --force").ok();
    assert_eq!(p.remote("main"), ["Other", "Start"]);
    let token = &p.info("branches/main")["token"];
    assert_eq!(p.remote("refs/fences/main"), [format!("{token} 2")]);

    p.sh("two", "fencepost git run main --wait 0 -- true")
        .exits(75);
    p.sh("two", "fencepost git run topic/new -- fencepost git push")
        .ok();
    assert_eq!(p.remote("topic/new"), ["Start"]);
}

#[test]
fn the_pre_receive_hook_binds_those_who_push_by_hand() {
    let p = Project::new();
    p.sh(".", PRE_RECEIVE).ok();
    p.commit("one", "A");
    p.sh("one", &format!("git push -q origin main; {FENCED_PUSH}"))
        .ok();
    p.commit("one", "Bypass");
    let fence =
        |subject| format!("$(git commit-tree -m '{subject}' HEAD^{{tree}}):refs/fences/main");
    for (refs, why) in [
        ("main".to_owned(), "main is fenced"),
        (":refs/fences/main".to_owned(), "cannot be deleted"),
        (format!("main {}", fence("1 9")), "cannot go to 1 9"),
        (
            format!("main {}", fence("9000000000000000 0")),
            "main is fenced",
        ),
        (fence("text"), "must be a commit with the subject"),
    ] {
        let push = format!("git push --force --no-verify origin {refs}");
        p.sh("one", &push).exits(1).says(why);
    }
    assert_eq!(p.remote("main"), ["A", "Start"]);
    p.sh(
        "one",
        &format!("git push -q origin HEAD:unfenced; {FENCED_PUSH}"),
    )
    .ok();
    assert_eq!(p.remote("main"), ["Bypass", "A", "Start"]);
}

#[test]
fn nothing_starts_unless_the_fence_is_stamped() {
    let p = Project::new();
    let run = |rest: &str| {
        let ran = p.sh("one", &format!("fencepost git run {rest} -- echo started"));
        assert_eq!((ran.stdout.as_str(), p.held().len()), ("", 0));
        ran
    };
    for branch in ["origin/main", "refs/heads/main", "a..b", "HEAD"] {
        run(branch).exits(2).says("not a branch's plain name");
    }
    run("main --remote nowhere").exits(65).says("nowhere");
    p.commit("one", "'9000000000000000 0'");
    p.sh(
        "one",
        "git push -q origin HEAD:refs/fences/ahead HEAD~:refs/fences/odd",
    )
    .ok();
    run("ahead").exits(76).says("A later holder");
    run("odd").exits(65).says("is no fence");
    p.sh("one", "fencepost git push")
        .exits(78)
        .says("fencepost git run BRANCH");
}

#[test]
fn a_forced_push_spares_what_the_branch_got_after_it_was_fetched() {
    let p = Project::new();
    let _a = p.hold("one", "--ttl 1h");
    p.commit("one", "A");
    p.commit("two", "Merged");
    // This moves origin/main for both worktrees.
    p.sh("two", "git push -q origin HEAD:main").ok();
    let forced = p.under("one", "fencepost git push --force");
    forced
        .exits(65)
        .says("has commits that this push would lose");
    assert_eq!(p.remote("main"), ["Merged", "Start"]);
    p.under(
        "one",
        "git rebase -q origin/main; fencepost git push --force",
    )
    .ok();
    assert_eq!(p.remote("main"), ["A", "Merged", "Start"]);
}

#[test]
fn a_push_that_the_remote_refuses_is_not_said_to_be_safe_to_repeat() {
    let p = Project::new();
    p.script(
        &format!("{}.git/hooks/pre-receive", p.stage.lease),
        "! grep -q refs/heads/main",
    );
    p.commit("one", "A");
    let refused = p
        .sh("one", FENCED_PUSH)
        .exits(65)
        .says("open a pull request");
    assert!(!refused.stderr.contains("safe to push again"));
}

#[test]
fn the_fence_of_a_deleted_branch_makes_way_for_names_above_and_under_it() {
    let p = Project::new();
    p.sh(".", PRE_RECEIVE).ok();
    let push = |name| {
        p.sh(
            "one",
            &format!("fencepost git run {name} -- fencepost git push"),
        )
    };
    push("feat").ok();
    for (old, new) in [("feat", "feat/x"), ("feat/x", "feat")] {
        push(new).exits(65).says(&format!("origin has {old}, so"));
        p.sh("$L.git", &format!("git branch -qD {old}")).ok();
        push(new).ok();
        push(new).ok();
    }
}
