//! Git's pre-commit and pre-push hooks.

use super::Project;

const COMMIT: &str = "echo more >> src/a.py; git commit -qam More";

fn installed() -> Project {
    let p = Project::new();
    p.sh("one", "fencepost repo install").ok();
    p
}

#[test]
fn a_commit_may_not_change_add_move_or_remove_what_another_holds() {
    let p = installed();
    p.sh("one", "fencepost repo reserve src --holder first")
        .ok();
    for change in [
        "echo more >> src/a.py",
        "touch 'src/é \"x'",
        "git mv src/a.py a.py",
        "rm src/b.py",
    ] {
        let script =
            format!("git reset -q --hard; {change}; git add -A; cd docs; git commit -m No");
        p.sh("two", &script).exits(1).says("src/ is held by first");
    }
    p.sh(
        "two",
        "git reset -q --hard; echo more >> docs/guide.md; git commit -qam Free",
    )
    .ok();
    p.sh("two", &format!("export FENCEPOST_HOLDER=first; {COMMIT}"))
        .ok();
    // A person may commit what was reserved in the same worktree.
    p.sh("one", COMMIT).ok();
    // It is only a guard.
    p.sh("two", &format!("{COMMIT} --no-verify")).ok();
}

#[test]
fn a_hold_is_found_among_more_than_one_list_can_show() {
    let p = installed();
    let crowd =
        "for n in 1 2 3 4; do fencepost repo reserve $(seq -f a/$n-%g 256) --holder $n; done
        fencepost repo reserve src/a.py --holder last";
    p.sh("one", crowd).ok();
    p.sh("two", "fencepost repo status")
        .exits(0)
        .says("more than one list");
    p.sh("two", COMMIT).exits(1).says("held by last");
    p.sh(
        "two",
        "git checkout -q .; echo more >> src/b.py; git commit -qam Free",
    )
    .ok();
}

#[test]
fn a_merge_may_bring_in_anothers_files() {
    let p = installed();
    p.sh(
        "one",
        &format!("fencepost repo reserve src; {COMMIT}; git push -q"),
    )
    .ok();
    let merge = "echo more >> docs/guide.md; git commit -qam Docs
        git merge -q --no-commit origin/main; git commit -qm Merge; git push -q origin HEAD:main";
    p.sh("two", merge).ok();
}

#[test]
fn a_push_may_not_carry_changes_to_what_another_holds() {
    let p = installed();
    p.sh(
        "two",
        &format!("{COMMIT}; echo more >> docs/guide.md; git commit -qam Docs"),
    )
    .ok();
    p.sh(
        "one",
        "fencepost repo reserve --shared src/a.py --holder reviewer",
    )
    .ok();
    for push in ["git push origin two", "git push origin HEAD:main"] {
        p.sh("two", push)
            .exits(1)
            .says("src/a.py is held for reading by reviewer");
    }
    let fenced = p.sh("two", "fencepost git run main -- fencepost git push");
    fenced
        .exits(75)
        .says("src/a.py is held for reading by reviewer");
    p.sh(
        "two",
        "git push -q --no-verify origin two; git push -q origin :two; git push -q origin main",
    )
    .ok();
}

#[test]
fn a_plain_push_may_not_go_to_a_branch_that_is_held() {
    let p = installed();
    let script = format!("{COMMIT}; fencepost git run main --holder first -- git push");
    p.sh("one", &script)
        .exits(1)
        .says("branch main is held by first");
}

#[test]
fn without_the_service_a_commit_is_refused_unless_told_otherwise() {
    let p = installed();
    let script = format!("unset FENCEPOST_URL; {COMMIT}");
    p.sh("one", &script)
        .exits(1)
        .says("could not check who holds");
    p.sh("one", &format!("export FENCEPOST_FAIL_OPEN=1; {script}"))
        .ok();
}
