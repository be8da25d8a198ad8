//! A program written against the release f3ba112: every route, with the fields and codes that it
//! relies on. Never edit it to suit a change in the service.

use fencepost_support::{
    Answer, Client, Value, column, eventually, items, json, number, text, with, workerd,
};

const HOUR_MS: u64 = 3_600_000;
const GRANT: &str = "lease holder principal token# secret ttl_ms# acquired_at# expires_at# \
                     remaining_ms# replayed? previous*";
const LEASE: &str = "lease status holder principal token# ttl_ms# acquired_at# expires_at# \
                     remaining_ms# meta* reserved_for* reserved_until* waiters#";
const ENTRY: &str = "key value* token# seq# holder written_at#";
const KEY: &str = "id name role prefixes[ created_at# created_by expires_at*";

/// Asserts that the fields are there: `text`, `number#`, `boolean?`, `list[` or `anything*`.
#[track_caller]
fn has(answer: &Value, fields: &str) -> Value {
    for field in fields.split_whitespace() {
        let name = field.trim_end_matches(['#', '?', '[', '*']);
        let fits = answer
            .get(name)
            .is_some_and(|value| match &field[name.len()..] {
                "" => value.is_string(),
                "#" => value.is_u64(),
                "?" => value.is_boolean(),
                "[" => value.is_array(),
                _ => true,
            });
        assert!(fits, "no {field} in {answer}");
    }
    answer.clone()
}

#[track_caller]
fn refused(answer: Answer, status: u16, code: &str, fields: &str) -> Value {
    let problem = answer.refused(status, code);
    has(&problem, &format!("type title status# detail {fields}"))
}

struct Program<'a>(&'a Client);

#[test]
fn it_runs_on_this_worker() {
    let server = workerd::start();
    let program = Program(&server);
    program.one_lease();
    program.expiry();
    program.several_leases();
    program.backlog();
    program.queue();
    program.batch();
    program.keys();
    program.mcp();
    program.operations();
}

impl Program<'_> {
    fn api(&self) -> &Client {
        self.0
    }

    fn post(&self, route: &str, body: &Value) -> Answer {
        self.api().post(&format!("/v1/{route}"), body)
    }

    fn get(&self, route: &str) -> Answer {
        self.api().get(&format!("/v1/{route}"), &[])
    }

    fn acquire(&self, lease: &str, more: Value) -> Answer {
        let request = json!({"lease": lease, "holder": "a", "ttl_ms": HOUR_MS});
        self.post("acquire", &with(&request, more))
    }

    fn one_lease(&self) {
        let asking = json!({"secret": "the-secret-of-the-board", "meta": {"task": 7}});
        let grant = has(&self.acquire("board", asking.clone()).ok(), GRANT);
        assert_eq!(self.acquire("board", asking.clone()).ok()["replayed"], true);
        refused(self.acquire("other", asking), 409, "secret_reused", "");
        let held = self.acquire("board", json!({"holder": "b"}));
        assert!(held.header("retry-after").is_some());
        let held = refused(held, 409, "held", "reason conflicts[");
        has(
            &held["conflicts"][0],
            "lease holder expires_at# remaining_ms# meta*",
        );
        has(&self.post("renew", &grant).ok(), GRANT);
        has(
            &self.post("check", &grant).ok(),
            "live? holder remaining_ms#",
        );

        let cursor = refused(
            self.get("state?lease=board&key=plan"),
            404,
            "not_found",
            "cursor",
        );
        let write =
            json!({"seq": 2, "set": {"plan": [1], "z": 1}, "delete": ["x"], "then": "renew"});
        let write = with(&grant, write);
        let written = self.post("write", &write).ok();
        has(
            &written,
            "token# seq# next_seq# replayed? live? remaining_ms#",
        );
        assert_eq!(self.post("write", &write).ok()["replayed"], true);
        for (change, status, code, fields) in [
            (json!({"seq": 1}), 409, "seq_used", "next_seq#"),
            (
                json!({"secret": "not-the-secret-of-it"}),
                403,
                "wrong_secret",
                "",
            ),
            (json!({"token": 1}), 409, "stale_token", "current_holder"),
            (json!({"lease": "nowhere"}), 409, "unknown_token", ""),
            (json!({"sets": {}}), 400, "invalid_request", "field"),
        ] {
            refused(
                self.post("write", &with(&write, change)),
                status,
                code,
                fields,
            );
        }

        let entry = self.get("state?lease=board&key=plan").ok();
        assert_eq!(has(&entry, &format!("{ENTRY} cursor"))["value"], json!([1]));
        let page = has(
            &self.get("state?lease=board&limit=1").ok(),
            "entries[ next cursor",
        );
        has(&page["entries"][0], ENTRY);
        let rest = self
            .get(&format!("state?lease=board&after={}", text(&page["next"])))
            .ok();
        assert_eq!(column(&rest["entries"], "key"), ["z"]);
        has(
            &self.get("lease?lease=board").ok(),
            &format!("{LEASE} queue[ cursor"),
        );
        let list = self.get("leases?prefix=bo&status=held&holder=a").ok();
        has(&has(&list, "next* cursor")["leases"][0], LEASE);

        let released = self.post("release", &grant).ok();
        assert_eq!(has(&released, "replayed?")["released"], true);
        refused(self.post("renew", &grant), 409, "lease_released", "");
        let after = text(&cursor["cursor"]);
        let page = self
            .get(&format!("events?lease=board&after={after}&wait_ms=100"))
            .ok();
        has(&page, "next more?");
        assert_eq!(column(&page["events"], "type"), ["written", "released"]);
        has(
            &page["events"][0],
            "at# lease token# holder principal cursor seq# keys[ deleted[",
        );
        let last = self.get("events?lease=board&last=1").ok();
        assert_eq!(column(&last["events"], "type"), ["released"]);
    }

    fn expiry(&self) {
        let first = self.acquire("leader", json!({"ttl_ms": 1000})).ok();
        eventually("it has expired", || {
            self.get("lease?lease=leader").ok()["status"] == "expired"
        });
        refused(self.post("renew", &first), 409, "lease_expired", "");
        let resumed = self
            .acquire("leader", json!({"if_token": first["token"]}))
            .ok();
        assert_eq!(
            has(&resumed["previous"], "holder token#")["ended"],
            "expired"
        );
        let taken = self.acquire("leader", json!({"takeover": true})).ok();
        assert!(number(&taken["token"]) > number(&resumed["token"]));
        let late = with(&resumed, json!({"set": {"k": 1}}));
        refused(self.post("write", &late), 409, "stale_token", "");
        let order = json!({"lease": "leader", "token": taken["token"], "reason": "stuck",
                           "reserve_for": "heir", "reserve_ms": HOUR_MS});
        has(&self.post("revoke", &order).ok(), "revoked? replayed?");
        refused(self.post("renew", &taken), 409, "lease_revoked", "");
        assert_eq!(self.acquire("leader", json!({})).json["reason"], "reserved");
        self.acquire("leader", json!({"holder": "heir"})).ok();
    }

    fn several_leases(&self) {
        let request = json!({"leases": ["repo/src/", "repo/a"], "holder": "a", "ttl_ms": HOUR_MS});
        let all = has(
            &self.post("acquire", &request).ok(),
            "token# secret replayed?",
        );
        has(&all["grants"][1], GRANT);
        refused(self.acquire("repo/src/main.rs", json!({})), 409, "held", "");
        has(&self.post("renew", &all).ok()["grants"][0], GRANT);
        let handing_over = with(&all["grants"][1], json!({"reserve_for": "heir"}));
        has(
            &self.post("release", &handing_over).ok(),
            "reserved_for reserved_until#",
        );
        has(&self.post("renew", &all).json["lost"][0], "lease code");
        let released = has(&self.post("release", &all).ok(), "released? replayed?");
        has(&released["results"][0], "lease released? replayed?");
    }

    fn backlog(&self) {
        let claim = json!({"leases": ["part/1", "part/2"], "holder": "a", "ttl_ms": HOUR_MS});
        let [first, second] = [(); 2].map(|()| has(&self.post("claim", &claim).ok(), GRANT));
        let naming = json!({"lease": first["lease"], "token": first["token"]});
        refused(self.post("reopen", &naming), 409, "not_completed", "");
        self.post(
            "write",
            &with(&first, json!({"set": {"n": 1}, "then": "complete"})),
        )
        .ok();
        self.post("release", &with(&second, json!({"complete": true})))
            .ok();
        refused(self.post("claim", &claim), 409, "all_completed", "");
        refused(
            self.acquire("part/1", json!({})),
            409,
            "lease_completed",
            "",
        );
        has(&self.post("reopen", &naming).ok(), "reopened? replayed?");
        assert_eq!(self.post("claim", &claim).ok()["lease"], "part/1");
    }

    fn queue(&self) {
        let grant = self.acquire("lock", json!({})).ok();
        let waiting = |holder| json!({"holder": holder, "secret": format!("the-secret-of-waiter-{holder}"), "wait_ms": 1});
        for (holder, position) in [("b", 1), ("c", 2)] {
            let held = refused(self.acquire("lock", waiting(holder)), 409, "held", "");
            assert_eq!(held["position"], position);
        }
        has(
            &self.get("lease?lease=lock").ok()["queue"][0],
            "holder principal since#",
        );
        let leave = json!({"secret": waiting("b")["secret"]});
        assert_eq!(self.post("leave", &leave).ok()["left"], true);
        self.post("release", &grant).ok();
        assert_eq!(self.acquire("lock", json!({})).json["reason"], "queued");
        self.acquire("lock", waiting("c")).ok();
    }

    fn batch(&self) {
        let grant = self.acquire("batched", json!({})).ok();
        let ops = json!({"ops": [
            with(&grant, json!({"op": "write", "set": {"k": 1}})),
            {"op": "state", "lease": "batched", "key": "k"},
            {"op": "acquire", "lease": "batched", "holder": "b"},
        ]});
        let results = self.post("batch", &ops).ok()["results"].take();
        assert_eq!(column(&results, "status"), [200, 200, 409]);
        has(&results[1]["body"], ENTRY);
        assert_eq!(results[2]["body"]["code"], "held");
    }

    fn keys(&self) {
        let request =
            json!({"name": "agent", "role": "write", "prefixes": ["team/"], "ttl_ms": HOUR_MS});
        let key = has(&self.post("keys", &request).ok(), &format!("{KEY} key"));
        refused(self.post("keys", &request), 409, "name_taken", "");
        has(&has(&self.get("keys").ok(), "next*")["keys"][0], KEY);
        let agent = || self.api().with_key(text(&key["key"]));
        let whoami = || agent().get("/v1/whoami", &[]);
        has(&whoami().ok(), "name role prefixes[ root? expires_at#");
        let acquire = |lease| agent().post("/v1/acquire", json!({"lease": lease, "holder": "a"}));
        assert_eq!(acquire("team/job").ok()["principal"], "agent");
        refused(acquire("elsewhere"), 403, "forbidden", "");
        let deleted = self.api().delete(&format!("/v1/keys/{}", text(&key["id"])));
        assert_eq!(deleted.ok()["deleted"], true);
        refused(whoami(), 401, "unauthorized", "");
    }

    fn mcp(&self) {
        let call = |method: &str, params: Value| {
            let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            self.api().post("/mcp", message).ok()["result"].take()
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
                           "clientInfo": {"name": "program", "version": "1"}});
        assert_eq!(call("initialize", hello)["protocolVersion"], "2025-06-18");
        let tools = column(&call("tools/list", json!({}))["tools"], "name");
        for tool in [
            "acquire_lease",
            "claim_lease",
            "renew_lease",
            "release_lease",
            "list_leases",
            "read_state",
            "write_state",
        ] {
            assert!(tools.contains(&json!(tool)), "no {tool} in {tools:?}");
        }
        let arguments = json!({"lease": "by-a-model", "holder": "a"});
        let result = call(
            "tools/call",
            json!({"name": "acquire_lease", "arguments": arguments}),
        );
        has(&result["structuredContent"], "lease token# secret");
    }

    fn operations(&self) {
        let stats = self.get("stats").ok();
        has(
            &stats,
            "now# leases_held# leases_overdue# waiters# writes_fenced#",
        );
        has(
            &stats["service"],
            "events_kept# last_token# cleanup_backlog# events_total*",
        );
        let metrics = self.api().get("/metrics", &[]);
        assert!(
            metrics.text.contains("\nfencepost_leases_held "),
            "{}",
            metrics.text
        );
        let stranger = self.api().without_key();
        has(&stranger.get("/healthz", &[]).ok(), "status version");
        has(&stranger.get("/openapi.json", &[]).ok(), "openapi paths*");
        refused(self.get("nothing"), 404, "not_found", "");
        refused(self.get("acquire"), 405, "method_not_allowed", "");

        let floor = number(&stats["service"]["last_token"]) + 1_000_000_000;
        let recovered = self.post("recover", &json!({"token_floor": floor})).ok();
        assert_eq!(has(&recovered, "revoked#")["token_floor"], floor);
        assert!(items(&self.get("leases?status=held").ok()["leases"]).is_empty());
        assert!(number(&self.acquire("board", json!({})).ok()["token"]) > floor);
    }
}
