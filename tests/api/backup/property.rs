//! Whatever happens between its pages, a backup restores to the state at its last one.

use fencepost_support::*;
use proptest::collection::vec;
use proptest::prelude::any;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Backup, assert_restores_to};
use crate::tasks::Queue;

/// JSON text that an export as SQL, or a parser that rewrites it, would change.
const VALUES: [&str; 8] = [
    "{\n  \"a\": \"one\\ntwo\",\r\n\t\"b\": \"C:\\\\new\"\n}",
    "1.0",
    "12345678901234567890123e-2",
    "null",
    r#""'); DROP TABLE state; -- \u0000 \ud800 \/""#,
    "\"é😀\u{2028}\"",
    r#"{"a":1,"a":2}"#,
    "[ ]",
];
const NAMES: [&str; 5] = ["board", "it's \"é\"\\", "q/0", "q/1", "r/s/2"];

/// What to do, and two numbers that choose to what.
type Step = (u8, u8, u8);

struct Swarm<'a> {
    server: &'a Server,
    grants: Vec<Value>,
    seq: u64,
}

impl Swarm<'_> {
    /// A refusal is as good as a success here.
    fn take(&mut self, (kind, a, b): Step) {
        let (server, a, b) = (self.server, usize::from(a), usize::from(b));
        let queue = Queue::at(server, ["q/", "q/", "r/s/"][a % 3]);
        let (name, value, id) = (NAMES[a % 5], VALUES[b % 8], (b % 5).to_string());
        let grant = self.grants.iter().rev().nth(a % 3).cloned();
        self.seq += 1;
        let answer = match (kind, grant) {
            (0, _) => server.call("acquire", with(&one(name, "a"), json!({"meta": [a]}))),
            (1..=3, _) => queue.try_claim(json!({})),
            (4..=7, _) => {
                let after = [(b + 1) % 5, (b + 3) % 5].map(|id| id.to_string());
                let task = json!({
                    "id": id, "payload": value, "priority": a as i64 % 3 - 1, "max_attempts": 2, "retry_ms": 0,
                    "after": after[..a / 8 % 3], "with": NAMES[..a / 64 % 2], "delay_ms": LONG_MS * u64::from(a > 230),
                });
                queue.add(json!([task, {"id": format!("{id}0"), "after": [id]}]))
            }
            (8, _) => queue.change(["retry", "cancel"][b % 2], json!({"ids": [id]})),
            (9, _) => queue.change("purge", json!({})),
            (10, _) => queue.list(&[]),
            (11, _) => {
                let lease = server.get("/v1/lease", &[("lease", name)]).json;
                server.call("reopen", json!({"lease": name, "token": lease["token"]}))
            }
            (12, _) => {
                for sql in [
                    "UPDATE leases SET expires_at = 1 WHERE name = ?1",
                    "UPDATE tasks SET due_at = 1 WHERE lease = ?1 AND status = 'running'",
                ] {
                    server.sql(sql, &[json!(name)]);
                }
                return server.cron();
            }
            (13, _) => match server.get("/v1/keys", &[]).ok()["keys"][0]["id"].as_str() {
                Some(id) => server.delete(&format!("/v1/keys/{id}")),
                None => return drop(server.mint("write", &[name])),
            },
            (14..=17, Some(grant)) => {
                let (seq, gone) = (self.seq, (b + 1) % 4);
                let set = format!(r#""set": {{"k{}": {value}, "n": {seq}}}"#, b % 4);
                let keep = ["null", "0", "1", "3", "3"][a / 3 % 5];
                server.write_text(
                    &grant,
                    &format!(r#""seq": {seq}, {set}, "delete": ["k{gone}"], "keep": {keep}"#),
                )
            }
            (18..=20, Some(grant)) => {
                server.present("release", &grant, json!({"complete": b > 40}))
            }
            (21, Some(grant)) => queue.fail(&grant, json!({"error": value})),
            (22..=23, Some(grant)) => {
                let until =
                    json!({"until": [NAMES[b % 5]], "delay_ms": (b > 200).then_some(LONG_MS)});
                server.present("suspend", &grant, until)
            }
            (24, _) => {
                let settings =
                    json!({"queue": queue.name, "paused": b > 220, "concurrency": b % 4 * 3});
                server.call("queues", settings)
            }
            (25, _) => server.call("erase", json!({"prefix": ""})),
            _ => return,
        };
        assert!(answer.status < 500, "{}", answer.json);
        if kind <= 3 && answer.status == 200 {
            self.grants.push(answer.json);
        }
    }
}

fn check(cases: u32, seed: u64) {
    let step = || (0..26_u8, any::<u8>(), any::<u8>());
    let case = (vec(step(), 20..50), vec(vec(step(), 0..8), 4..16), 2..8_u64).no_shrink();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&case, |(before, meanwhile, limit)| {
        let server = &Server::start();
        let mut swarm = Swarm {
            server,
            grants: Vec::new(),
            seq: 0,
        };
        before.into_iter().for_each(|step| swarm.take(step));
        let mut meanwhile = meanwhile.into_iter();
        let backup = Backup::take(server, None, limit, |_| {
            (meanwhile.next().into_iter().flatten()).for_each(|step| swarm.take(step));
        });
        assert_restores_to(&backup, server);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_backup_is_the_state_at_its_last_page() {
    check(if is_in_process() { 16 } else { 2 }, 1);
}

#[test]
#[ignore = "slow"]
fn a_backup_is_the_state_at_its_last_page_in_more_cases() {
    check(if is_in_process() { 150 } else { 8 }, 2);
}
