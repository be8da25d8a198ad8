//! Edits that an agent makes with its shell or an MCP tool, of which the hook learns afterwards.

use fencepost_support::json;

use super::events::HOSTS;
use super::{Project, REFUSED};

#[test]
fn changed_files_are_leased_and_the_model_is_told_of_one_that_is_held() {
    for host in HOSTS {
        let p = Project::new();
        p.sh("one", "fencepost repo reserve src/a.py --holder first")
            .ok();
        p.sh("two", "touch earlier; mkdir build").ok();
        let agent = p.agent(host, "1", "two");
        let script = "rm src/b.py; git commit -qam Remove
            echo more | tee -a src/a.py 'new file' build/ignored; false";
        let (_, news) = agent.shell_and_news(script);
        assert!(news.contains("src/a.py is held by first"), "{news}");
        let own = |path| format!("files/{path} {host}-1");
        let first = "files/src/a.py first".to_owned();
        assert_eq!(p.held(), [own("new file"), first, own("src/b.py")]);
        assert_eq!(agent.shell_and_news("git checkout -q src/a.py").1, "");
        agent.end();
        assert_eq!(p.held().len(), 3);
    }
}

#[test]
fn what_git_brings_in_and_what_others_edit_meanwhile_is_not_the_agents_change() {
    let p = Project::new();
    let theirs = "fencepost repo reserve src docs; echo theirs | tee src/a.py .gitignore
        GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qam Theirs; git push -q origin HEAD:topic";
    p.sh("one", theirs).ok();
    let agent = p.agent("claude", "1", "two");
    for command in [
        "git checkout -q origin/topic",
        "git checkout -q two; git merge -q --no-ff --no-commit origin/topic",
        "git merge --abort",
    ] {
        let (ran, news) = agent.shell_and_news(command);
        assert_eq!((ran.exits(0).stdout, news), Default::default());
    }
    assert_eq!(p.held().len(), 2);

    std::thread::scope(|scope| {
        let wait = "echo > ~/started; until [ -e ~/go ]; do sleep 0.1; done";
        let waiting = scope.spawn(|| agent.shell_and_news(wait).1);
        p.stage.await_line("started");
        p.agent("codex", "2", "two").change(".gitignore", "/other/");
        p.stage.write("go", "");
        assert_eq!(waiting.join().unwrap(), "");
    });
    let (_, news) = agent.shell_and_news("git stash -q");
    assert!(news.contains(".gitignore is held by codex-2"), "{news}");
}

#[test]
fn a_push_from_geminis_shell_is_checked_although_that_turns_hooks_off() {
    let p = Project::new();
    p.sh(
        "one",
        "fencepost repo install; fencepost repo reserve src/a.py --holder first",
    )
    .ok();
    let gemini = p.agent("gemini", "1", "two");
    let commit = "echo more >> src/a.py && git commit -qam More";
    let mut advice = String::new();
    for push in [
        "git push",
        "/usr/bin/git -C . --no-pager push",
        "sh -c 'git push'",
    ] {
        let refused = gemini.shell(&format!("{commit} && {push} origin HEAD:main"));
        advice = refused.exits(REFUSED).says("`fencepost git land`").stderr;
    }
    let push = advice
        .split('`')
        .find(|it| it.starts_with("git -c"))
        .unwrap();
    let checked = gemini.shell(&format!("{commit} && {push} origin HEAD:main"));
    checked.exits(1).says("src/a.py is held by first");
    let fenced = gemini.shell("fencepost git run main -- fencepost git push");
    fenced.exits(75).says("src/a.py is held by first");
    assert_eq!(p.remote("main"), ["Start"]);
    p.sh("one", "fencepost repo release --holder first").ok();
    gemini.shell(&format!("{push} origin HEAD:main")).ok();
}

#[test]
fn an_mcp_tools_changes_are_noticed_too() {
    let p = Project::new();
    let agent = p.agent("claude", "1", "one");
    agent.before("mcp__files__write", json!({})).finish().ok();
    p.stage.write("one/src/a.py", "changed");
    assert_eq!(agent.after("mcp__files__write", json!({})), "");
    assert_eq!(p.held(), ["files/src/a.py claude-1"]);
}
