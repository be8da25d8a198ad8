//! One of each operation, with what it cost.

use std::ops::Range;

use fencepost_support::*;

/// Sends requests with a scoped key and notes the cost of each under a label.
pub struct Meter<'a> {
    server: &'a Server,
    agent: Client,
    pub costs: Vec<(String, Cost)>,
}

impl<'a> Meter<'a> {
    pub fn new(server: &'a Server, prefixes: &[&str]) -> Self {
        Self {
            server,
            agent: server.scoped("admin", prefixes),
            costs: Vec::new(),
        }
    }

    fn note(&mut self, label: &str, status: u16, request: impl FnOnce(&Client) -> Answer) -> Value {
        let (cost, answer) = measure(self.server, &self.agent, request);
        assert_eq!(answer.status, status, "{label}: {}", answer.text);
        self.costs.push((label.to_owned(), cost));
        answer.json
    }

    pub fn post(&mut self, label: &str, status: u16, route: &str, body: Value) -> Value {
        self.note(label, status, |agent| {
            agent.post(&format!("/v1/{route}"), body)
        })
    }

    pub fn get(&mut self, label: &str, route: &str, query: &[(&str, &str)]) -> Value {
        self.note(label, 200, |agent| {
            agent.get(&format!("/v1/{route}"), query)
        })
    }

    /// The operations of everyday use, on new names under `dir`.
    pub fn everyday(&mut self, dir: &str) {
        let lease = format!("{dir}task");
        let first = self.post("Acquire a new name", 200, "acquire", one(&lease, "a"));
        self.post("Renew", 200, "renew", first.clone());
        self.post(
            "Write 1 key",
            200,
            "write",
            with(&first, json!({"set": {"k": 1}})),
        );
        let hundred: Value = (0..100).map(|key| (key.to_string(), json!(key))).collect();
        self.post(
            "Write 100 keys",
            200,
            "write",
            with(&first, json!({"set": hundred})),
        );
        self.post("Check", 200, "check", naming(&first));
        self.get("Read a key", "state", &[("lease", &lease), ("key", "k")]);
        self.get("Read a lease", "lease", &[("lease", &lease)]);
        self.get("List 100 keys", "state", &[("lease", &lease)]);
        self.post("Acquire, refused", 409, "acquire", one(&lease, "b"));
        self.post("Release", 200, "release", first.clone());
        self.post("Acquire a used name", 200, "acquire", one(&lease, "b"));
        self.post(
            "Write, fenced",
            409,
            "write",
            with(&first, json!({"seq": 2, "set": {"k": 2}})),
        );

        let partitions: Vec<_> = (0..64).map(|i| format!("{dir}{i}")).collect();
        let claimed = self.post("Claim 1 of 64", 200, "claim", many(&partitions, "a"));
        let finish = with(&claimed, json!({"set": {"k": 1}, "then": "complete"}));
        self.post("Write 1 key and complete", 200, "write", finish);
    }

    /// Adds a task, claims it, and completes it with a result.
    pub fn task_life(&mut self, queue: &str, id: &str) {
        let tasks = json!({"queue": queue, "tasks": [{"id": id, "payload": {"page": 1}}]});
        self.post("Add a task", 200, "tasks", tasks);
        let claim =
            json!({"queue": queue, "holder": "a", "ttl_ms": LONG_MS, "secret": fresh_secret()});
        let grant = self.post("Claim a task", 200, "claim", claim);
        let finish = json!({"set": {"result": 1}, "then": "complete"});
        self.post(
            "Complete it with a result",
            200,
            "write",
            with(&grant, finish),
        );
    }

    /// The remaining operations, after [`Meter::everyday`] on the same `dir`.
    pub fn occasional(&mut self, dir: &str) {
        let completed = self.server.read_lease(&format!("{dir}0"));
        self.post("reopen", 200, "reopen", naming(&completed));
        let resume = json!({"if_token": completed["token"]});
        self.post(
            "resume",
            200,
            "acquire",
            with(&one(&format!("{dir}0"), "a"), resume),
        );
        let taken = self.post(
            "take over",
            200,
            "acquire",
            with(&one(&format!("{dir}0"), "a"), json!({"takeover": true})),
        );
        self.post("refuse a directory", 409, "acquire", one(dir, "b"));

        let request = many(&[format!("{dir}src/"), format!("{dir}docs/a")], "a");
        let all = self.post("acquire several", 200, "acquire", request.clone());
        self.post("replay", 200, "acquire", request);
        self.post("renew several", 200, "renew", all.clone());
        self.post(
            "batch",
            200,
            "batch",
            json!({"ops": [with(&taken, json!({"op": "renew"}))]}),
        );
        self.post("release several", 200, "release", all);
        self.post(
            "revoke",
            200,
            "revoke",
            with(&naming(&taken), json!({"reserve_for": "heir"})),
        );
        self.post("inherit", 200, "acquire", one(&format!("{dir}0"), "heir"));
        self.get("whoami", "whoami", &[]);
        let key = self.post(
            "mint",
            200,
            "keys",
            json!({"name": unique("agent"), "role": "read", "prefixes": [dir]}),
        );
        self.note("delete a key", 200, |agent| {
            agent.delete(&format!("/v1/keys/{}", text(&key["id"])))
        });
    }

    /// Notes some of the round trips of a call that waits, and so may make more.
    fn note_trips(
        &mut self,
        labels: &[(&str, Range<usize>)],
        status: u16,
        call: impl FnOnce(&Client) -> Answer,
    ) {
        let tag = unique("poll");
        assert_eq!(call(&self.agent.tagged(&tag)).status, status, "{labels:?}");
        let trips = self.server.probe().trips_of(&tag);
        for (label, range) in labels {
            self.costs
                .push((label.to_string(), Cost::of(&trips[range.clone()])));
        }
    }

    /// A waiter for the held `lease`, and a watcher of it.
    pub fn waiting(&mut self, lease: &str) {
        let wait_ms = POLL.as_millis() as u64 + 2000;
        let request = with(&one(lease, "waiter"), json!({"wait_ms": wait_ms}));
        let labels = [("Join a queue", 0..2), ("Poll of the first waiter", 2..3)];
        self.note_trips(&labels, 409, |agent| agent.post("/v1/acquire", &request));
        self.post(
            "Leave a queue",
            200,
            "leave",
            json!({"secret": request["secret"]}),
        );
        let watch = [("lease", lease), ("after", "now"), ("wait_ms", "1")];
        self.note_trips(&[("Poll of a watcher", 0..1)], 200, |agent| {
            agent.get("/v1/events", &watch)
        });
    }
}
