//! Backup, restore and moving a prefix. clients/rust/tests/cli/backup.rs has the file and the commands.

mod changes;
mod costs;
mod moving;
mod property;
mod restoring;

use fencepost_support::*;

pub struct Backup {
    prefix: Option<String>,
    parts: Vec<Value>,
    token_floor: Value,
}

impl Backup {
    pub fn of(source: &Client) -> Self {
        Self::take(source, None, 2000, |_| {})
    }

    /// `between` gets each page but the last, before the next is asked for.
    pub fn take(
        source: &Client,
        prefix: Option<&str>,
        limit: u64,
        mut between: impl FnMut(&Value),
    ) -> Self {
        let (limit, mut after, mut parts) = (limit.to_string(), String::new(), Vec::new());
        loop {
            let query = [
                ("prefix", prefix.unwrap_or_default()),
                ("limit", &limit),
                ("after", &after),
            ];
            let page = source.get("/v1/backup", &query).ok();
            parts.extend_from_slice(items(&page["parts"]));
            let Some(next) = page["next"].as_str() else {
                return Self {
                    prefix: prefix.map(String::from),
                    parts,
                    token_floor: page["token_floor"].clone(),
                };
            };
            after = next.into();
            between(&page);
            if page["must_close"] == true {
                until_done(|| source.call("close", json!({"prefix": prefix})));
            }
        }
    }

    pub fn start(&self, target: &Client, id: &str, replace: bool) -> Answer {
        let request = json!({"id": id, "prefix": self.prefix, "token_floor": self.token_floor, "replace": replace});
        target.call("restore/start", request)
    }

    /// Sends one part or, after the last, finishes.
    pub fn send(&self, target: &Client, id: &str, position: usize) -> Answer {
        let part = self.parts.get(position);
        let request = json!({"id": id, "prefix": self.prefix, "position": position, "part": part, "finish": part.is_none()});
        target.call("restore", request)
    }

    #[track_caller]
    pub fn restore(&self, target: &Client, id: &str, replace: bool) {
        let mut progress = until_done(|| self.start(target, id, replace));
        while progress["done"] == false {
            let position = number(&progress["position"]) as usize;
            progress = until_done(|| self.send(target, id, position));
        }
    }

    /// A new server, with this backup restored.
    pub fn restored(&self) -> Server {
        let target = Server::start();
        self.restore(&target, "first", false);
        target
    }
}

#[track_caller]
fn until_done(step: impl Fn() -> Answer) -> Value {
    loop {
        let answer = step().ok();
        if answer["more"] == false {
            return answer;
        }
    }
}

/// All that a backup has to keep, read from the tables, once every queue is up to date.
fn contents(server: &Server) -> Vec<Vec<Value>> {
    let unsettled = "SELECT 1 FROM tasks WHERE unblocks OR resumes OR status = 'running' AND due_at < (SELECT now FROM clock)";
    eventually("the queues have settled", || {
        server.get("/v1/queues", &[]).ok();
        server.sql(unsettled, &[]).is_empty()
    });
    let queries = [
        "SELECT lease, key, token, seq, holder, written_at, value FROM state WHERE value IS NOT NULL ORDER BY 1, 2",
        "SELECT name, token, holder, principal, acquired_at, ended, previous, meta FROM leases WHERE share = 0 ORDER BY 1",
        "SELECT lease, queue, status, priority, attempt, max_attempts, retry_ms, token, prerequisites, names, last_error, payload,
                suspended, awaited, after_digest, added_at FROM tasks ORDER BY 1",
        "SELECT t.lease, d.prerequisite, d.is_until FROM dependencies d LEFT JOIN tasks t ON t.id = d.task ORDER BY 1, 2",
        "SELECT t.lease AS task, i.lease, i.is_until FROM inputs i LEFT JOIN tasks t ON t.id = i.task ORDER BY 1, 2",
        "SELECT name, blocked, delayed, ready, running, completed, failed, cancelled,
                paused, concurrency, rate_count, rate_ms, keep_ms FROM queues ORDER BY 1",
        "SELECT * FROM api_keys ORDER BY 1",
    ];
    queries.iter().map(|sql| server.sql(sql, &[])).collect()
}

/// The backup restores to what the source holds now, were its grants revoked.
#[track_caller]
fn assert_restores_to(backup: &Backup, source: &Server) {
    let target = backup.restored();
    source.call("recover", json!({})).ok();
    // In process, each server's clock starts at the same instant.
    let [there, here] = [source, &target].map(|it| number(&it.get("/v1/stats", &[]).ok()["now"]));
    sleep_ms(there.saturating_sub(here));
    for (restored, original) in contents(&target).into_iter().zip(contents(source)) {
        let difference = restored.iter().zip(&original).find(|(a, b)| a != b);
        assert_eq!((difference, restored.len()), (None, original.len()));
    }
}

/// Backs up with `change` between the copy and the following of the history, and compares.
#[track_caller]
fn assert_follows(source: &Server, limit: u64, change: impl Fn()) {
    let (mut copy_pages, mut pages) = (0, 0);
    Backup::take(source, None, limit, |_| copy_pages += 1);
    let backup = Backup::take(source, None, limit, |_| {
        pages += 1;
        if pages == copy_pages {
            change();
        }
    });
    assert_restores_to(&backup, source);
}
