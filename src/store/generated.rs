// Generated from the SQL files of src/store by `npm run generate`. Do not edit.

pub mod types {
    pub(super) use crate::store::sql::prelude::*;

    pub struct Conflict {
        pub lease: String,
        pub holder: String,
        pub shared: bool,
        pub expires_at: u64,
        pub meta: Option<String>,
    }

    impl Row for Conflict {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                lease: columns.get("lease")?,
                holder: columns.get("holder")?,
                shared: columns.flag("shared")?,
                expires_at: columns.get("expires_at")?,
                meta: columns.get("meta")?,
            })
        }
    }

    pub struct Entry {
        pub last_scanned: bool,
        pub key: String,
        pub token: u64,
        pub seq: u64,
        pub holder: String,
        pub written_at: u64,
        pub value: Option<String>,
    }

    impl Row for Entry {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                last_scanned: columns.flag("last_scanned")?,
                key: columns.get("key")?,
                token: columns.get("token")?,
                seq: columns.get("seq")?,
                holder: columns.get("holder")?,
                written_at: columns.get("written_at")?,
                value: columns.get("value")?,
            })
        }
    }

    pub struct Granted {
        pub known: bool,
        pub applied: bool,
        pub lease: String,
        pub token: u64,
        pub latest: Option<u64>,
        pub is_owner: bool,
        pub ended: Option<String>,
        pub shared: bool,
        pub holder: Option<String>,
        pub principal: Option<String>,
        pub ttl_ms: Option<u64>,
        pub acquired_at: Option<u64>,
        pub expires_at: Option<u64>,
        pub remaining_ms: Option<u64>,
        pub previous: Option<String>,
        pub tied: Option<String>,
    }

    impl Row for Granted {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                lease: columns.get("lease")?,
                token: columns.get("token")?,
                latest: columns.get("latest")?,
                is_owner: columns.flag("is_owner")?,
                ended: columns.get("ended")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                principal: columns.get("principal")?,
                ttl_ms: columns.get("ttl_ms")?,
                acquired_at: columns.get("acquired_at")?,
                expires_at: columns.get("expires_at")?,
                remaining_ms: columns.get("remaining_ms")?,
                previous: columns.get("previous")?,
                tied: columns.get("tied")?,
            })
        }
    }

    pub struct Key {
        pub last_scanned: bool,
        pub id: String,
        pub name: String,
        pub role: Role,
        pub prefixes: Vec<String>,
        pub created_at: u64,
        pub created_by: String,
        pub expires_at: Option<u64>,
    }

    impl Row for Key {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                last_scanned: columns.flag("last_scanned")?,
                id: columns.get("id")?,
                name: columns.get("name")?,
                role: columns.get("role")?,
                prefixes: columns.json("prefixes")?,
                created_at: columns.get("created_at")?,
                created_by: columns.get("created_by")?,
                expires_at: columns.get("expires_at")?,
            })
        }
    }

    #[derive(Serialize)]
    pub struct Presented<'a> {
        pub request: u64,
        pub key_id: &'a str,
        pub principal: &'a str,
        pub lease: &'a str,
        pub token: u64,
        #[serde(skip_serializing_if = "Option::is_none")] pub secret_hash: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")] pub ttl_ms: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")] pub ending: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")] pub seq: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")] pub digest: Option<&'a str>,
        pub renews: bool,
        #[serde(skip_serializing_if = "Option::is_none")] pub first_key: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")] pub detail: Option<WriteDetail<'a>>,
    }

    #[derive(Serialize)]
    pub struct Range<'a> {
        pub start: &'a str,
        pub prefix: &'a str,
        pub exact: bool,
    }

    pub struct Refused {
        pub code: Code,
        pub lease: Option<String>,
        pub detail: Option<String>,
    }

    impl Row for Refused {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                code: columns.get("code")?,
                lease: columns.get("lease")?,
                detail: columns.get("detail")?,
            })
        }
    }

    pub struct Ring {
        pub at: u64,
        pub watched: Option<String>,
        pub ticket: Option<u64>,
        pub queue: Option<String>,
        pub workers: Option<u64>,
    }

    impl Row for Ring {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                at: columns.get("at")?,
                watched: columns.get("watched")?,
                ticket: columns.get("ticket")?,
                queue: columns.get("queue")?,
                workers: columns.get("workers")?,
            })
        }
    }

    pub struct Waiting {
        pub lease: String,
        pub holder: String,
        pub since: u64,
    }

    impl Row for Waiting {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                lease: columns.get("lease")?,
                holder: columns.get("holder")?,
                since: columns.get("since")?,
            })
        }
    }

    #[derive(Serialize)]
    pub struct WriteDetail<'a> {
        pub seq: u64,
        pub keys: Vec<&'a str>,
        pub deleted: Vec<&'a str>,
    }
}

pub mod admit_part {
    use super::types::*;

    pub struct Params<'a> {
        pub has_tasks: bool,
        pub nonce: u64,
        pub position: u64,
        pub prefix: &'a str,
        pub purged: &'a str,
        pub restore: Option<&'a str>,
        pub step: u64,
        pub tasks: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let position = Param::from(self.position);
            let prefix = Param::from(self.prefix);
            let purged = Param::from(self.purged);
            let restore = Param::from(self.restore);
            let step = Param::from(self.step);
            let tasks = Param::from(self.tasks);
            let mut plan = Plan::default();
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &step, &prefix, &restore, &position], &Sql {
                name: "admit_part/drop_values",
                parameters: &["purged", "step", "prefix", "restore", "position"],
                text: "WITH old_values AS NOT MATERIALIZED ( SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM json_each(+?1) p CROSS JOIN state s ON s.lease = json_extract(p.value, '$.lease') AND s.key < coalesce(json_extract(p.value, '$.below'), '' || x'f5') LIMIT +?2 ) DELETE FROM state WHERE rowid IN ( SELECT id FROM (SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM old_values) WHERE total <= 32000000 ) AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?3 AND restore = +?4 AND position = +?5 AND NOT clearing)",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &tasks, &step, &nonce, &prefix, &restore, &position], &Sql {
                name: "admit_part/mark_dependents",
                parameters: &["purged", "tasks", "step", "nonce", "prefix", "restore", "position"],
                text: "WITH old_dependencies AS NOT MATERIALIZED ( SELECT d.* FROM json_each(+?1) p CROSS JOIN dependencies d ON d.prerequisite = json_extract(p.value, '$.lease') WHERE json_extract(p.value, '$.met') UNION ALL SELECT d.* FROM (SELECT value FROM json_each(+?1) UNION ALL SELECT value FROM json_each(+?2)) n CROSS JOIN tasks t ON t.lease = json_extract(n.value, '$.lease') CROSS JOIN dependencies d ON d.task = t.id LIMIT +?3 ) UPDATE tasks SET was = status, nonce = +?4, in_bulk = true WHERE id IN (SELECT task FROM old_dependencies) AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?5 AND restore = +?6 AND position = +?7 AND NOT clearing)",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &tasks, &step, &prefix, &restore, &position], &Sql {
                name: "admit_part/drop_dependencies",
                parameters: &["purged", "tasks", "step", "prefix", "restore", "position"],
                text: "WITH old_dependencies AS NOT MATERIALIZED ( SELECT d.* FROM json_each(+?1) p CROSS JOIN dependencies d ON d.prerequisite = json_extract(p.value, '$.lease') WHERE json_extract(p.value, '$.met') UNION ALL SELECT d.* FROM (SELECT value FROM json_each(+?1) UNION ALL SELECT value FROM json_each(+?2)) n CROSS JOIN tasks t ON t.lease = json_extract(n.value, '$.lease') CROSS JOIN dependencies d ON d.task = t.id LIMIT +?3 ) DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM old_dependencies) AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?4 AND restore = +?5 AND position = +?6 AND NOT clearing)",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&nonce], &Sql {
                name: "admit_part/unblock",
                parameters: &["nonce"],
                text: "UPDATE tasks INDEXED BY tasks_in_bulk SET status = iif(due_at > (SELECT now FROM clock), 'delayed', 'ready') WHERE in_bulk = 1 AND nonce = +?1 AND status = 'blocked' AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id)",
            });
            plan.add(true, Yield::Nothing, &[&purged, &step, &tasks, &nonce, &prefix, &restore, &position], &Sql {
                name: "admit_part/decide",
                parameters: &["purged", "step", "tasks", "nonce", "prefix", "restore", "position"],
                text: "WITH old_values AS NOT MATERIALIZED ( SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM json_each(+?1) p CROSS JOIN state s ON s.lease = json_extract(p.value, '$.lease') AND s.key < coalesce(json_extract(p.value, '$.below'), '' || x'f5') LIMIT +?2 ), old_dependencies AS NOT MATERIALIZED ( SELECT d.* FROM json_each(+?1) p CROSS JOIN dependencies d ON d.prerequisite = json_extract(p.value, '$.lease') WHERE json_extract(p.value, '$.met') UNION ALL SELECT d.* FROM (SELECT value FROM json_each(+?1) UNION ALL SELECT value FROM json_each(+?3)) n CROSS JOIN tasks t ON t.lease = json_extract(n.value, '$.lease') CROSS JOIN dependencies d ON d.task = t.id LIMIT +?2 ) UPDATE closed SET position = position + 1, nonce = +?4 WHERE prefix = +?5 AND restore = +?6 AND position = +?7 AND NOT clearing AND NOT EXISTS (SELECT 1 FROM old_values) AND NOT EXISTS (SELECT 1 FROM old_dependencies)",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&nonce, &purged, &prefix], &Sql {
                name: "admit_part/mark_purged",
                parameters: &["nonce", "purged", "prefix"],
                text: "UPDATE tasks SET was = iif(nonce = +?1, was, status), nonce = +?1, in_bulk = true, status = 'purged' WHERE lease IN (SELECT json_extract(value, '$.lease') FROM json_each(+?2)) AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?3 AND nonce = +?1)",
            });
            plan.statements
        }
    }
}

pub mod backup {
    use super::types::*;

    pub struct Item {
        pub fits: bool,
        pub position: u64,
        pub lease: Option<String>,
        pub key: Option<String>,
        pub purge: Option<String>,
        pub rereads_tasks: bool,
        pub lease_record: Option<String>,
        pub task_id: Option<u64>,
        pub task_record: Option<String>,
        pub after: Vec<String>,
        pub token: Option<u64>,
        pub seq: Option<u64>,
        pub holder: Option<String>,
        pub written_at: Option<u64>,
        pub value: Option<String>,
    }

    impl Row for Item {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                fits: columns.flag("fits")?,
                position: columns.get("position")?,
                lease: columns.get("lease")?,
                key: columns.get("key")?,
                purge: columns.get("purge")?,
                rereads_tasks: columns.flag("rereads_tasks")?,
                lease_record: columns.get("lease_record")?,
                task_id: columns.get("task_id")?,
                task_record: columns.get("task_record")?,
                after: columns.json("after")?,
                token: columns.get("token")?,
                seq: columns.get("seq")?,
                holder: columns.get("holder")?,
                written_at: columns.get("written_at")?,
                value: columns.get("value")?,
            })
        }
    }

    pub struct KeyItem {
        pub name: String,
        pub record: Option<String>,
    }

    impl Row for KeyItem {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                name: columns.get("name")?,
                record: columns.get("record")?,
            })
        }
    }

    pub struct Source {
        pub now: u64,
        pub id: u64,
        pub nonce: u64,
        pub last_token: u64,
        pub rewrites: u64,
        pub is_continuous: bool,
        pub estimate: u64,
        pub is_closed: bool,
        pub barred: Option<String>,
        pub is_restoring: bool,
        pub moved: Vec<String>,
    }

    impl Row for Source {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                now: columns.get("now")?,
                id: columns.get("id")?,
                nonce: columns.get("nonce")?,
                last_token: columns.get("last_token")?,
                rewrites: columns.get("rewrites")?,
                is_continuous: columns.flag("is_continuous")?,
                estimate: columns.get("estimate")?,
                is_closed: columns.flag("is_closed")?,
                barred: columns.get("barred")?,
                is_restoring: columns.flag("is_restoring")?,
                moved: columns.json("moved")?,
            })
        }
    }

    pub struct Params<'a> {
        pub from: &'a str,
        pub key: &'a str,
        pub limit: u64,
        pub lists_keys: bool,
        pub max_bytes: u64,
        pub max_keys: u64,
        pub position: u64,
        pub prefix: &'a str,
        pub ranges: Vec<Range<'a>>,
        pub scope: Vec<&'a str>,
        pub seen_id: u64,
        pub seen_nonce: u64,
        pub stage: &'a str,
        pub taken_at: Option<u64>,
        pub task: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let from = Param::from(self.from);
            let key = Param::from(self.key);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_keys = Param::from(self.max_keys);
            let position = Param::from(self.position);
            let prefix = Param::from(self.prefix);
            let ranges = Param::json(self.ranges);
            let scope = Param::json(self.scope);
            let seen_id = Param::from(self.seen_id);
            let seen_nonce = Param::from(self.seen_nonce);
            let stage = Param::from(self.stage);
            let taken_at = Param::from(self.taken_at);
            let task = Param::from(self.task);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&ranges, &prefix, &seen_id, &seen_nonce, &position], &Sql {
                name: "backup/source",
                parameters: &["ranges", "prefix", "seen_id", "seen_nonce", "position"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), barred AS NOT MATERIALIZED ( SELECT * FROM closed WHERE iif(prefix < +?2, +?2 < prefix || x'f5', prefix < +?2 || x'f5' AND (restore IS NOT NULL OR (clearing AND prefix = +?2))) ) SELECT now, e.id, e.nonce, last_token, rewrites, EXISTS (SELECT 1 FROM events WHERE id = +?3 AND nonce = +?4) AND (SELECT min(id) FROM events) < CAST(+?5 AS INTEGER) / 1024 AS is_continuous, coalesce((SELECT max(rowid) FROM state), 0) + coalesce((SELECT max(id) FROM tasks), 0) AS estimate, EXISTS (SELECT 1 FROM closed WHERE prefix = +?2) AND NOT EXISTS (SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high) AS is_closed, (SELECT prefix FROM barred) AS barred, (SELECT restore IS NOT NULL FROM barred) AS is_restoring, (SELECT json_group_array(prefix) FROM closed WHERE prefix > +?2 AND prefix < +?2 || x'f5') AS moved FROM counter, restores, clock, (SELECT id, nonce FROM events ORDER BY id DESC LIMIT 1) e",
            });
            plan.add(true, Yield::Answer, &[&position, &stage, &limit, &from, &prefix, &key, &task, &max_bytes], &Sql {
                name: "backup/page",
                parameters: &["position", "stage", "limit", "from", "prefix", "key", "task", "max_bytes"],
                text: "WITH mentioned AS MATERIALIZED ( SELECT e.id * 1024 + coalesce(j.key, 0) AS position, CASE e.type WHEN 'written' THEN 'value' WHEN 'reopened' THEN 'reopened' WHEN 'fenced' THEN NULL ELSE 'both' END AS kind, e.lease || iif(e.token > 0, '', iif(j.type = 'object', json_extract(j.value, '$.id'), j.value)) AS lease, iif(e.type = 'written', j.value, NULL) AS key, iif(j.type = 'object', j.value, NULL) AS purge FROM events e LEFT JOIN json_each(e.detail, iif(e.type = 'written', '$.keys', '$.tasks')) j WHERE e.id >= CAST(+?1 AS INTEGER) / 1024 AND e.id * 1024 + coalesce(j.key, 0) >= +?1 ORDER BY e.id LIMIT iif(+?2 = 'changes', 8 * +?3 + 1, 0) ), named (position, kind, lease, key, purge, is_beyond) AS ( SELECT row_number() OVER (ORDER BY name), 'lease', name, NULL, NULL, false FROM (SELECT name FROM leases WHERE share = 0 AND name >= +?4 AND name < +?5 || x'f5' ORDER BY name LIMIT iif(+?2 = 'leases', +?3 + 1, 0)) UNION ALL SELECT row_number() OVER (ORDER BY lease, key), 'value', lease, key, NULL, false FROM (SELECT lease, key FROM state WHERE (lease, key) >= (+?4, +?6) AND lease < +?5 || x'f5' ORDER BY lease, key LIMIT iif(+?2 = 'values', +?3 + 1, 0)) UNION ALL SELECT id, iif(lease >= +?5 AND lease < +?5 || x'f5', 'task', NULL), lease, NULL, NULL, false FROM (SELECT id, lease FROM tasks WHERE id >= +?7 ORDER BY id LIMIT iif(+?2 = 'tasks', +?3 + 1, 0)) UNION ALL SELECT min(position), kind, lease, key, purge, false FROM mentioned WHERE kind IS NOT NULL AND lease >= +?5 AND lease < +?5 || x'f5' GROUP BY kind, lease, key, purge UNION ALL SELECT max(position), NULL, NULL, NULL, NULL, true FROM mentioned HAVING count(*) > 8 * +?3 ), weighed AS MATERIALIZED ( SELECT n.*, l.name, t.id AS task_id, s.rowid AS value_id, NOT n.is_beyond AND row_number() OVER upto <= +?3 AND sum(300 + coalesce(octet_length(n.lease || coalesce(n.key, '')), 0) + coalesce(octet_length(l.meta), 0) + coalesce(octet_length(s.value), 0) + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0) + coalesce(min(512 * t.prerequisites, 1000000), 0)) OVER upto <= +?8 AS fits FROM named n LEFT JOIN leases l ON l.share = 0 AND l.name = iif(n.kind IN ('lease', 'both', 'reopened'), n.lease, NULL) LEFT JOIN tasks t ON t.lease = iif(n.kind IN ('task', 'both', 'reopened'), n.lease, NULL) LEFT JOIN state s ON s.lease = n.lease AND s.key = n.key WINDOW upto AS (ORDER BY n.position, n.is_beyond ROWS UNBOUNDED PRECEDING) ) SELECT w.fits, w.position, w.lease, w.key, w.purge, w.kind = 'reopened' AND NOT json_extract(w.purge, '$.met') AS rereads_tasks, (SELECT json_object('lease', name, 'token', token, 'secret_hash', secret_hash, 'holder', holder, 'principal', principal, 'ttl_ms', ttl_ms, 'acquired_at', acquired_at, 'ended', coalesce(ended, 'revoked'), 'expires_at', iif(ended IS NULL, min(expires_at, (SELECT now FROM clock)), expires_at), 'previous', previous, 'meta', meta) FROM leases WHERE w.fits AND share = 0 AND name = w.name) AS lease_record, w.task_id, (SELECT json_object('lease', lease, 'status', status, 'priority', priority, 'due_at', due_at, 'attempt', attempt, 'max_attempts', max_attempts, 'retry_ms', retry_ms, 'token', token, 'prerequisites', prerequisites, 'names', json(names), 'last_error', last_error, 'payload', payload) FROM tasks WHERE w.fits AND id = w.task_id) AS task_record, (SELECT json_group_array(substr(prerequisite, length(rtrim(w.lease, replace(w.lease, '/', ''))) + 1)) FROM dependencies WHERE w.fits AND task = w.task_id) AS after, s.token, s.seq, s.holder, s.written_at, s.value FROM weighed w LEFT JOIN state s ON s.rowid = iif(w.fits, w.value_id, NULL) WHERE w.position <= coalesce((SELECT min(position) FROM weighed WHERE NOT fits), 9e18) ORDER BY w.position, w.is_beyond",
            });
            plan.add(self.lists_keys, Yield::Answer, &[&taken_at, &scope, &from, &max_keys], &Sql {
                name: "backup/keys",
                parameters: &["taken_at", "scope", "from", "max_keys"],
                text: "SELECT name, iif(coalesce(created_at <= +?1, true) AND k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?2) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')), json_object('id', id, 'name', name, 'role', role, 'prefixes', json(prefixes), 'created_at', created_at, 'created_by', created_by, 'expires_at', expires_at), NULL) AS record FROM api_keys k WHERE name >= +?3 ORDER BY name LIMIT +?4 + 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub source: Source,
        pub page: Vec<Item>,
        pub keys: Vec<KeyItem>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                source: returned.one("backup/source")?,
                page: returned.many("backup/page")?,
                keys: returned.many("backup/keys")?,
            })
        }
    }
}

pub mod clear_prefix {
    use super::types::*;

    pub struct Left {
        pub more: bool,
    }

    impl Row for Left {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                more: columns.flag("more")?,
            })
        }
    }

    pub struct Params<'a> {
        pub nonce: u64,
        pub prefix: &'a str,
        pub ranges: Vec<Range<'a>>,
        pub restore: Option<&'a str>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let ranges = Param::json(self.ranges);
            let restore = Param::from(self.restore);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&ranges, &nonce, &prefix, &restore], &Sql {
                name: "clear_prefix/decide",
                parameters: &["ranges", "nonce", "prefix", "restore"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ) UPDATE closed SET nonce = +?2 WHERE prefix = +?3 AND restore IS +?4 AND clearing AND NOT EXISTS (SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high)",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce], &Sql {
                name: "clear_prefix/note_rewrite",
                parameters: &["prefix", "nonce"],
                text: "UPDATE restores SET rewrites = rewrites + 1 WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2)",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce, &step], &Sql {
                name: "clear_prefix/delete_state",
                parameters: &["prefix", "nonce", "step"],
                text: "DELETE FROM state WHERE rowid IN ( SELECT id FROM ( SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM (SELECT rowid AS id, coalesce(octet_length(value), 0) AS bytes FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2), +?3, 0))) WHERE total <= 32000000 )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce, &step], &Sql {
                name: "clear_prefix/delete_dependencies",
                parameters: &["prefix", "nonce", "step"],
                text: "DELETE FROM dependencies WHERE (prerequisite, task) IN ( SELECT d.prerequisite, d.task FROM ( SELECT id FROM tasks WHERE lease >= +?1 AND lease < +?1 || x'f5' ORDER BY lease LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2), +?3, 0)) t CROSS JOIN dependencies d ON d.task = t.id LIMIT +?3 )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce, &step], &Sql {
                name: "clear_prefix/delete_tasks",
                parameters: &["prefix", "nonce", "step"],
                text: "DELETE FROM tasks WHERE id IN ( SELECT id FROM tasks WHERE lease >= +?1 AND lease < +?1 || x'f5' ORDER BY lease LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2), +?3, 0) ) AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id)",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce, &step], &Sql {
                name: "clear_prefix/delete_queues",
                parameters: &["prefix", "nonce", "step"],
                text: "DELETE FROM queues WHERE name IN ( SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2), +?3, 0) ) AND NOT EXISTS (SELECT 1 FROM tasks WHERE lease >= +?1 AND lease < +?1 || x'f5')",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce, &step], &Sql {
                name: "clear_prefix/delete_reservations",
                parameters: &["prefix", "nonce", "step"],
                text: "DELETE FROM reservations WHERE name IN ( SELECT name FROM reservations WHERE name >= +?1 AND name < +?1 || x'f5' ORDER BY name LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2), +?3, 0) )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce, &step], &Sql {
                name: "clear_prefix/delete_leases",
                parameters: &["prefix", "nonce", "step"],
                text: "DELETE FROM leases WHERE share = 0 AND name IN ( SELECT name FROM leases WHERE share = 0 AND name >= +?1 AND name < +?1 || x'f5' ORDER BY name LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2), +?3, 0) )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &nonce], &Sql {
                name: "clear_prefix/note_cleared",
                parameters: &["prefix", "restore", "nonce"],
                text: "WITH stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' UNION ALL SELECT name FROM leases WHERE share = 0 AND name >= +?1 AND name < +?1 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' ) UPDATE closed SET clearing = false WHERE prefix = +?1 AND restore = +?2 AND nonce = +?3 AND NOT EXISTS (SELECT 1 FROM stored)",
            });
            plan.add(true, Yield::Answer, &[&ranges, &prefix, &restore], &Sql {
                name: "clear_prefix/left",
                parameters: &["ranges", "prefix", "restore"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?2 AND lease < +?2 || x'f5' UNION ALL SELECT name FROM leases WHERE share = 0 AND name >= +?2 AND name < +?2 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?2 AND name < +?2 || x'f5' ) SELECT EXISTS (SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high) OR (clearing AND EXISTS (SELECT 1 FROM stored)) AS more FROM closed WHERE prefix = +?2 AND restore IS +?3",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub left: Option<Left>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                left: returned.optional("clear_prefix/left")?,
            })
        }
    }
}

pub mod close {
    use super::types::*;

    pub struct Params<'a> {
        pub closes: bool,
        pub discards: bool,
        pub max_closed: u64,
        pub nonce: u64,
        pub prefix: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let max_closed = Param::from(self.max_closed);
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&nonce, &prefix], &Sql {
                name: "close/obstacle",
                parameters: &["nonce", "prefix"],
                text: "UPDATE refusal SET nonce = +?1, code = iif(c.restore IS NULL, 'moved', 'restoring'), lease = c.prefix, detail = NULL FROM closed c WHERE iif(c.prefix < +?2, +?2 < c.prefix || x'f5' AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND restore IS NULL), c.prefix < +?2 || x'f5' AND c.restore IS NOT NULL) RETURNING code, lease, detail",
            });
            plan.add(self.closes, Yield::Nothing, &[&prefix, &nonce, &max_closed], &Sql {
                name: "close/decide",
                parameters: &["prefix", "nonce", "max_closed"],
                text: "INSERT INTO closed (prefix, clearing) SELECT +?1, false WHERE NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?2) AND (SELECT count(*) FROM closed) < +?3 ON CONFLICT DO NOTHING",
            });
            plan.add(self.discards, Yield::Nothing, &[&prefix, &nonce], &Sql {
                name: "close/discard",
                parameters: &["prefix", "nonce"],
                text: "UPDATE closed SET clearing = true WHERE prefix = +?1 AND restore IS NULL AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?2)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub obstacle: Option<Refused>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                obstacle: returned.optional("close/obstacle")?,
            })
        }
    }
}

pub mod restore {
    use super::types::*;

    pub struct Answer {
        pub position: Option<u64>,
        pub is_done: bool,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                position: columns.get("position")?,
                is_done: columns.flag("is_done")?,
            })
        }
    }

    pub struct Skipped {
        pub name: String,
    }

    impl Row for Skipped {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                name: columns.get("name")?,
            })
        }
    }

    pub struct Params<'a> {
        pub admitted: u64,
        pub dependencies: &'a str,
        pub finishes: bool,
        pub has_keys: bool,
        pub has_tasks: bool,
        pub highest_token: u64,
        pub keys: &'a str,
        pub leases: &'a str,
        pub moved: &'a str,
        pub nonce: u64,
        pub prefix: &'a str,
        pub removed: &'a str,
        pub restore: Option<&'a str>,
        pub tasks: &'a str,
        pub values: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let admitted = Param::from(self.admitted);
            let dependencies = Param::from(self.dependencies);
            let highest_token = Param::from(self.highest_token);
            let keys = Param::from(self.keys);
            let leases = Param::from(self.leases);
            let moved = Param::from(self.moved);
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let removed = Param::from(self.removed);
            let restore = Param::from(self.restore);
            let tasks = Param::from(self.tasks);
            let values = Param::from(self.values);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&highest_token, &prefix, &admitted], &Sql {
                name: "restore/raise_counter",
                parameters: &["highest_token", "prefix", "admitted"],
                text: "UPDATE counter SET last_token = +?1 WHERE last_token < +?1 AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(true, Yield::Nothing, &[&removed, &prefix, &admitted], &Sql {
                name: "restore/remove_leases",
                parameters: &["removed", "prefix", "admitted"],
                text: "DELETE FROM leases WHERE share = 0 AND name IN ( SELECT json_extract(value, '$.lease') FROM json_each(+?1) WHERE json_extract(value, '$.key') IS NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3))",
            });
            plan.add(true, Yield::Nothing, &[&removed, &prefix, &admitted], &Sql {
                name: "restore/remove_values",
                parameters: &["removed", "prefix", "admitted"],
                text: "DELETE FROM state WHERE rowid IN ( SELECT s.rowid FROM json_each(+?1) r CROSS JOIN state s ON s.lease = json_extract(r.value, '$.lease') AND s.key = json_extract(r.value, '$.key') WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3))",
            });
            plan.add(true, Yield::Nothing, &[&leases, &prefix, &admitted], &Sql {
                name: "restore/leases",
                parameters: &["leases", "prefix", "admitted"],
                text: "WITH restored AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS name, json_extract(value, '$.token') AS token, json_extract(value, '$.secret_hash') AS secret_hash, json_extract(value, '$.ended') AS ended, value FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) INSERT OR REPLACE INTO leases (name, token, secret_hash, ended, revoked, overtaken, holder, principal, ttl_ms, acquired_at, expires_at, previous, meta) SELECT name, token, secret_hash, ended, ended = 'revoked', true, json_extract(value, '$.holder'), json_extract(value, '$.principal'), json_extract(value, '$.ttl_ms'), json_extract(value, '$.acquired_at'), json_extract(value, '$.expires_at'), json_extract(value, '$.previous'), json_extract(value, '$.meta') FROM restored",
            });
            plan.add(true, Yield::Nothing, &[&leases, &prefix, &admitted], &Sql {
                name: "restore/note_endings",
                parameters: &["leases", "prefix", "admitted"],
                text: "INSERT INTO endings (at, lease, token, secret_hash) SELECT (SELECT now FROM clock), json_extract(value, '$.lease'), json_extract(value, '$.token'), json_extract(value, '$.secret_hash') FROM json_each(+?1) WHERE json_extract(value, '$.ended') != 'completed' AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(true, Yield::Nothing, &[&values, &prefix, &admitted], &Sql {
                name: "restore/values",
                parameters: &["values", "prefix", "admitted"],
                text: "INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value) SELECT json_extract(v.value, '$.lease'), json_extract(v.value, '$.key'), json_extract(v.value, '$.token'), json_extract(v.value, '$.seq'), '', 0, json_extract(v.value, '$.holder'), json_extract(v.value, '$.written_at'), coalesce((SELECT s.value FROM state s WHERE json_extract(v.value, '$.continues') AND s.lease = json_extract(v.value, '$.lease') AND s.key = json_extract(v.value, '$.key')), '') || json_extract(v.value, '$.text') FROM json_each(+?1) v WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ON CONFLICT (lease, key) DO UPDATE SET token = excluded.token, seq = excluded.seq, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&tasks, &nonce, &prefix, &admitted], &Sql {
                name: "restore/tasks",
                parameters: &["tasks", "nonce", "prefix", "admitted"],
                text: "WITH new AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.status') AS status, value FROM json_each(+?1) ) INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, prerequisites, names, last_error, payload, nonce, in_bulk, unblocks) SELECT lease, rtrim(lease, replace(lease, '/', '')), status, json_extract(value, '$.priority'), iif(status = 'running', 0, json_extract(value, '$.due_at')), json_extract(value, '$.attempt'), json_extract(value, '$.max_attempts'), json_extract(value, '$.retry_ms'), json_extract(value, '$.token'), json_extract(value, '$.prerequisites'), json_extract(value, '$.names'), json_extract(value, '$.last_error'), json_extract(value, '$.payload'), +?2, true, status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = new.lease) FROM new WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?3 AND nonce = +?4) ON CONFLICT (lease) DO UPDATE SET was = iif(nonce = +?2, was, status), nonce = +?2, in_bulk = true, status = excluded.status, priority = excluded.priority, due_at = excluded.due_at, attempt = excluded.attempt, max_attempts = excluded.max_attempts, retry_ms = excluded.retry_ms, token = excluded.token, prerequisites = excluded.prerequisites, names = excluded.names, last_error = excluded.last_error, payload = excluded.payload, unblocks = excluded.unblocks",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&dependencies, &prefix, &admitted], &Sql {
                name: "restore/depend",
                parameters: &["dependencies", "prefix", "admitted"],
                text: "INSERT OR IGNORE INTO dependencies (prerequisite, task) SELECT t.queue || a.value, t.id FROM json_each(+?1) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease') CROSS JOIN json_each(d.value, '$.after') a WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&dependencies, &prefix, &admitted], &Sql {
                name: "restore/note_met",
                parameters: &["dependencies", "prefix", "admitted"],
                text: "UPDATE tasks SET unblocks = true WHERE status = 'completed' AND lease IN ( SELECT t.queue || a.value FROM json_each(+?1) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease') CROSS JOIN json_each(d.value, '$.after') a WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3))",
            });
            plan.add(self.has_keys, Yield::Nothing, &[&keys, &prefix, &admitted], &Sql {
                name: "restore/keys",
                parameters: &["keys", "prefix", "admitted"],
                text: "INSERT OR IGNORE INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at) SELECT json_extract(value, '$.id'), json_extract(value, '$.name'), json_extract(value, '$.role'), json_extract(value, '$.prefixes'), json_extract(value, '$.created_at'), json_extract(value, '$.created_by'), json_extract(value, '$.expires_at') FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.has_keys, Yield::Answer, &[&keys], &Sql {
                name: "restore/skipped",
                parameters: &["keys"],
                text: "SELECT k.name FROM json_each(+?1) n CROSS JOIN api_keys k ON k.name = json_extract(n.value, '$.name') WHERE k.id != json_extract(n.value, '$.id')",
            });
            plan.add(true, Yield::Nothing, &[&moved, &prefix, &admitted], &Sql {
                name: "restore/moved",
                parameters: &["moved", "prefix", "admitted"],
                text: "INSERT OR IGNORE INTO closed (prefix, clearing) SELECT value, false FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.finishes, Yield::Nothing, &[&restore, &prefix, &admitted], &Sql {
                name: "restore/note_restored",
                parameters: &["restore", "prefix", "admitted"],
                text: "UPDATE restores SET restored = +?1, restored_event = (SELECT max(id) FROM events) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.finishes, Yield::Nothing, &[&prefix, &admitted], &Sql {
                name: "restore/open",
                parameters: &["prefix", "admitted"],
                text: "DELETE FROM closed WHERE prefix = +?1 AND nonce = +?2",
            });
            plan.add(true, Yield::Answer, &[&prefix, &restore], &Sql {
                name: "restore/answer",
                parameters: &["prefix", "restore"],
                text: "SELECT (SELECT position FROM closed WHERE prefix = +?1 AND restore = +?2) AS position, restored IS +?2 AS is_done FROM restores",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub skipped: Vec<Skipped>,
        pub answer: Answer,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                skipped: returned.many("restore/skipped")?,
                answer: returned.one("restore/answer")?,
            })
        }
    }
}

pub mod revoke_prefix {
    use super::types::*;

    pub struct Params<'a> {
        pub nonce: u64,
        pub prefix: &'a str,
        pub ranges: Vec<Range<'a>>,
        pub restore: Option<&'a str>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let ranges = Param::json(self.ranges);
            let restore = Param::from(self.restore);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&ranges, &prefix, &restore, &step, &nonce], &Sql {
                name: "revoke_prefix/events",
                parameters: &["ranges", "prefix", "restore", "step", "nonce"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), overlapping AS ( SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND restore IS +?3), +?4, 0) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?5, (SELECT now FROM clock), 'revoked', t.name, t.token, t.holder, 'root', t.secret_hash, json_object('reason', iif(+?3 IS NULL, 'moved', 'restore')) FROM overlapping o CROSS JOIN tied_locks t ON t.share = o.share AND t.via = o.name",
            });
            plan.statements
        }
    }
}

pub mod start_restore {
    use super::types::*;

    pub struct Answer {
        pub position: Option<u64>,
        pub is_done: bool,
        pub was_done: bool,
        pub around: Option<String>,
        pub closed: Option<String>,
        pub is_restoring: bool,
        pub occupant: Option<String>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                position: columns.get("position")?,
                is_done: columns.flag("is_done")?,
                was_done: columns.flag("was_done")?,
                around: columns.get("around")?,
                closed: columns.get("closed")?,
                is_restoring: columns.flag("is_restoring")?,
                occupant: columns.get("occupant")?,
            })
        }
    }

    pub struct Params<'a> {
        pub nonce: u64,
        pub prefix: &'a str,
        pub ranges: Vec<Range<'a>>,
        pub replace: bool,
        pub restore: Option<&'a str>,
        pub token_floor: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let ranges = Param::json(self.ranges);
            let replace = Param::from(self.replace);
            let restore = Param::from(self.restore);
            let token_floor = Param::from(self.token_floor);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&ranges, &prefix, &restore, &replace, &nonce], &Sql {
                name: "start_restore/decide",
                parameters: &["ranges", "prefix", "restore", "replace", "nonce"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), occupant (lease) AS NOT MATERIALIZED ( SELECT name FROM ranges CROSS JOIN locks ON shared IN (0, 1) AND name >= low AND name < high UNION ALL SELECT lease FROM state WHERE lease >= +?2 AND lease < +?2 || x'f5' UNION ALL SELECT name FROM leases WHERE share = 0 AND name >= +?2 AND name < +?2 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?2 AND name < +?2 || x'f5' ), closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?2 AND +?2 < prefix || x'f5'), closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= +?2 AND prefix < +?2 || x'f5'), done AS NOT MATERIALIZED ( SELECT 1 FROM restores WHERE restored = +?3 AND (+?4 OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?2))) ) INSERT INTO closed (prefix, restore, clearing, nonce) SELECT +?2, +?3, true, +?5 WHERE NOT EXISTS (SELECT 1 FROM done) AND NOT EXISTS (SELECT 1 FROM closed_around) AND (+?4 OR NOT (EXISTS (SELECT 1 FROM closed_within) OR EXISTS (SELECT 1 FROM occupant))) ON CONFLICT (prefix) DO UPDATE SET restore = excluded.restore, clearing = true, position = 0, nonce = excluded.nonce WHERE restore IS NOT excluded.restore",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce], &Sql {
                name: "start_restore/supersede",
                parameters: &["prefix", "nonce"],
                text: "DELETE FROM closed WHERE prefix > +?1 AND prefix < +?1 || x'f5' AND restore IS NOT NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2)",
            });
            plan.add(true, Yield::Nothing, &[&restore, &replace, &prefix, &token_floor], &Sql {
                name: "start_restore/raise_counter",
                parameters: &["restore", "replace", "prefix", "token_floor"],
                text: "WITH done AS NOT MATERIALIZED ( SELECT 1 FROM restores WHERE restored = +?1 AND (+?2 OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?3))) ) UPDATE counter SET last_token = max(last_token, +?4) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?3 AND restore = +?1) OR EXISTS (SELECT 1 FROM done)",
            });
            plan.add(true, Yield::Answer, &[&ranges, &prefix, &restore, &replace], &Sql {
                name: "start_restore/answer",
                parameters: &["ranges", "prefix", "restore", "replace"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), occupant (lease) AS NOT MATERIALIZED ( SELECT name FROM ranges CROSS JOIN locks ON shared IN (0, 1) AND name >= low AND name < high UNION ALL SELECT lease FROM state WHERE lease >= +?2 AND lease < +?2 || x'f5' UNION ALL SELECT name FROM leases WHERE share = 0 AND name >= +?2 AND name < +?2 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?2 AND name < +?2 || x'f5' ), closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?2 AND +?2 < prefix || x'f5'), closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= +?2 AND prefix < +?2 || x'f5'), done AS NOT MATERIALIZED ( SELECT 1 FROM restores WHERE restored = +?3 AND (+?4 OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?2))) ) SELECT (SELECT position FROM closed WHERE prefix = +?2 AND restore = +?3) AS position, EXISTS (SELECT 1 FROM done) AS is_done, restored IS +?3 AS was_done, (SELECT prefix FROM closed_around) AS around, (SELECT prefix FROM closed_within) AS closed, coalesce((SELECT restore IS NOT NULL FROM closed_around), (SELECT restore IS NOT NULL FROM closed_within)) AS is_restoring, (SELECT lease FROM occupant) AS occupant FROM restores",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Answer,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.one("start_restore/answer")?,
            })
        }
    }
}

pub mod events {
    use super::types::*;

    pub struct Deleted {
        pub key_id: String,
    }

    impl Row for Deleted {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                key_id: columns.get("key_id")?,
            })
        }
    }

    pub struct Event {
        pub last_scanned: bool,
        pub fits: bool,
        pub id: u64,
        pub nonce: u64,
        pub at: u64,
        pub r#type: String,
        pub lease: String,
        pub token: u64,
        pub holder: String,
        pub principal: String,
        pub detail: Option<String>,
    }

    impl Row for Event {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                last_scanned: columns.flag("last_scanned")?,
                fits: columns.flag("fits")?,
                id: columns.get("id")?,
                nonce: columns.get("nonce")?,
                at: columns.get("at")?,
                r#type: columns.get("type")?,
                lease: columns.get("lease")?,
                token: columns.get("token")?,
                holder: columns.get("holder")?,
                principal: columns.get("principal")?,
                detail: columns.get("detail")?,
            })
        }
    }

    pub struct Started {
        pub now: u64,
        pub watched_until: Option<u64>,
    }

    impl Row for Started {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                now: columns.get("now")?,
                watched_until: columns.get("watched_until")?,
            })
        }
    }

    pub struct Params<'a> {
        pub by_lease: bool,
        pub by_prefix: bool,
        pub cursor_id: Option<u64>,
        pub cursor_nonce: Option<u64>,
        pub key_id: &'a str,
        pub key_ids: Vec<&'a str>,
        pub last: u64,
        pub lease: Option<&'a str>,
        pub limit: u64,
        pub max_bytes: u64,
        pub max_scan: u64,
        pub start: &'a str,
        pub together: bool,
        pub waits: bool,
        pub watched: Vec<&'a str>,
        pub watches_prefixes: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let cursor_id = Param::from(self.cursor_id);
            let cursor_nonce = Param::from(self.cursor_nonce);
            let key_id = Param::from(self.key_id);
            let key_ids = Param::json(self.key_ids);
            let last = Param::from(self.last);
            let lease = Param::from(self.lease);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_scan = Param::from(self.max_scan);
            let start = Param::from(self.start);
            let watched = Param::json(self.watched);
            let watches_prefixes = Param::from(self.watches_prefixes);
            let mut plan = Plan::default();
            plan.add(self.together, Yield::Answer, &[&key_ids], &Sql {
                name: "events/deleted",
                parameters: &["key_ids"],
                text: "SELECT value AS key_id FROM json_each(+?1) WHERE NOT EXISTS (SELECT 1 FROM valid_keys WHERE id = value)",
            });
            plan.add(self.watches_prefixes, Yield::Nothing, &[&watched, &key_id], &Sql {
                name: "events/unwatch_inner",
                parameters: &["watched", "key_id"],
                text: "DELETE FROM watchers WHERE is_prefix = 1 AND name IN ( SELECT w.name FROM json_each(+?1) p CROSS JOIN watchers w ON w.is_prefix = 1 AND w.name > p.value AND w.name < p.value || x'f5' WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?2) LIMIT 1000)",
            });
            plan.add(self.waits, Yield::Nothing, &[&lease, &watched, &key_id], &Sql {
                name: "events/watch",
                parameters: &["lease", "watched", "key_id"],
                text: "INSERT INTO watchers (is_prefix, name, lapses_at) SELECT +?1 IS NULL, p.value, (SELECT now FROM clock) + 30000 FROM json_each(+?2) p WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?3) AND (+?1 IS NOT NULL OR ( SELECT p.value < w.name || x'f5' AND w.lapses_at > (SELECT now FROM clock) FROM watchers w WHERE w.is_prefix = 1 AND w.name < p.value ORDER BY w.name DESC LIMIT 1) IS NOT true) ON CONFLICT (is_prefix, name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 20000",
            });
            plan.add(true, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &watched, &watches_prefixes], &Sql {
                name: "events/started",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "watched", "watches_prefixes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ) SELECT now, (SELECT min((SELECT lapses_at FROM watchers WHERE is_prefix = 1 AND name <= p.value ORDER BY name DESC LIMIT 1)) FROM json_each(+?6) p WHERE +?7) AS watched_until FROM start, clock WHERE id IS NOT NULL",
            });
            plan.add(self.by_lease, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &limit, &max_bytes], &Sql {
                name: "events/of_lease",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "limit", "max_bytes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ), page (id, last_scanned) AS ( SELECT id, false FROM events WHERE lease = +?4 AND id > (SELECT id FROM start) ORDER BY id LIMIT +?6 + 1 ), sized AS MATERIALIZED ( SELECT e.id, p.last_scanned, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= +?7 AS fits FROM page p CROSS JOIN events e ON e.id = p.id ) SELECT s.last_scanned, s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail FROM sized s CROSS JOIN events e ON e.id = s.id ORDER BY e.id, s.last_scanned",
            });
            plan.add(self.by_prefix, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &max_scan, &watched, &limit, &max_bytes], &Sql {
                name: "events/of_prefixes",
                parameters: &["start", "cursor_id", "cursor_nonce", "max_scan", "watched", "limit", "max_bytes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) ELSE (SELECT min(id) FROM events) END ), near AS ( SELECT id FROM events WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM start) + +?4 AND EXISTS (SELECT 1 FROM json_each(+?5) p WHERE lease >= p.value AND lease < p.value || x'f5') ORDER BY id LIMIT +?6 + 1 ), names (name, prefix) AS ( SELECT (SELECT min(lease) FROM events WHERE lease >= max(p.value, ' ')), p.value FROM json_each(+?5) p WHERE (SELECT id FROM start) + +?4 < (SELECT max(id) FROM events) UNION ALL SELECT (SELECT min(lease) FROM events WHERE lease > name), prefix FROM names WHERE name < prefix || x'f5' LIMIT 2000 ), far AS MATERIALIZED ( SELECT e.id FROM names n CROSS JOIN events e ON e.id IN ( SELECT id FROM events WHERE lease = n.name AND id > (SELECT id FROM start) + +?4 ORDER BY id LIMIT +?6 + 1) WHERE n.name < n.prefix || x'f5' LIMIT +?4 ), far_is_whole AS MATERIALIZED (SELECT 1 WHERE (SELECT count(*) FROM names) < 2000 AND (SELECT count(*) FROM far) < +?4), page (id, last_scanned) AS ( SELECT id, false FROM near UNION ALL SELECT * FROM (SELECT id, false FROM far WHERE EXISTS (SELECT 1 FROM far_is_whole) ORDER BY id LIMIT +?6 + 1) UNION ALL SELECT id + +?4, true FROM start WHERE NOT EXISTS (SELECT 1 FROM far_is_whole) LIMIT +?6 + 1 ), sized AS MATERIALIZED ( SELECT e.id, p.last_scanned, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= +?7 AS fits FROM page p CROSS JOIN events e ON e.id = p.id ) SELECT s.last_scanned, s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail FROM sized s CROSS JOIN events e ON e.id = s.id ORDER BY e.id, s.last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub deleted: Vec<Deleted>,
        pub started: Option<Started>,
        pub of_lease: Vec<Event>,
        pub of_prefixes: Vec<Event>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                deleted: returned.many("events/deleted")?,
                started: returned.optional("events/started")?,
                of_lease: returned.many("events/of_lease")?,
                of_prefixes: returned.many("events/of_prefixes")?,
            })
        }
    }
}

pub mod reader {
    use super::types::*;

    pub struct Reader {
        pub known: bool,
        pub id: u64,
        pub nonce: u64,
    }

    impl Row for Reader {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                id: columns.get("id")?,
                nonce: columns.get("nonce")?,
            })
        }
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "reader/newest",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub newest: Reader,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                newest: returned.one("reader/newest")?,
            })
        }
    }
}

pub mod ring {
    use super::types::*;

    pub struct Params {
        pub nonce: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&nonce], &Sql {
                name: "ring/concerned",
                parameters: &["nonce"],
                text: "SELECT at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, (SELECT name FROM idle_queues WHERE name = lease AND lapses_at > at AND secret_hash IS NOT NULL) AS queue, NULL AS workers FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) AND coalesce(watched, queue) IS NOT NULL",
            });
            plan.statements
        }
    }
}

pub mod stats {
    use super::types::*;

    pub struct Scoped {
        pub now: u64,
        pub leases_held: u64,
        pub leases_overdue: u64,
        pub longest_hold_ms: u64,
        pub waiters: u64,
        pub longest_wait_ms: u64,
        pub writes_fenced: u64,
        pub more: bool,
    }

    impl Row for Scoped {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                now: columns.get("now")?,
                leases_held: columns.get("leases_held")?,
                leases_overdue: columns.get("leases_overdue")?,
                longest_hold_ms: columns.get("longest_hold_ms")?,
                waiters: columns.get("waiters")?,
                longest_wait_ms: columns.get("longest_wait_ms")?,
                writes_fenced: columns.get("writes_fenced")?,
                more: columns.flag("more")?,
            })
        }
    }

    pub struct Service {
        pub events_total: std::collections::BTreeMap<String, u64>,
        pub events_kept: u64,
        pub cleanup_backlog: u64,
        pub cleaned_at: Option<u64>,
        pub last_token: u64,
        pub token_lead_ms: u64,
    }

    impl Row for Service {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                events_total: columns.json("events_total")?,
                events_kept: columns.get("events_kept")?,
                cleanup_backlog: columns.get("cleanup_backlog")?,
                cleaned_at: columns.get("cleaned_at")?,
                last_token: columns.get("last_token")?,
                token_lead_ms: columns.get("token_lead_ms")?,
            })
        }
    }

    pub struct Params<'a> {
        pub max_scan: u64,
        pub ranges: Vec<Range<'a>>,
        pub whole: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let max_scan = Param::from(self.max_scan);
            let ranges = Param::json(self.ranges);
            let whole = Param::from(self.whole);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&ranges, &max_scan, &whole], &Sql {
                name: "stats/scoped",
                parameters: &["ranges", "max_scan", "whole"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), instant AS MATERIALIZED (SELECT now FROM clock), holding AS ( SELECT count(*) FILTER (WHERE is_live) AS leases_held, count(*) FILTER (WHERE NOT is_live) AS leases_overdue, max(0, coalesce(max((SELECT now FROM instant) - acquired_at) FILTER (WHERE is_live), 0)) AS longest_hold_ms FROM (SELECT acquired_at, is_live FROM ranges CROSS JOIN locks ON shared IN (0, 1) AND name >= low AND name < high LIMIT +?2) ), awaited AS MATERIALIZED ( SELECT w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT +?2 ), waiting AS ( SELECT count(*) AS places, count(*) FILTER (WHERE lapses_at > (SELECT now FROM instant)) AS waiters, max(0, coalesce(max((SELECT now FROM instant) - since) FILTER (WHERE lapses_at > (SELECT now FROM instant)), 0)) AS longest_wait_ms FROM (SELECT since, lapses_at FROM waiters WHERE list IN awaited LIMIT +?2) ), fenced AS ( SELECT count(*) AS untallied FROM ( SELECT 1 FROM events INDEXED BY events_fenced_by_id WHERE +?3 AND type = 'fenced' AND id > (SELECT followed_to FROM upkeep) UNION ALL SELECT 1 FROM ranges r CROSS JOIN events e INDEXED BY events_fenced ON e.lease >= r.low AND e.lease < r.high WHERE NOT +?3 AND e.type = 'fenced' LIMIT +?2) ) SELECT now, leases_held, leases_overdue, longest_hold_ms, waiters, longest_wait_ms, untallied + coalesce((SELECT total FROM tallies WHERE +?3 AND type = 'fenced'), 0) AS writes_fenced, max(leases_held + leases_overdue, places, untallied, (SELECT count(*) FROM awaited)) >= +?2 AS more FROM instant, holding, waiting, fenced",
            });
            plan.add(self.whole, Yield::Answer, &[&max_scan], &Sql {
                name: "stats/service",
                parameters: &["max_scan"],
                text: "WITH counted (type, total) AS ( SELECT type, total FROM tallies UNION ALL SELECT type, count(*) FROM events WHERE id > (SELECT followed_to FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) + +?1 GROUP BY +type ) SELECT (SELECT json_group_object(type, total) FROM (SELECT type, sum(total) AS total FROM counted GROUP BY type)) AS events_total, (SELECT max(id) FROM events) - (SELECT min(id) FROM events) AS events_kept, (SELECT max(id) FROM events) - followed_to AS cleanup_backlog, cleaned_at, last_token, max(0, last_token / 1000 - now) AS token_lead_ms FROM counter, upkeep, clock",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub scoped: Scoped,
        pub service: Option<Service>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                scoped: returned.one("stats/scoped")?,
                service: returned.optional("stats/service")?,
            })
        }
    }
}

pub mod create_key {
    use super::types::*;

    pub struct Params<'a> {
        pub id: &'a str,
        pub key_id: &'a str,
        pub name: &'a str,
        pub prefixes: Vec<&'a str>,
        pub principal: &'a str,
        pub role: &'a str,
        pub ttl_ms: Option<u64>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let id = Param::from(self.id);
            let key_id = Param::from(self.key_id);
            let name = Param::from(self.name);
            let prefixes = Param::json(self.prefixes);
            let principal = Param::from(self.principal);
            let role = Param::from(self.role);
            let ttl_ms = Param::from(self.ttl_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&name, &key_id], &Sql {
                name: "create_key/free_name",
                parameters: &["name", "key_id"],
                text: "DELETE FROM api_keys WHERE name = +?1 AND expires_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?2)",
            });
            plan.add(true, Yield::Nothing, &[&id, &name, &role, &prefixes, &principal, &ttl_ms, &key_id], &Sql {
                name: "create_key/decide",
                parameters: &["id", "name", "role", "prefixes", "principal", "ttl_ms", "key_id"],
                text: "INSERT INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at) SELECT +?1, +?2, +?3, +?4, now, +?5, coalesce(now + +?6, minter.expires_at) FROM valid_keys minter, clock WHERE minter.id = +?7 AND coalesce(now + +?6 <= minter.expires_at, true) ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Answer, &[&name], &Sql {
                name: "create_key/named",
                parameters: &["name"],
                text: "SELECT false AS last_scanned, id, name, role, prefixes, created_at, created_by, expires_at FROM api_keys WHERE name = +?1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub named: Option<Key>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                named: returned.optional("create_key/named")?,
            })
        }
    }
}

pub mod delete_key {
    use super::types::*;

    pub struct Deleted {
        pub id: String,
    }

    impl Row for Deleted {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                id: columns.get("id")?,
            })
        }
    }

    pub struct Params<'a> {
        pub id: &'a str,
        pub key_id: &'a str,
        pub scope: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let id = Param::from(self.id);
            let key_id = Param::from(self.key_id);
            let scope = Param::json(self.scope);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&id, &key_id, &scope], &Sql {
                name: "delete_key/decide",
                parameters: &["id", "key_id", "scope"],
                text: "DELETE FROM api_keys AS k WHERE k.id = +?1 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?2) AND k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?3) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')) RETURNING id",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub decide: Option<Deleted>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                decide: returned.optional("delete_key/decide")?,
            })
        }
    }
}

pub mod list_keys {
    use super::types::*;

    pub struct Params<'a> {
        pub from: &'a str,
        pub limit: u64,
        pub max_scan: u64,
        pub scope: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let from = Param::from(self.from);
            let limit = Param::from(self.limit);
            let max_scan = Param::from(self.max_scan);
            let scope = Param::json(self.scope);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&from, &max_scan, &scope, &limit], &Sql {
                name: "list_keys/page",
                parameters: &["from", "max_scan", "scope", "limit"],
                text: "WITH scanned AS NOT MATERIALIZED (SELECT * FROM api_keys WHERE name >= +?1 ORDER BY name LIMIT +?2), page AS MATERIALIZED ( SELECT name FROM scanned k WHERE k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?3) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')) LIMIT +?4 + 1 ), found (name, last_scanned) AS ( SELECT name, false FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?4, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?2 - 1)), true ) SELECT f.last_scanned, id, k.name, role, prefixes, created_at, created_by, expires_at FROM found f CROSS JOIN api_keys k ON k.name = f.name ORDER BY k.name, f.last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub page: Vec<Key>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                page: returned.many("list_keys/page")?,
            })
        }
    }
}

pub mod whoami {
    use super::types::*;

    pub struct Own {
        pub expires_at: Option<u64>,
    }

    impl Row for Own {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                expires_at: columns.get("expires_at")?,
            })
        }
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "whoami/key",
                parameters: &["key_id"],
                text: "SELECT expires_at FROM api_keys WHERE id = +?1 AND coalesce(expires_at > (SELECT now FROM clock), true)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub key: Option<Own>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                key: returned.optional("whoami/key")?,
            })
        }
    }
}

pub mod acquire {
    use super::types::*;

    pub struct Params<'a> {
        pub has_waited: bool,
        pub key_id: &'a str,
        pub max_lists: u64,
        pub nonce: u64,
        pub offer: Vec<Vec<&'a str>>,
        pub paths: Pairs<'a, Vec<u64>>,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let has_waited = Param::from(self.has_waited);
            let key_id = Param::from(self.key_id);
            let max_lists = Param::from(self.max_lists);
            let nonce = Param::from(self.nonce);
            let offer = Param::json(self.offer);
            let paths = Param::json(self.paths);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&paths, &secret_hash, &request, &nonce, &offer, &key_id, &has_waited, &shared, &max_lists], &Sql {
                name: "acquire/choose",
                parameters: &["paths", "secret_hash", "request", "nonce", "offer", "key_id", "has_waited", "shared", "max_lists"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d ), place (id) AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?2 AND request = +?3 AND lapses_at > (SELECT now FROM clock) ) UPDATE counter SET nonce = +?4, offer = +?5, offered_at = now, first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000) FROM clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?6) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?2) AND iif(+?7, EXISTS (SELECT 1 FROM place), NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2)) AND NOT EXISTS ( SELECT 1 FROM ranges r WHERE EXISTS (SELECT 1 FROM locks WHERE shared IN (0, NOT +?8) AND name >= r.low AND name < r.high) OR EXISTS (SELECT 1 FROM reservations WHERE name >= r.low AND name < r.high) OR EXISTS (SELECT 1 FROM closed WHERE prefix = '' OR (prefix >= r.low AND prefix < r.high)) OR EXISTS (SELECT 1 FROM (SELECT shared, ticket FROM lines WHERE lease >= r.low AND lease < r.high LIMIT +?9) WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND NOT (shared AND +?8)) OR (r.low = r.name AND (EXISTS (SELECT 1 FROM tasks WHERE lease = r.name) OR EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.name AND ended = 'completed'))))",
            });
            plan.statements
        }
    }
}

pub mod acquire_fully {
    use super::types::*;

    pub struct Params<'a> {
        pub has_waited: bool,
        pub holder: &'a str,
        pub key_id: &'a str,
        pub max_lists: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub principal: &'a str,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub takeover: bool,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let has_waited = Param::from(self.has_waited);
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let max_lists = Param::from(self.max_lists);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let principal = Param::from(self.principal);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let takeover = Param::from(self.takeover);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&paths, &task_names, &secret_hash, &request, &nonce, &key_id, &has_waited, &shared, &takeover, &holder, &principal, &max_lists], &Sql {
                name: "acquire_fully/choose",
                parameters: &["paths", "task_names", "secret_hash", "request", "nonce", "key_id", "has_waited", "shared", "takeover", "holder", "principal", "max_lists"],
                text: "WITH ranges AS MATERIALIZED ( SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT task, name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), place (id) AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?3 AND request = +?4 AND lapses_at > (SELECT now FROM clock) ), member AS MATERIALIZED (SELECT root, name FROM ranges WHERE low = name), sets (names) AS ( SELECT json_group_array(DISTINCT name) FROM member GROUP BY iif(root IN (SELECT root FROM member WHERE name IN (SELECT name FROM member GROUP BY name HAVING count(*) > 1)), '', root) ) UPDATE counter SET nonce = +?5, offer = (SELECT json_group_array(json(names)) FROM sets), offered_at = now, first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000) FROM clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?6) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?3) AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?5) AND (NOT +?7 OR EXISTS (SELECT 1 FROM place)) AND NOT EXISTS ( SELECT 1 FROM ranges r WHERE EXISTS (SELECT 1 FROM locks WHERE shared IN (0, NOT +?8) AND name >= r.low AND name < r.high AND NOT (+?9 AND holder = +?10 AND principal = +?11 AND name IN (SELECT name FROM member))) OR EXISTS (SELECT 1 FROM (SELECT holder FROM reservations WHERE name >= r.low AND name < r.high LIMIT 1024) WHERE holder != +?10) OR (EXISTS (SELECT 1 FROM (SELECT * FROM lines WHERE lease >= r.low AND lease < r.high LIMIT +?12) WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND NOT (shared AND +?8) AND yields_to IS NOT +?5) AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.name) AND NOT EXISTS (SELECT 1 FROM locks WHERE shared = 0 AND name = r.name)))",
            });
            plan.add(self.takeover, Yield::Nothing, &[&nonce, &holder, &principal], &Sql {
                name: "acquire_fully/take_over",
                parameters: &["nonce", "holder", "principal"],
                text: "INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?1, offered_at, 'revoked', t.name, t.token, t.holder, t.principal, t.secret_hash, json_object('reason', 'takeover') FROM counter CROSS JOIN json_each(offer) s CROSS JOIN json_each(s.value) n CROSS JOIN leases l INDEXED BY leases_by_holder ON l.holder = +?2 AND l.ended IS NULL AND l.principal = +?3 AND l.name = n.value CROSS JOIN tied_locks t ON t.share = l.share AND t.via = l.name WHERE counter.nonce = +?1",
            });
            plan.statements
        }
    }
}

pub mod apply_ends {
    use super::types::*;

    pub struct Params {
        pub by_holder: bool,
        pub nonce: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "apply_ends/grants",
                parameters: &["nonce"],
                text: "UPDATE leases SET ended = e.type, revoked = e.type = 'revoked', nonce = +?1 FROM (SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) AND type IN ('released', 'completed', 'failed', 'expired', 'revoked')) e WHERE share IN (0, e.token) AND name = e.lease AND leases.token = e.token AND ended IS NULL",
            });
            plan.add(self.by_holder, Yield::Nothing, &[&nonce], &Sql {
                name: "apply_ends/given_up",
                parameters: &["nonce"],
                text: "UPDATE grants SET given_up = e.type FROM (SELECT type, lease, secret_hash FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) AND type IN ('released', 'completed', 'failed')) e WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease",
            });
            plan.statements
        }
    }
}

pub mod claim_any {
    use super::types::*;

    pub struct Params<'a> {
        pub has_waited: bool,
        pub key_id: &'a str,
        pub max_lists: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let has_waited = Param::from(self.has_waited);
            let key_id = Param::from(self.key_id);
            let max_lists = Param::from(self.max_lists);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&paths, &secret_hash, &request, &nonce, &key_id, &has_waited, &max_lists], &Sql {
                name: "claim_any/choose",
                parameters: &["paths", "secret_hash", "request", "nonce", "key_id", "has_waited", "max_lists"],
                text: "WITH ranges AS MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d ), place (id) AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?2 AND request = +?3 AND lapses_at > (SELECT now FROM clock) ), best AS ( SELECT n.key AS name FROM json_each(+?1) n LEFT JOIN leases l ON l.share = 0 AND l.name = n.key WHERE l.ended IS NOT 'completed' AND n.key NOT IN ( SELECT name FROM ranges r WHERE EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high)) ORDER BY l.token, n.id LIMIT 1 ) UPDATE counter SET nonce = +?4, offer = json_array(json_array(best.name)), offered_at = now, first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000) FROM best, clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?2) AND iif(+?6, EXISTS (SELECT 1 FROM place), NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2)) AND NOT EXISTS ( SELECT 1 FROM (SELECT DISTINCT low, high FROM ranges) r WHERE (SELECT NOT is_live FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high) OR EXISTS (SELECT 1 FROM reservations WHERE name >= r.low AND name < r.high) OR EXISTS (SELECT 1 FROM closed WHERE prefix = '' OR (prefix >= r.low AND prefix < r.high)) OR EXISTS (SELECT 1 FROM tasks WHERE lease = r.low) OR EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease >= r.low AND lease < r.high LIMIT +?7) WHERE ticket < coalesce((SELECT id FROM place), 9e18)))",
            });
            plan.statements
        }
    }
}

pub mod claim_any_fully {
    use super::types::*;

    pub struct Params<'a> {
        pub has_waited: bool,
        pub holder: &'a str,
        pub key_id: &'a str,
        pub max_lists: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let has_waited = Param::from(self.has_waited);
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let max_lists = Param::from(self.max_lists);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&paths, &task_names, &secret_hash, &request, &holder, &max_lists, &nonce, &key_id, &has_waited], &Sql {
                name: "claim_any_fully/choose",
                parameters: &["paths", "task_names", "secret_hash", "request", "holder", "max_lists", "nonce", "key_id", "has_waited"],
                text: "WITH ranges AS MATERIALIZED ( SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT task, name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), place (id) AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?3 AND request = +?4 AND lapses_at > (SELECT now FROM clock) ), judged AS MATERIALIZED ( SELECT root, max(low = root AND EXISTS (SELECT 1 FROM reservations WHERE name = root)) AS is_reserved, max(EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high) OR EXISTS (SELECT 1 FROM (SELECT holder FROM reservations WHERE name >= r.low AND name < r.high LIMIT 256) WHERE holder != +?5) OR EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.name AND ended = 'completed') OR EXISTS (SELECT 1 FROM tasks WHERE lease = r.name AND status != 'ready' AND NOT (status = 'delayed' AND EXISTS (SELECT 1 FROM reservations WHERE name = r.name))) OR (EXISTS (SELECT 1 FROM (SELECT * FROM lines WHERE lease >= r.low AND lease < r.high LIMIT +?6) WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND yields_to IS NOT +?7) AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.name))) AS is_taken FROM ranges r GROUP BY root ), best AS ( SELECT coalesce((SELECT names FROM task_leases WHERE task = n.key), json_array(n.key)) AS names FROM json_each(+?1) n CROSS JOIN judged j ON j.root = n.key WHERE NOT is_taken ORDER BY NOT is_reserved, (SELECT token FROM leases WHERE share = 0 AND name = n.key), n.id LIMIT 1 ) UPDATE counter SET nonce = +?7, offer = json_array(json(best.names)), offered_at = now, first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000) FROM best, clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?8) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?3) AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?7) AND (NOT +?9 OR EXISTS (SELECT 1 FROM place))",
            });
            plan.statements
        }
    }
}

pub mod end {
    use super::types::*;

    pub struct Params<'a> {
        pub fails: bool,
        pub is_final: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub reason: Option<&'a str>,
        pub reserve_for: Option<&'a str>,
        pub reserve_ms: Option<u64>,
        pub retry_ms: Option<u64>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let is_final = Param::from(self.is_final);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let reason = Param::from(self.reason);
            let reserve_for = Param::from(self.reserve_for);
            let reserve_ms = Param::from(self.reserve_ms);
            let retry_ms = Param::from(self.retry_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&presented, &reason, &is_final, &reserve_for, &reserve_ms, &nonce], &Sql {
                name: "end/decide",
                parameters: &["presented", "reason", "is_final", "reserve_for", "reserve_ms", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), own AS MATERIALIZED ( SELECT p.*, l.share, l.status = 'held' AS is_live, CASE p.ending WHEN 'failed' THEN (SELECT json_object('error', +?2, 'attempt', attempt, 'status', iif(+?3 OR attempt >= max_attempts, 'failed', 'delayed')) FROM tasks WHERE lease = p.lease AND token = p.token) ELSE json_object('reason', +?2, 'reserved_for', +?4, 'reserved_until', CAST((SELECT now FROM clock) + +?5 AS INTEGER)) END AS detail FROM presented p CROSS JOIN lease_statuses l ON l.share IN (0, p.token) AND l.name = p.lease WHERE l.token = p.token AND l.ended IS NULL AND (p.ending = 'revoked' OR l.secret_hash = p.secret_hash) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AND (NOT l.shared OR (p.ending IN ('released', 'revoked') AND +?4 IS NULL)) AND detail IS NOT NULL ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?6, (SELECT now FROM clock), iif(t.name = o.lease OR o.ending = 'revoked', o.ending, 'released') AS type, t.name, t.token, t.holder, o.principal, t.secret_hash, iif(t.name = o.lease, o.detail, json_object('reason', iif(o.ending = 'revoked', +?2, NULL))) FROM own o CROSS JOIN tied_locks t ON t.share = o.share AND t.via = o.lease WHERE o.is_live AND (t.name = o.lease OR (t.name, t.token) NOT IN (SELECT lease, token FROM own)) GROUP BY t.name, t.token UNION ALL SELECT DISTINCT +?6, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail FROM own o CROSS JOIN dead_locks d ON d.share = o.share AND d.via = o.lease RETURNING at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.fails, Yield::Nothing, &[&nonce, &reason, &retry_ms], &Sql {
                name: "end/fail_task",
                parameters: &["nonce", "reason", "retry_ms"],
                text: "UPDATE tasks SET was = status, nonce = +?1, in_bulk = false, last_error = +?2, status = e.outcome, due_at = e.at + iif(e.outcome = 'failed', 0, coalesce(+?3, min(retry_ms << min(attempt - 1, 20), max(retry_ms, 3600000)))) FROM (SELECT at, lease, json_extract(detail, '$.status') AS outcome FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) AND type = 'failed') e WHERE tasks.lease = e.lease",
            });
            plan.statements
        }
    }
}

pub mod ended {
    use super::types::*;

    pub struct Answer {
        pub known: bool,
        pub applied: bool,
        pub done: bool,
        pub latest: Option<u64>,
        pub is_owner: bool,
        pub ended: Option<String>,
        pub shared: bool,
        pub holder: Option<String>,
        pub reserved_until: Option<u64>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                done: columns.flag("done")?,
                latest: columns.get("latest")?,
                is_owner: columns.flag("is_owner")?,
                ended: columns.get("ended")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                reserved_until: columns.get("reserved_until")?,
            })
        }
    }

    pub struct Failure {
        pub status: String,
        pub attempt: u64,
    }

    impl Row for Failure {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                status: columns.get("status")?,
                attempt: columns.get("attempt")?,
            })
        }
    }

    pub struct Params<'a> {
        pub fails: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "ended/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT key AS place, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AS known, l.token = p.token AND coalesce(l.secret_hash = p.secret_hash, true) AND ((l.nonce = +?2 AND l.ended = p.ending) OR v.name IS NOT NULL) AS applied, iif(p.ending = 'revoked', l.token = p.token AND l.revoked, EXISTS (SELECT 1 FROM grants WHERE secret_hash = p.secret_hash AND lease = p.lease AND token = p.token AND given_up = p.ending)) AS done, l.token AS latest, coalesce(l.secret_hash = p.secret_hash, true) AS is_owner, l.ended, l.shared, l.holder, v.expires_at AS reserved_until FROM presented p LEFT JOIN leases l ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0) LEFT JOIN reservations v ON v.name = p.lease AND v.nonce = +?2 ORDER BY p.place",
            });
            plan.add(self.fails, Yield::Answer, &[&presented], &Sql {
                name: "ended/failure",
                parameters: &["presented"],
                text: "SELECT coalesce(json_extract(e.detail, '$.status'), t.status) AS status, coalesce(json_extract(e.detail, '$.attempt'), t.attempt) AS attempt FROM json_each(+?1) p CROSS JOIN tasks t ON t.lease = p.value ->> 'lease' LEFT JOIN events e ON e.id = ( SELECT id FROM (SELECT id, type, token FROM events WHERE lease = t.lease ORDER BY id DESC LIMIT 256) WHERE type = 'failed' AND token = p.value ->> 'token') WHERE t.token IS NOT NULL",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Vec<Answer>,
        pub failure: Option<Failure>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.many("ended/answer")?,
                failure: returned.optional("ended/failure")?,
            })
        }
    }
}

pub mod grant {
    use super::types::*;

    #[derive(Serialize)]
    pub struct Caller<'a> {
        pub secret_hash: &'a str,
        pub request: &'a str,
        pub holder: &'a str,
        pub ttl_ms: u64,
        pub first_ms: u64,
        pub provisional: bool,
        #[serde(skip_serializing_if = "Option::is_none")] pub meta: Option<&'a str>,
    }

    pub struct New {
        pub lease: String,
        pub token: u64,
        pub acquired_at: u64,
        pub expires_at: u64,
        pub previous: Option<String>,
        pub tied: Option<String>,
    }

    impl Row for New {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                lease: columns.get("lease")?,
                token: columns.get("token")?,
                acquired_at: columns.get("acquired_at")?,
                expires_at: columns.get("expires_at")?,
                previous: columns.get("previous")?,
                tied: columns.get("tied")?,
            })
        }
    }

    pub struct Params<'a> {
        pub callers: Vec<Caller<'a>>,
        pub may_be_reserved: bool,
        pub may_overtake: bool,
        pub nonce: u64,
        pub principal: &'a str,
        pub shared: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let callers = Param::json(self.callers);
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let shared = Param::from(self.shared);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&callers, &nonce, &shared, &principal], &Sql {
                name: "grant/decide",
                parameters: &["callers", "nonce", "shared", "principal"],
                text: "WITH RECURSIVE offered AS MATERIALIZED ( SELECT n.value AS name, s.value AS together, offered_at, min(first_token + s.key, last_token) AS token, +?1 -> min(s.key, last_token - first_token) AS caller FROM counter CROSS JOIN json_each(offer) s CROSS JOIN json_each(s.value) n WHERE nonce = +?2 ), path (token, name, step) AS ( SELECT token, name, substr(name, 1, instr(name || '/', '/')) FROM offered UNION ALL SELECT token, name, substr(name, 1, length(step) + instr(substr(name, length(step) + 1) || '/', '/')) FROM path WHERE step != name ), ranges (low, high) AS NOT MATERIALIZED ( SELECT step, step || iif(step = name AND name GLOB '*/', x'f5', x'01') FROM path ) INSERT INTO leases (share, name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, provisional, nonce, tied, meta, previous) SELECT iif(+?3, token, 0), name, token, caller ->> 'secret_hash', caller ->> 'holder', +?4, caller ->> 'ttl_ms', offered_at, offered_at + (caller ->> 'first_ms'), caller ->> 'provisional', +?2, nullif(together, json_array(name)), caller ->> 'meta', (SELECT json_object('holder', holder, 'token', token, 'ended', ended) FROM leases WHERE share = 0 AND name = o.name) FROM offered o WHERE NOT EXISTS (SELECT 1 FROM ranges CROSS JOIN locks ON shared IN (0, NOT +?3) AND name >= low AND name < high) AND NOT EXISTS (SELECT 1 FROM path GROUP BY step HAVING max(step = name) AND min(token) != max(token)) AND NOT EXISTS (SELECT 1 FROM offered CROSS JOIN leases USING (name) WHERE share = 0 AND ended = 'completed') AND NOT EXISTS (SELECT 1 FROM closed CROSS JOIN ranges WHERE prefix = '' OR (prefix >= low AND prefix < high)) AND NOT EXISTS (SELECT 1 FROM offered CROSS JOIN tasks ON lease = name LEFT JOIN json_each(names) need WHERE NOT +?3 AND (status NOT IN ('ready', 'delayed') OR need.value NOT IN (SELECT value FROM json_each(together)))) ON CONFLICT DO UPDATE SET token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder, principal = excluded.principal, ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at, expires_at = excluded.expires_at, provisional = excluded.provisional, nonce = excluded.nonce, tied = excluded.tied, meta = excluded.meta, previous = excluded.previous, ended = NULL, revoked = 0, reopened = 0, overtaken = 0 RETURNING name AS lease, token, acquired_at, expires_at, previous, tied",
            });
            plan.add(true, Yield::Nothing, &[&callers, &nonce], &Sql {
                name: "grant/remember",
                parameters: &["callers", "nonce"],
                text: "INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce) SELECT secret_hash, name, token, holder, +?1 -> caller ->> 'request', acquired_at, nonce FROM granted WHERE nonce = +?2",
            });
            plan.add(self.may_overtake, Yield::Nothing, &[&nonce], &Sql {
                name: "grant/overtake",
                parameters: &["nonce"],
                text: "WITH RECURSIVE above (name) AS ( SELECT name FROM granted WHERE nonce = +?1 UNION SELECT rtrim(substr(name, 1, length(name) - 1), replace(name, '/', '')) FROM above WHERE name GLOB '*/?*' ) UPDATE leases SET overtaken = true WHERE share = 0 AND name IN (SELECT name FROM above) AND NOT overtaken AND token < (SELECT first_token FROM counter)",
            });
            plan.add(self.may_be_reserved, Yield::Nothing, &[&nonce], &Sql {
                name: "grant/unreserve",
                parameters: &["nonce"],
                text: "DELETE FROM reservations WHERE name IN (SELECT name FROM granted WHERE nonce = +?1 AND NOT shared)",
            });
            plan.add(true, Yield::Ring, &[&nonce], &Sql {
                name: "grant/events",
                parameters: &["nonce"],
                text: "INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT nonce, acquired_at, 'acquired', name, token, holder, principal, NULL, json_object('expires_at', expires_at, 'mode', iif(shared, 'shared', NULL)) FROM granted WHERE nonce = +?1 RETURNING at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub decide: Vec<New>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                decide: returned.many("grant/decide")?,
            })
        }
    }
}

pub mod hand_over {
    use super::types::*;

    pub struct Params<'a> {
        pub by_holder: bool,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub presented: Vec<Presented<'a>>,
        pub reason: Option<&'a str>,
        pub reserve_for: &'a str,
        pub reserve_ms: u64,
        pub revokes: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let presented = Param::json(self.presented);
            let reason = Param::from(self.reason);
            let reserve_for = Param::from(self.reserve_for);
            let reserve_ms = Param::from(self.reserve_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &paths, &nonce, &reason, &reserve_for, &reserve_ms], &Sql {
                name: "hand_over/late",
                parameters: &["presented", "paths", "nonce", "reason", "reserve_for", "reserve_ms"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending FROM json_each(+?1) ), ranges AS MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?2) n CROSS JOIN json_each(n.value) d ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?3, now, 'reserved', l.name, l.token, l.holder, p.principal, NULL, json_object('reason', +?4, 'reserved_for', +?5, 'reserved_until', CAST(now + +?6 AS INTEGER)) FROM clock CROSS JOIN presented p CROSS JOIN leases l ON l.share = 0 AND l.name = p.lease WHERE l.token = p.token AND NOT l.revoked AND NOT l.overtaken AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AND iif(p.ending = 'revoked', l.ended IN ('expired', 'released', 'failed'), l.ended = 'expired' AND EXISTS (SELECT 1 FROM grants WHERE secret_hash = p.secret_hash AND lease = p.lease AND token = p.token AND given_up IS NULL)) AND NOT EXISTS (SELECT 1 FROM ranges r WHERE r.name = p.lease AND ( EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.low AND token > p.token) OR EXISTS (SELECT 1 FROM locks WHERE shared = 1 AND name >= r.low AND name < r.high)))",
            });
            plan.add(true, Yield::Nothing, &[&reserve_for, &nonce], &Sql {
                name: "hand_over/reserve",
                parameters: &["reserve_for", "nonce"],
                text: "INSERT OR REPLACE INTO reservations (name, holder, expires_at, nonce) SELECT lease, +?1, json_extract(detail, '$.reserved_until') AS until, +?2 FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?2 ORDER BY id DESC LIMIT 1) AND until IS NOT NULL",
            });
            plan.add(self.revokes, Yield::Nothing, &[&nonce], &Sql {
                name: "hand_over/note_revoked",
                parameters: &["nonce"],
                text: "UPDATE leases SET revoked = true WHERE share = 0 AND name IN ( SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) AND type = 'reserved')",
            });
            plan.add(self.by_holder, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "hand_over/note_given_up",
                parameters: &["presented", "nonce"],
                text: "UPDATE grants SET given_up = 'released' WHERE given_up IS NULL AND (secret_hash, lease) IN ( SELECT p.value ->> 'secret_hash', name FROM json_each(+?1) p CROSS JOIN reservations ON name = p.value ->> 'lease' WHERE nonce = +?2)",
            });
            plan.statements
        }
    }
}

pub mod holders {
    use super::types::*;

    pub struct Holder {
        pub last_scanned: bool,
        pub lease: String,
        pub is_live: bool,
        pub shared: bool,
        pub holder: String,
        pub principal: String,
        pub token: u64,
        pub ttl_ms: u64,
        pub acquired_at: u64,
        pub expires_at: u64,
        pub remaining_ms: u64,
        pub meta: Option<String>,
        pub needs: Option<String>,
    }

    impl Row for Holder {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                last_scanned: columns.flag("last_scanned")?,
                lease: columns.get("lease")?,
                is_live: columns.flag("is_live")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                principal: columns.get("principal")?,
                token: columns.get("token")?,
                ttl_ms: columns.get("ttl_ms")?,
                acquired_at: columns.get("acquired_at")?,
                expires_at: columns.get("expires_at")?,
                remaining_ms: columns.get("remaining_ms")?,
                meta: columns.get("meta")?,
                needs: columns.get("needs")?,
            })
        }
    }

    pub struct Params<'a> {
        pub by_holder: bool,
        pub holder: Option<&'a str>,
        pub limit: u64,
        pub max_scan: u64,
        pub ranges: Vec<Range<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let by_holder = Param::from(self.by_holder);
            let holder = Param::from(self.holder);
            let limit = Param::from(self.limit);
            let max_scan = Param::from(self.max_scan);
            let ranges = Param::json(self.ranges);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&ranges, &by_holder, &holder, &max_scan, &limit], &Sql {
                name: "holders/holders",
                parameters: &["ranges", "by_holder", "holder", "max_scan", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT share, name FROM ranges CROSS JOIN locks ON shared = 1 AND name >= low AND name < high WHERE NOT +?2 UNION ALL SELECT share, name FROM ranges CROSS JOIN locks ON shared = 0 AND name >= low AND name < high WHERE NOT +?2 UNION ALL SELECT share, name FROM leases INDEXED BY leases_by_holder WHERE +?2 AND holder = +?3 AND ended IS NULL UNION ALL SELECT share, name FROM leases INDEXED BY leases_by_holder WHERE +?2 AND holder = +?3 AND ended = 'expired' LIMIT +?4 ), page AS MATERIALIZED ( SELECT l.share, l.name FROM scanned s CROSS JOIN lease_statuses l ON l.share = s.share AND l.name = s.name WHERE (+?3 IS NULL OR l.holder = +?3) AND (NOT +?2 OR EXISTS (SELECT 1 FROM ranges WHERE l.name >= low AND l.name < high)) AND (l.status = 'held' OR (+?3 IS NOT NULL AND l.status = 'expired' AND NOT l.shared AND NOT l.overtaken AND NOT EXISTS ( WITH RECURSIVE above (name) AS ( SELECT l.name UNION ALL SELECT rtrim(substr(name, 1, length(name) - 1), replace(name, '/', '')) FROM above WHERE name GLOB '*/?*') SELECT 1 FROM above CROSS JOIN leases o USING (name) WHERE o.share = 0 AND o.token > l.token))) LIMIT +?5 + 1 ), found (share, name, last_scanned) AS MATERIALIZED ( SELECT share, name, false FROM page UNION ALL SELECT *, true FROM (SELECT * FROM scanned LIMIT (SELECT count(*) <= +?5 FROM page) OFFSET +?4 - 1) ) SELECT f.last_scanned, l.name AS lease, l.status = 'held' AS is_live, l.shared, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif(l.status = 'held', l.expires_at - (SELECT now FROM clock), 0) AS remaining_ms, l.meta, (SELECT coalesce(names, '[]') FROM tasks WHERE +?2 AND lease = l.name AND token = l.token) AS needs FROM found f CROSS JOIN lease_statuses l ON l.share = f.share AND l.name = f.name ORDER BY f.last_scanned, lease, l.token",
            });
            plan.add(true, Yield::Answer, &[&ranges, &holder, &limit], &Sql {
                name: "holders/waiting",
                parameters: &["ranges", "holder", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), awaited AS ( SELECT list, min(lease) AS lease FROM (SELECT w.lease, w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT 2048) GROUP BY list ) SELECT lease, holder, since FROM (SELECT a.lease, t.id, t.holder, t.since, t.lapses_at FROM awaited a CROSS JOIN waiters t ON t.list = a.list LIMIT 2048) WHERE lapses_at > (SELECT now FROM clock) AND (+?2 IS NULL OR holder = +?2) ORDER BY id LIMIT +?3 + 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub holders: Vec<Holder>,
        pub waiting: Vec<Waiting>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                holders: returned.many("holders/holders")?,
                waiting: returned.many("holders/waiting")?,
            })
        }
    }
}

pub mod make_way {
    use super::types::*;

    pub struct Lapsed {
        pub expires_at: u64,
    }

    impl Row for Lapsed {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                expires_at: columns.get("expires_at")?,
            })
        }
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub max_scan: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub queue: Option<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub step: u64,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let max_scan = Param::from(self.max_scan);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let queue = Param::from(self.queue);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let step = Param::from(self.step);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&paths, &queue, &task_names, &shared, &max_scan, &secret_hash, &step, &nonce, &key_id], &Sql {
                name: "make_way/record_dead",
                parameters: &["paths", "queue", "task_names", "shared", "max_scan", "secret_hash", "step", "nonce", "key_id"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT name, low, high FROM json_each(coalesce((SELECT heads FROM queues WHERE name = +?2), +?3)) n CROSS JOIN task_ranges ON task = n.value ), found AS ( SELECT l.share, l.name FROM (SELECT DISTINCT low, high FROM ranges) r CROSS JOIN lease_statuses l ON (l.share, l.name) IN ( SELECT share, name FROM locks WHERE shared IN (0, NOT +?4) AND name >= r.low AND name < r.high LIMIT +?5) WHERE l.status != 'held' UNION ALL SELECT l.share, l.name FROM grants g CROSS JOIN leases l ON l.share IN (0, g.token) AND l.name = g.lease WHERE g.secret_hash = +?6 AND l.token = g.token LIMIT +?7 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?8, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail FROM found f CROSS JOIN dead_locks d ON d.share = f.share AND d.via = f.name WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?9)",
            });
            plan.add(true, Yield::Answer, &[&paths, &queue, &task_names, &step, &key_id], &Sql {
                name: "make_way/drop_reservations",
                parameters: &["paths", "queue", "task_names", "step", "key_id"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT name, low, high FROM json_each(coalesce((SELECT heads FROM queues WHERE name = +?2), +?3)) n CROSS JOIN task_ranges ON task = n.value ) DELETE FROM reservations WHERE name IN ( SELECT v.name FROM (SELECT DISTINCT low, high FROM ranges) r CROSS JOIN reservations v ON v.name >= r.low AND v.name < r.high WHERE EXISTS (SELECT 1 FROM reservations WHERE expires_at <= (SELECT now FROM clock)) LIMIT +?4 ) AND expires_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5) RETURNING expires_at",
            });
            plan.add(true, Yield::Nothing, &[&paths, &queue, &task_names, &step, &key_id], &Sql {
                name: "make_way/drop_places",
                parameters: &["paths", "queue", "task_names", "step", "key_id"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT name, low, high FROM json_each(coalesce((SELECT heads FROM queues WHERE name = +?2), +?3)) n CROSS JOIN task_ranges ON task = n.value ), awaited AS ( SELECT w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high WHERE EXISTS (SELECT 1 FROM waiters) LIMIT +?4 ) DELETE FROM waiters WHERE id IN ( SELECT t.id FROM (SELECT DISTINCT list FROM awaited) a CROSS JOIN waiters t ON t.list = a.list WHERE (SELECT lapses_at FROM waiters WHERE list = a.list ORDER BY id) <= (SELECT now FROM clock) LIMIT 2 * +?4 ) AND lapses_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub drop_reservations: Vec<Lapsed>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                drop_reservations: returned.many("make_way/drop_reservations")?,
            })
        }
    }
}

pub mod obstacles {
    use super::types::*;

    pub struct Obstacles {
        pub known: bool,
        pub now: u64,
        pub used_for: Option<String>,
        pub ticket: Option<u64>,
        pub has_place: bool,
        pub is_unusual: bool,
        pub completed: Option<String>,
        pub reason: Option<Reason>,
        pub has_dead: bool,
        pub open: u64,
        pub clears_at: Option<u64>,
        pub conflicts: Vec<Conflict>,
        pub first_ticket: Option<u64>,
        pub roll_called_at: Option<u64>,
    }

    impl Row for Obstacles {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                now: columns.get("now")?,
                used_for: columns.get("used_for")?,
                ticket: columns.get("ticket")?,
                has_place: columns.flag("has_place")?,
                is_unusual: columns.flag("is_unusual")?,
                completed: columns.get("completed")?,
                reason: columns.get("reason")?,
                has_dead: columns.flag("has_dead")?,
                open: columns.get("open")?,
                clears_at: columns.get("clears_at")?,
                conflicts: columns.rows("conflicts")?,
                first_ticket: columns.get("first_ticket")?,
                roll_called_at: columns.get("roll_called_at")?,
            })
        }
    }

    pub struct Params<'a> {
        pub any: bool,
        pub holder: &'a str,
        pub key_id: &'a str,
        pub list: &'a str,
        pub max_conflicts: u64,
        pub max_scan: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub principal: &'a str,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub takeover: bool,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let any = Param::from(self.any);
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let list = Param::from(self.list);
            let max_conflicts = Param::from(self.max_conflicts);
            let max_scan = Param::from(self.max_scan);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let principal = Param::from(self.principal);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let takeover = Param::from(self.takeover);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&paths, &task_names, &shared, &max_scan, &takeover, &holder, &principal, &key_id, &secret_hash, &request, &any, &max_conflicts, &list, &nonce], &Sql {
                name: "obstacles/find",
                parameters: &["paths", "task_names", "shared", "max_scan", "takeover", "holder", "principal", "key_id", "secret_hash", "request", "any", "max_conflicts", "list", "nonce"],
                text: "WITH ranges AS MATERIALIZED ( SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT task, name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), found AS MATERIALIZED ( SELECT root, 'held' AS reason, l.share, l.name, l.holder, l.expires_at, l.status = 'held' AS is_live FROM ranges r CROSS JOIN lease_statuses l ON (l.share, l.name) IN ( SELECT share, name FROM locks WHERE shared IN (0, NOT +?3) AND name >= r.low AND name < r.high LIMIT +?4) WHERE NOT (+?5 AND l.holder = +?6 AND l.principal = +?7 AND l.name IN (SELECT name FROM ranges)) UNION ALL SELECT root, 'reserved', NULL, v.name, v.holder, v.expires_at, v.expires_at > (SELECT now FROM clock) FROM ranges r CROSS JOIN reservations v ON v.name IN ( SELECT name FROM reservations WHERE name >= r.low AND name < r.high LIMIT +?4) WHERE v.holder != +?6 LIMIT 1024 ), completed (name) AS ( SELECT name FROM json_each(+?1) n CROSS JOIN leases ON share = 0 AND name = n.key WHERE ended = 'completed' ) SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = +?8) AS known, now, (SELECT request FROM grants WHERE secret_hash = +?9) AS used_for, iif(t.request = +?10 AND t.lapses_at > now, t.id, NULL) AS ticket, t.id IS NOT NULL AS has_place, EXISTS (SELECT 1 FROM json_each(+?1) n CROSS JOIN tasks ON lease = n.key) OR EXISTS (SELECT 1 FROM closed CROSS JOIN ranges WHERE prefix = '' OR (prefix >= low AND prefix < high)) AS is_unusual, (SELECT name FROM completed) AS completed, (SELECT min(reason) FROM found WHERE is_live) AS reason, EXISTS (SELECT 1 FROM found WHERE NOT is_live) AS has_dead, (SELECT count(*) FROM json_each(+?1) WHERE +?11 AND key NOT IN (SELECT root FROM found WHERE is_live) AND key NOT IN completed) AS open, (SELECT iif(+?11, min(at), max(at)) FROM (SELECT max(expires_at) AS at FROM found WHERE is_live GROUP BY root)) AS clears_at, (SELECT json_group_array(json_object('lease', name, 'holder', holder, 'shared', share > 0, 'expires_at', expires_at, 'meta', (SELECT meta FROM leases WHERE share = c.share AND name = c.name))) FROM (SELECT DISTINCT reason, share, name, holder, expires_at FROM found WHERE is_live ORDER BY reason, name, share LIMIT +?12) c) AS conflicts, w.ticket AS first_ticket, w.roll_called_at FROM clock LEFT JOIN waiters t ON t.secret_hash = +?9 LEFT JOIN lines w ON w.lease = (SELECT key FROM json_each(t.names)) AND w.list = +?13 WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?9 AND nonce = +?14)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub find: Option<Obstacles>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                find: returned.optional("obstacles/find")?,
            })
        }
    }
}

pub mod read_leases {
    use super::types::*;

    pub struct Lease {
        pub last_scanned: bool,
        pub lease: String,
        pub status: String,
        pub holder: String,
        pub principal: String,
        pub token: u64,
        pub ttl_ms: u64,
        pub acquired_at: u64,
        pub expires_at: u64,
        pub remaining_ms: u64,
        pub meta: Option<String>,
        pub reserved_for: Option<String>,
        pub reserved_until: Option<u64>,
        pub waiters: u64,
    }

    impl Row for Lease {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                last_scanned: columns.flag("last_scanned")?,
                lease: columns.get("lease")?,
                status: columns.get("status")?,
                holder: columns.get("holder")?,
                principal: columns.get("principal")?,
                token: columns.get("token")?,
                ttl_ms: columns.get("ttl_ms")?,
                acquired_at: columns.get("acquired_at")?,
                expires_at: columns.get("expires_at")?,
                remaining_ms: columns.get("remaining_ms")?,
                meta: columns.get("meta")?,
                reserved_for: columns.get("reserved_for")?,
                reserved_until: columns.get("reserved_until")?,
                waiters: columns.get("waiters")?,
            })
        }
    }

    pub struct Waiter {
        pub holder: String,
        pub principal: String,
        pub since: u64,
    }

    impl Row for Waiter {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                holder: columns.get("holder")?,
                principal: columns.get("principal")?,
                since: columns.get("since")?,
            })
        }
    }

    pub struct Params<'a> {
        pub holder: Option<&'a str>,
        pub is_one: bool,
        pub lease: Option<&'a str>,
        pub limit: u64,
        pub max_scan: u64,
        pub ranges: Vec<Range<'a>>,
        pub status: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let holder = Param::from(self.holder);
            let lease = Param::from(self.lease);
            let limit = Param::from(self.limit);
            let max_scan = Param::from(self.max_scan);
            let ranges = Param::json(self.ranges);
            let status = Param::from(self.status);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&ranges, &status, &max_scan, &holder, &limit, &lease], &Sql {
                name: "read_leases/page",
                parameters: &["ranges", "status", "max_scan", "holder", "limit", "lease"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT name, holder, replace(status, 'failed', 'released') AS status FROM ranges CROSS JOIN lease_statuses ON share = 0 AND name >= low AND name < high WHERE +?2 IS NOT 'held' UNION ALL SELECT name, holder, iif(is_live, 'held', '') FROM ranges CROSS JOIN locks ON shared = 0 AND name >= low AND name < high WHERE +?2 IS 'held' LIMIT +?3 ), page AS MATERIALIZED ( SELECT name FROM scanned WHERE (+?4 IS NULL OR holder = +?4) AND (+?2 IS NULL OR status = +?2) LIMIT +?5 + 1 ), found (name, last_scanned) AS ( SELECT name, false FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?3 - 1)), true WHERE +?6 IS NULL ), awaited AS MATERIALIZED ( SELECT f.*, (SELECT json_group_array(list) FROM (SELECT list FROM wants WHERE lease = f.name LIMIT CAST(16384 / +?5 AS INTEGER))) AS lists FROM found f ), sets AS MATERIALIZED (SELECT DISTINCT lists FROM awaited WHERE EXISTS (SELECT 1 FROM waiters)), lists AS MATERIALIZED (SELECT DISTINCT value AS list FROM sets CROSS JOIN json_each(sets.lists) LIMIT 2048), counted AS MATERIALIZED ( SELECT list, (SELECT count(*) FROM (SELECT lapses_at FROM waiters WHERE list = a.list LIMIT (SELECT max(10000 / count(*), 16) FROM lists)) WHERE lapses_at > (SELECT now FROM clock)) AS waiters FROM lists a ), totals AS MATERIALIZED ( SELECT s.lists, (SELECT sum(c.waiters) FROM json_each(s.lists) j CROSS JOIN counted c ON c.list = j.value) AS waiters FROM sets s ) SELECT f.last_scanned, l.name AS lease, replace(l.status, 'failed', 'released') AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif(l.status = 'held', l.expires_at - (SELECT now FROM clock), 0) AS remaining_ms, l.meta, v.holder AS reserved_for, v.expires_at AS reserved_until, coalesce(t.waiters, 0) AS waiters FROM awaited f CROSS JOIN lease_statuses l ON l.share = 0 AND l.name = f.name LEFT JOIN reservations v ON v.name = f.name AND v.expires_at > (SELECT now FROM clock) LEFT JOIN totals t ON t.lists = f.lists ORDER BY l.name, f.last_scanned",
            });
            plan.add(self.is_one, Yield::Answer, &[&lease], &Sql {
                name: "read_leases/queue",
                parameters: &["lease"],
                text: "SELECT holder, principal, since FROM ( SELECT t.id, t.holder, t.principal, t.since, t.lapses_at FROM (SELECT list FROM wants WHERE lease = +?1 LIMIT 2048) w CROSS JOIN waiters t ON t.list = w.list LIMIT 10000) WHERE lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 100",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub page: Vec<Lease>,
        pub queue: Vec<Waiter>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                page: returned.many("read_leases/page")?,
                queue: returned.many("read_leases/queue")?,
            })
        }
    }
}

pub mod refuse {
    use super::types::*;

    pub struct Params<'a> {
        pub any: bool,
        pub holder: &'a str,
        pub if_token: Option<u64>,
        pub key_id: &'a str,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub resumes: bool,
        pub scope: Vec<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let any = Param::from(self.any);
            let holder = Param::from(self.holder);
            let if_token = Param::from(self.if_token);
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let scope = Param::json(self.scope);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&paths, &task_names, &if_token, &holder, &scope, &shared, &secret_hash, &any, &nonce, &key_id], &Sql {
                name: "refuse/of_names",
                parameters: &["paths", "task_names", "if_token", "holder", "scope", "shared", "secret_hash", "any", "nonce", "key_id"],
                text: "WITH ranges AS MATERIALIZED ( SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT task, name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), faults AS MATERIALIZED ( SELECT root, t.status, r.name != root AND l.ended IS 'completed' AS needs_reopening, CASE WHEN r.name = root AND l.ended = 'completed' THEN 'lease_completed' WHEN t.status IN ('blocked', 'failed', 'cancelled') THEN 'not_ready' WHEN t.status = 'delayed' AND +?3 IS NULL AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.name AND holder = +?4) THEN 'not_ready' WHEN NOT EXISTS (SELECT 1 FROM json_each(+?5) WHERE r.name >= value AND r.name < value || x'f5') THEN 'forbidden' WHEN l.ended = 'completed' THEN 'not_ready' END AS code FROM ranges r LEFT JOIN leases l ON l.share = 0 AND l.name = r.name LEFT JOIN tasks t ON t.lease = r.name AND NOT +?6 WHERE r.low = r.name AND code IS NOT NULL ), reasons (code, lease, detail) AS ( SELECT iif(restore IS NULL, 'moved', 'restoring'), name, NULL FROM closed CROSS JOIN ranges WHERE prefix = '' OR (prefix >= low AND prefix < high) UNION ALL SELECT 'secret_reused', NULL, NULL FROM waiters t CROSS JOIN json_each(t.names) n WHERE secret_hash = +?7 AND lapses_at > (SELECT now FROM clock) AND NOT EXISTS (SELECT 1 FROM json_each(+?5) WHERE n.key >= value AND n.key < value || x'f5') UNION ALL SELECT * FROM ( SELECT iif(+?8 AND code = 'lease_completed', 'all_completed', code), root, json_object('status', (SELECT status FROM tasks WHERE lease = root), 'needs_reopening', root IN (SELECT root FROM faults WHERE needs_reopening)) FROM faults WHERE NOT +?8 OR code = 'forbidden' OR (SELECT count(DISTINCT root) FROM faults) = (SELECT count(*) FROM json_each(+?1)) ORDER BY +?8 AND code != 'forbidden', +?8 AND root IN (SELECT root FROM faults WHERE code = 'lease_completed')) LIMIT 1 ) UPDATE refusal SET nonce = +?9, code = r.code, lease = r.lease, detail = r.detail FROM reasons r WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?10) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?7) RETURNING code, lease, detail",
            });
            plan.add(self.resumes, Yield::Answer, &[&paths, &task_names, &if_token, &nonce, &key_id, &secret_hash], &Sql {
                name: "refuse/of_token",
                parameters: &["paths", "task_names", "if_token", "nonce", "key_id", "secret_hash"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT task, name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), reasons AS ( SELECT root, CASE WHEN r.low = r.name AND (l.token IS NULL OR l.token < +?3) THEN 'unknown_token' WHEN l.token > +?3 OR (r.low = r.name AND l.overtaken) THEN 'stale_token' WHEN r.low != r.name THEN NULL WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code FROM ranges r LEFT JOIN leases l ON l.share = 0 AND l.name = r.low WHERE code IS NOT NULL ORDER BY NOT (r.low = root AND coalesce(l.token, 0) < +?3), code != 'stale_token', code LIMIT 1 ) UPDATE refusal SET nonce = +?4, code = r.code, lease = r.root, detail = NULL FROM reasons r WHERE nonce IS NOT +?4 AND EXISTS (SELECT 1 FROM api_keys WHERE id = +?5) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?6) RETURNING code, lease, detail",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub of_names: Option<Refused>,
        pub of_token: Option<Refused>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                of_names: returned.optional("refuse/of_names")?,
                of_token: returned.optional("refuse/of_token")?,
            })
        }
    }
}

pub mod renew {
    use super::types::*;

    pub struct Params<'a> {
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "renew/decide",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), lost AS MATERIALIZED ( SELECT request FROM presented p WHERE NOT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) OR NOT EXISTS (SELECT 1 FROM lease_statuses WHERE share IN (0, p.token) AND name = p.lease AND token = p.token AND secret_hash = p.secret_hash AND status = 'held') ) UPDATE leases SET expires_at = max(leases.expires_at, (SELECT now FROM clock) + r.ttl_ms), provisional = false, nonce = +?2 FROM (SELECT DISTINCT t.share, t.name, coalesce(p.ttl_ms, t.ttl_ms) AS ttl_ms FROM presented p CROSS JOIN tied_locks t ON t.share IN (0, p.token) AND t.via = p.lease AND t.token = p.token WHERE p.request NOT IN lost) r WHERE leases.share = r.share AND leases.name = r.name",
            });
            plan.add(true, Yield::Ring, &[&presented, &nonce], &Sql {
                name: "renew/record_dead",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash FROM json_each(+?1) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?2, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail FROM presented p CROSS JOIN leases l ON l.share IN (0, p.token) AND l.name = p.lease CROSS JOIN dead_locks d ON d.share = l.share AND d.via = l.name WHERE l.token = p.token AND l.secret_hash = p.secret_hash AND l.nonce IS NOT +?2 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) RETURNING at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.statements
        }
    }
}

pub mod reopen {
    use super::types::*;

    pub struct Answer {
        pub known: bool,
        pub applied: bool,
        pub done: bool,
        pub latest: Option<u64>,
        pub ended: Option<String>,
        pub holder: Option<String>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                done: columns.flag("done")?,
                latest: columns.get("latest")?,
                ended: columns.get("ended")?,
                holder: columns.get("holder")?,
            })
        }
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub lease: &'a str,
        pub nonce: u64,
        pub principal: &'a str,
        pub token: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let lease = Param::from(self.lease);
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let token = Param::from(self.token);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&nonce, &lease, &token, &key_id], &Sql {
                name: "reopen/decide",
                parameters: &["nonce", "lease", "token", "key_id"],
                text: "UPDATE leases SET ended = 'released', reopened = true, nonce = +?1 WHERE share = 0 AND name = +?2 AND token = +?3 AND ended = 'completed' AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?4)",
            });
            plan.add(true, Yield::Nothing, &[&nonce, &principal, &lease], &Sql {
                name: "reopen/events",
                parameters: &["nonce", "principal", "lease"],
                text: "INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?1, (SELECT now FROM clock), 'reopened', name, token, holder, +?2, secret_hash, (SELECT json_object('tasks', json_array(json_object( 'met', NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = +?3), 'below', ''))) FROM tasks WHERE lease = +?3) FROM leases WHERE share = 0 AND name = +?3 AND nonce = +?1",
            });
            plan.add(true, Yield::Answer, &[&key_id, &nonce, &token, &lease], &Sql {
                name: "reopen/answer",
                parameters: &["key_id", "nonce", "token", "lease"],
                text: "SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = +?1) AS known, l.nonce = +?2 AS applied, l.token = +?3 AND l.reopened AS done, l.token AS latest, l.ended, l.holder FROM (SELECT 1) LEFT JOIN leases l ON l.share = 0 AND l.name = +?4",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Answer,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.one("reopen/answer")?,
            })
        }
    }
}

pub mod replay {
    use super::types::*;

    pub struct Params<'a> {
        pub nonce: u64,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&secret_hash, &request, &nonce], &Sql {
                name: "replay/grants",
                parameters: &["secret_hash", "request", "nonce"],
                text: "SELECT true AS known, false AS applied, p.lease, p.token, l.token AS latest, true AS is_owner, l.ended, l.shared, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous, l.tied FROM grants p LEFT JOIN leases l ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0) WHERE p.secret_hash = +?1 AND p.request = +?2 AND p.nonce != +?3",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub grants: Vec<Granted>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                grants: returned.many("replay/grants")?,
            })
        }
    }
}

pub mod standing {
    use super::types::*;

    pub struct Params<'a> {
        pub is_advice: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let is_advice = Param::from(self.is_advice);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&presented, &nonce, &is_advice], &Sql {
                name: "standing/grants",
                parameters: &["presented", "nonce", "is_advice"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT key AS place, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AS known, l.nonce = +?2 AND l.ended IS NULL AND l.token = p.token AND l.secret_hash = p.secret_hash AS applied, p.lease, p.token, l.token AS latest, coalesce(l.secret_hash = p.secret_hash, true) AS is_owner, iif(+?3, nullif(l.status, 'held'), l.ended) AS ended, l.shared, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous, NULL AS tied FROM presented p LEFT JOIN lease_statuses l ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0) ORDER BY p.place",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub grants: Vec<Granted>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                grants: returned.many("standing/grants")?,
            })
        }
    }
}

pub mod entries {
    use super::types::*;

    pub struct Params<'a> {
        pub from: &'a str,
        pub lease: &'a str,
        pub limit: u64,
        pub max_bytes: u64,
        pub max_scan: u64,
        pub prefix: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let from = Param::from(self.from);
            let lease = Param::from(self.lease);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_scan = Param::from(self.max_scan);
            let prefix = Param::from(self.prefix);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&lease, &from, &prefix, &max_scan, &limit, &max_bytes], &Sql {
                name: "entries/page",
                parameters: &["lease", "from", "prefix", "max_scan", "limit", "max_bytes"],
                text: "WITH scanned AS NOT MATERIALIZED ( SELECT key, octet_length(value) + octet_length(key) + octet_length(holder) AS bytes FROM state WHERE lease = +?1 AND key >= +?2 AND key < +?3 || x'f5' ORDER BY key LIMIT +?4 ), page AS MATERIALIZED ( SELECT key, bytes FROM scanned WHERE bytes IS NOT NULL LIMIT +?5 + 1 ), found (key, last_scanned, fits) AS MATERIALIZED ( SELECT key, 0, sum(bytes) OVER (ORDER BY key) <= +?6 FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT key FROM scanned LIMIT 1 OFFSET +?4 - 1)), 1, 0 ) SELECT f.last_scanned, s.key, s.token, s.seq, s.holder, s.written_at, iif(f.fits, s.value, NULL) AS value FROM found f CROSS JOIN state s ON s.lease = +?1 AND s.key = f.key ORDER BY f.key, f.last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub page: Vec<Entry>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                page: returned.many("entries/page")?,
            })
        }
    }
}

pub mod entry {
    use super::types::*;

    pub struct Params<'a> {
        pub key: &'a str,
        pub lease: &'a str,
        pub max_bytes: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key = Param::from(self.key);
            let lease = Param::from(self.lease);
            let max_bytes = Param::from(self.max_bytes);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&max_bytes, &lease, &key], &Sql {
                name: "entry/entry",
                parameters: &["max_bytes", "lease", "key"],
                text: "SELECT false AS last_scanned, key, token, seq, holder, written_at, iif(octet_length(value) <= +?1, value, NULL) AS value FROM state WHERE lease = +?2 AND key = +?3 AND state.value IS NOT NULL",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub entry: Option<Entry>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                entry: returned.optional("entry/entry")?,
            })
        }
    }
}

pub mod write {
    use super::types::*;

    pub struct Params<'a> {
        pub changes: Vec<Pairs<'a, Option<&'a str>>>,
        pub enqueues: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub renews: bool,
        pub together: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let changes = Param::json(self.changes);
            let enqueues = Param::from(self.enqueues);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let together = Param::from(self.together);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &changes, &nonce, &together, &enqueues], &Sql {
                name: "write/decide",
                parameters: &["presented", "changes", "nonce", "together", "enqueues"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'seq' AS seq, value ->> 'digest' AS digest FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), admitted AS MATERIALIZED ( SELECT p.lease, p.token, p.seq, p.digest, p.request, l.holder FROM presented p CROSS JOIN leases l ON l.share = 0 AND l.name = p.lease WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter) AND l.secret_hash = p.secret_hash AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AND NOT EXISTS (SELECT 1 FROM json_each(+?2 -> p.request) c CROSS JOIN state s ON s.lease = p.lease AND s.key = c.key WHERE NOT (s.token, s.seq) < (p.token, p.seq)) ), refused AS ( SELECT 1 FROM presented p WHERE iif(p.seq IS NOT NULL, p.request NOT IN (SELECT request FROM admitted), NOT EXISTS (SELECT 1 FROM lease_statuses WHERE share IN (0, p.token) AND name = p.lease AND token = p.token AND secret_hash = p.secret_hash AND status = 'held')) ) INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value) SELECT a.lease, change.key, a.token, a.seq, a.digest, +?3, a.holder, (SELECT now FROM clock), change.value FROM admitted a CROSS JOIN json_each(+?2 -> a.request) change WHERE (NOT +?4 OR NOT EXISTS (SELECT 1 FROM refused)) AND (NOT +?5 OR NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?3)) ON CONFLICT (lease, key) DO UPDATE SET token = excluded.token, seq = excluded.seq, digest = excluded.digest, nonce = excluded.nonce, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value",
            });
            plan.add(self.renews, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/then_renew",
                parameters: &["presented", "nonce"],
                text: "UPDATE leases SET expires_at = max(leases.expires_at, r.until), provisional = false FROM (SELECT DISTINCT t.share, t.name, s.written_at + t.ttl_ms AS until FROM json_each(+?1) p CROSS JOIN state s ON s.lease = p.value ->> 'lease' AND s.key = p.value ->> 'first_key' CROSS JOIN tied_locks t ON t.share = 0 AND t.via = s.lease WHERE s.nonce = +?2 AND p.value ->> 'renews') r WHERE leases.share = r.share AND leases.name = r.name",
            });
            plan.add(true, Yield::Ring, &[&presented, &nonce], &Sql {
                name: "write/events",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending, value ->> 'digest' AS digest, value ->> 'first_key' AS first_key, value -> 'detail' AS detail FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), judged AS MATERIALIZED ( SELECT p.*, s.holder, s.written_at AS at FROM presented p LEFT JOIN state s ON s.lease = p.lease AND s.key = p.first_key AND s.nonce = +?2 AND s.digest = p.digest WHERE s.holder IS NOT NULL OR EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) ), dead AS NOT MATERIALIZED ( SELECT d.* FROM judged p CROSS JOIN dead_locks d ON d.share IN (0, p.token) AND d.via = p.lease WHERE p.at IS NULL AND d.token = p.token AND d.secret_hash = p.secret_hash AND (d.expires_at <= coalesce((SELECT max(at) FROM judged), d.at) OR d.token <= (SELECT recovered_token FROM counter)) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, at, 'written', lease, token, holder, principal, NULL, detail FROM judged WHERE at IS NOT NULL UNION ALL SELECT DISTINCT +?2, at, iif(t.name = lease, ending, 'released'), t.name, t.token, t.holder, p.principal, t.secret_hash, NULL FROM judged p CROSS JOIN tied_locks t ON t.share = 0 AND t.via = p.lease WHERE at IS NOT NULL AND ending IS NOT NULL AND (t.name = lease OR t.name NOT IN (SELECT lease FROM judged WHERE at IS NOT NULL AND ending IS NOT NULL)) UNION ALL SELECT DISTINCT +?2, at, type, lease, token, holder, principal, secret_hash, detail FROM dead UNION ALL SELECT +?2, (SELECT now FROM clock), 'fenced', g.lease, g.token, g.holder, p.principal, NULL, p.detail FROM judged p CROSS JOIN grants g ON g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token WHERE p.at IS NULL AND (NOT EXISTS (SELECT 1 FROM leases WHERE share IN (0, p.token) AND name = p.lease AND token = p.token AND ended IS NULL) OR (p.lease, p.token) IN (SELECT lease, token FROM dead)) AND EXISTS (SELECT 1 FROM json_each(p.detail, '$.keys') k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value WHERE s.digest IS NOT p.digest) ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.statements
        }
    }
}

pub mod written {
    use super::types::*;

    pub struct Answer {
        pub known: bool,
        pub applied: bool,
        pub same_write: bool,
        pub highest_seq: u64,
        pub latest: Option<u64>,
        pub is_owner: bool,
        pub ended: Option<String>,
        pub shared: bool,
        pub holder: Option<String>,
        pub remaining_ms: Option<u64>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                same_write: columns.flag("same_write")?,
                highest_seq: columns.get("highest_seq")?,
                latest: columns.get("latest")?,
                is_owner: columns.flag("is_owner")?,
                ended: columns.get("ended")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                remaining_ms: columns.get("remaining_ms")?,
            })
        }
    }

    pub struct Params<'a> {
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "written/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT key AS place, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'first_key' AS first_key, value -> '$.detail.keys' AS keys FROM (SELECT key, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AS known, first.nonce = +?2 AS applied, iif(first.nonce IS NOT +?2 AND first.digest = p.digest, (SELECT min(s.digest IS p.digest) FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), false) AS same_write, iif(first.nonce IS NOT +?2 AND p.seq IS NOT NULL AND l.token = p.token AND l.ended IS NULL, (SELECT max(iif(s.token = p.token, s.seq, 0)) FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), 0) AS highest_seq, l.token AS latest, l.secret_hash = p.secret_hash AS is_owner, l.ended, l.shared, l.holder, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms FROM presented p LEFT JOIN leases l ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0) LEFT JOIN state first ON first.lease = p.lease AND first.key = p.first_key ORDER BY p.place",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Vec<Answer>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.many("written/answer")?,
            })
        }
    }
}

pub mod catch_up {
    use super::types::*;

    pub struct Params<'a> {
        pub limit: u64,
        pub nonce: u64,
        pub ranges: Vec<Range<'a>>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let limit = Param::from(self.limit);
            let nonce = Param::from(self.nonce);
            let ranges = Param::json(self.ranges);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&ranges, &limit, &step, &nonce], &Sql {
                name: "catch_up/make_ready",
                parameters: &["ranges", "limit", "step", "nonce"],
                text: "WITH chosen (queue) AS NOT MATERIALIZED ( SELECT name FROM json_each(+?1) CROSS JOIN whole_queues ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT +?2 ), met AS MATERIALIZED ( SELECT d.prerequisite, d.task FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1 CROSS JOIN dependencies d ON d.prerequisite = t.lease LIMIT +?3 ), due AS ( SELECT id FROM chosen CROSS JOIN tasks USING (queue) WHERE status = 'delayed' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT +?3 ) UPDATE tasks SET was = iif(nonce = +?4, was, status), nonce = +?4, in_bulk = true, status = iif(due_at > (SELECT now FROM clock), 'delayed', 'ready'), due_at = iif(status = 'blocked', max(due_at, (SELECT now FROM clock)), due_at) WHERE id IN ( SELECT id FROM due UNION ALL SELECT t.id FROM (SELECT DISTINCT task FROM met) m CROSS JOIN tasks t ON t.id = m.task WHERE t.status = 'blocked' AND NOT EXISTS ( SELECT 1 FROM dependencies d WHERE d.task = t.id AND json_array(d.prerequisite, d.task) NOT IN (SELECT json_array(prerequisite, task) FROM met)) )",
            });
            plan.add(true, Yield::Nothing, &[&ranges, &limit, &step], &Sql {
                name: "catch_up/drop_met",
                parameters: &["ranges", "limit", "step"],
                text: "WITH chosen (queue) AS NOT MATERIALIZED ( SELECT name FROM json_each(+?1) CROSS JOIN whole_queues ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT +?2 ), met AS MATERIALIZED ( SELECT d.prerequisite, d.task FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1 CROSS JOIN dependencies d ON d.prerequisite = t.lease LIMIT +?3 ) DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM met)",
            });
            plan.add(true, Yield::Nothing, &[&ranges, &limit, &step], &Sql {
                name: "catch_up/note_told",
                parameters: &["ranges", "limit", "step"],
                text: "WITH chosen (queue) AS NOT MATERIALIZED ( SELECT name FROM json_each(+?1) CROSS JOIN whole_queues ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT +?2 ) UPDATE tasks SET unblocks = false WHERE id IN (SELECT id FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1 LIMIT +?3) AND NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = tasks.lease)",
            });
            plan.statements
        }
    }
}

pub mod change_tasks {
    use super::types::*;

    pub struct Answer {
        pub known: bool,
        pub is_restoring: bool,
        pub changed: u64,
        pub more: bool,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                is_restoring: columns.flag("is_restoring")?,
                changed: columns.get("changed")?,
                more: columns.flag("more")?,
            })
        }
    }

    pub struct Params<'a> {
        pub action: &'a str,
        pub cancels: bool,
        pub ids: Vec<&'a str>,
        pub key_id: &'a str,
        pub nonce: u64,
        pub principal: &'a str,
        pub purges: bool,
        pub queue: Option<&'a str>,
        pub statuses: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let action = Param::from(self.action);
            let ids = Param::json(self.ids);
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let queue = Param::from(self.queue);
            let statuses = Param::json(self.statuses);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&ids, &queue, &statuses, &nonce, &action, &key_id], &Sql {
                name: "change_tasks/decide",
                parameters: &["ids", "queue", "statuses", "nonce", "action", "key_id"],
                text: "WITH selected AS ( SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000 ) UPDATE tasks SET was = status, nonce = +?4, in_bulk = true, lane = NULL, status = iif(+?5 != 'retried', +?5, iif(EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id), 'blocked', 'ready')), attempt = iif(+?5 = 'retried' AND status != 'delayed', 0, attempt), due_at = iif(+?5 = 'purged', due_at, (SELECT now FROM clock)) WHERE id IN ( SELECT id FROM (SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM selected) WHERE work <= 12000 AND NOT unblocks ) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?6) AND EXISTS (SELECT 1 FROM whole_queues WHERE name = +?2)",
            });
            plan.add(self.cancels, Yield::Nothing, &[&nonce, &principal], &Sql {
                name: "change_tasks/revoke",
                parameters: &["nonce", "principal"],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?1, (SELECT now FROM clock), 'revoked', t.name, t.token, t.holder, +?2, t.secret_hash, json_object('reason', 'cancelled') FROM marked m CROSS JOIN tied_locks t ON t.share = 0 AND t.via = m.lease AND t.token = m.token WHERE m.was = 'running'",
            });
            plan.add(self.purges, Yield::Nothing, &[&nonce], &Sql {
                name: "change_tasks/purge_state",
                parameters: &["nonce"],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1) DELETE FROM state WHERE rowid IN ( SELECT id FROM ( SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM (SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM marked m CROSS JOIN state s ON s.lease = m.lease WHERE NOT EXISTS (SELECT 1 FROM locks WHERE shared = 0 AND name = m.lease) LIMIT 4000)) WHERE total <= 32000000 )",
            });
            plan.add(self.purges, Yield::Nothing, &[&nonce], &Sql {
                name: "change_tasks/spare",
                parameters: &["nonce"],
                text: "UPDATE tasks INDEXED BY tasks_in_bulk SET status = was WHERE in_bulk = 1 AND nonce = +?1 AND EXISTS (SELECT 1 FROM state WHERE lease = tasks.lease) AND NOT EXISTS (SELECT 1 FROM locks WHERE shared = 0 AND name = tasks.lease)",
            });
            plan.add(true, Yield::Nothing, &[&nonce, &action, &queue, &principal], &Sql {
                name: "change_tasks/events",
                parameters: &["nonce", "action", "queue", "principal"],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1), affected AS ( SELECT lease, true AS is_changed FROM marked WHERE status != was UNION ALL SELECT * FROM (SELECT lease, false FROM marked WHERE status = was LIMIT 1) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?1, (SELECT now FROM clock), +?2, +?3, 0, '', +?4, NULL, json_object('count', sum(is_changed), 'tasks', json_group_array(json(iif( +?2 = 'purged', json_object('id', substr(a.lease, length(+?3) + 1), 'met', NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = a.lease), 'below', (SELECT min(key) FROM state WHERE lease = a.lease)), json_quote(substr(a.lease, length(+?3) + 1)))))) FROM affected a HAVING count(*) > 0",
            });
            plan.add(true, Yield::Answer, &[&nonce, &ids, &queue, &statuses, &key_id], &Sql {
                name: "change_tasks/answer",
                parameters: &["nonce", "ids", "queue", "statuses", "key_id"],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1), selected AS ( SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(+?2) n CROSS JOIN tasks t ON t.lease = +?3 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?4)) UNION ALL SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(+?4) s CROSS JOIN tasks t ON t.queue = +?3 AND t.status = s.value WHERE +?2 = '[]' ) SELECT EXISTS (SELECT 1 FROM marked) OR EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5) AS known, EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND +?3 >= prefix AND +?3 < prefix || x'f5') AS is_restoring, (SELECT count(*) FROM marked WHERE status != was) AS changed, EXISTS (SELECT 1 FROM selected) OR EXISTS (SELECT 1 FROM queue_deadlines WHERE queue = +?3 AND due_at <= (SELECT now FROM clock)) AS more",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Answer,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.one("change_tasks/answer")?,
            })
        }
    }
}

pub mod check_tasks {
    use super::types::*;

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub nonce: u64,
        pub prerequisites: Vec<&'a str>,
        pub queue: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let prerequisites = Param::json(self.prerequisites);
            let queue = Param::from(self.queue);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&queue, &prerequisites, &nonce, &key_id], &Sql {
                name: "check_tasks/refuse",
                parameters: &["queue", "prerequisites", "nonce", "key_id"],
                text: "WITH reasons (code, lease) AS ( SELECT iif(restore IS NULL, 'moved', 'restoring'), +?1 FROM closed WHERE +?1 >= prefix AND +?1 < prefix || x'f5' UNION ALL SELECT 'invalid_request', +?1 || value FROM json_each(+?2) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?1 || value) LIMIT 1 ) UPDATE refusal SET nonce = +?3, code = r.code, lease = r.lease, detail = NULL FROM reasons r WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?4) RETURNING code, lease, detail",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub refuse: Option<Refused>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                refuse: returned.optional("check_tasks/refuse")?,
            })
        }
    }
}

pub mod claim {
    use super::types::*;

    pub struct Params<'a> {
        pub above: Vec<&'a str>,
        pub holder: &'a str,
        pub is_full: bool,
        pub key_id: &'a str,
        pub limit: u64,
        pub nonce: u64,
        pub queue: Option<&'a str>,
        pub scope: Vec<&'a str>,
        pub secret_hashes: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let above = Param::json(self.above);
            let holder = Param::from(self.holder);
            let is_full = Param::from(self.is_full);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let nonce = Param::from(self.nonce);
            let queue = Param::from(self.queue);
            let scope = Param::json(self.scope);
            let secret_hashes = Param::json(self.secret_hashes);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&is_full, &queue, &holder, &scope, &limit, &nonce, &secret_hashes, &key_id, &above], &Sql {
                name: "claim/choose",
                parameters: &["is_full", "queue", "holder", "scope", "limit", "nonce", "secret_hashes", "key_id", "above"],
                text: "WITH reserved AS MATERIALIZED ( SELECT lease FROM queues q CROSS JOIN json_each(heads) h CROSS JOIN reservations v ON v.name = h.value CROSS JOIN tasks t ON lease = v.name WHERE +?1 AND q.name = +?2 AND holder = +?3 AND status IN ('ready', 'delayed') ORDER BY priority DESC, due_at, t.id ), front AS MATERIALIZED ( SELECT lease, EXISTS ( SELECT 1 FROM task_needs WHERE task = lease AND (is_taken OR reserved_for != +?3 OR NOT EXISTS (SELECT 1 FROM json_each(+?4) WHERE name >= value AND name < value || x'f5'))) AS is_held_back FROM (SELECT * FROM reserved UNION ALL SELECT * FROM ( SELECT lease FROM tasks WHERE queue = +?2 AND status = 'ready' AND rank < 2e9 AND lease NOT IN reserved ORDER BY rank, due_at, id LIMIT +?5)) ), free AS MATERIALIZED ( SELECT * FROM (SELECT names, sum(json_array_length(names)) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM front CROSS JOIN task_leases ON task = lease WHERE NOT is_held_back LIMIT +?5) WHERE total <= 256 ), need AS MATERIALIZED (SELECT total, value AS name FROM free CROSS JOIN json_each(names) WHERE key > 0), clash AS MATERIALIZED ( SELECT max(a.total, b.total) FROM need a CROSS JOIN need b WHERE a.total != b.total AND (a.name = b.name OR (a.name GLOB '*/' AND instr(b.name, a.name) = 1)) ) UPDATE counter SET nonce = +?6, offer = o.sets, offered_at = now, first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000) + min(o.count, json_array_length(+?7)) - 1 FROM (SELECT json_group_array(json(names)) AS sets, count(*) AS count FROM free WHERE total NOT IN clash) o, clock WHERE o.count > 0 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?8) AND NOT EXISTS ( SELECT 1 FROM json_each(+?7) WHERE EXISTS (SELECT 1 FROM grants WHERE secret_hash = value) OR EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = value AND key_id = +?8 AND lapses_at > now)) AND NOT EXISTS ( SELECT 1 FROM json_each(+?9) WHERE value IN (SELECT prefix FROM closed) OR EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name = value) OR EXISTS (SELECT 1 FROM reservations WHERE name = value AND holder != +?3) OR EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease = value LIMIT 64) WHERE ticket)) AND (+?1 OR NOT ( EXISTS (SELECT 1 FROM front WHERE is_held_back) OR (json_array_length(+?7) > 1 AND EXISTS (SELECT 1 FROM clash)) OR EXISTS (SELECT 1 FROM queue_deadlines WHERE queue = +?2 AND due_at <= now) OR EXISTS (SELECT 1 FROM tasks WHERE queue = +?2 AND lane IS NOT NULL) OR EXISTS (SELECT 1 FROM reservations WHERE name > +?2 AND name < +?2 || x'f5')))",
            });
            plan.statements
        }
    }
}

pub mod claimed {
    use super::types::*;

    pub struct Task {
        pub lease: String,
        pub queue: String,
        pub attempt: u64,
        pub max_attempts: u64,
        pub last_error: Option<String>,
        pub payload: Option<String>,
    }

    impl Row for Task {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                lease: columns.get("lease")?,
                queue: columns.get("queue")?,
                attempt: columns.get("attempt")?,
                max_attempts: columns.get("max_attempts")?,
                last_error: columns.get("last_error")?,
                payload: columns.get("payload")?,
            })
        }
    }

    pub struct Params<'a> {
        pub secret_hashes: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let secret_hashes = Param::json(self.secret_hashes);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&secret_hashes], &Sql {
                name: "claimed/tasks",
                parameters: &["secret_hashes"],
                text: "SELECT t.lease, t.queue, t.attempt, t.max_attempts, t.last_error, t.payload FROM json_each(+?1) s CROSS JOIN grants g ON g.secret_hash = s.value CROSS JOIN tasks t ON t.lease = g.lease WHERE t.token = g.token ORDER BY t.priority DESC, t.id",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub tasks: Vec<Task>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                tasks: returned.many("claimed/tasks")?,
            })
        }
    }
}

pub mod count {
    use super::types::*;

    pub struct Params {
        pub nonce: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&nonce], &Sql {
                name: "count/queues",
                parameters: &["nonce"],
                text: "WITH changed AS ( SELECT * FROM tasks WHERE +nonce = +?1 AND id IN ( SELECT t.id FROM (SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1)) CROSS JOIN tasks t USING (lease) UNION ALL SELECT id FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1 UNION ALL SELECT id FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT +?1 ORDER BY id DESC LIMIT 1), 0)) ) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL)) FROM changed WHERE status IS NOT was GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.statements
        }
    }
}

pub mod enqueue {
    use super::types::*;

    pub struct Added {
        pub lease: String,
    }

    impl Row for Added {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                lease: columns.get("lease")?,
            })
        }
    }

    pub struct Answer {
        pub known: bool,
        pub is_whole: bool,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                is_whole: columns.flag("is_whole")?,
            })
        }
    }

    #[derive(Serialize)]
    pub struct NewTask<'a> {
        pub id: &'a str,
        pub priority: i64,
        pub delay_ms: u64,
        pub max_attempts: u64,
        pub retry_ms: u64,
        pub after: Vec<&'a str>,
        pub with: Vec<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")] pub payload: Option<&'a str>,
    }

    pub struct Params<'a> {
        pub answers: bool,
        pub has_dependencies: bool,
        pub ids: Vec<&'a str>,
        pub key_id: &'a str,
        pub nonce: u64,
        pub principal: &'a str,
        pub queue: Option<&'a str>,
        pub tasks: Vec<NewTask<'a>>,
        pub write_key: Option<&'a str>,
        pub write_lease: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let ids = Param::json(self.ids);
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let queue = Param::from(self.queue);
            let tasks = Param::json(self.tasks);
            let write_key = Param::from(self.write_key);
            let write_lease = Param::from(self.write_lease);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&queue, &tasks, &nonce, &write_lease, &key_id, &write_key], &Sql {
                name: "enqueue/decide",
                parameters: &["queue", "tasks", "nonce", "write_lease", "key_id", "write_key"],
                text: "WITH new AS NOT MATERIALIZED ( SELECT +?1 || (value ->> 'id') AS lease, value ->> 'priority' AS priority, value ->> 'delay_ms' AS delay_ms, value ->> 'max_attempts' AS max_attempts, value ->> 'retry_ms' AS retry_ms, value -> 'after' AS after, value -> 'with' AS needs, value ->> 'payload' AS payload, EXISTS (SELECT 1 FROM json_each(task.value, '$.after') a WHERE NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = +?1 || a.value AND ended = 'completed')) AS waits FROM json_each(+?2) task ) INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, nonce, unblocks, prerequisites, names, payload) SELECT n.lease, +?1, CASE WHEN l.ended = 'completed' THEN 'completed' WHEN l.name IS NOT NULL THEN 'running' WHEN n.waits THEN 'blocked' ELSE iif(n.delay_ms > 0, 'delayed', 'ready') END, n.priority, (SELECT now FROM clock) + iif(l.name IS NULL, n.delay_ms, 0), l.name IS NOT NULL, n.max_attempts, n.retry_ms, l.token, +?3, l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = n.lease), json_array_length(n.after), iif(n.needs = '[]', NULL, '[' || json_quote(n.lease) || ',' || substr(n.needs, 2)), n.payload FROM new n LEFT JOIN lease_statuses l ON l.share = 0 AND l.name = n.lease AND (l.status = 'completed' OR (l.status = 'held' AND NOT n.waits AND n.needs = '[]')) WHERE NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?3) AND iif(+?4 IS NULL, EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5), EXISTS (SELECT 1 FROM state WHERE lease = +?4 AND key = +?6 AND nonce = +?3)) ON CONFLICT (lease) DO NOTHING RETURNING lease",
            });
            plan.add(self.has_dependencies, Yield::Nothing, &[&queue, &tasks, &nonce], &Sql {
                name: "enqueue/depend",
                parameters: &["queue", "tasks", "nonce"],
                text: "INSERT INTO dependencies (prerequisite, task) SELECT +?1 || a.value, t.id FROM json_each(+?2) n CROSS JOIN tasks t ON t.lease = +?1 || (n.value ->> 'id') CROSS JOIN json_each(n.value, '$.after') a WHERE t.nonce = +?3 AND t.was IS NULL AND NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = +?1 || a.value AND ended = 'completed') ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Ring, &[&nonce, &queue, &principal], &Sql {
                name: "enqueue/events",
                parameters: &["nonce", "queue", "principal"],
                text: "INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?1, (SELECT now FROM clock), 'enqueued', +?2, 0, '', +?3, NULL, json_object('count', count(*), 'tasks', json_group_array(substr(lease, length(+?2) + 1))) FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT +?1 ORDER BY id DESC LIMIT 1), 0) AND was IS NULL HAVING count(*) > 0 RETURNING at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.answers, Yield::Answer, &[&key_id, &ids, &queue], &Sql {
                name: "enqueue/answer",
                parameters: &["key_id", "ids", "queue"],
                text: "SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = +?1) AS known, NOT EXISTS (SELECT 1 FROM json_each(+?2) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?3 || value)) AS is_whole",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub decide: Vec<Added>,
        pub answer: Option<Answer>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                decide: returned.many("enqueue/decide")?,
                answer: returned.optional("enqueue/answer")?,
            })
        }
    }
}

pub mod follow {
    use super::types::*;

    pub struct Params<'a> {
        pub limit: u64,
        pub nonce: u64,
        pub ranges: Vec<Range<'a>>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let limit = Param::from(self.limit);
            let nonce = Param::from(self.nonce);
            let ranges = Param::json(self.ranges);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&ranges, &limit, &nonce, &step], &Sql {
                name: "follow/grants",
                parameters: &["ranges", "limit", "nonce", "step"],
                text: "WITH chosen (queue) AS NOT MATERIALIZED ( SELECT name FROM json_each(+?1) CROSS JOIN whole_queues ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT +?2 ), moved AS ( SELECT lease, false AS is_overdue FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?3 ORDER BY id DESC LIMIT 1) AND type NOT IN ('written', 'fenced') UNION ALL SELECT * FROM (SELECT lease, true FROM chosen CROSS JOIN tasks USING (queue) WHERE status = 'running' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT +?4) ), changes AS ( SELECT m.*, l.token, l.nonce, l.expires_at, l.ended, l.ended IS 'expired' AND NOT (l.provisional AND NOT EXISTS ( SELECT 1 FROM (SELECT type, token FROM events WHERE lease = l.name ORDER BY id DESC LIMIT 8) WHERE type = 'written' AND token = l.token)) AS is_charged FROM moved m CROSS JOIN leases l ON l.share = 0 AND l.name = m.lease ) UPDATE tasks AS t SET was = iif(t.nonce = +?3, t.was, t.status), nonce = +?3, token = c.token, lane = NULL, in_bulk = (c.is_overdue AND c.ended IS NOT NULL) OR (t.in_bulk AND t.nonce IS +?3), status = CASE WHEN c.ended IS NULL THEN 'running' WHEN c.ended = 'completed' THEN 'completed' WHEN c.is_charged THEN iif(t.attempt < t.max_attempts, 'delayed', 'failed') WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' ELSE 'ready' END, attempt = CASE WHEN c.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN c.ended = 'completed' OR c.is_charged THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN c.ended IS NULL THEN c.expires_at WHEN NOT c.is_charged THEN (SELECT now FROM clock) ELSE c.expires_at + (t.attempt < t.max_attempts) * min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)) END, last_error = iif(c.is_charged, 'The lease expired before the worker finished.', t.last_error), unblocks = c.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM changes c WHERE t.lease = c.lease AND (t.status = 'running' OR (c.ended IS NULL AND c.nonce = +?3) OR (t.status = 'completed') != (c.ended = 'completed'))",
            });
            plan.statements
        }
    }
}

pub mod lanes {
    use super::types::*;

    pub struct Moved {
        pub id: u64,
    }

    impl Row for Moved {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                id: columns.get("id")?,
            })
        }
    }

    pub struct Params<'a> {
        pub holder: &'a str,
        pub key_id: &'a str,
        pub limit: u64,
        pub max_lanes: u64,
        pub queue: Option<&'a str>,
        pub scope: Vec<&'a str>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let max_lanes = Param::from(self.max_lanes);
            let queue = Param::from(self.queue);
            let scope = Param::json(self.scope);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&holder, &scope, &queue, &step, &limit, &key_id], &Sql {
                name: "lanes/set_aside",
                parameters: &["holder", "scope", "queue", "step", "limit", "key_id"],
                text: "WITH unmet AS NOT MATERIALIZED ( SELECT task, lane FROM task_needs n WHERE is_taken OR reserved_for != +?1 OR (low = name AND NOT EXISTS (SELECT 1 FROM json_each(+?2) WHERE name >= value AND name < value || x'f5')) ), front AS NOT MATERIALIZED ( SELECT id, (SELECT lane FROM unmet WHERE task = t.lease) AS lane FROM tasks t WHERE queue = +?3 AND status = 'ready' AND rank < 2e9 ORDER BY rank, due_at, id LIMIT +?4 ), reach (number) AS ( SELECT number FROM (SELECT lane, count(*) OVER (ROWS UNBOUNDED PRECEDING) AS number FROM front) WHERE lane IS NULL LIMIT 1 OFFSET +?5 - 1 ) UPDATE tasks SET lane = f.lane FROM (SELECT * FROM front LIMIT coalesce((SELECT number FROM reach), +?4)) f WHERE tasks.id = f.id AND f.lane IS NOT NULL AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?6) RETURNING id",
            });
            plan.add(true, Yield::Nothing, &[&queue, &max_lanes, &key_id], &Sql {
                name: "lanes/find_heads",
                parameters: &["queue", "max_lanes", "key_id"],
                text: "WITH RECURSIVE lanes (lane) AS ( SELECT (SELECT min(lane) FROM tasks WHERE queue = +?1 AND lane > coalesce(last_lane, '')) FROM queues WHERE name = +?1 UNION ALL SELECT (SELECT min(lane) FROM tasks WHERE queue = +?1 AND lane > lanes.lane) FROM lanes WHERE lane IS NOT NULL LIMIT +?2 ), first (lease) AS ( SELECT (SELECT lease FROM tasks WHERE queue = +?1 AND lane = l.lane ORDER BY rank, due_at, id) FROM lanes l WHERE lane IS NOT NULL UNION SELECT lease FROM (SELECT name FROM reservations WHERE name > +?1 AND name < +?1 || x'f5' LIMIT 256) CROSS JOIN tasks ON lease = name WHERE +queue = +?1 ) UPDATE queues SET heads = n.heads, last_lane = n.last_lane FROM (SELECT (SELECT json_group_array(lease) FROM first) AS heads, (SELECT lane FROM lanes LIMIT 1 OFFSET +?2 - 1) AS last_lane) n WHERE name = +?1 AND (queues.heads != n.heads OR queues.last_lane IS NOT n.last_lane) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?3)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub set_aside: Vec<Moved>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                set_aside: returned.many("lanes/set_aside")?,
            })
        }
    }
}

pub mod list_tasks {
    use super::types::*;

    pub struct Blocker {
        pub id: String,
        pub status: String,
    }

    impl Row for Blocker {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                id: columns.get("id")?,
                status: columns.get("status")?,
            })
        }
    }

    pub struct Task {
        pub last_scanned: bool,
        pub fits: bool,
        pub position: String,
        pub lease: String,
        pub status: String,
        pub attempt: u64,
        pub max_attempts: u64,
        pub priority: i64,
        pub holder: Option<String>,
        pub token: Option<u64>,
        pub last_error: Option<String>,
        pub ready_at: Option<u64>,
        pub blocked_by: Vec<Blocker>,
        pub payload: Option<String>,
        pub value: Option<String>,
    }

    impl Row for Task {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                last_scanned: columns.flag("last_scanned")?,
                fits: columns.flag("fits")?,
                position: columns.get("position")?,
                lease: columns.get("lease")?,
                status: columns.get("status")?,
                attempt: columns.get("attempt")?,
                max_attempts: columns.get("max_attempts")?,
                priority: columns.get("priority")?,
                holder: columns.get("holder")?,
                token: columns.get("token")?,
                last_error: columns.get("last_error")?,
                ready_at: columns.get("ready_at")?,
                blocked_by: columns.rows("blocked_by")?,
                payload: columns.get("payload")?,
                value: columns.get("value")?,
            })
        }
    }

    pub struct Params<'a> {
        pub after_due: u64,
        pub after_id: u64,
        pub after_rank: i64,
        pub key: Option<&'a str>,
        pub limit: u64,
        pub max_bytes: u64,
        pub max_prerequisites: u64,
        pub max_scan: u64,
        pub queue: Option<&'a str>,
        pub ranges: Vec<Range<'a>>,
        pub status: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let after_due = Param::from(self.after_due);
            let after_id = Param::from(self.after_id);
            let after_rank = Param::from(self.after_rank);
            let key = Param::from(self.key);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_prerequisites = Param::from(self.max_prerequisites);
            let max_scan = Param::from(self.max_scan);
            let queue = Param::from(self.queue);
            let ranges = Param::json(self.ranges);
            let status = Param::from(self.status);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&ranges, &max_scan, &queue, &status, &after_rank, &after_due, &after_id, &limit, &key, &max_bytes, &max_prerequisites], &Sql {
                name: "list_tasks/page",
                parameters: &["ranges", "max_scan", "queue", "status", "after_rank", "after_due", "after_id", "limit", "key", "max_bytes", "max_prerequisites"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT t.id, t.queue FROM ranges r CROSS JOIN tasks t ON t.lease >= r.low AND t.lease < r.high LIMIT +?2 ), page AS MATERIALIZED ( SELECT id FROM scanned WHERE +queue = +?3 UNION ALL SELECT * FROM (SELECT id FROM tasks INDEXED BY tasks_in_order WHERE queue = +?3 AND status = +?4 AND (rank, due_at, id) > (+?5, +?6, +?7) ORDER BY rank, due_at, id LIMIT +?8 + 1) LIMIT +?8 + 1 ), found (id, last_scanned, bytes) AS MATERIALIZED ( SELECT p.id, false, sum(1000 + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(s.value), 0)) OVER (ROWS UNBOUNDED PRECEDING) FROM page p CROSS JOIN tasks t ON t.id = p.id LEFT JOIN state s ON s.lease = t.lease AND s.key = +?9 UNION ALL SELECT iif((SELECT count(*) FROM page) > +?8, NULL, (SELECT id FROM scanned LIMIT 1 OFFSET +?2 - 1)), true, 9e18 ) SELECT f.last_scanned, f.bytes <= +?10 AS fits, iif(+?4 IS NULL, t.lease, t.rank || ' ' || t.due_at || ' ' || t.id) AS position, t.lease, t.status, t.attempt, t.max_attempts, t.priority, l.holder, l.token, t.last_error, iif(t.status = 'delayed', t.due_at, NULL) AS ready_at, (SELECT json_group_array(json_object('id', substr(prerequisite, length(+?3) + 1), 'status', status)) FROM ( SELECT d.prerequisite, coalesce(p.status, 'purged') AS status FROM (SELECT prerequisite FROM dependencies WHERE t.status = 'blocked' AND task = t.id LIMIT +?11) d LEFT JOIN tasks p ON p.lease = d.prerequisite ORDER BY coalesce(p.status, 'purged') NOT IN ('failed', 'cancelled', 'purged') LIMIT 10)) AS blocked_by, iif(f.bytes <= +?10, t.payload, NULL) AS payload, iif(f.bytes <= +?10, s.value, NULL) AS value FROM found f CROSS JOIN tasks t ON t.id = f.id LEFT JOIN leases l ON l.share = 0 AND l.name = t.lease LEFT JOIN state s ON s.lease = t.lease AND s.key = +?9 ORDER BY f.bytes",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub page: Vec<Task>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                page: returned.many("list_tasks/page")?,
            })
        }
    }
}

pub mod outlook {
    use super::types::*;

    pub struct Outlook {
        pub known: bool,
        pub now: u64,
        pub used_for: Option<String>,
        pub is_withdrawn: bool,
        pub closed: Option<Code>,
        pub due_at: Option<u64>,
        pub has_more_lanes: bool,
        pub has_reservations: bool,
        pub reason: Option<Reason>,
        pub has_dead: bool,
        pub clears_at: Option<u64>,
        pub conflicts: Vec<Conflict>,
        pub blocked: u64,
        pub delayed: u64,
        pub ready: u64,
        pub running: u64,
        pub completed: u64,
        pub failed: u64,
        pub cancelled: u64,
    }

    impl Row for Outlook {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                now: columns.get("now")?,
                used_for: columns.get("used_for")?,
                is_withdrawn: columns.flag("is_withdrawn")?,
                closed: columns.get("closed")?,
                due_at: columns.get("due_at")?,
                has_more_lanes: columns.flag("has_more_lanes")?,
                has_reservations: columns.flag("has_reservations")?,
                reason: columns.get("reason")?,
                has_dead: columns.flag("has_dead")?,
                clears_at: columns.get("clears_at")?,
                conflicts: columns.rows("conflicts")?,
                blocked: columns.get("blocked")?,
                delayed: columns.get("delayed")?,
                ready: columns.get("ready")?,
                running: columns.get("running")?,
                completed: columns.get("completed")?,
                failed: columns.get("failed")?,
                cancelled: columns.get("cancelled")?,
            })
        }
    }

    pub struct Params<'a> {
        pub above: Vec<&'a str>,
        pub holder: &'a str,
        pub idles: bool,
        pub key_id: &'a str,
        pub max_scan: u64,
        pub nonce: u64,
        pub queue: Option<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub stay_ms: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let above = Param::json(self.above);
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let max_scan = Param::from(self.max_scan);
            let nonce = Param::from(self.nonce);
            let queue = Param::from(self.queue);
            let secret_hash = Param::from(self.secret_hash);
            let stay_ms = Param::from(self.stay_ms);
            let mut plan = Plan::default();
            plan.add(self.idles, Yield::Nothing, &[&queue, &stay_ms, &key_id, &secret_hash], &Sql {
                name: "outlook/idle",
                parameters: &["queue", "stay_ms", "key_id", "secret_hash"],
                text: "INSERT INTO idle_queues (name, lapses_at) SELECT +?1, now + +?2 FROM clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?3) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?4) ON CONFLICT (name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 10000",
            });
            plan.add(true, Yield::Answer, &[&above, &max_scan, &holder, &key_id, &secret_hash, &queue, &nonce], &Sql {
                name: "outlook/look",
                parameters: &["above", "max_scan", "holder", "key_id", "secret_hash", "queue", "nonce"],
                text: "WITH pauses AS MATERIALIZED ( SELECT * FROM ( SELECT 'held' AS reason, name, holder, shared, expires_at, meta, is_live FROM json_each(+?1) CROSS JOIN locks ON shared IN (0, 1) AND name = value LIMIT +?2) UNION ALL SELECT 'reserved', name, holder, false, expires_at, NULL, expires_at > (SELECT now FROM clock) FROM json_each(+?1) CROSS JOIN reservations ON name = value WHERE holder != +?3 ) SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = +?4) AS known, now, (SELECT request FROM grants WHERE secret_hash = +?5) AS used_for, EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = +?5 AND key_id = +?4 AND lapses_at > now) AS is_withdrawn, (SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE +?6 >= prefix AND +?6 < prefix || x'f5') AS closed, (SELECT due_at FROM queue_deadlines WHERE queue = +?6) AS due_at, q.last_lane IS NOT NULL AS has_more_lanes, EXISTS (SELECT 1 FROM (SELECT holder FROM reservations WHERE name > +?6 AND name < +?6 || x'f5' LIMIT 256) WHERE holder = +?3) AS has_reservations, coalesce((SELECT min(reason) FROM pauses WHERE is_live), (SELECT 'queued' FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease = value LIMIT 64) WHERE ticket))) AS reason, EXISTS (SELECT 1 FROM pauses WHERE NOT is_live) AS has_dead, (SELECT max(expires_at) FROM pauses WHERE is_live) AS clears_at, (SELECT json_group_array(json_object('lease', name, 'holder', holder, 'shared', shared, 'expires_at', expires_at, 'meta', meta)) FROM (SELECT * FROM pauses WHERE is_live ORDER BY reason, name)) AS conflicts, coalesce(blocked, 0) AS blocked, coalesce(delayed, 0) AS delayed, coalesce(ready, 0) AS ready, coalesce(running, 0) AS running, coalesce(completed, 0) AS completed, coalesce(failed, 0) AS failed, coalesce(cancelled, 0) AS cancelled FROM clock LEFT JOIN queues q ON q.name = +?6 WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?5 AND nonce = +?7)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub look: Option<Outlook>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                look: returned.optional("outlook/look")?,
            })
        }
    }
}

pub mod overdue {
    use super::types::*;

    pub struct Params<'a> {
        pub limit: u64,
        pub nonce: u64,
        pub ranges: Vec<Range<'a>>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let limit = Param::from(self.limit);
            let nonce = Param::from(self.nonce);
            let ranges = Param::json(self.ranges);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&ranges, &limit, &step, &nonce], &Sql {
                name: "overdue/record_dead",
                parameters: &["ranges", "limit", "step", "nonce"],
                text: "WITH chosen (queue) AS NOT MATERIALIZED ( SELECT name FROM json_each(+?1) CROSS JOIN whole_queues ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT +?2 ), overdue AS ( SELECT lease FROM chosen CROSS JOIN tasks USING (queue) WHERE status = 'running' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT +?3 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?4, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail FROM overdue o CROSS JOIN dead_locks d ON d.share = 0 AND d.via = o.lease RETURNING at, iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at) OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease ORDER BY name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.statements
        }
    }
}

pub mod put_back {
    use super::types::*;

    pub struct Moved {
        pub id: u64,
    }

    impl Row for Moved {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                id: columns.get("id")?,
            })
        }
    }

    pub struct Params<'a> {
        pub holder: &'a str,
        pub key_id: &'a str,
        pub limit: u64,
        pub queue: Option<&'a str>,
        pub scope: Vec<&'a str>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let queue = Param::from(self.queue);
            let scope = Param::json(self.scope);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&holder, &scope, &queue, &limit, &step, &key_id], &Sql {
                name: "put_back/tasks",
                parameters: &["holder", "scope", "queue", "limit", "step", "key_id"],
                text: "WITH unmet AS NOT MATERIALIZED ( SELECT task, lane FROM task_needs n WHERE is_taken OR reserved_for != +?1 OR (low = name AND NOT EXISTS (SELECT 1 FROM json_each(+?2) WHERE name >= value AND name < value || x'f5')) ), opened AS MATERIALIZED ( SELECT DISTINCT t.lane FROM queues CROSS JOIN json_each(heads) h CROSS JOIN tasks t ON t.lease = h.value WHERE name = +?3 AND t.lane IS NOT NULL AND NOT EXISTS (SELECT 1 FROM unmet WHERE task = t.lease AND lane = t.lane) ), next AS MATERIALIZED ( SELECT t.id, t.lane, t.rank, t.due_at, (SELECT lane FROM unmet WHERE task = t.lease) AS new_lane FROM opened o CROSS JOIN tasks t ON t.id IN ( SELECT id FROM tasks WHERE queue = +?3 AND lane = o.lane ORDER BY rank, due_at, id LIMIT +?4 + 16) LIMIT 3 * +?5 ) UPDATE tasks SET lane = n.new_lane FROM (SELECT *, sum(new_lane IS NULL) OVER (PARTITION BY lane ORDER BY rank, due_at, id) AS free FROM next) n WHERE tasks.id = n.id AND n.free <= +?4 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?6) RETURNING id",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub tasks: Vec<Moved>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                tasks: returned.many("put_back/tasks")?,
            })
        }
    }
}

pub mod queues {
    use super::types::*;

    pub struct Queue {
        pub queue: String,
        pub blocked: u64,
        pub delayed: u64,
        pub ready: u64,
        pub running: u64,
        pub completed: u64,
        pub failed: u64,
        pub cancelled: u64,
    }

    impl Row for Queue {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                queue: columns.get("queue")?,
                blocked: columns.get("blocked")?,
                delayed: columns.get("delayed")?,
                ready: columns.get("ready")?,
                running: columns.get("running")?,
                completed: columns.get("completed")?,
                failed: columns.get("failed")?,
                cancelled: columns.get("cancelled")?,
            })
        }
    }

    pub struct Params<'a> {
        pub limit: u64,
        pub ranges: Vec<Range<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let limit = Param::from(self.limit);
            let ranges = Param::json(self.ranges);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&ranges, &limit], &Sql {
                name: "queues/page",
                parameters: &["ranges", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(+?1) ) SELECT q.name AS queue, blocked, delayed, ready, running, completed, failed, cancelled FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high LIMIT +?2 + 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub page: Vec<Queue>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                page: returned.many("queues/page")?,
            })
        }
    }
}

pub mod remove_purged {
    use super::types::*;

    pub struct Params {
        pub nonce: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "remove_purged/dependencies",
                parameters: &["nonce"],
                text: "DELETE FROM dependencies WHERE task IN (SELECT id FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1 AND status = 'purged')",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "remove_purged/leases",
                parameters: &["nonce"],
                text: "DELETE FROM leases WHERE share = 0 AND ended IS NOT NULL AND name IN (SELECT lease FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1 AND status = 'purged')",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "remove_purged/reservations",
                parameters: &["nonce"],
                text: "DELETE FROM reservations WHERE name IN (SELECT lease FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1 AND status = 'purged')",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "remove_purged/queues",
                parameters: &["nonce"],
                text: "DELETE FROM queues WHERE name IN (SELECT queue FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1) AND blocked + delayed + ready + running + completed + failed + cancelled = 0",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "remove_purged/tasks",
                parameters: &["nonce"],
                text: "DELETE FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = +?1 AND status = 'purged'",
            });
            plan.statements
        }
    }
}

pub mod clean_up {
    use super::types::*;

    pub struct Left {
        pub more: bool,
    }

    impl Row for Left {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                more: columns.flag("more")?,
            })
        }
    }

    pub struct Params {
        pub events: u64,
        pub retention_ms: u64,
        pub rows: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let events = Param::from(self.events);
            let retention_ms = Param::from(self.retention_ms);
            let rows = Param::from(self.rows);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/note_endings",
                parameters: &[],
                text: "INSERT INTO endings (at, lease, token, secret_hash) SELECT at, lease, token, secret_hash FROM events WHERE id > (SELECT followed_from FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) AND secret_hash IS NOT NULL ORDER BY id",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/note_deletions",
                parameters: &[],
                text: "INSERT INTO deletions (lease, token, key) SELECT e.lease, e.token, deleted.value FROM (SELECT * FROM events WHERE id > (SELECT followed_from FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) AND type = 'written') e CROSS JOIN json_each(e.detail, '$.deleted') deleted WHERE true ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/tally",
                parameters: &[],
                text: "INSERT INTO tallies (type, total) SELECT type, count(*) FROM events WHERE id > (SELECT followed_from FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) GROUP BY +type ON CONFLICT (type) DO UPDATE SET total = total + excluded.total",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/reservations",
                parameters: &["rows"],
                text: "DELETE FROM reservations WHERE name IN (SELECT name FROM reservations WHERE expires_at <= (SELECT cleaned_at FROM upkeep) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/forget_markers",
                parameters: &["rows"],
                text: "DELETE FROM state WHERE (lease, key) IN ( SELECT s.lease, s.key FROM (SELECT d.* FROM due_endings CROSS JOIN deletions d USING (lease, token) LIMIT +?1) d CROSS JOIN state s ON s.lease = d.lease AND s.key = d.key WHERE s.token = d.token AND s.value IS NULL )",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/forget_deletions",
                parameters: &["rows"],
                text: "DELETE FROM deletions WHERE (lease, token, key) IN (SELECT d.lease, d.token, d.key FROM due_endings CROSS JOIN deletions d USING (lease, token) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/forget_grants",
                parameters: &[],
                text: "DELETE FROM grants WHERE (secret_hash, lease) IN ( SELECT g.secret_hash, g.lease FROM due_endings e CROSS JOIN grants g ON g.secret_hash = e.secret_hash AND g.lease = e.lease WHERE g.token = e.token )",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/forget_leases",
                parameters: &[],
                text: "DELETE FROM leases WHERE (share, name) IN ( SELECT l.share, l.name FROM due_endings e CROSS JOIN leases l ON l.share IN (0, e.token) AND l.name = e.lease WHERE l.token = e.token AND l.ended != 'completed' AND (l.shared OR NOT ( EXISTS (SELECT 1 FROM reservations WHERE name = l.name) OR EXISTS (SELECT 1 FROM tasks WHERE lease = l.name AND status = 'running'))) )",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/put_off",
                parameters: &[],
                text: "INSERT INTO endings (at, lease, token, secret_hash) SELECT (SELECT cleaned_at FROM upkeep), e.lease, e.token, e.secret_hash FROM due_endings e CROSS JOIN leases l ON l.share = 0 AND l.name = e.lease WHERE l.token = e.token AND l.ended != 'completed' AND NOT EXISTS (SELECT 1 FROM deletions WHERE lease = e.lease AND token = e.token)",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/forget_endings",
                parameters: &[],
                text: "DELETE FROM endings WHERE id IN (SELECT id FROM due_endings e WHERE NOT EXISTS (SELECT 1 FROM deletions WHERE lease = e.lease AND token = e.token))",
            });
            plan.add(true, Yield::Nothing, &[&events, &retention_ms], &Sql {
                name: "clean_up/move_anchor",
                parameters: &["events", "retention_ms"],
                text: "WITH reach (id) AS MATERIALIZED ( SELECT min((SELECT min(id) FROM events) + +?1, followed_to) FROM upkeep ) UPDATE events SET type = 'anchor', lease = '', token = 0, at = 0, holder = '', principal = '', secret_hash = NULL, detail = NULL WHERE type != 'anchor' AND id = coalesce( (SELECT id - 1 FROM events WHERE id <= (SELECT id FROM reach) AND at > (SELECT cleaned_at FROM upkeep) - +?2 ORDER BY id LIMIT 1), (SELECT id FROM reach))",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/trim",
                parameters: &[],
                text: "DELETE FROM events WHERE id < (SELECT max(id) FROM events WHERE lease = '')",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/waiters",
                parameters: &["rows"],
                text: "DELETE FROM waiters WHERE id IN (SELECT id FROM waiters WHERE id > (SELECT coalesce(waiters_from, 0) FROM upkeep) ORDER BY id LIMIT +?1 + 1) AND lapses_at <= (SELECT cleaned_at FROM upkeep)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/wants",
                parameters: &["rows"],
                text: "DELETE FROM wants WHERE (lease, list) IN ( SELECT lease, list FROM (SELECT * FROM wants WHERE lease > (SELECT coalesce(wants_from, '') FROM upkeep) ORDER BY lease LIMIT 2 * +?1) w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list) )",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/watchers",
                parameters: &["rows"],
                text: "DELETE FROM watchers WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM upkeep) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/idle_queues",
                parameters: &["rows"],
                text: "DELETE FROM idle_queues WHERE name IN (SELECT name FROM idle_queues WHERE lapses_at <= (SELECT cleaned_at FROM upkeep) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/withdrawals",
                parameters: &["rows"],
                text: "DELETE FROM withdrawals WHERE (secret_hash, key_id) IN ( SELECT secret_hash, key_id FROM withdrawals WHERE lapses_at <= (SELECT cleaned_at FROM upkeep) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/state_before",
                parameters: &["rows"],
                text: "DELETE FROM state_before WHERE (lease, key) IN ( SELECT lease, key FROM ( SELECT lease, key, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM (SELECT lease, key, coalesce(octet_length(value), 0) AS bytes FROM state_before LIMIT +?1)) WHERE total <= 16000000 )",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/keys",
                parameters: &["rows"],
                text: "DELETE FROM api_keys WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM upkeep) LIMIT +?1)",
            });
            plan.add(true, Yield::Answer, &[&retention_ms], &Sql {
                name: "clean_up/left",
                parameters: &["retention_ms"],
                text: "SELECT swept_name != '' OR followed_to < (SELECT max(id) FROM events) OR EXISTS (SELECT 1 FROM due_endings) OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - +?1, false) OR coalesce(waiters_to, wants_to) IS NOT NULL OR EXISTS (SELECT 1 FROM reservations WHERE expires_at <= cleaned_at) OR EXISTS (SELECT 1 FROM watchers WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM idle_queues WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM withdrawals WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM api_keys WHERE expires_at <= cleaned_at) OR EXISTS (SELECT 1 FROM state_before) AS more FROM upkeep",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub left: Left,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                left: returned.one("clean_up/left")?,
            })
        }
    }
}

pub mod recover {
    use super::types::*;

    pub struct Answer {
        pub revoked: u64,
        pub token_floor: u64,
        pub more: bool,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                revoked: columns.get("revoked")?,
                token_floor: columns.get("token_floor")?,
                more: columns.flag("more")?,
            })
        }
    }

    pub struct Params {
        pub nonce: u64,
        pub step: u64,
        pub token_floor: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let step = Param::from(self.step);
            let token_floor = Param::from(self.token_floor);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&token_floor], &Sql {
                name: "recover/decide",
                parameters: &["token_floor"],
                text: "UPDATE counter SET last_token = max(last_token, +?1), recovered_token = max(last_token, +?1)",
            });
            plan.add(true, Yield::Nothing, &[&nonce, &step], &Sql {
                name: "recover/record_dead",
                parameters: &["nonce", "step"],
                text: "INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?1, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail FROM (SELECT share, name FROM locks LIMIT +?2) l CROSS JOIN dead_locks d ON d.share = l.share AND d.via = l.name",
            });
            plan.add(true, Yield::Nothing, &[&step], &Sql {
                name: "recover/drop_reservations",
                parameters: &["step"],
                text: "DELETE FROM reservations WHERE name IN (SELECT name FROM reservations LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&step], &Sql {
                name: "recover/drop_places",
                parameters: &["step"],
                text: "DELETE FROM waiters WHERE id IN (SELECT id FROM waiters LIMIT +?1)",
            });
            plan.add(true, Yield::Answer, &[&nonce], &Sql {
                name: "recover/answer",
                parameters: &["nonce"],
                text: "WITH recorded AS ( SELECT count(*) AS ended, count(*) FILTER (WHERE type = 'revoked') AS revoked FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) SELECT revoked, last_token AS token_floor, EXISTS (SELECT 1 FROM locks LIMIT 1 OFFSET (SELECT ended FROM recorded)) OR EXISTS (SELECT 1 FROM reservations) OR EXISTS (SELECT 1 FROM waiters) AS more FROM counter, recorded",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Answer,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.one("recover/answer")?,
            })
        }
    }
}

pub mod sweep {
    use super::types::*;

    pub struct Params {
        pub events: u64,
        pub nonce: u64,
        pub rows: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let events = Param::from(self.events);
            let nonce = Param::from(self.nonce);
            let rows = Param::from(self.rows);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&rows, &nonce], &Sql {
                name: "sweep/record_dead",
                parameters: &["rows", "nonce"],
                text: "WITH swept AS ( SELECT shared, name, share FROM locks WHERE (shared, name, share) > (SELECT +swept_shared, +swept_name, +swept_share FROM upkeep) ORDER BY shared, name, share LIMIT +?1 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT DISTINCT +?2, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail FROM swept s CROSS JOIN dead_locks d ON d.share = s.share AND d.via = s.name",
            });
            plan.add(true, Yield::Nothing, &[&rows, &events], &Sql {
                name: "sweep/advance",
                parameters: &["rows", "events"],
                text: "WITH swept AS ( SELECT shared, name, share FROM locks WHERE (shared, name, share) > (SELECT +swept_shared, +swept_name, +swept_share FROM upkeep) ORDER BY shared, name, share LIMIT +?1 ), weighed AS ( SELECT id, sum(weight) OVER (ORDER BY id) AS weight FROM (SELECT id, 1 + coalesce(octet_length(detail), 0) / 128 AS weight FROM events WHERE id > (SELECT followed_to FROM upkeep) ORDER BY id LIMIT +?2) ) UPDATE upkeep SET (swept_shared, swept_name, swept_share) = ( SELECT coalesce(shared, 0), coalesce(name, ''), coalesce(share, 0) FROM (SELECT 1) LEFT JOIN (SELECT * FROM swept LIMIT 1 OFFSET +?1 - 1)), cleaned_at = (SELECT now FROM clock), waiters_from = waiters_to, waiters_to = (SELECT id FROM waiters WHERE id > coalesce(waiters_to, 0) ORDER BY id LIMIT 1 OFFSET +?1), wants_from = wants_to, wants_to = (SELECT lease FROM wants WHERE lease > coalesce(wants_to, '') ORDER BY lease LIMIT 1 OFFSET +?1), followed_from = followed_to, followed_to = coalesce((SELECT max(id) FROM weighed WHERE weight <= +?2), followed_to)",
            });
            plan.statements
        }
    }
}

pub mod attend {
    use super::types::*;

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub linger_ms: Option<u64>,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub stay_ms: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let linger_ms = Param::from(self.linger_ms);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let stay_ms = Param::from(self.stay_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&linger_ms, &stay_ms, &secret_hash, &request, &key_id], &Sql {
                name: "attend/place",
                parameters: &["linger_ms", "stay_ms", "secret_hash", "request", "key_id"],
                text: "UPDATE waiters SET lapses_at = now + coalesce(+?1, +?2), called_at = NULL FROM clock WHERE secret_hash = +?3 AND request = +?4 AND lapses_at > now AND lapses_at <= now + +?2 + 1000 AND (+?1 IS NOT NULL OR called_at IS NOT NULL OR lapses_at < now + +?2 - 1000) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5)",
            });
            plan.statements
        }
    }
}

pub mod call_next {
    use super::types::*;

    pub struct Left {
        pub is_live: bool,
    }

    impl Row for Left {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                is_live: columns.flag("is_live")?,
            })
        }
    }

    pub struct Params<'a> {
        pub departs: bool,
        pub key_id: &'a str,
        pub nonce: u64,
        pub request: &'a str,
        pub reserve_for: Option<&'a str>,
        pub scope: Vec<&'a str>,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let request = Param::from(self.request);
            let reserve_for = Param::from(self.reserve_for);
            let scope = Param::json(self.scope);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&secret_hash, &key_id, &request, &nonce, &scope, &reserve_for], &Sql {
                name: "call_next/call",
                parameters: &["secret_hash", "key_id", "request", "nonce", "scope", "reserve_for"],
                text: "WITH RECURSIVE departing AS NOT MATERIALIZED ( SELECT id, names FROM waiters t WHERE secret_hash = +?1 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?2) AND (lapses_at <= (SELECT now FROM clock) OR ( (request != +?3 OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?1) OR EXISTS (SELECT 1 FROM refusal WHERE nonce = +?4)) AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?5) WHERE n.key >= value AND n.key < value || x'f5')))) ), freed (name) AS ( SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?4 ORDER BY id DESC LIMIT 1) AND (secret_hash IS NOT NULL OR type = 'reserved') AND EXISTS (SELECT 1 FROM waiters) UNION ALL SELECT n.key FROM departing d CROSS JOIN json_each(d.names) n ), ranges (low, high) AS ( SELECT name, name || iif(name GLOB '*/', x'f5', x'01') FROM freed UNION SELECT rtrim(substr(low, 1, length(low) - 1), replace(low, '/', '')), rtrim(substr(low, 1, length(low) - 1), replace(low, '/', '')) || x'01' FROM ranges WHERE low GLOB '*/?*' LIMIT 16384 ), awaited AS MATERIALIZED (SELECT lease, list FROM ranges CROSS JOIN wants ON lease >= low AND lease < high LIMIT 2048), called (ticket, is_first) AS ( SELECT min((SELECT id FROM (SELECT id, lapses_at FROM waiters WHERE list = a.list ORDER BY id LIMIT 65) WHERE lapses_at > (SELECT now FROM clock) AND id NOT IN (SELECT id FROM departing))), true FROM awaited a GROUP BY lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?6 IS NOT NULL AND holder = +?6 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.departs, Yield::Answer, &[&secret_hash, &key_id, &request, &nonce, &scope], &Sql {
                name: "call_next/depart",
                parameters: &["secret_hash", "key_id", "request", "nonce", "scope"],
                text: "DELETE FROM waiters AS t WHERE secret_hash = +?1 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?2) AND (lapses_at <= (SELECT now FROM clock) OR ( (request != +?3 OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?1) OR EXISTS (SELECT 1 FROM refusal WHERE nonce = +?4)) AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?5) WHERE n.key >= value AND n.key < value || x'f5')))) RETURNING lapses_at > (SELECT now FROM clock) AS is_live",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub depart: Option<Left>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                depart: returned.optional("call_next/depart")?,
            })
        }
    }
}

pub mod go_ahead {
    use super::types::*;

    pub struct Params<'a> {
        pub holder: &'a str,
        pub key_id: &'a str,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub principal: &'a str,
        pub secret_hash: Option<&'a str>,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let principal = Param::from(self.principal);
            let secret_hash = Param::from(self.secret_hash);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&paths, &secret_hash, &holder, &principal, &task_names, &nonce, &key_id], &Sql {
                name: "go_ahead/mark",
                parameters: &["paths", "secret_hash", "holder", "principal", "task_names", "nonce", "key_id"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d ), ahead AS MATERIALIZED ( SELECT DISTINCT w.lease, w.list, w.shared, w.needs, w.ticket FROM (SELECT w.* FROM ranges r CROSS JOIN lines w ON w.lease >= r.low AND w.lease < r.high LIMIT 2048) w WHERE w.ticket < coalesce((SELECT id FROM waiters WHERE secret_hash = +?2), 9e18) AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_by_holder WHERE holder = +?3 AND ended IS NULL AND principal = +?4) AND NOT EXISTS (SELECT 1 FROM json_each(+?5) n CROSS JOIN tasks ON lease = n.value) ), blocked AS MATERIALIZED ( SELECT list FROM (SELECT DISTINCT list, shared, needs, ticket FROM ahead ORDER BY ticket LIMIT 64) a WHERE a.needs <= ( SELECT count(*) FROM waiters t CROSS JOIN json_each(t.names) n WHERE t.id = a.ticket AND EXISTS ( SELECT 1 FROM json_each(n.value) d WHERE EXISTS ( SELECT 1 FROM ( SELECT * FROM leases INDEXED BY leases_by_holder WHERE holder = +?3 AND ended IS NULL AND principal = +?4 AND name >= substr(n.key, 1, d.value) AND name < substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') LIMIT 256) WHERE expires_at > (SELECT now FROM clock) AND token > (SELECT recovered_token FROM counter) AND NOT (shared AND a.shared)))) ), first AS MATERIALIZED (SELECT * FROM ahead WHERE list IN blocked ORDER BY ticket LIMIT 64) UPDATE wants SET yields_to = +?6 WHERE (lease, list) IN ( SELECT lease, list FROM ahead a WHERE list IN blocked OR EXISTS (SELECT 1 FROM first b WHERE b.ticket < a.ticket AND NOT (a.shared AND b.shared) AND (b.lease = a.lease OR (b.lease GLOB '*/' AND instr(a.lease, b.lease) = 1))) ) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?7) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?2)",
            });
            plan.statements
        }
    }
}

pub mod join {
    use super::types::*;

    pub struct Params<'a> {
        pub holder: &'a str,
        pub joins: bool,
        pub key_id: &'a str,
        pub list: &'a str,
        pub needs: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub principal: &'a str,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub stay_ms: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let holder = Param::from(self.holder);
            let joins = Param::from(self.joins);
            let key_id = Param::from(self.key_id);
            let list = Param::from(self.list);
            let needs = Param::from(self.needs);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let principal = Param::from(self.principal);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let stay_ms = Param::from(self.stay_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&secret_hash, &request, &list, &holder, &principal, &stay_ms, &paths, &joins, &key_id, &nonce], &Sql {
                name: "join/place",
                parameters: &["secret_hash", "request", "list", "holder", "principal", "stay_ms", "paths", "joins", "key_id", "nonce"],
                text: "INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names) SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000), +?1, +?2, +?3, +?4, +?5, now, now + +?6, +?7 FROM clock WHERE (+?8 OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?1)) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?9) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?1) AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = +?10) ON CONFLICT (secret_hash) DO UPDATE SET lapses_at = excluded.lapses_at, called_at = NULL, names = excluded.names WHERE request = excluded.request",
            });
            plan.add(self.joins, Yield::Nothing, &[&list, &shared, &needs, &paths, &secret_hash], &Sql {
                name: "join/want",
                parameters: &["list", "shared", "needs", "paths", "secret_hash"],
                text: "INSERT INTO wants (lease, list, shared, needs) SELECT key, +?1, +?2, +?3 FROM json_each(+?4) WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?5 AND list = +?1) ON CONFLICT DO NOTHING",
            });
            plan.statements
        }
    }
}

pub mod leave {
    use super::types::*;

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub scope: Vec<&'a str>,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let scope = Param::json(self.scope);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&secret_hash, &key_id, &scope], &Sql {
                name: "leave/withdraw",
                parameters: &["secret_hash", "key_id", "scope"],
                text: "INSERT INTO withdrawals (secret_hash, key_id, lapses_at) SELECT +?1, +?2, now + 70000 FROM clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = +?2) AND NOT EXISTS ( SELECT 1 FROM waiters t WHERE secret_hash = +?1 AND lapses_at > now AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?3) WHERE n.key >= value AND n.key < value || x'f5'))) ON CONFLICT DO UPDATE SET lapses_at = excluded.lapses_at",
            });
            plan.statements
        }
    }
}

pub mod line {
    use super::types::*;

    pub struct Line {
        pub is_queued: bool,
        pub position: u64,
        pub waiting: Vec<Waiting>,
        pub clears_at: Option<u64>,
        pub called_at: Option<u64>,
        pub is_cluttered: bool,
    }

    impl Row for Line {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                is_queued: columns.flag("is_queued")?,
                position: columns.get("position")?,
                waiting: columns.rows("waiting")?,
                clears_at: columns.get("clears_at")?,
                called_at: columns.get("called_at")?,
                is_cluttered: columns.flag("is_cluttered")?,
            })
        }
    }

    pub struct Params<'a> {
        pub max_lists: u64,
        pub max_position: u64,
        pub nonce: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub request: &'a str,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let max_lists = Param::from(self.max_lists);
            let max_position = Param::from(self.max_position);
            let nonce = Param::from(self.nonce);
            let paths = Param::json(self.paths);
            let request = Param::from(self.request);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&paths, &task_names, &secret_hash, &request, &max_lists, &shared, &nonce, &max_position], &Sql {
                name: "line/ahead",
                parameters: &["paths", "task_names", "secret_hash", "request", "max_lists", "shared", "nonce", "max_position"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), place (id) AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?3 AND request = +?4 AND lapses_at > (SELECT now FROM clock) ), ahead AS MATERIALIZED ( SELECT list, min(lease) AS lease, ticket FROM ( SELECT w.* FROM ranges r CROSS JOIN lines w ON (w.lease, w.list) IN ( SELECT lease, list FROM wants WHERE lease >= r.low AND lease < r.high LIMIT +?5) WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) LIMIT 2048) WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND NOT (shared AND +?6) AND yields_to IS NOT +?7 GROUP BY list ), places AS MATERIALIZED ( SELECT t.id, a.lease, t.holder, t.since, t.lapses_at FROM ahead a CROSS JOIN waiters t ON t.list = a.list AND t.id < coalesce((SELECT id FROM place), 9e18) LIMIT +?8 ) SELECT count(*) > 0 AS is_queued, (SELECT count(*) + 1 FROM places WHERE lapses_at > (SELECT now FROM clock)) AS position, (SELECT json_group_array(json_object('lease', lease, 'holder', holder, 'since', since)) FROM (SELECT * FROM places WHERE lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 32)) AS waiting, min(max(t.lapses_at), (SELECT now FROM clock) + 10000) AS clears_at, min(t.called_at) AS called_at, min(t.lapses_at) <= (SELECT now FROM clock) AS is_cluttered FROM ahead a CROSS JOIN waiters t ON t.id = a.ticket WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?3)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub ahead: Option<Line>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                ahead: returned.optional("line/ahead")?,
            })
        }
    }
}

pub mod roll_call {
    use super::types::*;

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub notice_ms: u64,
        pub paths: Pairs<'a, Vec<u64>>,
        pub stalled_since: u64,
        pub task_names: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let notice_ms = Param::from(self.notice_ms);
            let paths = Param::json(self.paths);
            let stalled_since = Param::from(self.stalled_since);
            let task_names = Param::json(self.task_names);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&paths, &task_names, &stalled_since, &notice_ms, &key_id], &Sql {
                name: "roll_call/call",
                parameters: &["paths", "task_names", "stalled_since", "notice_ms", "key_id"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ), awaited AS (SELECT list FROM ranges CROSS JOIN wants ON lease >= low AND lease < high LIMIT 2048), line AS ( SELECT id, row_number() OVER (ORDER BY id) AS number FROM (SELECT id FROM waiters WHERE list IN awaited LIMIT 4096) ) UPDATE waiters SET lapses_at = min(lapses_at, max(+?3 + 10000, (SELECT now FROM clock) + +?4 + line.number)), called_at = NULL FROM line WHERE waiters.id = line.id AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?5) RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&paths, &task_names, &key_id], &Sql {
                name: "roll_call/note",
                parameters: &["paths", "task_names", "key_id"],
                text: "WITH ranges AS NOT MATERIALIZED ( SELECT n.key AS name, substr(n.key, 1, d.value) AS low, substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high FROM json_each(+?1) n CROSS JOIN json_each(n.value) d UNION ALL SELECT name, low, high FROM json_each(+?2) n CROSS JOIN task_ranges ON task = n.value WHERE name != task ) UPDATE wants SET roll_called_at = (SELECT now FROM clock) WHERE (lease, list) IN (SELECT lease, list FROM ranges CROSS JOIN wants ON lease >= low AND lease < high LIMIT 2048) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = +?3)",
            });
            plan.statements
        }
    }
}
