//! `tasks`, `claim --queue` and `fail`. The queue is `$L/`.

use fencepost_support::{Value, json, workerd::shared};

use crate::stage::Stage;

impl Stage {
    /// The first page of the queue's tasks, by id, each with its result.
    pub fn tasks(&self) -> Value {
        let queue = format!("{}/", self.lease);
        let query = [("queue", queue.as_str()), ("key", "result")];
        let page = shared().get("/v1/tasks", &query).ok();
        let tasks = page["tasks"].as_array().unwrap().iter();
        let by_id = tasks.map(|task| (task["id"].as_str().unwrap().to_owned(), task.clone()));
        Value::Object(by_id.collect())
    }

    pub fn payloads(&self) -> Value {
        let tasks = self.tasks();
        let tasks = tasks.as_object().unwrap().iter();
        Value::Object(
            tasks
                .map(|(id, it)| (id.clone(), it["payload"].clone()))
                .collect(),
        )
    }
}

#[test]
fn a_line_has_the_same_id_every_time_even_if_it_cannot_be_one() {
    let s = Stage::new();
    let long = "é".repeat(300);
    s.write("list", &format!("7\nsrc/a.rs\nsrc_a.rs\n\n7\n{long}\n"));
    let add = || s.sh("fencepost tasks add $L/ --json < list").json();
    assert_eq!(add(), json!({"added": 4, "existing": 1}));
    assert_eq!(add(), json!({"added": 0, "existing": 5}));
    let expected = json!({
        "7": "7",
        "src_a.rs": "src_a.rs",
        "src_a.rs~bdfc5619650b795d1ffe": "src/a.rs",
        "~7250b66610f8b7dbd6f5": long,
    });
    assert_eq!(s.payloads(), expected);

    s.sh("fencepost tasks add $L/ next --after src/a.rs; fencepost tasks cancel $L/ src/a.rs")
        .ok();
    let listed = s.sh("fencepost tasks ls $L/ --status blocked").ok();
    assert!(
        listed.contains("after src_a.rs~bdfc5619650b795d1ffe (cancelled)"),
        "{listed}"
    );
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let s = Stage::new();
    let utf16 = "\u{feff}a\r\né\r\n".encode_utf16();
    for bytes in [
        "a\né".into(),
        "\u{feff}a\r\n\u{feff}é\r\n".into(),
        "a\ré\r".into(),
        "\n  a \n\t\né\u{a0}\n\n".into(),
        Vec::from_iter(utf16.flat_map(u16::to_le_bytes)),
    ] {
        std::fs::write(s.path("list"), bytes).unwrap();
        let tally = s.sh("fencepost tasks add $L/ -f list --json").json();
        assert_eq!(
            tally["added"].as_u64().unwrap() + tally["existing"].as_u64().unwrap(),
            2
        );
        assert_eq!(s.payloads(), json!({"a": "a", "é": "é"}));
    }
}

#[test]
fn a_lines_own_fields_come_before_the_flags() {
    let s = Stage::new();
    let lines = r#"{"id": 1, "payload": {"n": 1}, "priority": 9.0, "delay_ms": 0}
        {"id": "two", "after": [1], "max_attempts": "7"}
        {"payload": "three"}"#;
    s.write("tasks", lines);
    s.sh("fencepost tasks add $L/ -f tasks --priority -2 --attempts 3 --delay 1h --with $L.x")
        .ok();
    let tasks = s.tasks();
    let shown = |id: &str| json!(["status", "priority", "max_attempts"].map(|it| &tasks[id][it]));
    assert_eq!(shown("1"), json!(["ready", 9, 3]));
    assert_eq!(shown("two"), json!(["blocked", -2, 7]));
    assert_eq!(shown("three"), json!(["delayed", -2, 3]));
    let grant = s.sh("fencepost claim --queue $L/ --json").json();
    assert_eq!(grant["also"][0]["lease"], format!("{}.x", s.lease));
}

#[test]
fn records_are_payloads_once_the_user_says_so() {
    let s = Stage::new();
    s.write("rows", "{\"id\": 1, \"url\": \"u\"}\n");
    s.sh("fencepost tasks add $L/ < rows")
        .exits(65)
        .says("Line 1: unknown field `url`")
        .says("--format payloads");
    s.sh("fencepost tasks add $L/ --id-field url < rows").ok();
    s.sh("fencepost tasks add $L/ --format payloads < rows")
        .ok();
    let row = json!({"id": 1, "url": "u"});
    assert_eq!(s.payloads(), json!({"u": row, "71e722dabede4890be9c": row}));
}

#[test]
fn a_line_that_cannot_be_read_is_named_and_nothing_is_added() {
    let s = Stage::new();
    for (bytes, message) in [
        (
            &b"{\"id\": 1}\n\n{\"id\": 2,\n"[..],
            "Line 3: EOF while parsing",
        ),
        (b"{\"id\": 1}\n[2]", "Line 2: It is not a JSON object"),
        (b"{\"id\": 1}\n{\"id\": 2.5}", "Line 2: 2.5 cannot be an id"),
        (b"{\"id\": 1}\n{\"priority\": 1}", "Line 2: It has neither"),
        (
            b"{\"id\": 1}\n{\"id\": \"1\", \"payload\": 2}",
            "Line 2: Its id \"1\" is that of a different task, line 1",
        ),
        (
            b"{\"id\": 1, \"delay_ms\": -1}",
            "Line 1: `delay_ms` cannot be -1",
        ),
        (b"title\n{\"id\": 1}", "Line 2: It starts like JSON"),
        (b"a\ncaf\xe9", "Line 2: It is not UTF-8"),
        (b"a\0\n\0", "Line 1: It holds the control character U+0000"),
        (b"\xff\xfea\0\0\xd8", "Line 1: It is not UTF-16"),
        (
            b"a\nIcon\rb\n",
            "Line 2: It holds the control character U+000D",
        ),
        (
            b"notes\nnotes \n",
            "Line 2: It differs from line 1 only in the white space",
        ),
        (
            b"{\"id\": 1, \"payload\": 12e4567}",
            "Line 1: Its payload holds 12e4567",
        ),
    ] {
        std::fs::write(s.path("input"), bytes).unwrap();
        s.sh("fencepost tasks add $L/ < input")
            .exits(65)
            .says(message);
    }
    assert_eq!(s.tasks(), json!({}));
}

#[test]
fn a_line_that_the_service_refuses_is_named_and_the_mended_input_adds_the_rest() {
    let s = Stage::new();
    let lines = |after: u32| {
        let line = |id| {
            format!(
                "{{\"id\": {id}, \"after\": [{}]}}\n",
                if id == 1007 { after } else { 0 }
            )
        };
        (1..=1010).map(line).collect::<String>()
    };
    s.write("bad", &lines(9999));
    s.write("good", &lines(1));
    s.sh("fencepost tasks add $L/ 0; fencepost tasks add $L/ < bad")
        .exits(65)
        .says("Line 1007: `after` names the task");
    let tally = s.sh("fencepost tasks add $L/ --json < good").json();
    assert_eq!(tally, json!({"added": 4, "existing": 1006}));
    let listed = s.sh("fencepost tasks ls $L/ --json").json();
    assert_eq!(listed.as_array().unwrap().len(), 1011);

    let refused = s.sh("fencepost tasks add $L --json < good").exits(65);
    assert_eq!(refused.problem()["field"], "queue");
}

#[test]
fn a_task_is_claimed_failed_retried_finished_and_purged_by_hand() {
    let s = Stage::new();
    let script = r#"fencepost tasks add $L/ a --payload '"it'"'"'s"'
        eval "$(fencepost claim --queue $L/ --export)"
        echo "$FENCEPOST_TASK $FENCEPOST_PAYLOAD"
        fencepost fail --error 'no disk' --retry 0s
        eval "$(fencepost claim --queue $L/ --export)"
        fencepost fail --error 'no disk' --final
        fencepost tasks ls $L/
        fencepost tasks retry $L/
        eval "$(fencepost claim --queue $L/ --export)"
        fencepost put result '{"n": 1.50}' --then complete
        fencepost tasks results $L/
        fencepost tasks ls --prefix $L/ | tail -n 1 | tr -s ' '
        fencepost tasks purge $L/"#;
    let expected = r#"Added 1 task to Q/.
a it's
Attempt 1 of Q/a failed. The task is delayed.
Attempt 2 of Q/a failed. The task is failed.
ID  STATUS  ATTEMPT  PRIORITY  PAYLOAD  NOTE
a   failed  2/5      0         "it's"   no disk
Retried 1 task of Q/.
a	{"n": 1.50}
Q/ 0 0 0 0 1 0 0
Purged 1 task of Q/.
"#;
    assert_eq!(s.sh(script).ok().replace(&s.lease, "Q"), expected);
    assert_eq!(s.tasks(), json!({}));
}

#[test]
fn a_claim_says_whether_to_wait_or_to_stop() {
    let s = Stage::new();
    s.sh("fencepost claim --queue $L/ --until-drained")
        .exits(73);
    s.sh("fencepost claim").exits(2);
    let script = r#"fencepost tasks add $L/ a b c --payload '[1.0,  2]' >&2
        fencepost claim --queue $L/ --limit 5 --json"#;
    let claimed = s.sh(script).ok();
    assert_eq!(claimed.matches(r#""payload":[1.0,  2]"#).count(), 3);
    s.sh("fencepost claim --queue $L/ --until-drained --wait 0")
        .exits(75)
        .says("no_task");

    let waiter = s.start("exec fencepost claim --queue $L/");
    waiter.await_stderr("no task is ready");
    s.sh("fencepost tasks add $L/ late").ok();
    assert!(waiter.finish().ok().contains("/late"));
}
