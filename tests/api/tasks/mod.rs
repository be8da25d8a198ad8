//! Queues of tasks.

mod adding;
mod admin;
mod attempts;
mod by_name;
mod claiming;
mod dependencies;
mod finishing;
mod needs;
mod outcomes;
mod progress;
mod reads;
mod settings;
mod suspending;
mod together;
mod waiting;

use fencepost_support::*;

/// A queue that no other test uses, and the calls that its workers make.
pub struct Queue {
    client: Client,
    pub name: String,
}

impl Queue {
    pub fn empty() -> Self {
        Self::at(shared(), &directory())
    }

    pub fn at(client: &Client, name: &str) -> Self {
        Self {
            client: client.clone(),
            name: name.into(),
        }
    }

    #[track_caller]
    pub fn of(tasks: Value) -> Self {
        let queue = Self::empty();
        queue.add(tasks).ok();
        queue
    }

    /// A queue of the tasks "0" to `count - 1`.
    pub fn numbered(count: usize) -> Self {
        Self::of(numbered(0..count, json!({})))
    }

    pub fn lease(&self, id: &str) -> String {
        format!("{}{id}", self.name)
    }

    pub fn add(&self, tasks: Value) -> Answer {
        let request = json!({"queue": self.name, "tasks": tasks});
        self.client.call("tasks", request)
    }

    /// A claim by "worker", with a fresh secret, and with `more`.
    pub fn request(&self, more: Value) -> Value {
        let request = json!({"queue": self.name, "holder": "worker", "ttl_ms": LONG_MS, "secret": fresh_secret()});
        with(&request, more)
    }

    pub fn try_claim(&self, more: Value) -> Answer {
        self.client.call("claim", self.request(more))
    }

    #[track_caller]
    pub fn claim(&self) -> Value {
        self.try_claim(json!({})).ok()
    }

    /// Claims up to `limit` tasks at once, and gives their ids.
    #[track_caller]
    pub fn claim_ids(&self, limit: u64) -> Vec<String> {
        let claimed = self.try_claim(json!({"limit": limit})).ok();
        text_column(&column(&claimed["grants"], "task").into(), "id")
    }

    /// Claims a task and lets its grant run out, which nothing then has recorded.
    #[track_caller]
    pub fn abandon(&self) -> Value {
        let grant = self.try_claim(json!({"ttl_ms": 1000})).ok();
        self.client.await_expiry(&grant);
        grant
    }

    #[track_caller]
    pub fn no_task(&self) -> Value {
        self.try_claim(json!({})).refused(409, "no_task")
    }

    pub fn fail(&self, grant: &Value, more: Value) -> Answer {
        let fields = with(&json!({"error": "it broke"}), more);
        self.client.present("fail", grant, fields)
    }

    /// Retries, cancels or purges.
    pub fn change(&self, action: &str, more: Value) -> Answer {
        let request = with(&json!({"queue": self.name}), more);
        self.client.call(&format!("tasks/{action}"), request)
    }

    /// Changes its settings.
    #[track_caller]
    pub fn set(&self, settings: Value) -> Value {
        let request = with(&json!({"queue": self.name}), settings);
        self.client.call("queues", request).ok()
    }

    /// As the list of queues has it, or null.
    pub fn info(&self) -> Value {
        let page = self
            .client
            .get("/v1/queues", &[("prefix", &self.name)])
            .ok();
        page["queues"][0].clone()
    }

    pub fn list(&self, query: &[(&str, &str)]) -> Answer {
        let query = [&[("queue", &*self.name)], query].concat();
        self.client.get("/v1/tasks", &query)
    }

    /// Every task that `query` selects, from all its pages.
    pub fn all(&self, query: &[(&str, &str)]) -> Value {
        let (mut tasks, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = self.list(&[query, &[("after", &cursor)]].concat()).ok();
            tasks.extend_from_slice(items(&page["tasks"]));
            after = page["next"].as_str().map(str::to_owned);
        }
        tasks.into()
    }

    #[track_caller]
    pub fn task(&self, id: &str) -> Value {
        self.list(&[("id", id)]).ok()["tasks"][0].take()
    }

    /// Asserts the counts that are not zero, both as the queue keeps them and by its tasks.
    #[track_caller]
    pub fn assert_counts(&self, expected: Value) {
        let query = [("prefix", &*self.name), ("limit", "1")];
        let page = self.client.get("/v1/queues", &query).ok();
        let counts = page["queues"][0]["counts"].as_object().cloned();
        let mut kept = counts.unwrap_or_default();
        kept.retain(|_, count| count != 0);
        assert_eq!(Value::from(kept), expected, "the queue's counts");
        let mut counted = json!({});
        for status in text_column(&self.all(&[("limit", "1000")]), "status") {
            counted[&status] = json!(counted[&status].as_u64().unwrap_or(0) + 1);
        }
        assert_eq!(counted, expected, "the tasks' statuses");
    }
}

/// A task with these `fields` for each id.
pub fn numbered(ids: std::ops::Range<usize>, fields: Value) -> Value {
    ids.map(|id| with(&fields, json!({"id": id.to_string()})))
        .collect()
}

#[track_caller]
fn id_of(grant: &Value) -> &str {
    text(&grant["task"]["id"])
}
