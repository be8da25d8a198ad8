//! What a caller is told after the database has failed, one history at a time.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::{pending, ready};
use std::rc::Rc;

use fencepost_sim::database::Database;
use fencepost_sim::native::{Config, Hooks, Native, Pending, Request, Task, Transaction};
use fencepost_worker::store::Results;
use serde_json::{Value, json};

const ROOT: &str = "the root key of these tests";
const SECRET: &str = "a-secret-of-the-callers";
const LOST: &str = "D1_ERROR: Network connection lost.";
const REJECTED: &str = "D1_ERROR: string or blob too big: SQLITE_TOOBIG";

/// What becomes of a round trip.
enum Fate {
    Stalls,
    Fails(&'static str),
    CommitsAndFails,
    /// It commits, and every scoped key is deleted before the next.
    IsTheKeysLast,
}

#[derive(Default)]
struct Script {
    fates: RefCell<VecDeque<Fate>>,
    stalled: RefCell<Option<Transaction>>,
}

impl Hooks for Script {
    fn transact(&self, transaction: Transaction) -> Task<'static, Result<Results, String>> {
        Box::pin(ready(match self.fates.borrow_mut().pop_front() {
            None => transaction.commit(),
            Some(Fate::Fails(error)) => Err(error.into()),
            Some(Fate::CommitsAndFails) => transaction.commit().and(Err(LOST.into())),
            Some(Fate::IsTheKeysLast) => transaction
                .commit()
                .inspect(|_| delete_keys(&transaction.db)),
            Some(Fate::Stalls) => {
                self.stalled.replace(Some(transaction));
                return Box::pin(pending());
            }
        }))
    }
}

fn delete_keys(db: &Database) {
    db.execute("DELETE FROM api_keys WHERE id != 'root'")
        .unwrap();
}

struct Server {
    native: Native,
    script: Rc<Script>,
    key: String,
}

impl Server {
    fn new() -> Self {
        let script = Rc::new(Script::default());
        let db = Database::open().unwrap().into();
        Self {
            native: Native::new(Config::new(ROOT), db, script.clone()),
            script,
            key: ROOT.into(),
        }
    }

    fn with_scoped_key() -> Self {
        let mut server = Self::new();
        let minted = server.post(
            "/v1/keys",
            json!({"name": "k", "role": "write", "prefixes": [""]}),
            [],
        );
        server.key = minted["key"].as_str().unwrap().into();
        server
    }

    fn start(&mut self, path: &str, body: Value, fates: impl IntoIterator<Item = Fate>) -> Pending {
        self.script.fates.borrow_mut().extend(fates);
        let request = Request::new("POST", path)
            .key(&self.key)
            .body(body.to_string());
        let pending = self.native.start(0, request);
        self.native.run_until_idle();
        pending
    }

    fn finish(&mut self, pending: &Pending) -> Value {
        serde_json::from_str(&self.native.finish(pending).unwrap().body).unwrap()
    }

    fn post(&mut self, path: &str, body: Value, fates: impl IntoIterator<Item = Fate>) -> Value {
        let pending = self.start(path, body, fates);
        self.finish(&pending)
    }

    fn hold(&mut self) -> Value {
        let body = json!({"lease": "a", "holder": "first", "ttl_ms": 600_000});
        self.post("/v1/acquire", body, [])
    }

    fn complete(&mut self, grant: &Value) {
        let mut body = grant.clone();
        body["complete"] = json!(true);
        assert_eq!(self.post("/v1/release", body, [])["released"], true);
    }

    /// Lets the stalled try land, and sees that it does change `column` of the one row of `table`.
    fn lands_and_sets(&self, table: &str, column: &str, value: &str) {
        self.script.stalled.take().unwrap().commit().unwrap();
        let sql = format!("SELECT {column} FROM {table}");
        let found: Vec<String> = self.native.db().rows(&sql, |row| row.get(0)).unwrap();
        assert_eq!(found, [value]);
    }
}

#[track_caller]
fn assert_unknown(answer: &Value, safe_to_resend: bool) {
    assert_eq!(answer["code"], "unavailable", "{answer}");
    assert_eq!(answer["safe_to_resend"], safe_to_resend, "{answer}");
    assert!(
        !answer["detail"]
            .as_str()
            .unwrap()
            .contains("changed nothing"),
        "{answer}"
    );
}

#[test]
fn an_acquire_that_may_still_land_is_not_refused_as_held() {
    for (wait_ms, secret) in [
        (0, Some(SECRET)),
        (0, None),
        (20_000, Some(SECRET)),
        (20_000, None),
    ] {
        let mut server = Server::new();
        let grant = server.hold();
        let body = json!({"lease": "a", "holder": "late", "secret": secret, "wait_ms": wait_ms});
        let answer = server.post("/v1/acquire", body, [Fate::Stalls]);
        // A first try leaves a secret that has a place in the queue to a later one.
        server.post("/v1/leave", json!({"secret": SECRET}), []);
        server.post("/v1/release", grant, []);
        server.lands_and_sets("leases", "holder", "late");
        assert_unknown(&answer, secret.is_some());
    }
}

#[test]
fn a_wait_goes_on_after_a_try_in_doubt_and_can_still_be_granted() {
    let mut server = Server::new();
    let grant = server.hold();
    let body = json!({"lease": "a", "holder": "next", "wait_ms": 20_000});
    let waiter = server.start("/v1/acquire", body, [Fate::Stalls]);
    server.native.advance(12_000);
    server.post("/v1/release", grant, []);
    assert_eq!(server.finish(&waiter)["holder"], "next");
}

#[test]
fn a_wait_is_not_ended_by_a_quota_error_while_an_earlier_attempt_may_land() {
    let mut server = Server::new();
    server.hold();
    let body = json!({"lease": "a", "holder": "late", "secret": SECRET, "wait_ms": 20_000});
    let waiter = server.start("/v1/acquire", body, [Fate::Stalls]);
    server.native.advance(6000);
    server
        .script
        .fates
        .borrow_mut()
        .push_back(Fate::Fails("Exceeded maximum DB size."));
    assert_unknown(&server.finish(&waiter), true);
}

#[test]
fn a_claim_that_may_still_land_is_not_told_that_all_is_completed() {
    let mut server = Server::new();
    let grant = server.hold();
    server.complete(&grant);
    let body = json!({"leases": ["a"], "holder": "late", "secret": SECRET});
    let answer = server.post("/v1/claim", body, [Fate::Stalls]);
    server.post(
        "/v1/reopen",
        json!({"lease": "a", "token": grant["token"]}),
        [],
    );
    server.lands_and_sets("leases", "holder", "late");
    assert_unknown(&answer, true);
}

#[test]
fn a_reopen_that_may_still_land_is_not_refused_as_not_completed() {
    let mut server = Server::new();
    let grant = server.hold();
    let body = json!({"lease": "a", "token": grant["token"]});
    let answer = server.post("/v1/reopen", body, [Fate::Stalls]);
    server.complete(&grant);
    server.lands_and_sets("leases", "ended", "released");
    assert_unknown(&answer, true);
}

#[test]
fn a_key_that_may_still_be_made_is_not_refused_as_name_taken() {
    let mut server = Server::new();
    server.post(
        "/v1/keys",
        json!({"name": "k", "role": "read", "prefixes": [""]}),
        [],
    );
    let answer = server.post(
        "/v1/keys",
        json!({"name": "k", "role": "write", "prefixes": [""]}),
        [Fate::Stalls],
    );
    delete_keys(server.native.db());
    server.lands_and_sets("api_keys WHERE name = 'k'", "role", "write");
    assert_unknown(&answer, false);
}

#[test]
fn a_wrong_secret_is_refused_even_after_a_try_in_doubt() {
    let mut server = Server::new();
    let body = json!({"lease": "a", "token": server.hold()["token"], "secret": SECRET});
    assert_eq!(
        server.post("/v1/renew", body, [Fate::Stalls])["code"],
        "wrong_secret"
    );
}

#[test]
fn a_leave_that_applied_is_not_refused_for_a_key_deleted_since() {
    let mut server = Server::with_scoped_key();
    server.hold();
    let wait = json!({"lease": "a", "holder": "next", "secret": SECRET, "wait_ms": 1});
    assert_eq!(server.post("/v1/acquire", wait, [])["position"], 1);
    let leave = server.start(
        "/v1/leave",
        json!({"secret": SECRET}),
        [Fate::CommitsAndFails],
    );
    delete_keys(server.native.db());
    assert_unknown(&server.finish(&leave), true);
}

#[test]
fn a_batch_that_applied_is_not_refused_whole_for_a_key_deleted_since() {
    let mut server = Server::with_scoped_key();
    let acquire = json!({"op": "acquire", "lease": "a", "holder": "h", "secret": SECRET});
    let ops = json!({"ops": [{"op": "lease", "lease": "b"}, acquire]});
    let batch = server.start("/v1/batch", ops, [Fate::CommitsAndFails]);
    delete_keys(server.native.db());
    assert_unknown(&server.finish(&batch)["results"][1]["body"], true);
}

fn acquire_tool(lease: &str) -> Value {
    let params = json!({"name": "acquire_lease", "arguments": {"lease": lease, "holder": "h"}});
    json!({"jsonrpc": "2.0", "id": lease, "method": "tools/call", "params": params})
}

#[test]
fn an_mcp_batch_keeps_its_earlier_results_when_its_key_is_deleted() {
    let mut server = Server::with_scoped_key();
    let messages = json!([acquire_tool("a"), acquire_tool("b")]);
    let answers = server.post("/mcp", messages, [Fate::IsTheKeysLast]);
    assert_eq!(
        answers[0]["result"]["structuredContent"]["lease"], "a",
        "{answers}"
    );
    assert_eq!(
        (&answers[1]["id"], &answers[1]["error"]["code"]),
        (&json!("b"), &json!(-32001))
    );
}

#[test]
fn a_rejected_statement_is_reported_as_having_changed_nothing() {
    let mut server = Server::new();
    let body = json!({"lease": "a", "holder": "h", "secret": SECRET});
    let answer = server.post("/v1/acquire", body.clone(), [Fate::Fails(REJECTED)]);
    assert_eq!(
        (&answer["status"], &answer["safe_to_resend"]),
        (&json!(503), &json!(false))
    );
    assert!(
        answer["detail"]
            .as_str()
            .unwrap()
            .contains("changed nothing"),
        "{answer}"
    );

    let answer = server.post("/mcp", acquire_tool("a"), [Fate::Fails(REJECTED)]);
    let text = answer["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.starts_with("REFUSED"), "{text}");

    let after_doubt = [Fate::CommitsAndFails, Fate::Fails(REJECTED)];
    assert_unknown(&server.post("/v1/acquire", body, after_doubt), true);
}

#[test]
fn an_internal_error_is_retried_soon_and_an_export_or_import_after_backing_off() {
    for (error, pause_ms) in [
        ("D1_ERROR: internal error; reference = 0123abcd", 25..=50),
        (
            "D1_ERROR: Currently processing a long-running export.",
            200..=400,
        ),
        (
            "D1_ERROR: Currently processing a long-running import.",
            200..=400,
        ),
    ] {
        let mut server = Server::new();
        let started = server.native.clock().now_ms();
        let answer = server.post(
            "/v1/acquire",
            json!({"lease": "a", "holder": "h"}),
            [Fate::Fails(error)],
        );
        assert_eq!(answer["holder"], "h", "{answer}");
        assert!(
            pause_ms.contains(&(server.native.clock().now_ms() - started)),
            "{error}"
        );
    }
}
