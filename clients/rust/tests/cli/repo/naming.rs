//! One file has one lease and one repository has one name, however they are reached.

use super::{Project, REFUSED};

const RESERVE: &str = "fencepost repo reserve";

#[test]
fn case_is_ignored_where_git_ignores_it_and_a_link_to_nothing_is_followed() {
    let p = Project::new();
    p.sh(
        "one",
        &format!("{RESERVE} src/a.py docs planned/new.py --holder first"),
    )
    .ok();
    let prepare =
        "git config core.ignorecase true; ln -s ../planned src/far; ln -s src/far/new.py near
        ln -s loop loop";
    p.sh("two", prepare).ok();
    let agent = p.agent("claude", "1", "two");
    for path in ["SRC/A.py", "Docs/new.md", "near", "src/far/new.py"] {
        agent.edit(path).exits(REFUSED).says("held by first");
        p.sh("two", &format!("{RESERVE} {path}")).exits(75);
    }
    agent.edit("loop").ok();
}

#[test]
fn a_submodules_file_has_the_submodules_lease_from_either_side() {
    let p = Project::new();
    let outer = "git init -q $L-outer; cd $L-outer; git commit -q --allow-empty -m Outer
        git -c protocol.file.allow=always submodule -q add ~/$L.git lib; git commit -qm Lib";
    p.sh(".", outer).ok();
    p.sh("one", &format!("{RESERVE} src/a.py --holder first"))
        .ok();
    let outer = format!("{}-outer", p.stage.lease);
    for (directory, path) in [("", "lib/src/a.py"), ("", "lib"), ("/lib", "src/a.py")] {
        p.sh(&format!("{outer}{directory}"), &format!("{RESERVE} {path}"))
            .exits(75);
    }
    p.sh(&outer, &format!("{RESERVE} lib/docs other"))
        .exits(2)
        .says("a repository of its own");

    let agent = p.agent("claude", "1", &outer);
    agent
        .edit("lib/src/a.py")
        .exits(REFUSED)
        .says("held by first");
    agent.edit("lib/src/b.py").ok();
    assert_eq!(agent.shell_and_news("echo more >> lib/docs/guide.md").1, "");
    assert_eq!(p.held().len(), 3);
    agent.end();
    assert_eq!(
        p.held(),
        ["files/docs/guide.md claude-1", "files/src/a.py first"]
    );
}

#[test]
fn clones_agree_on_the_name_whatever_they_call_their_remote() {
    let p = Project::new();
    p.sh("one", &format!("{RESERVE} src/a.py --holder first"))
        .ok();
    for (n, how) in ["-o upstream $L.git", "one", "--depth 1 file://$HOME/$L.git"]
        .iter()
        .enumerate()
    {
        let script = format!("git clone -q {how} {n}; cd {n}; {RESERVE} src/a.py");
        p.sh(".", &script).exits(75).says("held by first");
    }
    p.sh("0", "git commit -q --allow-empty -m Up; fencepost git land")
        .ok();
    assert_eq!(p.remote("main"), ["Up", "Start"]);
}

#[test]
fn a_name_that_is_in_doubt_is_refused_until_it_is_set() {
    let p = Project::new();
    p.sh("one", &format!("{RESERVE} src/a.py")).ok();
    let unrelated = "git init -q other/$L; cd other/$L; git commit -q --allow-empty -m Other";
    p.sh(".", unrelated).ok();
    let other = format!("other/{}", p.stage.lease);
    let refused = p.sh(&other, &format!("{RESERVE} a")).exits(78);
    refused.says("Another repository").says("fencepost.name");
    p.agent("claude", "1", &other)
        .edit("a")
        .exits(REFUSED)
        .says("fencepost.name");
    p.sh(
        &other,
        &format!("git config fencepost.name $L-2; {RESERVE} src/a.py"),
    )
    .ok();

    let fork = format!("git remote add upstream ~/original.git; {RESERVE} docs");
    p.sh("one", &fork).exits(78).says("origin and upstream");
    p.sh(
        "one",
        &format!("git config fencepost.name $L; {RESERVE} docs"),
    )
    .ok();
}
