//! `git land`, and what `git push` checks before it lands anything.

use fencepost_support::json;

use super::Project;

const LAND: &str = "fencepost git land";

#[test]
fn it_rebases_checks_pushes_and_releases_what_has_landed() {
    let p = Project::new();
    let agent = p.agent("claude", "1", "two");
    agent.shell("fencepost repo reserve docs").ok();
    agent.change("src/a.py", "mine");
    agent.change("forgotten.py", "mine");
    agent
        .shell(LAND)
        .exits(65)
        .says("Commit your changes first");
    agent.shell("git commit -qam Mine").ok();
    p.sh(
        "one",
        "touch theirs; git add .; git commit -qm Theirs; git push -q",
    )
    .ok();

    p.sh("one", "git config fencepost.check 'echo no; false'")
        .ok();
    agent.shell(LAND).exits(65).says("The check failed");
    assert_eq!((p.remote("main").len(), p.held().len()), (2, 3));
    agent.shell(&format!("{LAND} proposal -- true")).ok();
    assert_eq!(p.held().len(), 3);
    let answer = agent.shell(&format!("{LAND} --json -- ls theirs")).json();
    assert_eq!(answer["released"], json!(["docs/", "src/a.py"]));
    assert_eq!(p.remote("main"), ["Mine", "Theirs", "Start"]);
    assert_eq!(p.held(), ["files/forgotten.py claude-1"]);
}

#[test]
fn two_that_land_at_once_both_arrive() {
    let p = Project::new();
    let land = |name| {
        p.start(
            name,
            &format!("touch {name}; git add .; git commit -qm {name}; {LAND}"),
        )
    };
    for landing in ["one", "two"].map(land) {
        landing.finish().ok();
    }
    let mut subjects = p.remote("main");
    subjects.sort();
    assert_eq!(subjects, ["Start", "one", "two"]);
}

#[test]
fn nothing_is_pushed_from_the_middle_of_a_rebase_or_its_like() {
    let p = Project::new();
    p.sh(
        "one",
        "echo theirs > src/a.py; git commit -qam Theirs; git push -q",
    )
    .ok();
    let halves = "echo mine > src/b.py; git commit -qam First
        echo mine > src/a.py; git commit -qam Second; git tag mine";
    p.sh("two", halves).ok();
    let refused = |command: &str| {
        for push in [LAND, "fencepost git run main -- fencepost git push"] {
            p.sh("two", push)
                .exits(65)
                .says(&format!("git {command} --continue"));
        }
        assert_eq!(p.remote("main"), ["Theirs", "Start"]);
    };
    for (start, command) in [
        ("git rebase --apply origin/main", "rebase"),
        ("git merge origin/main", "merge"),
        (
            "git reset --hard origin/main; git cherry-pick mine~ mine",
            "cherry-pick",
        ),
    ] {
        p.sh("two", start).exits(1);
        refused(command);
        p.sh(
            "two",
            &format!("git {command} --abort; git reset --hard mine"),
        )
        .ok();
    }
    p.sh("two", LAND).exits(65).says("git rebase --continue");
    refused("rebase");
    let resolve = "echo both > src/a.py; git add .; GIT_EDITOR=true git rebase --continue";
    p.sh("two", &format!("{resolve}; {LAND}")).ok();
    assert_eq!(p.remote("main"), ["Second", "First", "Theirs", "Start"]);
}

#[test]
fn a_held_file_does_not_land_though_no_hook_ran() {
    let p = Project::new();
    p.sh("one", "fencepost repo reserve src/a.py --holder first")
        .ok();
    p.sh(
        "two",
        "echo more >> src/a.py; git commit -qam More; git push -q origin two",
    )
    .ok();
    for push in [
        LAND,
        "fencepost git run main -- fencepost git push --no-verify",
    ] {
        p.sh("two", push)
            .exits(75)
            .says("src/a.py is held by first");
    }
    assert_eq!(p.remote("main"), ["Start"]);
}

#[test]
fn agents_in_one_worktree_may_land_each_others_commits_but_not_change_them() {
    let p = Project::new();
    let (first, second) = (p.agent("claude", "1", "one"), p.agent("codex", "2", "one"));
    first.change("src/a.py", "first");
    second.change("src/b.py", "second");
    p.sh(
        "one",
        "git commit -qam Both; echo more >> src/a.py; git commit -qam Meddle",
    )
    .ok();
    second
        .shell(LAND)
        .exits(75)
        .says("src/a.py is held by claude-1");
    second
        .shell(&format!("git reset -q --hard HEAD~; {LAND}"))
        .ok();
    assert_eq!(p.remote("main"), ["Both", "Start"]);
    assert!(p.held().is_empty());
}
