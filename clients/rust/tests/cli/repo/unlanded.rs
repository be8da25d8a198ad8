//! Holds follow the work: they last until it lands, and pass to whoever carries it on.

use fencepost_support::{Rule, eventually};

use super::{Project, REFUSED};

const HOUR: u64 = 3_600_000;

impl Project {
    /// `claude-1` has committed a change to `src/a.py` in the worktree `two`, and ended.
    fn with_work_left() -> Self {
        let p = Self::new();
        let agent = p.agent("claude", "1", "two");
        agent.change("src/a.py", "first");
        agent.shell("git commit -qam First").ok();
        agent.end();
        p
    }

    fn hours_left(&self, rest: &str) -> u64 {
        (self.info(rest)["remaining_ms"].as_u64().unwrap() + HOUR / 2) / HOUR
    }
}

#[test]
fn a_hold_outlives_its_session_until_it_lands_and_an_old_copy_is_then_said_to_be_behind() {
    let p = Project::with_work_left();
    assert_eq!(p.hours_left("files/src/a.py"), 24);
    p.sh(".", "git clone -q $L.git clone").ok();
    let rivals = ["one", "clone"].map(|place| p.agent("gemini", place, place));
    for rival in rivals {
        rival
            .edit("src/a.py")
            .exits(REFUSED)
            .says("held by claude-1");
    }
    p.sh("two", "fencepost git land").ok();
    assert!(p.held().is_empty());
    for rival in rivals {
        let refused = rival.edit("src/a.py").exits(REFUSED);
        refused.says("Your copy of src/a.py is behind main");
        rival.edit("src/a.py").ok();
        rival.edit("src/b.py").ok();
        rival.end();
    }
    let (_, news) = rivals[1].shell_and_news("echo more >> src/a.py");
    assert!(news.contains("is behind main"), "{news}");
}

#[test]
fn the_worktrees_next_agent_reads_the_work_and_takes_it_on_ahead_of_a_waiter() {
    let p = Project::with_work_left();
    let waiter = p.start(
        "one",
        "fencepost repo reserve src/a.py --wait 5m --holder waiter",
    );
    eventually("it waits", || p.info("files/src/a.py")["waiters"] == 1);
    let next = p.agent("codex", "2", "two");
    next.edit("src/a.py")
        .exits(REFUSED)
        .says("Read the file again");
    assert_eq!(p.held(), ["files/src/a.py codex-2"]);
    assert_eq!(p.hours_left("files/src/a.py"), 24);
    next.read("src/a.py");
    next.change("src/a.py", "second");
    next.shell("git commit -qam Second; fencepost git land")
        .ok();
    waiter.finish().ok();
}

#[test]
fn so_does_one_whose_predecessor_died_without_a_word() {
    let p = Project::new();
    p.sh("one", "git config fencepost.keep 2h").ok();
    p.agent("claude", "1", "one").change("src/a.py", "first");
    let next = p.agent("codex", "2", "one");
    next.read("src/a.py");
    next.edit("src/a.py")
        .exits(REFUSED)
        .says("held by claude-1");
    // As it will be once fencepost.ttl has passed.
    let age = r#"s/"present_until":[0-9]*/"present_until":1/"#;
    p.sh("one", &format!("sed -i.old '{age}' .git/fencepost/*.json"))
        .ok();
    p.agent("codex", "3", "two").edit("src/a.py").exits(REFUSED);
    next.edit("src/a.py").ok();
    assert_eq!(p.hours_left("files/src/a.py"), 2);
}

#[test]
fn a_person_takes_it_on_or_cuts_it_short_from_anywhere() {
    let p = Project::with_work_left();
    p.sh("one", "fencepost repo release src/a.py")
        .exits(66)
        .says("--holder");
    p.sh(
        "two",
        "fencepost repo reserve src --reason mine --holder me",
    )
    .ok();
    assert_eq!(p.held(), ["files/src/ me"]);
    assert_eq!(p.hours_left("files/src/"), 24);
    let elsewhere = "git clone -q $L.git clone; cd clone; fencepost repo release --holder me";
    assert_eq!(p.sh(".", elsewhere).ok(), "Released src/.\n");

    p.agent("claude", "2", "one")
        .change("docs/guide.md", "second");
    p.agent("claude", "2", "one").end();
    p.sh("one", "fencepost repo release").ok();
    assert!(p.held().is_empty());
}

#[test]
fn whoever_merges_the_work_may_commit_edit_and_land_it() {
    let p = Project::with_work_left();
    let squash = "fencepost repo install; git merge -q --squash two; git commit -qm Squashed";
    p.sh("one", squash).ok();
    let next = p.agent("codex", "2", "one");
    next.read("src/a.py");
    next.change("src/a.py", "second");
    next.shell("git commit -qam Second; fencepost git land")
        .ok();
    assert!(p.held().is_empty());
}

#[test]
fn work_that_is_put_aside_stays_held_and_work_that_is_pushed_or_undone_does_not() {
    let p = Project::new();
    let agent = p.agent("claude", "1", "one");
    for (aside, away) in [
        ("git stash -q", "git stash drop -q"),
        (
            "git switch -qc topic; git commit -qam Topic; git switch -q main",
            "git push -q origin topic:main",
        ),
    ] {
        agent.change("src/a.py", "mine");
        agent.shell(aside).ok();
        assert_eq!(p.held(), ["files/src/a.py claude-1"]);
        agent.shell(away).ok();
        assert!(p.held().is_empty());
        agent.read("src/a.py");
    }
}

#[test]
fn a_pull_request_that_was_squashed_elsewhere_frees_its_files_though_its_worktree_is_gone() {
    let p = Project::with_work_left();
    p.sh("one", "git push -q origin two; git worktree remove ../two")
        .ok();
    let next = p.agent("codex", "2", "one");
    next.start();
    assert_eq!(p.held(), ["files/src/a.py claude-1"]);
    let squash = "git clone -q $L.git server; cd server
        git merge -q --squash origin/two; touch also; git add .; git commit -qm Squashed; git push -q";
    p.sh(".", squash).ok();
    next.start();
    assert!(p.held().is_empty());
}

#[test]
fn a_subagents_work_passes_to_its_parent_and_a_sibling_elsewhere_is_told_of_it() {
    let p = Project::new();
    let parent = p.agent("claude", "1", "one");
    parent.shell("fencepost repo reserve docs").ok();
    let child = p.agent("claude", "1", "two").subagent("x");
    child.change("src/a.py", "child");
    child.change("docs/guide.md", "child");
    child.edit("src/b.py").ok();
    child.end();
    let held = ["files/docs/ claude-1", "files/src/a.py claude-1"];
    assert_eq!(p.held(), held);
    p.agent("codex", "2", "two").edit("src/a.py").exits(REFUSED);
    let sibling = parent.subagent("y").edit("src/a.py").exits(REFUSED);
    sibling.says("is behind the one in");
    parent.end();
    assert_eq!(p.held(), held);
    assert_eq!(p.hours_left("files/docs/"), 24);
}

#[test]
fn a_handover_whose_answer_is_lost_is_finished_by_the_next_try() {
    let (p, proxy) = Project::proxied();
    p.agent("claude", "1", "one").change("src/a.py", "first");
    p.agent("claude", "1", "one").end();
    let next = p.agent("codex", "2", "one");
    next.read("src/a.py");
    proxy.rule(Rule::new("drop_answer").always());
    next.edit("src/a.py").exits(REFUSED).says("could not check");
    proxy.reset();
    next.edit("src/a.py").ok();
    next.end();
    assert_eq!(p.held(), ["files/src/a.py codex-2"]);
}

#[test]
fn without_a_remote_work_lands_on_the_local_trunk() {
    let p = Project::new();
    p.sh(
        "one",
        "git remote remove origin; git config fencepost.name $L",
    )
    .ok();
    let agent = p.agent("claude", "1", "two");
    agent.change("src/a.py", "first");
    agent.shell("git commit -qam First").ok();
    assert_eq!(p.held().len(), 1);
    agent.shell("git -C ../one merge -q two").ok();
    assert!(p.held().is_empty());
}

#[test]
fn where_the_remote_never_answers_an_edit_goes_by_the_last_fetch() {
    let p = Project::new();
    let push = "echo new > src/a.py; git commit -qam New; git push -q
        git config remote.origin.uploadpack 'sleep 600; git-upload-pack'";
    p.sh("one", push).ok();
    let refused = p.agent("claude", "1", "two").edit("src/a.py");
    refused.exits(REFUSED).says("is behind main");
}
