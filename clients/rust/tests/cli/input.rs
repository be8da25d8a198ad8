//! The files that `tasks add` reads: exact lines, NUL-separated names, tables and large inputs.

use fencepost_support::{Value, json, tables::copy_task, workerd};

use crate::stage::Stage;

/// The payloads of the tasks that `script` adds, in the order of their JSON text.
fn added(s: &Stage, script: &str) -> Value {
    s.sh(script).ok();
    let mut payloads = Vec::from_iter(s.payloads().as_object().unwrap().values().cloned());
    payloads.sort_by_key(Value::to_string);
    s.sh("fencepost tasks cancel $L/; fencepost tasks purge $L/")
        .ok();
    json!(payloads)
}

#[test]
fn white_space_is_kept_on_request_and_never_dropped_in_silence() {
    let s = Stage::new();
    s.write("list", "notes\r\nnotes \r\n");
    let kept = added(&s, "fencepost tasks add $L/ --keep-spaces < list");
    assert_eq!(kept, json!(["notes ", "notes"]));
    s.sh("echo 'draft ' | fencepost tasks add $L/")
        .says("--keep-spaces")
        .ok();
}

#[test]
fn names_between_nuls_are_taken_exactly() {
    let s = Stage::new();
    s.write("list", "{a}\0 b \0c\nd\0");
    assert_eq!(
        added(&s, "fencepost tasks add $L/ < list"),
        json!([" b ", "c\nd", "{a}"])
    );
    s.write("list", "a\n\0b");
    assert_eq!(
        added(&s, "fencepost tasks add $L/ -0 < list"),
        json!(["a\n", "b"])
    );
}

#[test]
fn a_table_gives_a_task_for_each_row_however_it_was_saved() {
    let s = Stage::new();
    let rows = json!([{"id": "007", "note": "a, \"b\"\nc"}, {"id": "1.10", "note": ""}]);
    for (file, flags, text) in [
        ("t.csv", "", "id,note\n007,\"a, \"\"b\"\"\nc\"\n1.10,"),
        (
            "T.CSV",
            "",
            "\u{feff}\r\nid ;\"note\";\r\n007;\"a, \"\"b\"\"\nc\";\r\n;;\r\n1.10;;\r\n",
        ),
        (
            "t.tsv",
            "",
            "id\tnote\n007\t\"a, \"\"b\"\"\nc\"\n\n1.10\t\n",
        ),
        ("commas.tsv", "", "id,note\n007,\"a, \"\"b\"\"\nc\"\n1.10,"),
        ("t", "--columns id,note", "007,\"a, \"\"b\"\"\nc\"\n1.10,\n"),
    ] {
        s.write(file, text);
        assert_eq!(
            added(&s, &format!("fencepost tasks add $L/ -f {file} {flags}")),
            rows
        );
    }
    s.sh("cat t.csv | fencepost tasks add $L/ --format csv --id-field id")
        .ok();
    assert_eq!(s.payloads(), json!({"007": rows[0], "1.10": rows[1]}));
}

#[test]
fn a_table_in_doubt_is_refused_at_its_line() {
    let s = Stage::new();
    for (text, message) in [
        (
            "a,b\r\n1,2\r\n\r\n3\r\n",
            "Line 4: It has no cell for the column \"b\"",
        ),
        (
            "Report,\na,b\n1,2\n",
            "Line 2: Its cell 2 is in no named column",
        ),
        ("a,b\n1,\"open\n2,3\n", "Line 2: A cell starts with a quote"),
        (
            "a,b\n\"Big\" deal,2\n",
            "Line 2: A cell starts with a quote",
        ),
        ("a,a\n1,2\n", "Line 1: Two columns"),
        ("a,b\n1,2\na,b\n", "Line 3: It repeats"),
        (
            "https://example.com\nhttps://example.org\n",
            "Line 1: It looks like data",
        ),
    ] {
        s.write("t.csv", text);
        s.sh("fencepost tasks add $L/ -f t.csv")
            .exits(65)
            .says(message);
    }
    assert_eq!(s.tasks(), json!({}));
}

/// The data is larger than what the command is allowed, so it cannot be held in memory.
#[test]
#[ignore = "slow"]
fn adding_and_listing_take_flat_memory() {
    let (s, server) = (Stage::new(), workerd::start());
    let run = |script: &str| {
        let mut shell = s.command("sh");
        shell.args(["-ec", &format!("ulimit -d 30000; {script}")]);
        shell
            .env("FENCEPOST_URL", server.url())
            .env("FENCEPOST_KEY", server.key());
        let output = shell.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let said = run("{ seq -f %099.0f 500000; printf '%099d \\n' 7; } | fencepost tasks add q/");
    assert!(
        said.contains("Line 500001: It differs from line 7"),
        "{said}"
    );

    run("fencepost tasks add q/ a --payload \"[\\\"$(printf %01000d 0)\\\"]\"");
    copy_task(&server, "q/a", 49_999);
    assert_eq!(run("fencepost tasks ls q/ | wc -l").trim(), "50001");
    assert_eq!(
        run("fencepost tasks ls q/ --json | tr -cd '{' | wc -c").trim(),
        "50000"
    );
}
