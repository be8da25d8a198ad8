//! The hook that coding agents run around their tool calls.

use fencepost_support::{Proxy, Rule, eventually, json, workerd::shared};

use super::events::HOSTS;
use super::{Project, REFUSED};

const READ_AGAIN: &str = "Read the file again";

fn requests(proxy: &Proxy, during: impl FnOnce()) -> usize {
    proxy.reset();
    during();
    proxy.log().len()
}

#[test]
fn the_first_edit_takes_a_file_from_every_worktree_and_an_unused_hold_ends_with_the_session() {
    let p = Project::new();
    for (host, rival) in HOSTS.into_iter().zip(["codex", "gemini", "claude"]) {
        let (first, second) = (p.agent(host, host, "one"), p.agent(rival, host, "two"));
        // An answer on standard output could skip the user's permission prompt.
        assert_eq!(first.edit("src/a.py").ok(), "");
        assert_eq!(p.held(), [format!("files/src/a.py {host}-{host}")]);
        let refused = second.edit("docs/../src/./a.py").exits(REFUSED);
        let who = format!("src/a.py is held by {host}-{host} (\"editing, on main\")");
        refused.says(&who).says("Work on other files");
        first.end();
        second.edit("src/a.py").ok();
        second.end();
        assert!(p.held().is_empty());
    }
}

#[test]
fn every_editing_tool_takes_every_file_that_it_names() {
    let p = Project::new();
    let claude = p.agent("claude", "1", "one");
    let write = json!({"file_path": p.stage.path("one/new/1"), "content": ""});
    claude.before("Write", write).finish().ok();
    let notebook = json!({"notebook_path": p.stage.path("one/new/2"), "new_source": ""});
    claude.before("NotebookEdit", notebook).finish().ok();
    let write = json!({"file_path": "new/3", "content": ""});
    p.agent("gemini", "1", "one")
        .before("write_file", write)
        .finish()
        .ok();
    let hunks = "*** Add File: new/4\n+*** Add File: no\n*** Update File: new/5\n\
                 *** Move to: new/6\n*** Delete File: new/7";
    let codex = p.agent("codex", "1", "one");
    codex.patch(hunks).finish().ok();
    let holders = [
        "claude", "claude", "gemini", "codex", "codex", "codex", "codex",
    ];
    let line = |(n, host)| format!("files/new/{n} {host}-1");
    let expected = Vec::from_iter((1..).zip(holders).map(line));
    assert_eq!(p.held(), expected);

    let partly_held = codex.patch("*** Add File: free\n+\n*** Delete File: new/1");
    partly_held.finish().exits(REFUSED).says("new/1 is held");
    assert_eq!(p.held(), expected);
}

#[test]
fn what_git_would_not_commit_needs_no_lease() {
    let (p, proxy) = Project::proxied();
    for file in ["build/out", "../elsewhere", ".git/description"] {
        p.agent("claude", "1", "one").edit(file).ok();
    }
    p.agent("claude", "1", "tmp").edit("in-no-repository").ok();
    assert!(proxy.log().is_empty());
}

#[test]
fn a_tool_call_makes_one_request_which_renews_every_hold() {
    let (p, proxy) = Project::proxied();
    let agent = p.agent("claude", "1", "one");
    assert_eq!(requests(&proxy, || agent.read("src/a.py")), 0);
    // A clone's first request is about its name.
    agent.edit("src/a.py").ok();
    for file in ["src/b.py", "src/a.py"] {
        assert_eq!(requests(&proxy, || drop(agent.edit(file).ok())), 1);
    }
    let ends = |file| p.info(file)["expires_at"].as_u64().unwrap();
    let before = ["files/src/a.py", "files/src/b.py"].map(|file| (file, ends(file)));
    assert_eq!(requests(&proxy, || agent.read("src/a.py")), 1);
    assert!(before.iter().all(|(file, before)| ends(file) > *before));
    let subagent = agent.subagent("x");
    assert_eq!(requests(&proxy, || drop(subagent.edit("src/a.py").ok())), 1);
    subagent.end();
    // The first change also makes the hold last.
    assert_eq!(requests(&proxy, || agent.change("src/a.py", "1")), 2);
    assert_eq!(requests(&proxy, || agent.change("src/a.py", "2")), 1);
    assert_eq!(requests(&proxy, || agent.end()), 1);
}

#[test]
fn a_file_that_has_changed_since_the_agent_read_it_must_be_read_again() {
    let p = Project::new();
    for host in HOSTS {
        let (agent, other) = (p.agent(host, "1", "one"), p.agent("claude", host, "one"));
        agent.read("src/a.py");
        other.read("src/a.py");
        other.edit("src/a.py").ok();
        other.change("src/a.py", host);
        agent.edit("src/a.py").exits(REFUSED).says("is held by");
        other.end();
        agent.edit("src/a.py").exits(REFUSED).says(READ_AGAIN);
        agent.read("src/b.py");
        agent.edit("src/a.py").exits(REFUSED).says(READ_AGAIN);
        agent.read("src/a.py");
        agent.change("src/a.py", "mine");
        agent.edit("src/a.py").ok();
        // A person takes no lease.
        p.sh("one", "git checkout -q src/a.py").ok();
        agent.edit("src/a.py").exits(REFUSED).says(READ_AGAIN);
        agent.end();
    }
}

#[test]
fn only_a_command_that_shows_the_file_as_it_is_counts_as_reading() {
    let p = Project::new();
    let agent = p.agent("codex", "1", "one");
    agent.read("src/a.py");
    p.stage.write("one/src/a.py", "changed\n");
    for command in [
        "sed -i s/x/y/ src/a.py",
        "cat src/a.py; echo later >> src/a.py",
    ] {
        agent.shell(command).ok();
        agent.edit("src/a.py").exits(REFUSED).says(READ_AGAIN);
    }
    agent.shell("cd src && nl a.py | head").ok();
    agent.edit("src/a.py").ok();
}

#[test]
fn a_hold_that_ended_on_an_unchanged_file_is_taken_again_in_silence() {
    let p = Project::new();
    let agent = p.agent("claude", "1", "one");
    p.sh("one", "git config fencepost.ttl 1s").ok();
    agent.read("src/a.py");
    agent.edit("src/a.py").ok();
    eventually("the hold expires", || p.held().is_empty());
    let visit = "git config --unset fencepost.ttl
        fencepost repo reserve src/a.py; fencepost repo release";
    p.sh("two", visit).ok();
    agent.edit("src/a.py").ok();
    assert_eq!(p.held(), ["files/src/a.py claude-1"]);
}

#[test]
fn every_path_that_geminis_tools_correct_leads_to_the_same_lease() {
    let p = Project::new();
    p.sh("one", "fencepost repo reserve src/a.py new").ok();
    let gemini = p.agent("gemini", "1", "two");
    let url = format!("file://{}", p.stage.path("two/src/a.py").display());
    for path in [
        "a.py",
        "@a.py",
        "@src/a.py",
        "@/src/a.py",
        "src/%61.py",
        "src/%2561.py",
        "n%65w",
        &url,
    ] {
        gemini.edit(path).exits(REFUSED).says("is held by");
    }
    // Only `replace` searches.
    let write = gemini.before("write_file", json!({"file_path": "a.py"}));
    write.finish().ok();
}

#[test]
fn a_lease_that_the_agent_takes_through_mcp_is_its_own() {
    let p = Project::new();
    for host in HOSTS {
        let agent = p.agent(host, "1", "one");
        agent.acquired(&shared().acquire(&p.lease("files/src/"), "reviewer-2", 600_000));
        agent.edit("src/a.py").ok();
        assert_eq!(p.held(), ["files/src/ reviewer-2"]);
        agent.end();
    }
}

#[test]
fn the_model_hears_of_landing_and_codex_of_its_sandbox_with_every_command() {
    let p = Project::new();
    for host in HOSTS {
        let briefing = p.agent(host, "1", "one").start();
        assert!(briefing.contains("on main, run `fencepost git land`"));
        assert_eq!(briefing.contains("sandbox"), host == "codex");
    }
    let codex = p.agent("codex", "1", "one");
    codex.shell("fencepost repo reserve --shared docs").ok();
    let refused = codex.edit("docs/guide.md").exits(REFUSED);
    refused.says("`fencepost repo release`").says("sandbox");
    p.sh("two", "fencepost repo reserve src").ok();
    assert!(!codex.edit("src/a.py").exits(REFUSED).stderr.contains('`'));
}

#[test]
fn parallel_tool_calls_share_one_grant_and_rival_sessions_get_one() {
    let p = Project::new();
    let agent = p.agent("claude", "1", "one");
    let calls = ["a", "b", "a", "c", "a", "b"].map(|file| agent.begin_edit(file));
    calls.into_iter().for_each(|call| drop(call.finish().ok()));
    assert_eq!(
        p.held(),
        ["files/a claude-1", "files/b claude-1", "files/c claude-1"]
    );
    agent.end();
    assert!(p.held().is_empty());

    let calls = ["2", "3", "4"].map(|id| p.agent("claude", id, "one").begin_edit("a"));
    let mut codes = calls.map(|call| call.finish().status.code().unwrap());
    codes.sort();
    assert_eq!(codes, [0, REFUSED, REFUSED]);
}

#[test]
fn subagents_edit_under_their_parents_holds_but_not_each_others_files() {
    let p = Project::new();
    for host in ["claude", "codex"] {
        let parent = p.agent(host, "1", "one");
        let (x, y) = (parent.subagent("x"), parent.subagent("y"));
        parent.shell("fencepost repo reserve src").ok();
        for file in ["src/a.py", "docs/guide.md"] {
            x.edit(file).ok();
            let who = format!("{file} is held by {host}-1/subagent-x");
            y.edit(file).exits(REFUSED).says(&who);
        }
        parent.edit("docs/guide.md").exits(REFUSED);
        x.end();
        assert_eq!(p.held(), [format!("files/src/ {host}-1")]);
        y.edit("src/a.py").ok();
        parent.end();
        assert!(p.held().is_empty());
    }
}

#[test]
fn an_agent_is_one_holder_in_its_hooks_its_shell_and_its_commits() {
    let p = Project::new();
    p.sh("one", "fencepost repo install").ok();
    let nested = p
        .agent("codex", "1", "one")
        .with("CLAUDE_CODE_SESSION_ID=outer");
    let named = p
        .agent("gemini", "2", "one")
        .with("FENCEPOST_HOLDER=writer");
    let plain = HOSTS.map(|host| p.agent(host, "1", "one"));
    for agent in plain.into_iter().chain([named, nested]) {
        agent.edit("docs/guide.md").ok();
        agent.shell("fencepost repo reserve src").ok();
        agent.edit("src/a.py").ok();
        agent
            .shell("echo more | tee -a src/a.py >> docs/guide.md")
            .ok();
        let rival = p.agent("claude", "rival", "one");
        rival.shell("git commit -qam More").exits(1);
        // Gemini's shell would skip the hook.
        agent
            .shell("git -c core.hooksPath=.git/hooks commit -qam More")
            .ok();
        p.sh("one", "git push -q").ok();
        agent.shell("fencepost repo release src").ok();
        agent.end();
        assert!(p.held().is_empty());
    }
}

#[test]
fn a_persons_reservation_keeps_out_the_agents_of_the_same_worktree() {
    let p = Project::new();
    p.sh(
        "one",
        "fencepost repo reserve src; fencepost repo reserve --shared docs",
    )
    .ok();
    for agent in HOSTS.map(|host| p.agent(host, "1", "one")) {
        agent
            .edit("src/new.py")
            .exits(REFUSED)
            .says("src/ is held by");
        agent
            .edit("docs/guide.md")
            .exits(REFUSED)
            .says("docs/ is held for reading");
    }
    let reviewer = p.agent("claude", "2", "two");
    reviewer.shell("fencepost repo reserve --shared docs").ok();
    reviewer
        .edit("docs/guide.md")
        .exits(REFUSED)
        .says("You hold docs/ for reading only");
}

#[test]
fn with_the_service_down_only_edits_are_refused_and_only_until_told_otherwise() {
    let (p, proxy) = Project::proxied();
    let agent = p.agent("claude", "1", "one");
    agent.edit("src/a.py").ok();
    proxy.rule(Rule::new("drop_request").always());
    let refused = agent.edit("src/a.py").exits(REFUSED);
    refused
        .says("could not check who holds")
        .says("fencepost.failOpen");
    agent.read("src/a.py");
    agent.end();

    let unset = agent.with("FENCEPOST_URL=");
    unset.edit("src/b.py").exits(REFUSED).says("FENCEPOST_URL");
    let told = agent.with("FENCEPOST_URL= FENCEPOST_FAIL_OPEN=1");
    told.edit("src/b.py").exits(0).says("Going on unchecked");
    p.sh("one", "git config fencepost.failOpen true").ok();
    agent.edit("src/b.py").exits(0).says("Going on unchecked");

    proxy.reset();
    p.agent("claude", "2", "two")
        .edit("src/a.py")
        .exits(REFUSED);
    let wrong_key = agent.with("FENCEPOST_KEY=not-the-key-of-this-server-at-all");
    wrong_key
        .edit("src/b.py")
        .exits(REFUSED)
        .says("unauthorized");
}

#[test]
fn a_service_that_never_answers_is_a_refusal_too() {
    let (p, proxy) = Project::proxied();
    proxy.rule(Rule::new("hang").always());
    let refused = p
        .agent("gemini", "1", "one")
        .edit("src/a.py")
        .exits(REFUSED);
    refused.says("could not check");
}

#[test]
fn more_holds_than_fit_in_one_request_are_renewed_widened_and_released() {
    let (p, proxy) = Project::proxied();
    let agent = p.agent("codex", "1", "one");
    let hunks = Vec::from_iter((0..120).map(|n| format!("*** Add File: many/{n}")));
    agent.patch(&hunks.join("\n")).finish().ok();
    assert_eq!(requests(&proxy, || drop(agent.edit("many/7").ok())), 2);
    agent.shell("fencepost repo reserve many/").ok();
    assert_eq!(p.held(), ["files/many/ codex-1"]);
    agent.edit("many/7").ok();
    agent.end();
    assert!(p.held().is_empty());
}

#[test]
fn a_lost_answer_or_a_lost_record_does_not_lock_an_agent_out() {
    let (p, proxy) = Project::proxied();
    let agent = p.agent("claude", "1", "one");
    proxy.rule(Rule::new("drop_answer"));
    agent.edit("src/a.py").ok();
    p.sh("one", "rm -r .git/fencepost").ok();
    agent.edit("src/a.py").ok();
    agent.end();
    assert!(p.held().is_empty());
}

#[test]
fn an_event_that_cannot_be_understood_is_refused() {
    let p = Project::new();
    let garbled = p.sh("one", "echo '{' | fencepost repo hook claude");
    garbled.exits(REFUSED).says("not a hook's event");
    let no_path = p.agent("claude", "1", "one").before("MultiEdit", json!({}));
    no_path.finish().exits(REFUSED).says("names no file");
}
