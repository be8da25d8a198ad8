//! `repo reserve`, `release` and `status`.

use fencepost_support::{Value, eventually, json};

use super::Project;

const RESERVE: &str = "fencepost repo reserve";

#[test]
fn every_spelling_of_a_file_is_one_lease() {
    let p = Project::new();
    p.sh(
        ".",
        "git clone -q file://$HOME/$L.git clone; ln -s src one/link; ln -s one alias",
    )
    .ok();
    p.sh("one", &format!("{RESERVE} src/a.py docs/é --holder first"))
        .ok();
    assert_eq!(p.held(), ["files/docs/é first", "files/src/a.py first"]);
    for (directory, path) in [
        ("one", "./src//a.py"),
        ("one", "src/a.py/"),
        ("one", "link/a.py"),
        ("one", "missing/../src/a.py"),
        ("one", "../two/src/a.py"),
        ("one/src", "a.py"),
        ("two/docs", "../src/a.py"),
        ("two", "$HOME/alias/src/a.py"),
        ("two", "src"),
        ("two", "."),
        ("two", "docs/e\u{301}"),
        ("clone", "src/a.py"),
    ] {
        let ran = p.sh(directory, &format!("{RESERVE} {path} --holder second"));
        ran.exits(75).says("is held by first");
    }
}

#[test]
fn a_directory_that_only_another_worktree_has_is_still_a_directory() {
    let p = Project::new();
    p.sh("one", &format!("mkdir new; {RESERVE} new/a.py")).ok();
    p.sh("two", &format!("{RESERVE} new"))
        .exits(75)
        .says("new/a.py is held");
}

#[test]
fn a_pattern_reserves_the_directory_that_covers_it_and_says_so() {
    let p = Project::new();
    p.sh("one", "mkdir -p 'app/[id]'; touch 'app/[id]/page'")
        .ok();
    for (directory, typed, path, pattern) in [
        ("one", "src/**/*.py", "src/", true),
        ("one/src", "*.py", "src/", true),
        ("one", "new/a?.py", "new/", true),
        ("one", "{src,docs}/a.py", "./", true),
        ("one", "src/*/../../docs/*", "./", true),
        ("one", "app/[id]/page", "app/[id]/page", false),
        ("one", "new/", "new/", false),
    ] {
        let script = format!("{RESERVE} '{typed}' --holder me; fencepost repo release --holder me");
        let ran = p.sh(directory, &script);
        let warning = format!("{typed} is a pattern, so it stands for all of {path}, new files");
        assert_eq!(ran.stderr.contains(&warning), pattern, "{ran:?}");
        assert_eq!(
            ran.ok(),
            format!("Reserved {path} as me.\nReleased {path}.\n")
        );
    }
    p.sh("one", &format!("{RESERVE} 'src/**/*.py'")).ok();
    p.sh("two", &format!("{RESERVE} src/not/yet.py")).exits(75);
}

#[test]
fn paths_are_reserved_all_or_none_and_a_waiter_gets_them_next() {
    let p = Project::new();
    p.sh(
        "one",
        &format!("{RESERVE} src/a.py --holder first --reason 'the parser'"),
    )
    .ok();
    let both = format!("{RESERVE} docs src/a.py --holder second");
    let refused = p.sh("two", &both).exits(75);
    refused
        .says("src/a.py is held by first (\"the parser, on main\")")
        .says("--wait");
    assert_eq!(p.held(), ["files/src/a.py first"]);

    let waiter = p.start("two", &format!("{both} --wait 5m"));
    let status = || p.sh("one", "fencepost repo status").ok();
    eventually("status shows the waiter", || status().contains("waiting"));
    p.sh("one", "fencepost repo release --holder first").ok();
    waiter.finish().ok();
    assert_eq!(p.held(), ["files/docs/ second", "files/src/a.py second"]);
}

#[test]
fn readers_share_a_path_and_status_shows_each_with_its_reason() {
    let p = Project::new();
    assert!(
        p.sh("one", "fencepost repo status")
            .ok()
            .starts_with("Nothing is held")
    );
    p.sh(
        "one",
        &format!("{RESERVE} --shared src --holder r1 --reason review"),
    )
    .ok();
    p.sh(
        "two",
        &format!("{RESERVE} --shared src/a.py --holder r2 --ttl 1h"),
    )
    .ok();
    p.sh(
        "two",
        &format!("{RESERVE} docs --holder w --reason \"$(printf 'a\\033[2J')\""),
    )
    .ok();
    let writing = format!("{RESERVE} src/b.py --holder w");
    p.sh("two", &writing)
        .exits(75)
        .says("src/ is held for reading by r1");

    let table = p.sh("two/docs", "fencepost repo status").ok();
    let rows = Vec::from_iter(table.lines().skip(1));
    let expected = [
        ("docs/ w exclusive", r"a\u001b[2J, on two"),
        ("src/ r1 shared", "review, on main"),
        ("src/a.py r2 shared", "on two"),
    ];
    assert_eq!(rows.len(), expected.len());
    for (row, (start, why)) in rows.iter().zip(expected) {
        assert_eq!(
            Vec::from_iter(row.split_whitespace().take(3)).join(" "),
            start
        );
        assert!(row.ends_with(why), "{row}");
    }
    let near = p.sh("one/src", "fencepost repo status b.py --json").json();
    assert_eq!(near["holders"].as_array().unwrap().len(), 1);
    assert_eq!(near["holders"][0]["path"], "src/");

    p.sh("one", "fencepost repo release --holder r1").ok();
    p.sh("two", &writing).ok();
}

#[test]
fn a_holder_can_repeat_change_and_widen_its_holds() {
    let p = Project::new();
    let reserve = |rest| p.sh("one", &format!("{RESERVE} --holder me {rest}"));
    reserve("--shared src/a.py").ok();
    reserve("src/a.py").ok();
    let token = p.info("files/src/a.py")["token"].clone();
    reserve("src/a.py").ok();
    assert_eq!(p.held(), ["files/src/a.py me"]);

    p.sh("two", &format!("{RESERVE} src/b.py --holder other"))
        .ok();
    reserve("src").exits(75).says("src/b.py is held by other");
    assert_eq!(p.info("files/src/a.py")["token"], token);
    p.sh("two", "fencepost repo release --holder other").ok();
    reserve("src").ok();
    reserve("src/b.py").ok();
    assert_eq!(p.held(), ["files/src/ me"]);
}

#[test]
fn release_frees_only_the_callers_holds_and_says_which_were_lost() {
    let p = Project::new();
    p.sh("one", &format!("{RESERVE} docs src/a.py src/b.py"))
        .ok();
    let release = |directory, rest| p.sh(directory, &format!("fencepost repo release {rest}"));
    release("two", "src/a.py")
        .exits(66)
        .says("does not hold src/a.py");
    release("one", "docs/guide.md")
        .exits(66)
        .says("as part of docs/");
    p.revoke("files/src/b.py");
    let answer = release("one/docs", "../src --json").json();
    assert_eq!(answer["released"], json!(["src/a.py"]));
    assert_eq!(answer["lost"], json!(["src/b.py"]));
    assert_eq!(p.held().len(), 1);
}

#[test]
fn odd_paths_are_held_and_bad_ones_are_explained() {
    let p = Project::new();
    let deep = format!("deep/{}x", "0123456789/".repeat(60));
    for path in [
        "'a b; $(c)'",
        "\"$(printf 'a\\nb')\"",
        "'end '",
        "-- -n",
        &deep,
    ] {
        p.sh("one", &format!("{RESERVE} {path}")).ok();
        p.sh("two", &format!("{RESERVE} {path}")).exits(75);
    }
    for path in ["..", "/", "''"] {
        p.sh("one", &format!("{RESERVE} {path}"))
            .exits(2)
            .says("not a path in this repository");
    }
    p.sh("tmp", &format!("{RESERVE} a"))
        .exits(78)
        .says("not in a git repository");
    let bad_ttl = format!("git config fencepost.ttl soon; {RESERVE} a");
    p.sh("one", &bad_ttl).exits(78).says("fencepost.ttl");
}

#[test]
fn a_key_for_the_repository_is_enough_and_the_name_can_be_set() {
    let p = Project::new();
    let script = "git config fencepost.name team/$L
        fencepost keys create $L --role write --prefix repos/team/$L/ --json";
    let key = p.sh("one", script).json()["key"].clone();
    let script = format!(
        "export FENCEPOST_KEY={key}; fencepost repo install >&2; {RESERVE} src --json
        echo more >> src/a.py; git commit -qam More
        fencepost git run main -- fencepost git push >&2; fencepost repo status >&2"
    );
    let leases = json!([format!("repos/team/{}/files/src/", p.stage.lease)]);
    assert_eq!(p.sh("one", &script).json()["leases"], leases);
}

#[test]
fn a_record_with_only_the_grant_and_its_place_still_opens() {
    let p = Project::new();
    p.sh("one", &format!("{RESERVE} src --holder me")).ok();
    let file = p.sh(".", "ls one/.git/fencepost/*.json").ok();
    let record: Value = serde_json::from_str(&p.read(file.trim())).unwrap();
    let hold = &record["holds"][0];
    let hold = json!({"grant": hold["grant"], "shared": false, "previous": null,
        "worktree": hold["worktree"]});
    let stored = json!({"holder": "me", "holds": [hold], "known": {p.lease("files/src/"): 1}});
    p.stage.write(file.trim(), &stored.to_string());
    let token = p.info("files/src/")["token"].clone();
    p.sh("one", &format!("{RESERVE} src --holder me")).ok();
    assert_eq!(p.info("files/src/")["token"], token);
}

#[test]
fn a_holders_meta_is_shown_exactly_and_hides_no_obstacle() {
    let (p, meta) = (Project::new(), crate::state::UNUSUAL);
    let lease = p.lease("files/src/a.py");
    p.sh(
        ".",
        &format!("fencepost acquire {lease} --holder odd --ttl 1h --meta '{meta}'"),
    )
    .ok();
    let status = p.sh("one", "fencepost repo status --json").ok();
    assert!(status.contains(meta), "{status}");
    p.sh("one", "fencepost repo status").ok();
    p.sh("one", "fencepost repo reserve src/a.py")
        .says("held by odd");
}
