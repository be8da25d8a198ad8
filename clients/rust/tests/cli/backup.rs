//! `backup`, `restore` and `discard`, between two real servers. tests/api/backup has the rules.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use fencepost_support::tables::{copy_keys, rows_in};
use fencepost_support::{Server, Value, alongside, eventually, json, number, workerd};
use nix::sys::signal::Signal;

use crate::stage::{Ran, Running, Stage};

const PRETTY: &str = "{\n  \"a\": \"one\\ntwo\",\n  \"b\": \"C:\\\\new\"\n}";

fn start(s: &Stage, server: &Server, arguments: &str) -> Running {
    let (url, key) = (server.url(), server.key());
    s.start(&format!(
        "FENCEPOST_KEY={key} exec fencepost --url {url} {arguments}"
    ))
}

fn run(s: &Stage, server: &Server, arguments: &str) -> Ran {
    start(s, server, arguments).finish()
}

/// One test, so that it starts only two servers.
#[test]
fn a_service_is_backed_up_and_restored_and_a_prefix_moves() {
    let (s, source, target) = (Stage::new(), workerd::start(), workerd::start());
    let grant = source.hold("team/board", "a");
    let large = json!("é\n".repeat(150_000));
    let members = format!(r#""set": {{"pretty": {PRETTY}, "large": {large}}}"#);
    source.write_text(&grant, &members).ok();
    s.write("all.jsonl", "an earlier backup");
    run(&s, &source, "backup all.jsonl --page-size 0").exits(65);
    assert_eq!(
        s.sh("cat all.jsonl; ls").ok(),
        "an earlier backupall.jsonl\ntmp\n"
    );

    back_up_under_load(&s, &source);
    bad_files_change_nothing(&s, &target);
    an_interrupted_restore_goes_on(&s, &target);
    assert_eq!(
        run(&s, &target, "get team/board pretty").ok(),
        format!("{PRETTY}\n")
    );
    assert_eq!(target.entry(&grant, "large").ok()["value"], large);
    assert_balanced(&target);

    let mine = target.hold("mine", "b");
    run(&s, &target, "restore all.jsonl")
        .exits(65)
        .says("not_empty")
        .says("--replace");
    run(&s, &target, "restore all.jsonl --prefix team/").exits(2);
    target.check(&mine).ok();
    run(&s, &target, "restore all.jsonl --replace").ok();
    target.check(&mine).refused(409, "unknown_token");
    a_backup_of_a_prefix_moves_nothing(&s, &source, &target);
    move_under_load(&s, &source, &target);
    a_deleted_key_stays_deleted(&s, &source);
}

fn a_backup_of_a_prefix_moves_nothing(s: &Stage, source: &Server, target: &Server) {
    let grant = source.hold("copied/board", "a");
    source.set(&grant, json!({"k": 1})).ok();
    let task = json!({"id": "t", "with": ["outside"]});
    source
        .call("tasks", json!({"queue": "copied/q/", "tasks": [task]}))
        .ok();
    run(s, source, "tasks cancel copied/q/").ok();
    run(s, source, "move copy.jsonl --prefix copied/ --yes")
        .exits(65)
        .says("outside");
    run(s, source, "backup copy.jsonl --prefix copied/").ok();
    run(s, source, "move copy.jsonl --prefix copied/")
        .exits(2)
        .says("--yes");
    source.check(&grant).ok();
    for command in ["backup", "move --yes"] {
        run(s, source, &format!("{command} copy.jsonl --prefix typo/")).exits(66);
    }
    source.hold("typo/open", "a");

    for flags in ["--prefix copied/", "--replace", ""] {
        run(s, target, &format!("restore copy.jsonl {flags}"))
            .exits(65)
            .says("not_moved");
    }
    assert_eq!(target.state(&grant), json!({}));
    source
        .write(&grant, json!({"seq": 9, "set": {"k": 2}}))
        .ok();
    run(s, source, "restore copy.jsonl --replace --from-copy").ok();
    assert_eq!(source.state(&grant), json!({"k": 1}));
}

fn a_deleted_key_stays_deleted(s: &Stage, server: &Server) {
    let keys = ["kept", "leaked", "wanted"].map(|name| {
        run(
            s,
            server,
            &format!("keys create {name} --role read --prefix '' --json"),
        )
        .json()
    });
    let working = || {
        keys.each_ref().map(|made| {
            let (url, key) = (server.url(), made["key"].as_str().unwrap());
            s.sh(&format!("FENCEPOST_KEY={key} fencepost --url {url} whoami"))
                .status
                .success()
        })
    };
    run(s, server, "backup keys.jsonl").ok();
    for made in &keys[1..] {
        run(s, server, &format!("keys delete {}", made["id"])).ok();
    }
    let restore = |flags: &str| run(s, server, &format!("restore keys.jsonl --replace {flags}"));
    assert_eq!(
        restore("--json").json()["keys_left_out"],
        json!(["leaked", "wanted"])
    );
    assert_eq!(working(), [true, false, false]);
    restore("--keys=wnated").exits(66);
    let skipped = restore("--keys --json").json()["keys_skipped"].clone();
    assert_eq!(skipped.as_array().unwrap().len(), 2);
    assert_eq!(working(), [true, false, false]);

    // As on a new deployment with the same root key, which knows nothing of what was deleted.
    server.sql("DELETE FROM deleted_keys", &[]);
    restore("").ok();
    assert_eq!(working(), [true, false, false]);
    restore("--keys=wanted").ok();
    assert_eq!(working(), [true, false, true]);
    restore("--keys").ok();
    assert_eq!(working(), [true, true, true]);
}

/// Two leases, far apart in the order of copying, always hold the same number.
fn back_up_under_load(s: &Stage, source: &Server) {
    let grants = ["a", "z"].map(|name| source.hold(name, "writer"));
    let commit = |n: u64| {
        let write = |grant| fencepost_support::with(grant, json!({"seq": n, "set": {"n": n}}));
        source
            .call("commit", json!({"writes": grants.each_ref().map(write)}))
            .ok();
    };
    commit(1);
    let stop = AtomicBool::new(false);
    let writes = || {
        (2..)
            .take_while(|_| !stop.load(Ordering::Relaxed))
            .for_each(commit)
    };
    let ((), ran) = alongside(writes, || {
        let ran = run(s, source, "backup all.jsonl --page-size 2");
        stop.store(true, Ordering::Relaxed);
        ran
    });
    ran.ok();
}

fn assert_balanced(target: &Server) {
    let [a, z] = ["a", "z"].map(|lease| number(&target.read_key(lease, "n").ok()["value"]));
    assert!(a == z && a > 1, "{a} and {z}");
}

fn bad_files_change_nothing(s: &Stage, target: &Server) {
    let good = fs::read_to_string(s.path("all.jsonl")).unwrap();
    let lines: Vec<_> = good.split_inclusive('\n').collect();
    let cases = [
        (String::new(), "not a file that"),
        ("CREATE TABLE state;\n".into(), "not a file that"),
        (good.replacen(":1}", ":3}", 1), "later version"),
        (good[..good.len() - 1].into(), "cut off"),
        (lines[..lines.len() - 1].concat(), "cut off"),
        (lines[..3].concat() + &lines[3][..9], "cut off at line 4"),
        (good.replace("one", "onf"), "checksum"),
        (
            good.replace("\"token_floor\":1", "\"token_floor\":2"),
            "checksum",
        ),
        (good.replacen(lines[2], "", 1), "damaged"),
        (good.replacen(lines[2], "\0\n", 1), "damaged at line 3"),
        (good.repeat(2), "damaged"),
    ];
    let grant = target.hold("mine", "b");
    for (file, problem) in cases {
        s.write("bad.jsonl", &file);
        run(s, target, "restore bad.jsonl --replace")
            .exits(65)
            .says(problem);
    }
    run(s, target, "restore missing.jsonl").exits(74);
    target.release(&grant).ok();
    target.sql("DELETE FROM leases", &[]);
}

fn an_interrupted_restore_goes_on(s: &Stage, target: &Server) {
    // The database refuses the values, which come after the leases.
    target.sql("ALTER TABLE state RENAME COLUMN digest TO aside", &[]);
    run(s, target, "restore all.jsonl --retry-for 0s").says("Run the same command again");
    target.sql("ALTER TABLE state RENAME COLUMN aside TO digest", &[]);
    target.try_hold("new", "b").refused(409, "restoring");

    let running = start(s, target, "restore all.jsonl");
    eventually("a part is restored", || rows_in(target, "leases") > 0);
    running.signal(Signal::SIGKILL);
    running.finish();
    run(s, target, "restore all.jsonl").ok();
}

/// An agent asks both servers all the time. Its tokens rise, and it never goes back to the source.
fn move_under_load(s: &Stage, source: &Server, target: &Server) {
    let turn = |server: &Server| -> Option<Value> {
        let granted = server.try_hold("crew/counter", "agent");
        let grant = (granted.status == 200).then_some(granted.json)?;
        let count = server.entry(&grant, "count").json["value"].as_u64();
        let write = json!({"set": {"count": count.unwrap_or(0) + 1}, "then": "release"});
        (server.write(&grant, write).status == 200).then_some(grant)
    };
    let mut grants = vec![turn(source).unwrap()];
    run(s, source, "backup early.jsonl --prefix crew/").ok();
    let ((), ran) = alongside(
        || grants.extend(std::iter::from_fn(|| turn(source))),
        || {
            let ran = run(s, source, "move crew.jsonl --prefix crew/ --yes");
            // If it failed, this stops the agent.
            source.call("close", json!({"prefix": "crew/"}));
            ran
        },
    );
    assert!(ran.ok().contains("refuses its names"));
    run(s, target, "restore crew.jsonl --prefix other/")
        .exits(2)
        .says("holds the prefix crew/");
    run(s, target, "restore crew.jsonl --prefix crew/").ok();
    grants.push(turn(target).unwrap());
    assert!(grants.is_sorted_by(|a, b| number(&a["token"]) < number(&b["token"])));
    assert_eq!(target.state(&grants[0]), json!({"count": grants.len()}));

    run(s, source, "restore early.jsonl --from-copy --replace")
        .exits(65)
        .says("moved: Another deployment");
    run(s, source, "acquire crew/counter")
        .exits(65)
        .says("moved");
    run(s, source, "discard --prefix team/ --yes")
        .exits(65)
        .says("has not moved");
    run(s, source, "discard --prefix crew/ --yes").ok();
    assert_eq!(source.state(&grants[0]), json!({}));
}

/// The data is several times what the command is allowed, so it cannot be held in memory.
#[test]
#[ignore = "slow"]
fn a_hundred_thousand_keys_come_back_in_flat_memory() {
    let (s, source, target) = (Stage::new(), workerd::start(), workerd::start());
    let grant = source.hold("board", "a");
    source.set(&grant, json!({"k": "x".repeat(1000)})).ok();
    copy_keys(&source, "board", 99_999, "");
    source.sql("UPDATE state SET value = json_array(key, value)", &[]);
    for (server, command) in [(&source, "backup"), (&target, "restore")] {
        let mut shell = s.command("sh");
        let script = format!("ulimit -d 40000; exec fencepost {command} all.jsonl --timeout 2m");
        shell.args(["-ec", &script]);
        shell
            .env("FENCEPOST_URL", server.url())
            .env("FENCEPOST_KEY", server.key());
        assert!(shell.status().unwrap().success());
    }
    let whole =
        "SELECT count(*) AS n FROM state WHERE value = json_array(key, json_quote(?1) || '')";
    assert_eq!(
        target.sql(whole, &[json!("x".repeat(1000))])[0]["n"],
        100_000
    );
    assert_eq!(rows_in(&target, "state"), 100_000);
}

/// tests/api/compatibility checks all that these files hold.
#[test]
fn the_files_of_an_earlier_release_restore() {
    let (s, target) = (Stage::new(), workerd::start());
    let files = fencepost_support::root().join("tests/api/compatibility/0e07d2d");
    for name in ["backup.jsonl", "prefix.jsonl"] {
        fs::copy(files.join(name), s.path(name)).unwrap();
    }
    run(&s, &target, "restore prefix.jsonl --prefix moved/").ok();
    assert_eq!(target.read_key("moved/board", "plan").ok()["value"], "go");
    run(&s, &target, "restore backup.jsonl --replace").ok();
    let stored = target.read_key("values", "past a double").text;
    assert!(stored.contains("9007199254740993"), "{stored}");
    assert_eq!(target.hold("jobs/running", "a")["task"]["payload"], "計画");
}
