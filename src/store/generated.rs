// Generated from src/store/*.sql by `npm run generate`. Do not edit.

pub mod shared {
    pub(super) use crate::store::sql::prelude::*;

    #[derive(Serialize)]
    pub struct Caller<'a> {
        pub secret_hash: &'a str,
        pub request: &'a str,
        pub holder: &'a str,
        pub ttl_ms: u64,
        #[serde(skip_serializing_if = "Option::is_none")] pub meta: Option<&'a str>,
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
        pub same_request: bool,
        pub lease: String,
        pub token: u64,
        pub fault: Option<Code>,
        pub shared: bool,
        pub holder: Option<String>,
        pub principal: Option<String>,
        pub ttl_ms: Option<u64>,
        pub acquired_at: Option<u64>,
        pub expires_at: Option<u64>,
        pub remaining_ms: Option<u64>,
        pub previous: Option<String>,
    }

    impl Row for Granted {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                same_request: columns.flag("same_request")?,
                lease: columns.get("lease")?,
                token: columns.get("token")?,
                fault: columns.get("fault")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                principal: columns.get("principal")?,
                ttl_ms: columns.get("ttl_ms")?,
                acquired_at: columns.get("acquired_at")?,
                expires_at: columns.get("expires_at")?,
                remaining_ms: columns.get("remaining_ms")?,
                previous: columns.get("previous")?,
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

    #[derive(Serialize)]
    pub struct Range<'a> {
        pub start: &'a str,
        pub prefix: &'a str,
        pub exact: bool,
    }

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

pub mod acquire {
    use super::shared::*;

    pub struct Joined {
        pub id: u64,
    }

    impl Row for Joined {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                id: columns.get("id")?,
            })
        }
    }

    pub struct Task {
        pub lease: String,
        pub queue: String,
        pub attempt: u64,
        pub max_attempts: u64,
        pub names: Option<String>,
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
                names: columns.get("names")?,
                last_error: columns.get("last_error")?,
                payload: columns.get("payload")?,
            })
        }
    }

    pub struct Params<'a> {
        pub any: bool,
        pub callers: Vec<Caller<'a>>,
        pub departs: bool,
        pub first_wait: bool,
        pub has_tasks: bool,
        pub has_waited: bool,
        pub holder: &'a str,
        pub idles: bool,
        pub if_token: Option<u64>,
        pub is_brief: bool,
        pub is_full: bool,
        pub joins: bool,
        pub key_id: &'a str,
        pub limit: u64,
        pub list: &'a str,
        pub max_lists: u64,
        pub max_scan: u64,
        pub names: Vec<&'a str>,
        pub nonce: u64,
        pub principal: &'a str,
        pub queue: Option<&'a str>,
        pub queues: bool,
        pub request: &'a str,
        pub reserve_for: Option<&'a str>,
        pub scope: Vec<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub stay_ms: u64,
        pub takeover: bool,
        pub together: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let any = Param::from(self.any);
            let callers = Param::json(self.callers);
            let has_waited = Param::from(self.has_waited);
            let holder = Param::from(self.holder);
            let if_token = Param::from(self.if_token);
            let is_brief = Param::from(self.is_brief);
            let joins = Param::from(self.joins);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let list = Param::from(self.list);
            let max_lists = Param::from(self.max_lists);
            let max_scan = Param::from(self.max_scan);
            let names = Param::json(self.names);
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let queue = Param::from(self.queue);
            let request = Param::from(self.request);
            let reserve_for = Param::from(self.reserve_for);
            let scope = Param::json(self.scope);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let stay_ms = Param::from(self.stay_ms);
            let takeover = Param::from(self.takeover);
            let together = Param::from(self.together);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&callers, &secret_hash, &request, &holder, &takeover, &principal, &queue, &names, &key_id, &scope, &if_token, &shared, &any, &has_waited, &limit, &together, &max_scan, &max_lists, &nonce, &is_brief], &Sql {
                name: "acquire/decide",
                parameters: &["callers", "secret_hash", "request", "holder", "takeover", "principal", "queue", "names", "key_id", "scope", "if_token", "shared", "any", "has_waited", "limit", "together", "max_scan", "max_lists", "nonce", "is_brief"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?2 AND request = +?3 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases l WHERE (reserved_for = +?4 AND reserved_until > (SELECT now FROM clock)) OR (+?5 AND holder = +?4 AND principal = +?6 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT * FROM ( SELECT iif(c.restore IS NULL, 'moved', 'restoring'), coalesce(need.value, n.value, +?7) AS name FROM closed c LEFT JOIN json_each(+?8) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE (name >= c.prefix AND name < c.prefix || x'f5') OR (+?7 IS NULL AND substr(name, -1) = '/' AND c.prefix > name AND c.prefix < name || x'f5') UNION ALL SELECT 'secret_reused', NULL FROM (SELECT +?2 AS secret_hash) c WHERE (+?7 IS NOT NULL AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM waiters t WHERE t.secret_hash = c.secret_hash AND t.lapses_at > (SELECT now FROM clock) AND NOT NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?10) s WHERE n.key >= s.value AND n.key < s.value || x'f5')))) UNION ALL SELECT CASE WHEN l.ended = 'completed' THEN 'lease_completed' WHEN t.status IN ('blocked', 'failed', 'cancelled') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?11 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) THEN 'not_ready' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need WHERE NOT EXISTS ( SELECT 1 FROM json_each(+?10) s WHERE need.value >= s.value AND need.value < s.value || x'f5')) THEN 'forbidden' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed') THEN 'not_ready' END AS code, n.value FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value AND NOT +?12 WHERE (NOT +?13 OR +?10 != '[\"\"]') AND iif(+?13, code = 'forbidden', code IS NOT NULL) UNION ALL SELECT 'all_completed', NULL WHERE +?13 AND NOT EXISTS (SELECT 1 FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?11 THEN 'unknown_token' WHEN l.overtaken OR EXISTS ( WITH wanted (name) AS (SELECT value FROM json_each(+?8)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?11) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, n.value FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value WHERE +?11 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?14 AND NOT EXISTS (SELECT 1 FROM place) ), blocked_by_caller AS MATERIALIZED ( WITH wanted (name) AS ( SELECT coalesce(l.shares, l.name) FROM (SELECT * FROM leases INDEXED BY leases_by_holder WHERE holder = +?4 AND ended IS NULL LIMIT 1024) l WHERE l.principal = +?6 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), held AS ( SELECT low, high, max(EXISTS (SELECT 1 FROM leases l WHERE l.name = s.name AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))) AS is_exclusive FROM (SELECT * FROM span LIMIT 8192) s GROUP BY low, high ) SELECT w.list, w.shared, min(w.lease) AS lease, coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AS ticket FROM (SELECT w.*, h.is_exclusive FROM held h CROSS JOIN wants w ON w.lease >= h.low AND w.lease < h.high LIMIT 2048) w WHERE w.is_exclusive OR NOT w.shared GROUP BY w.list HAVING count(DISTINCT w.lease) >= w.needs AND ticket IS NOT NULL ORDER BY ticket LIMIT 2048 ), choice (names) AS ( SELECT (SELECT json_group_array(DISTINCT coalesce(need.value, n.value)) FROM json_each(+?8) n LEFT JOIN tasks t ON t.lease = n.value AND NOT +?12 LEFT JOIN json_each(t.names) need) WHERE NOT +?13 AND +?7 IS NULL UNION ALL SELECT * FROM ( SELECT coalesce(t.names, json_array(n.value)) FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value WHERE +?13 ORDER BY (l.reserved_for = +?4 AND l.reserved_until > (SELECT now FROM clock)) IS NOT true, l.token NULLS FIRST, n.key LIMIT 256) UNION ALL SELECT * FROM ( SELECT coalesce(t.names, json_array(t.lease)) FROM (SELECT * FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name > +?7 AND name < +?7 || x'f5' LIMIT 256) l CROSS JOIN tasks t ON t.lease = l.name WHERE l.reserved_for = +?4 AND l.reserved_until > (SELECT now FROM clock) AND t.queue = +?7 ORDER BY t.priority DESC, t.due_at, t.id LIMIT 256) UNION ALL SELECT * FROM ( SELECT coalesce(t.names, json_array(t.lease)) FROM tasks t INDEXED BY tasks_in_order WHERE t.queue = +?7 AND t.status = 'ready' AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease) ORDER BY t.rank, t.due_at, t.id LIMIT +?15 + iif(+?16, 0, 64)) LIMIT 512 ), free (names) AS ( SELECT c.names FROM choice c WHERE NOT EXISTS ( WITH needed (name) AS NOT MATERIALIZED (SELECT value FROM json_each(c.names)), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?12 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s WHERE ((s.name < ' ' OR s.high > s.low || x'02') AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT 1 OFFSET +?17)) OR EXISTS (SELECT 1 FROM leases l INDEXED BY leases_unended WHERE l.ended IS NULL AND l.name >= s.low AND l.name < s.high AND ((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND NOT (+?5 AND l.holder = +?4 AND l.principal = +?6 AND coalesce(l.shares, l.name) IN (SELECT name FROM needed)))) OR (EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL) AND (EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name >= s.low AND name < s.high LIMIT 1 OFFSET 256) OR EXISTS (SELECT 1 FROM leases l INDEXED BY leases_reserved WHERE l.reserved_for IS NOT NULL AND l.name >= s.low AND l.name < s.high AND (l.reserved_for != +?4 AND l.reserved_until > (SELECT now FROM clock))))) OR ((SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) AND EXISTS (SELECT 1 FROM (SELECT * FROM wants WHERE lease >= s.low AND lease < s.high LIMIT +?18) w WHERE (NOT (+?12 AND w.shared) AND coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) < coalesce((SELECT id FROM place), 9e18) AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name) AND w.list NOT IN (SELECT list FROM blocked_by_caller) AND NOT EXISTS ( SELECT 1 FROM (SELECT * FROM blocked_by_caller LIMIT 16) b WHERE b.ticket < coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AND NOT (b.shared AND w.shared) AND (EXISTS (SELECT 1 FROM wants WHERE lease = w.lease AND list = b.list) OR (substr(b.lease, -1) = '/' AND w.lease > b.lease AND w.lease < b.lease || x'f5')))))) OR (+?7 IS NOT NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix >= s.low AND prefix < s.high)) OR (s.low = s.name AND s.name > ' ' AND (EXISTS (SELECT 1 FROM leases WHERE name = s.name AND ended = 'completed') OR (json_array_length(c.names) > 1 AND NOT EXISTS (SELECT 1 FROM json_each(+?10) WHERE s.name >= value AND s.name < value || x'f5')) OR EXISTS (SELECT 1 FROM tasks t WHERE t.lease = s.name AND NOT +?12 AND (t.status NOT IN ('ready', 'delayed', 'running') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?11 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) OR (t.status = 'running' AND NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = t.lease AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))))))) ) LIMIT +?15 ), member AS MATERIALIZED ( SELECT f.number, f.total, n.key AS position, n.value AS name FROM (SELECT names, count(*) OVER so_far - 1 AS number, sum(json_array_length(names)) OVER so_far AS total FROM free WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) f CROSS JOIN json_each(f.names) n WHERE +?15 = 1 OR f.total <= 256 ), clash (total) AS ( SELECT max(a.total, b.total) FROM member a CROSS JOIN member b WHERE +?15 > 1 AND a.position > 0 AND a.total != b.total AND (a.name = b.name OR (substr(a.name, -1) = '/' AND b.name > a.name AND b.name < a.name || x'f5') OR (substr(b.name, -1) = '/' AND a.name > b.name AND a.name < b.name || x'f5')) ) INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce) SELECT c.secret_hash, m.name, (SELECT max(last_token + 1, now * 1000) FROM counter, clock) + c.number, c.holder, c.request, (SELECT now FROM clock), +?19 FROM callers c CROSS JOIN member m ON NOT +?16 OR m.number = c.number WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?9) AND NOT EXISTS (SELECT 1 FROM callers CROSS JOIN grants USING (secret_hash)) AND NOT EXISTS (SELECT 1 FROM final_refusal) AND (+?15 = 1 OR m.total NOT IN clash) AND NOT (+?20 AND ( EXISTS (SELECT 1 FROM json_each(+?8) n CROSS JOIN tasks t ON t.lease = n.value) OR EXISTS (SELECT 1 FROM callers c WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = c.secret_hash) OR (+?16 AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM grants p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE p.secret_hash = c.secret_hash AND l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))))) AND (NOT +?16 OR ( NOT EXISTS (SELECT 1 FROM clash) AND NOT EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name > +?7 AND name < +?7 || x'f5') AND (SELECT count(*) FROM member WHERE position = 0) = (SELECT count(*) FROM (SELECT 1 FROM tasks WHERE queue = +?7 AND status = 'ready' LIMIT +?15))))",
            });
            plan.add(self.is_full, Yield::Nothing, &[&nonce, &secret_hash, &request, &key_id], &Sql {
                name: "acquire/expire_replayed",
                parameters: &["nonce", "secret_hash", "request", "key_id"],
                text: "UPDATE leases AS l SET ended = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, revoked = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'revoked', nonce = +?1 WHERE name IN ( SELECT l.name FROM grants p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE p.secret_hash = +?2 AND p.request = +?3 AND p.nonce != +?1 AND l.token = p.token AND l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?4) )",
            });
            plan.add(true, Yield::Ring, &[&callers, &nonce, &shared, &takeover, &holder, &principal, &secret_hash], &Sql {
                name: "acquire/events",
                parameters: &["callers", "nonce", "shared", "takeover", "holder", "principal", "secret_hash"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), granted AS NOT MATERIALIZED ( SELECT g.*, c.ttl_ms, c.meta FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash WHERE g.nonce = +?2 ), needed (name) AS NOT MATERIALIZED (SELECT lease FROM granted), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?3 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), displaced AS ( SELECT DISTINCT coalesce(l.shares, l.name) AS lease, l.token, l.holder, l.principal, l.secret_hash, l.expires_at, l.expires_at > (SELECT acquired_at FROM granted) AS is_revoked FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL UNION ALL SELECT shares, token, holder, principal, secret_hash, expires_at, expires_at > (SELECT acquired_at FROM granted) FROM (SELECT * FROM leases INDEXED BY leases_by_holder WHERE +?3 AND +?4 AND holder = +?5 AND ended IS NULL LIMIT 10000) WHERE principal = +?6 AND shares IN (SELECT name FROM needed) ), happened AS ( SELECT l.ended, p.lease, l.token, l.holder, l.principal, l.secret_hash, iif(l.revoked, json_object('reason', 'recover'), json_object('expires_at', l.expires_at)) FROM grants p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE p.secret_hash = +?7 AND p.nonce != +?2 AND l.nonce = +?2 UNION ALL SELECT iif(is_revoked, 'revoked', 'expired'), lease, token, holder, principal, secret_hash, iif(is_revoked, json_object('reason', iif(token > (SELECT recovered_token FROM counter), 'takeover', 'recover')), json_object('expires_at', expires_at)) FROM displaced UNION ALL SELECT 'acquired', lease, token, holder, +?6, NULL, json_object('expires_at', acquired_at + ttl_ms, 'mode', iif(+?3, 'shared', NULL)) FROM granted ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&callers, &nonce, &shared], &Sql {
                name: "acquire/displace",
                parameters: &["callers", "nonce", "shared"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), granted AS NOT MATERIALIZED ( SELECT g.*, c.ttl_ms, c.meta FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash WHERE g.nonce = +?2 ), recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?2 ORDER BY id DESC LIMIT 1) ), wanted (name) AS (SELECT lease FROM granted WHERE NOT +?3), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), marked (name, type) AS ( SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease), p.type FROM recorded p WHERE p.type != 'acquired' UNION ALL SELECT l.name, NULL FROM span s CROSS JOIN leases l ON l.name = s.low WHERE s.low != s.name AND NOT l.overtaken ) UPDATE leases SET ended = coalesce(ended, m.type), revoked = revoked OR m.type IS 'revoked', overtaken = overtaken OR NOT +?3 FROM (SELECT name, max(type) AS type FROM marked WHERE EXISTS (SELECT 1 FROM granted) GROUP BY name) m WHERE leases.name = m.name AND (+?3 OR m.name NOT IN (SELECT lease FROM granted))",
            });
            plan.add(true, Yield::Nothing, &[&callers, &nonce, &shared, &principal], &Sql {
                name: "acquire/install",
                parameters: &["callers", "nonce", "shared", "principal"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), granted AS NOT MATERIALIZED ( SELECT g.*, c.ttl_ms, c.meta FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash WHERE g.nonce = +?2 ) INSERT INTO leases (name, shares, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, meta, previous) SELECT iif(+?3, char(1) || g.lease || char(1) || g.token, g.lease), iif(+?3, g.lease, NULL), g.token, g.secret_hash, g.holder, +?4, g.ttl_ms, g.acquired_at, g.acquired_at + g.ttl_ms, g.meta, (SELECT json_object('holder', holder, 'token', token, 'ended', coalesce(ended, iif(expires_at > g.acquired_at, 'revoked', 'expired'))) FROM leases WHERE name = g.lease) FROM granted g WHERE true ON CONFLICT (name) DO UPDATE SET token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder, principal = excluded.principal, ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at, expires_at = excluded.expires_at, meta = excluded.meta, previous = excluded.previous, ended = NULL, revoked = 0, reopened = 0, overtaken = 0, reserved_for = NULL, reserved_until = NULL",
            });
            plan.add(true, Yield::Nothing, &[&callers, &nonce], &Sql {
                name: "acquire/raise_counter",
                parameters: &["callers", "nonce"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), granted AS NOT MATERIALIZED ( SELECT g.*, c.ttl_ms, c.meta FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash WHERE g.nonce = +?2 ) UPDATE counter SET last_token = g.token FROM (SELECT max(token) AS token FROM granted) g WHERE g.token IS NOT NULL",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&nonce], &Sql {
                name: "acquire/move_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced')) UPDATE tasks AS t SET was = t.status, nonce = +?1, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(self.has_tasks, Yield::Ring, &[&nonce], &Sql {
                name: "acquire/count_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = +?1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(self.departs, Yield::Ring, &[&secret_hash, &request, &holder, &takeover, &principal, &queue, &names, &key_id, &scope, &if_token, &shared, &any, &has_waited, &reserve_for], &Sql {
                name: "acquire/call_next",
                parameters: &["secret_hash", "request", "holder", "takeover", "principal", "queue", "names", "key_id", "scope", "if_token", "shared", "any", "has_waited", "reserve_for"],
                text: "WITH place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?1 AND request = +?2 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases l WHERE (reserved_for = +?3 AND reserved_until > (SELECT now FROM clock)) OR (+?4 AND holder = +?3 AND principal = +?5 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT * FROM ( SELECT iif(c.restore IS NULL, 'moved', 'restoring'), coalesce(need.value, n.value, +?6) AS name FROM closed c LEFT JOIN json_each(+?7) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE (name >= c.prefix AND name < c.prefix || x'f5') OR (+?6 IS NULL AND substr(name, -1) = '/' AND c.prefix > name AND c.prefix < name || x'f5') UNION ALL SELECT 'secret_reused', NULL FROM (SELECT +?1 AS secret_hash) c WHERE (+?6 IS NOT NULL AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?8 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM waiters t WHERE t.secret_hash = c.secret_hash AND t.lapses_at > (SELECT now FROM clock) AND NOT NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?9) s WHERE n.key >= s.value AND n.key < s.value || x'f5')))) UNION ALL SELECT CASE WHEN l.ended = 'completed' THEN 'lease_completed' WHEN t.status IN ('blocked', 'failed', 'cancelled') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?10 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) THEN 'not_ready' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need WHERE NOT EXISTS ( SELECT 1 FROM json_each(+?9) s WHERE need.value >= s.value AND need.value < s.value || x'f5')) THEN 'forbidden' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed') THEN 'not_ready' END AS code, n.value FROM json_each(+?7) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value AND NOT +?11 WHERE (NOT +?12 OR +?9 != '[\"\"]') AND iif(+?12, code = 'forbidden', code IS NOT NULL) UNION ALL SELECT 'all_completed', NULL WHERE +?12 AND NOT EXISTS (SELECT 1 FROM json_each(+?7) n LEFT JOIN leases l ON l.name = n.value WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?10 THEN 'unknown_token' WHEN l.overtaken OR EXISTS ( WITH wanted (name) AS (SELECT value FROM json_each(+?7)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?10) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, n.value FROM json_each(+?7) n LEFT JOIN leases l ON l.name = n.value WHERE +?10 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?13 AND NOT EXISTS (SELECT 1 FROM place) ), departing AS NOT MATERIALIZED ( SELECT id, names FROM waiters t WHERE secret_hash = +?1 AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?8) AND (lapses_at <= (SELECT now FROM clock) OR (NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?9) s WHERE n.key >= s.value AND n.key < s.value || x'f5')) AND (request != +?2 OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?1) OR EXISTS (SELECT 1 FROM final_refusal)))) ), changed (name) AS (SELECT n.key FROM departing d CROSS JOIN json_each(d.names) n), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?1), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?14 IS NOT NULL AND holder = +?14 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.departs, Yield::Nothing, &[&secret_hash, &request, &holder, &takeover, &principal, &queue, &names, &key_id, &scope, &if_token, &shared, &any, &has_waited], &Sql {
                name: "acquire/dequeue",
                parameters: &["secret_hash", "request", "holder", "takeover", "principal", "queue", "names", "key_id", "scope", "if_token", "shared", "any", "has_waited"],
                text: "WITH place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?1 AND request = +?2 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases l WHERE (reserved_for = +?3 AND reserved_until > (SELECT now FROM clock)) OR (+?4 AND holder = +?3 AND principal = +?5 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT * FROM ( SELECT iif(c.restore IS NULL, 'moved', 'restoring'), coalesce(need.value, n.value, +?6) AS name FROM closed c LEFT JOIN json_each(+?7) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE (name >= c.prefix AND name < c.prefix || x'f5') OR (+?6 IS NULL AND substr(name, -1) = '/' AND c.prefix > name AND c.prefix < name || x'f5') UNION ALL SELECT 'secret_reused', NULL FROM (SELECT +?1 AS secret_hash) c WHERE (+?6 IS NOT NULL AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?8 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM waiters t WHERE t.secret_hash = c.secret_hash AND t.lapses_at > (SELECT now FROM clock) AND NOT NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?9) s WHERE n.key >= s.value AND n.key < s.value || x'f5')))) UNION ALL SELECT CASE WHEN l.ended = 'completed' THEN 'lease_completed' WHEN t.status IN ('blocked', 'failed', 'cancelled') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?10 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) THEN 'not_ready' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need WHERE NOT EXISTS ( SELECT 1 FROM json_each(+?9) s WHERE need.value >= s.value AND need.value < s.value || x'f5')) THEN 'forbidden' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed') THEN 'not_ready' END AS code, n.value FROM json_each(+?7) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value AND NOT +?11 WHERE (NOT +?12 OR +?9 != '[\"\"]') AND iif(+?12, code = 'forbidden', code IS NOT NULL) UNION ALL SELECT 'all_completed', NULL WHERE +?12 AND NOT EXISTS (SELECT 1 FROM json_each(+?7) n LEFT JOIN leases l ON l.name = n.value WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?10 THEN 'unknown_token' WHEN l.overtaken OR EXISTS ( WITH wanted (name) AS (SELECT value FROM json_each(+?7)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?10) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, n.value FROM json_each(+?7) n LEFT JOIN leases l ON l.name = n.value WHERE +?10 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?13 AND NOT EXISTS (SELECT 1 FROM place) ), departing AS NOT MATERIALIZED ( SELECT id, names FROM waiters t WHERE secret_hash = +?1 AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?8) AND (lapses_at <= (SELECT now FROM clock) OR (NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?9) s WHERE n.key >= s.value AND n.key < s.value || x'f5')) AND (request != +?2 OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?1) OR EXISTS (SELECT 1 FROM final_refusal)))) ) DELETE FROM waiters WHERE id IN (SELECT id FROM departing)",
            });
            plan.add(self.queues, Yield::Answer, &[&callers, &secret_hash, &request, &holder, &takeover, &principal, &queue, &names, &key_id, &scope, &if_token, &shared, &any, &has_waited, &list, &stay_ms, &joins, &is_brief, &together], &Sql {
                name: "acquire/enqueue",
                parameters: &["callers", "secret_hash", "request", "holder", "takeover", "principal", "queue", "names", "key_id", "scope", "if_token", "shared", "any", "has_waited", "list", "stay_ms", "joins", "is_brief", "together"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?2 AND request = +?3 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases l WHERE (reserved_for = +?4 AND reserved_until > (SELECT now FROM clock)) OR (+?5 AND holder = +?4 AND principal = +?6 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT * FROM ( SELECT iif(c.restore IS NULL, 'moved', 'restoring'), coalesce(need.value, n.value, +?7) AS name FROM closed c LEFT JOIN json_each(+?8) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE (name >= c.prefix AND name < c.prefix || x'f5') OR (+?7 IS NULL AND substr(name, -1) = '/' AND c.prefix > name AND c.prefix < name || x'f5') UNION ALL SELECT 'secret_reused', NULL FROM (SELECT +?2 AS secret_hash) c WHERE (+?7 IS NOT NULL AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM waiters t WHERE t.secret_hash = c.secret_hash AND t.lapses_at > (SELECT now FROM clock) AND NOT NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?10) s WHERE n.key >= s.value AND n.key < s.value || x'f5')))) UNION ALL SELECT CASE WHEN l.ended = 'completed' THEN 'lease_completed' WHEN t.status IN ('blocked', 'failed', 'cancelled') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?11 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) THEN 'not_ready' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need WHERE NOT EXISTS ( SELECT 1 FROM json_each(+?10) s WHERE need.value >= s.value AND need.value < s.value || x'f5')) THEN 'forbidden' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed') THEN 'not_ready' END AS code, n.value FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value AND NOT +?12 WHERE (NOT +?13 OR +?10 != '[\"\"]') AND iif(+?13, code = 'forbidden', code IS NOT NULL) UNION ALL SELECT 'all_completed', NULL WHERE +?13 AND NOT EXISTS (SELECT 1 FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?11 THEN 'unknown_token' WHEN l.overtaken OR EXISTS ( WITH wanted (name) AS (SELECT value FROM json_each(+?8)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?11) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, n.value FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value WHERE +?11 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?14 AND NOT EXISTS (SELECT 1 FROM place) ) INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names) SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000), +?2, +?3, +?15, +?4, +?6, now, now + +?16, (SELECT json_group_object(value, json_array(length(value))) FROM json_each(+?8)) FROM clock WHERE (+?17 OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2)) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?9) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?2) AND NOT EXISTS (SELECT 1 FROM final_refusal) AND NOT (+?18 AND ( EXISTS (SELECT 1 FROM json_each(+?8) n CROSS JOIN tasks t ON t.lease = n.value) OR EXISTS (SELECT 1 FROM callers c WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = c.secret_hash) OR (+?19 AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM grants p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE p.secret_hash = c.secret_hash AND l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))))) ON CONFLICT (secret_hash) DO UPDATE SET lapses_at = iif(+?14, max(lapses_at, excluded.lapses_at), excluded.lapses_at), called_at = NULL WHERE NOT +?14 OR called_at IS NOT NULL OR lapses_at < excluded.lapses_at - 1000 RETURNING id",
            });
            plan.add(self.first_wait, Yield::Nothing, &[&list, &shared, &any, &names, &secret_hash], &Sql {
                name: "acquire/want",
                parameters: &["list", "shared", "any", "names", "secret_hash"],
                text: "INSERT INTO wants (lease, list, shared, needs) SELECT value, +?1, +?2, iif(+?3, json_array_length(+?4), 1) FROM json_each(+?4) WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?5 AND list = +?1) ON CONFLICT DO NOTHING",
            });
            plan.add(self.idles, Yield::Nothing, &[&queue, &stay_ms, &key_id, &secret_hash], &Sql {
                name: "acquire/idle",
                parameters: &["queue", "stay_ms", "key_id", "secret_hash"],
                text: "INSERT INTO idle_queues (name, lapses_at) SELECT +?1, now + +?2 FROM clock WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?4) ON CONFLICT (name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 10000",
            });
            plan.add(true, Yield::Answer, &[&callers, &key_id, &nonce], &Sql {
                name: "acquire/answer",
                parameters: &["callers", "key_id", "nonce"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) AS known, p.nonce = +?3 AS applied, p.request = c.request AS same_request, p.lease, p.token, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || replace(l.ended, 'failed', 'released') END AS fault, l.shares IS NOT NULL AS shared, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous FROM callers c CROSS JOIN grants p ON p.secret_hash = c.secret_hash LEFT JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease)",
            });
            plan.add(self.has_tasks, Yield::Answer, &[&callers], &Sql {
                name: "acquire/tasks",
                parameters: &["callers"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ) SELECT t.lease, t.queue, t.attempt, t.max_attempts, t.names, t.last_error, t.payload FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash CROSS JOIN tasks t ON t.lease = g.lease WHERE t.token = g.token ORDER BY t.priority DESC, t.id",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub enqueue: Option<Joined>,
        pub answer: Vec<Granted>,
        pub tasks: Vec<Task>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                enqueue: returned.optional("acquire/enqueue")?,
                answer: returned.many("acquire/answer")?,
                tasks: returned.many("acquire/tasks")?,
            })
        }
    }
}

pub mod backup {
    use super::shared::*;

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
        pub copies_leases: bool,
        pub copies_tasks: bool,
        pub copies_values: bool,
        pub follows: bool,
        pub from: &'a str,
        pub key: &'a str,
        pub limit: u64,
        pub lists_keys: bool,
        pub max_bytes: u64,
        pub max_keys: u64,
        pub position: u64,
        pub prefix: &'a str,
        pub scope: Vec<&'a str>,
        pub seen_id: u64,
        pub seen_nonce: u64,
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
            let scope = Param::json(self.scope);
            let seen_id = Param::from(self.seen_id);
            let seen_nonce = Param::from(self.seen_nonce);
            let taken_at = Param::from(self.taken_at);
            let task = Param::from(self.task);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&prefix, &seen_id, &seen_nonce, &position], &Sql {
                name: "backup/source",
                parameters: &["prefix", "seen_id", "seen_nonce", "position"],
                text: "WITH overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5'), barred AS NOT MATERIALIZED ( SELECT * FROM closed_around UNION ALL SELECT * FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5' AND (restore IS NOT NULL OR (clearing AND prefix = +?1)) ) SELECT now, e.id, e.nonce, last_token, rewrites, EXISTS (SELECT 1 FROM events WHERE id = +?2 AND nonce = +?3) AND (SELECT min(id) FROM events) < CAST(+?4 AS INTEGER) / 1024 AS is_continuous, coalesce((SELECT max(rowid) FROM state), 0) + coalesce((SELECT max(id) FROM tasks), 0) AS estimate, EXISTS (SELECT 1 FROM closed WHERE prefix = +?1) AND NOT EXISTS (SELECT 1 FROM overlapping) AS is_closed, (SELECT prefix FROM barred) AS barred, (SELECT restore IS NOT NULL FROM barred) AS is_restoring, (SELECT json_group_array(prefix) FROM closed WHERE prefix > +?1 AND prefix < +?1 || x'f5') AS moved FROM counter, clock, (SELECT id, nonce FROM events ORDER BY id DESC LIMIT 1) e",
            });
            plan.add(self.copies_leases, Yield::Answer, &[&from, &prefix, &limit, &max_bytes], &Sql {
                name: "backup/leases",
                parameters: &["from", "prefix", "limit", "max_bytes"],
                text: "WITH named (position, kind, lease, key, purge, is_beyond) AS ( SELECT row_number() OVER (ORDER BY name), 'lease', name, NULL, NULL, false FROM (SELECT name FROM leases WHERE name >= max(+?1, ' ') AND name < +?2 || x'f5' ORDER BY name LIMIT +?3 + 1) ), weighed AS MATERIALIZED ( SELECT n.*, l.name, t.id AS task_id, s.rowid AS value_id, NOT n.is_beyond AND row_number() OVER upto <= +?3 AND sum(300 + coalesce(octet_length(n.lease || coalesce(n.key, '')), 0) + coalesce(octet_length(l.meta), 0) + coalesce(octet_length(s.value), 0) + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0) + coalesce(min(512 * t.prerequisites, 1000000), 0)) OVER upto <= +?4 AS fits FROM named n LEFT JOIN leases l ON l.name = iif(n.kind IN ('lease', 'both', 'reopened'), n.lease, NULL) LEFT JOIN tasks t ON t.lease = iif(n.kind IN ('task', 'both', 'reopened'), n.lease, NULL) LEFT JOIN state s ON s.lease = n.lease AND s.key = n.key WINDOW upto AS (ORDER BY n.position, n.is_beyond ROWS UNBOUNDED PRECEDING) ) SELECT w.fits, w.position, w.lease, w.key, w.purge, w.kind = 'reopened' AND EXISTS (SELECT 1 FROM queues WHERE name = rtrim(w.lease, replace(w.lease, '/', ''))) AS rereads_tasks, (SELECT json_object('lease', name, 'token', token, 'secret_hash', secret_hash, 'holder', holder, 'principal', principal, 'ttl_ms', ttl_ms, 'acquired_at', acquired_at, 'ended', coalesce(ended, 'revoked'), 'expires_at', iif(ended IS NULL, min(expires_at, (SELECT now FROM clock)), expires_at), 'previous', previous, 'meta', meta) FROM leases WHERE w.fits AND name = w.name) AS lease_record, w.task_id, (SELECT json_object('lease', lease, 'status', status, 'priority', priority, 'due_at', due_at, 'attempt', attempt, 'max_attempts', max_attempts, 'retry_ms', retry_ms, 'token', token, 'prerequisites', prerequisites, 'names', json(names), 'last_error', last_error, 'payload', payload) FROM tasks WHERE w.fits AND id = w.task_id) AS task_record, (SELECT json_group_array(substr(prerequisite, length(rtrim(w.lease, replace(w.lease, '/', ''))) + 1)) FROM dependencies WHERE w.fits AND task = w.task_id) AS after, s.token, s.seq, s.holder, s.written_at, s.value FROM weighed w LEFT JOIN state s ON s.rowid = iif(w.fits, w.value_id, NULL) WHERE w.position <= coalesce((SELECT min(position) FROM weighed WHERE NOT fits), 9e18) ORDER BY w.position, w.is_beyond",
            });
            plan.add(self.copies_values, Yield::Answer, &[&from, &key, &prefix, &limit, &max_bytes], &Sql {
                name: "backup/values",
                parameters: &["from", "key", "prefix", "limit", "max_bytes"],
                text: "WITH named (position, kind, lease, key, purge, is_beyond) AS ( SELECT row_number() OVER (ORDER BY lease, key), 'value', lease, key, NULL, false FROM (SELECT lease, key FROM state WHERE (lease, key) >= (+?1, +?2) AND lease < +?3 || x'f5' ORDER BY lease, key LIMIT +?4 + 1) ), weighed AS MATERIALIZED ( SELECT n.*, l.name, t.id AS task_id, s.rowid AS value_id, NOT n.is_beyond AND row_number() OVER upto <= +?4 AND sum(300 + coalesce(octet_length(n.lease || coalesce(n.key, '')), 0) + coalesce(octet_length(l.meta), 0) + coalesce(octet_length(s.value), 0) + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0) + coalesce(min(512 * t.prerequisites, 1000000), 0)) OVER upto <= +?5 AS fits FROM named n LEFT JOIN leases l ON l.name = iif(n.kind IN ('lease', 'both', 'reopened'), n.lease, NULL) LEFT JOIN tasks t ON t.lease = iif(n.kind IN ('task', 'both', 'reopened'), n.lease, NULL) LEFT JOIN state s ON s.lease = n.lease AND s.key = n.key WINDOW upto AS (ORDER BY n.position, n.is_beyond ROWS UNBOUNDED PRECEDING) ) SELECT w.fits, w.position, w.lease, w.key, w.purge, w.kind = 'reopened' AND EXISTS (SELECT 1 FROM queues WHERE name = rtrim(w.lease, replace(w.lease, '/', ''))) AS rereads_tasks, (SELECT json_object('lease', name, 'token', token, 'secret_hash', secret_hash, 'holder', holder, 'principal', principal, 'ttl_ms', ttl_ms, 'acquired_at', acquired_at, 'ended', coalesce(ended, 'revoked'), 'expires_at', iif(ended IS NULL, min(expires_at, (SELECT now FROM clock)), expires_at), 'previous', previous, 'meta', meta) FROM leases WHERE w.fits AND name = w.name) AS lease_record, w.task_id, (SELECT json_object('lease', lease, 'status', status, 'priority', priority, 'due_at', due_at, 'attempt', attempt, 'max_attempts', max_attempts, 'retry_ms', retry_ms, 'token', token, 'prerequisites', prerequisites, 'names', json(names), 'last_error', last_error, 'payload', payload) FROM tasks WHERE w.fits AND id = w.task_id) AS task_record, (SELECT json_group_array(substr(prerequisite, length(rtrim(w.lease, replace(w.lease, '/', ''))) + 1)) FROM dependencies WHERE w.fits AND task = w.task_id) AS after, s.token, s.seq, s.holder, s.written_at, s.value FROM weighed w LEFT JOIN state s ON s.rowid = iif(w.fits, w.value_id, NULL) WHERE w.position <= coalesce((SELECT min(position) FROM weighed WHERE NOT fits), 9e18) ORDER BY w.position, w.is_beyond",
            });
            plan.add(self.copies_tasks, Yield::Answer, &[&prefix, &task, &limit, &max_bytes], &Sql {
                name: "backup/tasks",
                parameters: &["prefix", "task", "limit", "max_bytes"],
                text: "WITH named (position, kind, lease, key, purge, is_beyond) AS ( SELECT id, iif(lease >= +?1 AND lease < +?1 || x'f5', 'task', NULL), lease, NULL, NULL, false FROM tasks WHERE id >= +?2 ORDER BY id LIMIT +?3 + 1 ), weighed AS MATERIALIZED ( SELECT n.*, l.name, t.id AS task_id, s.rowid AS value_id, NOT n.is_beyond AND row_number() OVER upto <= +?3 AND sum(300 + coalesce(octet_length(n.lease || coalesce(n.key, '')), 0) + coalesce(octet_length(l.meta), 0) + coalesce(octet_length(s.value), 0) + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0) + coalesce(min(512 * t.prerequisites, 1000000), 0)) OVER upto <= +?4 AS fits FROM named n LEFT JOIN leases l ON l.name = iif(n.kind IN ('lease', 'both', 'reopened'), n.lease, NULL) LEFT JOIN tasks t ON t.lease = iif(n.kind IN ('task', 'both', 'reopened'), n.lease, NULL) LEFT JOIN state s ON s.lease = n.lease AND s.key = n.key WINDOW upto AS (ORDER BY n.position, n.is_beyond ROWS UNBOUNDED PRECEDING) ) SELECT w.fits, w.position, w.lease, w.key, w.purge, w.kind = 'reopened' AND EXISTS (SELECT 1 FROM queues WHERE name = rtrim(w.lease, replace(w.lease, '/', ''))) AS rereads_tasks, (SELECT json_object('lease', name, 'token', token, 'secret_hash', secret_hash, 'holder', holder, 'principal', principal, 'ttl_ms', ttl_ms, 'acquired_at', acquired_at, 'ended', coalesce(ended, 'revoked'), 'expires_at', iif(ended IS NULL, min(expires_at, (SELECT now FROM clock)), expires_at), 'previous', previous, 'meta', meta) FROM leases WHERE w.fits AND name = w.name) AS lease_record, w.task_id, (SELECT json_object('lease', lease, 'status', status, 'priority', priority, 'due_at', due_at, 'attempt', attempt, 'max_attempts', max_attempts, 'retry_ms', retry_ms, 'token', token, 'prerequisites', prerequisites, 'names', json(names), 'last_error', last_error, 'payload', payload) FROM tasks WHERE w.fits AND id = w.task_id) AS task_record, (SELECT json_group_array(substr(prerequisite, length(rtrim(w.lease, replace(w.lease, '/', ''))) + 1)) FROM dependencies WHERE w.fits AND task = w.task_id) AS after, s.token, s.seq, s.holder, s.written_at, s.value FROM weighed w LEFT JOIN state s ON s.rowid = iif(w.fits, w.value_id, NULL) WHERE w.position <= coalesce((SELECT min(position) FROM weighed WHERE NOT fits), 9e18) ORDER BY w.position, w.is_beyond",
            });
            plan.add(self.follows, Yield::Answer, &[&position, &limit, &prefix, &max_bytes], &Sql {
                name: "backup/changes",
                parameters: &["position", "limit", "prefix", "max_bytes"],
                text: "WITH mentioned AS MATERIALIZED ( SELECT e.id * 1024 + coalesce(j.key, 0) AS position, CASE e.type WHEN 'written' THEN 'value' WHEN 'reopened' THEN 'reopened' WHEN 'fenced' THEN NULL ELSE 'both' END AS kind, e.lease || iif(e.token > 0, '', iif(j.type = 'object', json_extract(j.value, '$.id'), j.value)) AS lease, iif(e.type = 'written', j.value, NULL) AS key, iif(j.type = 'object', j.value, NULL) AS purge FROM events e LEFT JOIN json_each(e.detail, iif(e.type = 'written', '$.keys', '$.tasks')) j WHERE e.id >= CAST(+?1 AS INTEGER) / 1024 AND e.id * 1024 + coalesce(j.key, 0) >= +?1 ORDER BY e.id LIMIT 8 * +?2 + 1 ), named (position, kind, lease, key, purge, is_beyond) AS ( SELECT min(position), kind, lease, key, purge, false FROM mentioned WHERE kind IS NOT NULL AND lease >= +?3 AND lease < +?3 || x'f5' GROUP BY kind, lease, key, purge UNION ALL SELECT max(position), NULL, NULL, NULL, NULL, true FROM mentioned HAVING count(*) > 8 * +?2 ), weighed AS MATERIALIZED ( SELECT n.*, l.name, t.id AS task_id, s.rowid AS value_id, NOT n.is_beyond AND row_number() OVER upto <= +?2 AND sum(300 + coalesce(octet_length(n.lease || coalesce(n.key, '')), 0) + coalesce(octet_length(l.meta), 0) + coalesce(octet_length(s.value), 0) + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0) + coalesce(min(512 * t.prerequisites, 1000000), 0)) OVER upto <= +?4 AS fits FROM named n LEFT JOIN leases l ON l.name = iif(n.kind IN ('lease', 'both', 'reopened'), n.lease, NULL) LEFT JOIN tasks t ON t.lease = iif(n.kind IN ('task', 'both', 'reopened'), n.lease, NULL) LEFT JOIN state s ON s.lease = n.lease AND s.key = n.key WINDOW upto AS (ORDER BY n.position, n.is_beyond ROWS UNBOUNDED PRECEDING) ) SELECT w.fits, w.position, w.lease, w.key, w.purge, w.kind = 'reopened' AND EXISTS (SELECT 1 FROM queues WHERE name = rtrim(w.lease, replace(w.lease, '/', ''))) AS rereads_tasks, (SELECT json_object('lease', name, 'token', token, 'secret_hash', secret_hash, 'holder', holder, 'principal', principal, 'ttl_ms', ttl_ms, 'acquired_at', acquired_at, 'ended', coalesce(ended, 'revoked'), 'expires_at', iif(ended IS NULL, min(expires_at, (SELECT now FROM clock)), expires_at), 'previous', previous, 'meta', meta) FROM leases WHERE w.fits AND name = w.name) AS lease_record, w.task_id, (SELECT json_object('lease', lease, 'status', status, 'priority', priority, 'due_at', due_at, 'attempt', attempt, 'max_attempts', max_attempts, 'retry_ms', retry_ms, 'token', token, 'prerequisites', prerequisites, 'names', json(names), 'last_error', last_error, 'payload', payload) FROM tasks WHERE w.fits AND id = w.task_id) AS task_record, (SELECT json_group_array(substr(prerequisite, length(rtrim(w.lease, replace(w.lease, '/', ''))) + 1)) FROM dependencies WHERE w.fits AND task = w.task_id) AS after, s.token, s.seq, s.holder, s.written_at, s.value FROM weighed w LEFT JOIN state s ON s.rowid = iif(w.fits, w.value_id, NULL) WHERE w.position <= coalesce((SELECT min(position) FROM weighed WHERE NOT fits), 9e18) ORDER BY w.position, w.is_beyond",
            });
            plan.add(self.lists_keys, Yield::Answer, &[&scope, &taken_at, &from, &max_keys], &Sql {
                name: "backup/keys",
                parameters: &["scope", "taken_at", "from", "max_keys"],
                text: "SELECT name, iif((k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?1) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))) AND coalesce(created_at <= +?2, true), json_object('id', id, 'name', name, 'role', role, 'prefixes', json(prefixes), 'created_at', created_at, 'created_by', created_by, 'expires_at', expires_at), NULL) AS record FROM api_keys k WHERE name >= +?3 ORDER BY name LIMIT +?4 + 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub source: Source,
        pub leases: Vec<Item>,
        pub values: Vec<Item>,
        pub tasks: Vec<Item>,
        pub changes: Vec<Item>,
        pub keys: Vec<KeyItem>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                source: returned.one("backup/source")?,
                leases: returned.many("backup/leases")?,
                values: returned.many("backup/values")?,
                tasks: returned.many("backup/tasks")?,
                changes: returned.many("backup/changes")?,
                keys: returned.many("backup/keys")?,
            })
        }
    }
}

pub mod change_tasks {
    use super::shared::*;

    pub struct Answer {
        pub known: bool,
        pub changed: u64,
        pub more: bool,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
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
        pub reserve_for: Option<&'a str>,
        pub retries: bool,
        pub secret_hash: Option<&'a str>,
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
            let reserve_for = Param::from(self.reserve_for);
            let secret_hash = Param::from(self.secret_hash);
            let statuses = Param::json(self.statuses);
            let mut plan = Plan::default();
            plan.add(self.retries, Yield::Nothing, &[&ids, &queue, &statuses, &key_id], &Sql {
                name: "change_tasks/retry",
                parameters: &["ids", "queue", "statuses", "key_id"],
                text: "WITH selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ) UPDATE tasks SET was = status, uncounted = true, attempt = iif(status = 'delayed', attempt, 0), due_at = (SELECT now FROM clock), status = iif(EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id), 'blocked', 'ready') WHERE id IN (SELECT id FROM selected) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?4)",
            });
            plan.add(self.cancels, Yield::Nothing, &[&ids, &queue, &statuses, &key_id], &Sql {
                name: "change_tasks/cancel",
                parameters: &["ids", "queue", "statuses", "key_id"],
                text: "WITH selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ) UPDATE tasks SET was = status, uncounted = true, status = 'cancelled', due_at = (SELECT now FROM clock) WHERE id IN (SELECT id FROM selected) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?4)",
            });
            plan.add(self.purges, Yield::Nothing, &[&ids, &queue, &statuses, &key_id], &Sql {
                name: "change_tasks/begin_purge",
                parameters: &["ids", "queue", "statuses", "key_id"],
                text: "WITH selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ) UPDATE tasks SET was = status, uncounted = true WHERE id = (SELECT id FROM selected WHERE NOT unblocks) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?4)",
            });
            plan.add(self.purges, Yield::Nothing, &[&ids, &queue, &statuses], &Sql {
                name: "change_tasks/purge_state",
                parameters: &["ids", "queue", "statuses"],
                text: "WITH selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ), purgeable AS NOT MATERIALIZED ( SELECT id, lease, EXISTS (SELECT 1 FROM leases WHERE name = s.lease AND ended IS NULL) AS is_held FROM selected s WHERE NOT unblocks AND EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) ) DELETE FROM state WHERE rowid IN ( SELECT id FROM ( SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM (SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM purgeable p CROSS JOIN state s ON s.lease = p.lease WHERE NOT p.is_held LIMIT 4000)) WHERE total <= 32000000 )",
            });
            plan.add(self.purges, Yield::Nothing, &[&ids, &queue, &statuses], &Sql {
                name: "change_tasks/purge",
                parameters: &["ids", "queue", "statuses"],
                text: "WITH selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ), purgeable AS NOT MATERIALIZED ( SELECT id, lease, EXISTS (SELECT 1 FROM leases WHERE name = s.lease AND ended IS NULL) AS is_held FROM selected s WHERE NOT unblocks AND EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) ) UPDATE tasks SET was = status, uncounted = true, status = 'purged' WHERE id IN (SELECT id FROM purgeable p WHERE is_held OR NOT EXISTS (SELECT 1 FROM state WHERE lease = p.lease))",
            });
            plan.add(true, Yield::Ring, &[&ids, &queue, &statuses, &action, &principal, &nonce], &Sql {
                name: "change_tasks/events",
                parameters: &["ids", "queue", "statuses", "action", "principal", "nonce"],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status != was), selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ), purgeable AS NOT MATERIALIZED ( SELECT id, lease, EXISTS (SELECT 1 FROM leases WHERE name = s.lease AND ended IS NULL) AS is_held FROM selected s WHERE NOT unblocks AND EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) ), affected (lease, is_changed) AS NOT MATERIALIZED ( SELECT lease, true FROM marked UNION ALL SELECT * FROM (SELECT lease, false FROM purgeable WHERE +?4 = 'purged' AND NOT is_held LIMIT 1) ), happened AS ( SELECT DISTINCT 'revoked', l.name, l.token, l.holder, +?5, l.secret_hash, json_object('reason', 'cancelled') FROM marked t CROSS JOIN json_each(coalesce(t.names, json_array(t.lease))) n CROSS JOIN leases l ON l.name = n.value WHERE t.was = 'running' AND l.token = t.token AND l.ended IS NULL UNION ALL SELECT +?4, +?2, 0, '', +?5, NULL, json_object('count', sum(is_changed), 'tasks', json_group_array(json(iif( +?4 = 'purged', json_object('id', substr(a.lease, length(+?2) + 1), 'met', NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = a.lease), 'below', (SELECT min(key) FROM state WHERE lease = a.lease)), json_quote(substr(a.lease, length(+?2) + 1)))))) FROM affected a HAVING count(*) > 0 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?6, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(self.cancels, Yield::Nothing, &[&nonce], &Sql {
                name: "change_tasks/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(self.cancels, Yield::Ring, &[&nonce, &secret_hash, &reserve_for], &Sql {
                name: "change_tasks/wake",
                parameters: &["nonce", "secret_hash", "reserve_for"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed (name) AS (SELECT lease FROM recorded WHERE type NOT IN ('written', 'fenced') AND token > 0), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?3 IS NOT NULL AND holder = +?3 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Ring, &[], &Sql {
                name: "change_tasks/count",
                parameters: &[],
                text: "WITH changed AS (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Answer, &[&ids, &queue, &statuses, &key_id], &Sql {
                name: "change_tasks/answer",
                parameters: &["ids", "queue", "statuses", "key_id"],
                text: "WITH selected AS MATERIALIZED ( SELECT id, lease, unblocks FROM ( SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?1) n CROSS JOIN tasks t ON t.lease = +?2 || n.value WHERE +t.status IN (SELECT value FROM json_each(+?3)) UNION ALL SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names FROM json_each(+?3) s CROSS JOIN tasks t ON t.queue = +?2 AND t.status = s.value WHERE +?1 = '[]' LIMIT 1000)) WHERE work <= 12000 ), marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status != was) SELECT EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) OR EXISTS (SELECT 1 FROM live_keys WHERE id = +?4) AS known, (SELECT count(*) FROM marked) AS changed, EXISTS (SELECT 1 FROM selected) AS more",
            });
            plan.add(self.purges, Yield::Nothing, &[], &Sql {
                name: "change_tasks/purge_dependencies",
                parameters: &[],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status != was) DELETE FROM dependencies WHERE task IN (SELECT id FROM marked)",
            });
            plan.add(self.purges, Yield::Nothing, &[], &Sql {
                name: "change_tasks/purge_leases",
                parameters: &[],
                text: "WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status != was) DELETE FROM leases WHERE name IN (SELECT lease FROM marked) AND ended IS NOT NULL",
            });
            plan.add(self.purges, Yield::Nothing, &[], &Sql {
                name: "change_tasks/purge_tasks",
                parameters: &[],
                text: "DELETE FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status = 'purged'",
            });
            plan.add(self.purges, Yield::Nothing, &[&queue], &Sql {
                name: "change_tasks/purge_queue",
                parameters: &["queue"],
                text: "DELETE FROM queues WHERE name = +?1 AND blocked + delayed + ready + running + completed + failed + cancelled = 0",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "change_tasks/unmark",
                parameters: &[],
                text: "UPDATE tasks INDEXED BY tasks_uncounted SET uncounted = false WHERE uncounted = 1",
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

pub mod check {
    use super::shared::*;

    pub struct Answer {
        pub known: bool,
        pub lease: String,
        pub fault: Option<Code>,
        pub shared: bool,
        pub holder: Option<String>,
        pub remaining_ms: Option<u64>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                lease: columns.get("lease")?,
                fault: columns.get("fault")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                remaining_ms: columns.get("remaining_ms")?,
            })
        }
    }

    pub struct Params<'a> {
        pub presented: Vec<Presented<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let presented = Param::json(self.presented);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&presented], &Sql {
                name: "check/answer",
                parameters: &["presented"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, p.lease, coalesce(CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || replace(l.ended, 'failed', 'released') END, 'lease_' || nullif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, 'held')) AS fault, l.shares IS NOT NULL AS shared, l.holder, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms FROM presented p LEFT JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) ORDER BY p.place",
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
                answer: returned.many("check/answer")?,
            })
        }
    }
}

pub mod clean_up {
    use super::shared::*;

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
        pub memory_ms: u64,
        pub nonce: u64,
        pub retention_ms: u64,
        pub rows: u64,
    }

    impl Params {
        pub fn plan(self) -> Vec<Statement> {
            let events = Param::from(self.events);
            let memory_ms = Param::from(self.memory_ms);
            let nonce = Param::from(self.nonce);
            let retention_ms = Param::from(self.retention_ms);
            let rows = Param::from(self.rows);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&rows, &nonce], &Sql {
                name: "clean_up/sweep",
                parameters: &["rows", "nonce"],
                text: "WITH unended AS ( SELECT * FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter) ORDER BY name LIMIT +?1 ), happened AS ( SELECT CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, coalesce(l.shares, l.name), l.token, l.holder, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', l.principal, 'root'), l.secret_hash, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', json_object('expires_at', l.expires_at), json_object('reason', 'recover')) FROM unended l WHERE NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&rows, &events], &Sql {
                name: "clean_up/advance",
                parameters: &["rows", "events"],
                text: "WITH unended AS ( SELECT * FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter) ORDER BY name LIMIT +?1 ), weighed AS ( SELECT id, sum(weight) OVER (ORDER BY id) AS weight FROM (SELECT id, 1 + coalesce(octet_length(detail), 0) / 128 AS weight FROM events WHERE id > (SELECT followed_to FROM counter) ORDER BY id LIMIT +?2) ) UPDATE counter SET swept_lease = (SELECT iif(count(*) = +?1, max(name), '') FROM unended), cleaned_at = (SELECT now FROM clock), waiters_from = waiters_to, waiters_to = (SELECT id FROM waiters WHERE id > coalesce(waiters_to, 0) ORDER BY id LIMIT 1 OFFSET +?1), wants_from = wants_to, wants_to = (SELECT lease FROM wants WHERE lease > coalesce(wants_to, '') ORDER BY lease LIMIT 1 OFFSET +?1), reserved_from = reserved_to, reserved_to = (SELECT name FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name > coalesce(reserved_to, '') ORDER BY name LIMIT 1 OFFSET +?1), followed_from = followed_to, followed_to = coalesce((SELECT max(id) FROM weighed WHERE weight <= +?2), followed_to)",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "clean_up/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/note_endings",
                parameters: &[],
                text: "WITH followed AS NOT MATERIALIZED ( SELECT * FROM events WHERE id > (SELECT followed_from FROM counter) AND id <= (SELECT followed_to FROM counter) ) INSERT INTO endings (at, lease, token, secret_hash) SELECT at, lease, token, secret_hash FROM followed WHERE secret_hash IS NOT NULL ORDER BY id",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/note_deletions",
                parameters: &[],
                text: "WITH followed AS NOT MATERIALIZED ( SELECT * FROM events WHERE id > (SELECT followed_from FROM counter) AND id <= (SELECT followed_to FROM counter) ) INSERT INTO deletions (lease, token, key) SELECT f.lease, f.token, deleted.value FROM followed f CROSS JOIN json_each(f.detail, '$.deleted') deleted WHERE f.type = 'written' ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/tally",
                parameters: &[],
                text: "WITH followed AS NOT MATERIALIZED ( SELECT * FROM events WHERE id > (SELECT followed_from FROM counter) AND id <= (SELECT followed_to FROM counter) ) INSERT INTO tallies (type, total) SELECT type, count(*) FROM followed WHERE true GROUP BY +type ON CONFLICT (type) DO UPDATE SET total = total + excluded.total",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/note_unreserved",
                parameters: &["rows"],
                text: "WITH unreserved AS ( SELECT name, token, secret_hash FROM ( SELECT * FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name > (SELECT coalesce(reserved_from, '') FROM counter) ORDER BY name LIMIT +?1 + 1) WHERE reserved_until <= (SELECT cleaned_at FROM counter) ) INSERT INTO endings (at, lease, token, secret_hash) SELECT 0, name, token, secret_hash FROM unreserved l WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/unreserve",
                parameters: &["rows"],
                text: "WITH unreserved AS ( SELECT name, token, secret_hash FROM ( SELECT * FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name > (SELECT coalesce(reserved_from, '') FROM counter) ORDER BY name LIMIT +?1 + 1) WHERE reserved_until <= (SELECT cleaned_at FROM counter) ) UPDATE leases SET reserved_for = NULL, reserved_until = NULL WHERE name IN (SELECT name FROM unreserved)",
            });
            plan.add(true, Yield::Nothing, &[&rows, &memory_ms], &Sql {
                name: "clean_up/forget_markers",
                parameters: &["rows", "memory_ms"],
                text: "WITH oldest AS NOT MATERIALIZED ( SELECT * FROM endings ORDER BY id LIMIT +?1 ), due AS MATERIALIZED ( SELECT * FROM endings WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - +?2 LIMIT 1), 9e18) ORDER BY id LIMIT +?1 ), deleted AS ( SELECT d.lease, d.token, d.key FROM due CROSS JOIN deletions d ON d.lease = due.lease AND d.token = due.token LIMIT +?1 ) DELETE FROM state WHERE (lease, key) IN ( SELECT s.lease, s.key FROM deleted d CROSS JOIN state s ON s.lease = d.lease AND s.key = d.key WHERE s.token = d.token AND s.value IS NULL )",
            });
            plan.add(true, Yield::Nothing, &[&rows, &memory_ms], &Sql {
                name: "clean_up/forget_deletions",
                parameters: &["rows", "memory_ms"],
                text: "WITH oldest AS NOT MATERIALIZED ( SELECT * FROM endings ORDER BY id LIMIT +?1 ), due AS MATERIALIZED ( SELECT * FROM endings WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - +?2 LIMIT 1), 9e18) ORDER BY id LIMIT +?1 ), deleted AS ( SELECT d.lease, d.token, d.key FROM due CROSS JOIN deletions d ON d.lease = due.lease AND d.token = due.token LIMIT +?1 ) DELETE FROM deletions WHERE (lease, token, key) IN (SELECT lease, token, key FROM deleted)",
            });
            plan.add(true, Yield::Nothing, &[&rows, &memory_ms], &Sql {
                name: "clean_up/forget_grants",
                parameters: &["rows", "memory_ms"],
                text: "WITH oldest AS NOT MATERIALIZED ( SELECT * FROM endings ORDER BY id LIMIT +?1 ), due AS MATERIALIZED ( SELECT * FROM endings WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - +?2 LIMIT 1), 9e18) ORDER BY id LIMIT +?1 ) DELETE FROM grants WHERE (secret_hash, lease) IN ( SELECT g.secret_hash, g.lease FROM due CROSS JOIN grants g ON g.secret_hash = due.secret_hash AND g.lease = due.lease WHERE g.token = due.token )",
            });
            plan.add(true, Yield::Nothing, &[&rows, &memory_ms], &Sql {
                name: "clean_up/forget_leases",
                parameters: &["rows", "memory_ms"],
                text: "WITH oldest AS NOT MATERIALIZED ( SELECT * FROM endings ORDER BY id LIMIT +?1 ), due AS MATERIALIZED ( SELECT * FROM endings WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - +?2 LIMIT 1), 9e18) ORDER BY id LIMIT +?1 ) DELETE FROM leases WHERE name IN ( SELECT l.name FROM due p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE l.token = p.token AND l.ended != 'completed' AND l.reserved_for IS NULL AND NOT EXISTS (SELECT 1 FROM tasks WHERE lease = l.name AND status = 'running') )",
            });
            plan.add(true, Yield::Nothing, &[&rows, &memory_ms], &Sql {
                name: "clean_up/forget_endings",
                parameters: &["rows", "memory_ms"],
                text: "WITH oldest AS NOT MATERIALIZED ( SELECT * FROM endings ORDER BY id LIMIT +?1 ), due AS MATERIALIZED ( SELECT * FROM endings WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - +?2 LIMIT 1), 9e18) ORDER BY id LIMIT +?1 ) DELETE FROM endings WHERE id IN (SELECT id FROM due WHERE NOT EXISTS (SELECT 1 FROM deletions WHERE lease = due.lease AND token = due.token))",
            });
            plan.add(true, Yield::Nothing, &[&events, &retention_ms], &Sql {
                name: "clean_up/move_anchor",
                parameters: &["events", "retention_ms"],
                text: "WITH reach (id) AS MATERIALIZED ( SELECT min((SELECT min(id) FROM events) + +?1, followed_to) FROM counter ) UPDATE events SET type = 'anchor', lease = '', token = 0, at = 0, holder = '', principal = '', secret_hash = NULL, detail = NULL WHERE type != 'anchor' AND id = coalesce( (SELECT id - 1 FROM events WHERE id <= (SELECT id FROM reach) AND at > (SELECT cleaned_at FROM counter) - +?2 ORDER BY id LIMIT 1), (SELECT id FROM reach))",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "clean_up/trim",
                parameters: &[],
                text: "DELETE FROM events WHERE id < (SELECT max(id) FROM events WHERE lease = '')",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/waiters",
                parameters: &["rows"],
                text: "DELETE FROM waiters WHERE id IN (SELECT id FROM waiters WHERE id > (SELECT coalesce(waiters_from, 0) FROM counter) ORDER BY id LIMIT +?1 + 1) AND lapses_at <= (SELECT cleaned_at FROM counter)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/wants",
                parameters: &["rows"],
                text: "DELETE FROM wants WHERE (lease, list) IN ( SELECT lease, list FROM (SELECT * FROM wants WHERE lease > (SELECT coalesce(wants_from, '') FROM counter) ORDER BY lease LIMIT 2 * +?1) w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list) )",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/watchers",
                parameters: &["rows"],
                text: "DELETE FROM watchers WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/idle_queues",
                parameters: &["rows"],
                text: "DELETE FROM idle_queues WHERE name IN (SELECT name FROM idle_queues WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/withdrawals",
                parameters: &["rows"],
                text: "DELETE FROM withdrawals WHERE (secret_hash, key_id) IN ( SELECT secret_hash, key_id FROM withdrawals WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/state_before",
                parameters: &["rows"],
                text: "DELETE FROM state_before WHERE (lease, key) IN ( SELECT lease, key FROM ( SELECT lease, key, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM (SELECT lease, key, coalesce(octet_length(value), 0) AS bytes FROM state_before LIMIT +?1)) WHERE total <= 16000000 )",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/keys",
                parameters: &["rows"],
                text: "DELETE FROM api_keys WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Answer, &[&memory_ms, &retention_ms], &Sql {
                name: "clean_up/left",
                parameters: &["memory_ms", "retention_ms"],
                text: "SELECT swept_lease != '' OR followed_to < (SELECT max(id) FROM events) OR coalesce((SELECT at FROM endings ORDER BY id LIMIT 1) <= cleaned_at - +?1, false) OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - +?2, false) OR coalesce(waiters_to, wants_to, reserved_to) IS NOT NULL OR EXISTS (SELECT 1 FROM watchers WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM idle_queues WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM withdrawals WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM api_keys WHERE expires_at <= cleaned_at) OR EXISTS (SELECT 1 FROM state_before) AS more FROM counter",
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

pub mod clear {
    use super::shared::*;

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
        pub reserve_for: Option<&'a str>,
        pub restore: Option<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let reserve_for = Param::from(self.reserve_for);
            let restore = Param::from(self.restore);
            let secret_hash = Param::from(self.secret_hash);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&prefix, &restore, &step, &nonce], &Sql {
                name: "clear/revoke",
                parameters: &["prefix", "restore", "step", "nonce"],
                text: "WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), happened AS ( SELECT 'revoked', coalesce(shares, name), token, holder, 'root', secret_hash, json_object('reason', iif(+?2 IS NULL, 'moved', 'restore')) FROM overlapping LIMIT iif(EXISTS (SELECT 1 FROM own_row), +?3, 0) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?4, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "clear/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(true, Yield::Ring, &[&nonce, &secret_hash, &reserve_for], &Sql {
                name: "clear/wake",
                parameters: &["nonce", "secret_hash", "reserve_for"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed (name) AS (SELECT lease FROM recorded WHERE type NOT IN ('written', 'fenced') AND token > 0), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?3 IS NOT NULL AND holder = +?3 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "clear/move_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced')) UPDATE tasks AS t SET was = t.status, nonce = +?1, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(true, Yield::Ring, &[&nonce], &Sql {
                name: "clear/count_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = +?1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore], &Sql {
                name: "clear/note_rewrite",
                parameters: &["prefix", "restore"],
                text: "UPDATE counter SET rewrites = rewrites + 1 WHERE EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping))",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &step], &Sql {
                name: "clear/delete_state",
                parameters: &["prefix", "restore", "step"],
                text: "DELETE FROM state WHERE rowid IN ( SELECT id FROM ( SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM (SELECT rowid AS id, coalesce(octet_length(value), 0) AS bytes FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' LIMIT iif(EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping)), +?3, 0))) WHERE total <= 32000000 )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &step], &Sql {
                name: "clear/delete_dependencies",
                parameters: &["prefix", "restore", "step"],
                text: "WITH doomed AS NOT MATERIALIZED ( SELECT id FROM tasks WHERE lease >= +?1 AND lease < +?1 || x'f5' ORDER BY lease LIMIT iif(EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping)), +?3, 0) ) DELETE FROM dependencies WHERE (prerequisite, task) IN ( SELECT d.prerequisite, d.task FROM doomed t CROSS JOIN dependencies d ON d.task = t.id LIMIT +?3 )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &step], &Sql {
                name: "clear/delete_tasks",
                parameters: &["prefix", "restore", "step"],
                text: "WITH doomed AS NOT MATERIALIZED ( SELECT id FROM tasks WHERE lease >= +?1 AND lease < +?1 || x'f5' ORDER BY lease LIMIT iif(EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping)), +?3, 0) ) DELETE FROM tasks WHERE id IN (SELECT id FROM doomed t WHERE NOT EXISTS (SELECT 1 FROM dependencies WHERE task = t.id))",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &step], &Sql {
                name: "clear/delete_queues",
                parameters: &["prefix", "restore", "step"],
                text: "DELETE FROM queues WHERE name IN ( SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' LIMIT iif(EXISTS (SELECT 1 FROM tasks WHERE lease >= +?1 AND lease < +?1 || x'f5'), 0, iif(EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping)), +?3, 0)) )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &step], &Sql {
                name: "clear/delete_leases",
                parameters: &["prefix", "restore", "step"],
                text: "DELETE FROM leases WHERE name IN ( SELECT name FROM leases WHERE name >= +?1 AND name < +?1 || x'f5' LIMIT iif(EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping)), +?3, 0) )",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore], &Sql {
                name: "clear/note_cleared",
                parameters: &["prefix", "restore"],
                text: "WITH stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' UNION ALL SELECT coalesce(shares, name) FROM leases WHERE name >= +?1 AND name < +?1 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' ) UPDATE closed SET clearing = false WHERE prefix = +?1 AND restore = +?2 AND EXISTS (WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping)) AND NOT EXISTS (SELECT 1 FROM stored)",
            });
            plan.add(true, Yield::Answer, &[&prefix, &restore], &Sql {
                name: "clear/left",
                parameters: &["prefix", "restore"],
                text: "WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' UNION ALL SELECT coalesce(shares, name) FROM leases WHERE name >= +?1 AND name < +?1 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' ) SELECT EXISTS (SELECT 1 FROM overlapping) OR (clearing AND EXISTS (SELECT 1 FROM stored)) AS more FROM own_row",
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
                left: returned.optional("clear/left")?,
            })
        }
    }
}

pub mod close {
    use super::shared::*;

    pub struct Obstacle {
        pub prefix: String,
        pub is_restoring: bool,
    }

    impl Row for Obstacle {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                prefix: columns.get("prefix")?,
                is_restoring: columns.flag("is_restoring")?,
            })
        }
    }

    pub struct Params<'a> {
        pub closes: bool,
        pub discards: bool,
        pub max_closed: u64,
        pub prefix: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let max_closed = Param::from(self.max_closed);
            let prefix = Param::from(self.prefix);
            let mut plan = Plan::default();
            plan.add(self.closes, Yield::Nothing, &[&prefix, &max_closed], &Sql {
                name: "close/decide",
                parameters: &["prefix", "max_closed"],
                text: "WITH obstacle AS NOT MATERIALIZED ( WITH closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5') SELECT prefix, restore FROM closed_around WHERE NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND restore IS NULL) UNION ALL SELECT prefix, restore FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5' AND restore IS NOT NULL ) INSERT INTO closed (prefix, clearing) SELECT +?1, false WHERE NOT EXISTS (SELECT 1 FROM obstacle) AND (SELECT count(*) FROM closed) < +?2 ON CONFLICT DO NOTHING",
            });
            plan.add(self.discards, Yield::Nothing, &[&prefix], &Sql {
                name: "close/discard",
                parameters: &["prefix"],
                text: "WITH obstacle AS NOT MATERIALIZED ( WITH closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5') SELECT prefix, restore FROM closed_around WHERE NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND restore IS NULL) UNION ALL SELECT prefix, restore FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5' AND restore IS NOT NULL ) UPDATE closed SET clearing = true WHERE prefix = +?1 AND restore IS NULL AND NOT EXISTS (SELECT 1 FROM obstacle)",
            });
            plan.add(true, Yield::Answer, &[&prefix], &Sql {
                name: "close/obstacle",
                parameters: &["prefix"],
                text: "WITH obstacle AS NOT MATERIALIZED ( WITH closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5') SELECT prefix, restore FROM closed_around WHERE NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND restore IS NULL) UNION ALL SELECT prefix, restore FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5' AND restore IS NOT NULL ) SELECT prefix, restore IS NOT NULL AS is_restoring FROM obstacle LIMIT 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub obstacle: Option<Obstacle>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                obstacle: returned.optional("close/obstacle")?,
            })
        }
    }
}

pub mod create_key {
    use super::shared::*;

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
                text: "DELETE FROM api_keys WHERE name = +?1 AND expires_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?2)",
            });
            plan.add(true, Yield::Nothing, &[&id, &name, &role, &prefixes, &principal, &ttl_ms, &key_id], &Sql {
                name: "create_key/decide",
                parameters: &["id", "name", "role", "prefixes", "principal", "ttl_ms", "key_id"],
                text: "INSERT INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at) SELECT +?1, +?2, +?3, +?4, now, +?5, coalesce(now + +?6, minter.expires_at) FROM live_keys minter, clock WHERE minter.id = +?7 AND coalesce(now + +?6 <= minter.expires_at, true) ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Answer, &[&name], &Sql {
                name: "create_key/named",
                parameters: &["name"],
                text: "SELECT false AS last_scanned, id, name, role, prefixes, created_at, created_by, expires_at FROM api_keys WHERE name = +?1",
            });
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "create_key/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub named: Option<Key>,
        pub reader: Reader,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                named: returned.optional("create_key/named")?,
                reader: returned.one("create_key/reader")?,
            })
        }
    }
}

pub mod delete_key {
    use super::shared::*;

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
            plan.add(true, Yield::Answer, &[&id, &scope, &key_id], &Sql {
                name: "delete_key/decide",
                parameters: &["id", "scope", "key_id"],
                text: "DELETE FROM api_keys AS k WHERE k.id = +?1 AND (k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?2) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) RETURNING id",
            });
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "delete_key/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub decide: Option<Deleted>,
        pub reader: Reader,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                decide: returned.optional("delete_key/decide")?,
                reader: returned.one("delete_key/reader")?,
            })
        }
    }
}

pub mod end {
    use super::shared::*;

    pub struct Answer {
        pub known: bool,
        pub applied: bool,
        pub done: bool,
        pub fault: Option<Code>,
        pub holder: Option<String>,
        pub reserved_until: Option<u64>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                done: columns.flag("done")?,
                fault: columns.get("fault")?,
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
        pub by_holder: bool,
        pub fails: bool,
        pub has_tasks: bool,
        pub is_final: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub reason: Option<&'a str>,
        pub reserve_for: Option<&'a str>,
        pub reserve_ms: Option<u64>,
        pub reserves: bool,
        pub retry_ms: Option<u64>,
        pub revokes: bool,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let has_tasks = Param::from(self.has_tasks);
            let is_final = Param::from(self.is_final);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let reason = Param::from(self.reason);
            let reserve_for = Param::from(self.reserve_for);
            let reserve_ms = Param::from(self.reserve_ms);
            let retry_ms = Param::from(self.retry_ms);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce, &reserve_for], &Sql {
                name: "end/decide",
                parameters: &["presented", "nonce", "reserve_for"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases AS l SET ended = iif((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), p.ending, CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END), revoked = iif((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), p.ending, CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END) = 'revoked', nonce = +?2 FROM presented p WHERE l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND l.token = p.token AND l.ended IS NULL AND (p.ending = 'revoked' OR l.secret_hash = p.secret_hash) AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND (l.shares IS NULL OR (p.ending IN ('released', 'revoked') AND +?3 IS NULL)) AND (p.ending != 'failed' OR EXISTS (SELECT 1 FROM tasks WHERE lease = p.lease AND token = p.token))",
            });
            plan.add(self.fails, Yield::Nothing, &[&presented, &nonce, &reason, &is_final, &retry_ms], &Sql {
                name: "end/fail_task",
                parameters: &["presented", "nonce", "reason", "is_final", "retry_ms"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE tasks AS t SET was = t.status, nonce = +?2, last_error = +?3, status = iif(+?4 OR t.attempt >= t.max_attempts, 'failed', 'delayed'), due_at = (SELECT now FROM clock) + iif(+?4 OR t.attempt >= t.max_attempts, 0, coalesce(+?5, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)))) WHERE t.lease IN (SELECT l.name FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.nonce = +?2 AND l.ended = 'failed')",
            });
            plan.add(self.revokes, Yield::Ring, &[&presented, &reason, &nonce], &Sql {
                name: "end/revoke_together",
                parameters: &["presented", "reason", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), happened AS ( SELECT DISTINCT 'revoked', l.name, l.token, l.holder, p.principal, l.secret_hash, json_object('reason', +?2) FROM presented p CROSS JOIN leases own ON own.name = p.lease CROSS JOIN grants g ON g.secret_hash = own.secret_hash CROSS JOIN tasks t ON t.lease = g.lease CROSS JOIN json_each(t.names) need CROSS JOIN leases l ON l.name = need.value WHERE own.nonce = +?3 AND own.ended = 'revoked' AND t.token = p.token AND t.status = 'running' AND p.lease IN (SELECT value FROM json_each(t.names)) AND l.token = p.token AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?3, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(self.revokes, Yield::Nothing, &[&nonce], &Sql {
                name: "end/end_together",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "end/free_needs",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases SET ended = 'released', nonce = +?2 WHERE name IN ( SELECT l.name FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need CROSS JOIN leases own ON own.name = p.lease CROSS JOIN leases l ON l.name = need.value WHERE own.nonce = +?2 AND own.token = p.token AND own.ended = p.ending AND l.token = p.token AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) )",
            });
            plan.add(self.reserves, Yield::Nothing, &[&presented, &reserve_for, &reserve_ms, &nonce], &Sql {
                name: "end/reserve",
                parameters: &["presented", "reserve_for", "reserve_ms", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases SET reserved_for = +?2, reserved_until = (SELECT now FROM clock) + +?3, reserved_nonce = +?4, revoked = p.ending = 'revoked' FROM presented p WHERE leases.name = p.lease AND leases.token = p.token AND ((leases.nonce = +?4 AND leases.ended = p.ending) OR (NOT leases.revoked AND NOT leases.overtaken AND NOT EXISTS ( WITH wanted (name) AS (SELECT p.lease UNION ALL SELECT char(1) || p.lease), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s WHERE iif(s.name > ' ', EXISTS (SELECT 1 FROM leases o WHERE o.name = s.low AND o.token > p.token), EXISTS (SELECT 1 FROM leases o INDEXED BY leases_unended WHERE o.ended IS NULL AND o.name >= s.low AND o.name < s.high))) AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND iif(p.ending = 'revoked', leases.ended IN ('expired', 'released', 'failed'), leases.ended = 'expired' AND EXISTS ( SELECT 1 FROM grants g WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token AND g.given_up IS NULL))))",
            });
            plan.add(self.by_holder, Yield::Nothing, &[&presented, &reason, &has_tasks, &nonce], &Sql {
                name: "end/given_up",
                parameters: &["presented", "reason", "has_tasks", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), touched AS NOT MATERIALIZED ( SELECT lease, token, secret_hash, principal, ending, +?2 AS reason FROM presented UNION ALL SELECT need.value, p.token, p.secret_hash, p.principal, 'released', NULL FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need WHERE +?3 AND p.ending IS NOT NULL AND NOT EXISTS (SELECT 1 FROM presented own WHERE own.lease = need.value AND own.token = p.token) ) UPDATE grants SET given_up = e.ending FROM ( SELECT p.secret_hash, p.lease, iif(l.ended = 'expired', p.ending, l.ended) AS ending FROM touched p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND l.token = p.token AND l.secret_hash = p.secret_hash WHERE (l.nonce = +?4 AND l.ended IN ('released', 'completed', 'failed')) OR l.reserved_nonce = +?4 ) e WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease",
            });
            plan.add(true, Yield::Ring, &[&presented, &reason, &has_tasks, &nonce], &Sql {
                name: "end/events",
                parameters: &["presented", "reason", "has_tasks", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), touched AS NOT MATERIALIZED ( SELECT lease, token, secret_hash, principal, ending, +?2 AS reason FROM presented UNION ALL SELECT need.value, p.token, p.secret_hash, p.principal, 'released', NULL FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need WHERE +?3 AND p.ending IS NOT NULL AND NOT EXISTS (SELECT 1 FROM presented own WHERE own.lease = need.value AND own.token = p.token) ), ending AS ( SELECT DISTINCT l.ended AS type, p.lease, l.token, l.holder, iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash, CASE WHEN l.ended = 'expired' THEN json_object('expires_at', l.expires_at) WHEN l.ended = 'failed' THEN (SELECT json_object('error', p.reason, 'status', status, 'attempt', attempt) FROM tasks WHERE lease = l.name) ELSE json_object('reason', iif(l.ended IS p.ending, p.reason, iif(l.revoked, 'recover', NULL)), 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until) END AS detail FROM touched p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE l.nonce = +?4 AND l.ended IS NOT NULL AND l.token = p.token ), happened AS ( SELECT * FROM ending UNION ALL SELECT 'reserved', l.name, l.token, l.holder, p.principal, NULL, json_object('reason', +?2, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until) FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.reserved_nonce = +?4 AND NOT (l.nonce IS +?4 AND l.ended = p.ending) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?4, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Ring, &[&nonce, &secret_hash, &reserve_for], &Sql {
                name: "end/wake",
                parameters: &["nonce", "secret_hash", "reserve_for"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed (name) AS (SELECT lease FROM recorded WHERE type NOT IN ('written', 'fenced') AND token > 0), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?3 IS NOT NULL AND holder = +?3 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&nonce], &Sql {
                name: "end/move_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced')) UPDATE tasks AS t SET was = t.status, nonce = +?1, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(self.has_tasks, Yield::Ring, &[&nonce], &Sql {
                name: "end/count_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = +?1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "end/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, l.token = p.token AND ((l.nonce = +?2 AND l.ended = p.ending) OR l.reserved_nonce = +?2) AS applied, iif(p.ending = 'revoked', l.token = p.token AND l.revoked, EXISTS (SELECT 1 FROM grants g WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token AND g.given_up = p.ending)) AS done, coalesce(CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || replace(l.ended, 'failed', 'released') END, iif(l.shares IS NULL, NULL, 'lease_shared')) AS fault, l.holder, iif(l.reserved_nonce = +?2, l.reserved_until, NULL) AS reserved_until FROM presented p LEFT JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) ORDER BY p.place",
            });
            plan.add(self.fails, Yield::Answer, &[&presented], &Sql {
                name: "end/failure",
                parameters: &["presented"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT coalesce(json_extract(e.detail, '$.status'), t.status) AS status, coalesce(json_extract(e.detail, '$.attempt'), t.attempt) AS attempt FROM presented p CROSS JOIN tasks t ON t.lease = p.lease LEFT JOIN events e ON e.id = ( SELECT id FROM (SELECT id, type, token FROM events WHERE lease = p.lease ORDER BY id DESC LIMIT 256) WHERE type = 'failed' AND token = p.token) WHERE t.token IS NOT NULL",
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
                answer: returned.many("end/answer")?,
                failure: returned.optional("end/failure")?,
            })
        }
    }
}

pub mod enqueue {
    use super::shared::*;

    pub struct Answer {
        pub known: bool,
        pub closed: Option<Code>,
        pub unknown: Option<String>,
        pub added: Vec<String>,
        pub is_undecided: bool,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                closed: columns.get("closed")?,
                unknown: columns.get("unknown")?,
                added: columns.json("added")?,
                is_undecided: columns.flag("is_undecided")?,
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
        pub prerequisites: Vec<&'a str>,
        pub principal: &'a str,
        pub queue: Option<&'a str>,
        pub tasks: Vec<NewTask<'a>>,
        pub write_key: Option<&'a str>,
        pub write_lease: Option<&'a str>,
        pub write_nonce: Option<u64>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let ids = Param::json(self.ids);
            let key_id = Param::from(self.key_id);
            let nonce = Param::from(self.nonce);
            let prerequisites = Param::json(self.prerequisites);
            let principal = Param::from(self.principal);
            let queue = Param::from(self.queue);
            let tasks = Param::json(self.tasks);
            let write_key = Param::from(self.write_key);
            let write_lease = Param::from(self.write_lease);
            let write_nonce = Param::from(self.write_nonce);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&queue, &prerequisites, &tasks, &nonce, &write_lease, &key_id, &write_key, &write_nonce], &Sql {
                name: "enqueue/decide",
                parameters: &["queue", "prerequisites", "tasks", "nonce", "write_lease", "key_id", "write_key", "write_nonce"],
                text: "WITH unknown_prerequisite (lease) AS NOT MATERIALIZED ( SELECT +?1 || value FROM json_each(+?2) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?1 || value) ), new AS NOT MATERIALIZED ( SELECT +?1 || (value ->> 'id') AS lease, value ->> 'priority' AS priority, value ->> 'delay_ms' AS delay_ms, value ->> 'max_attempts' AS max_attempts, value ->> 'retry_ms' AS retry_ms, value -> 'after' AS after, value -> 'with' AS needs, value ->> 'payload' AS payload, EXISTS (SELECT 1 FROM json_each(task.value, '$.after') a WHERE NOT EXISTS (SELECT 1 FROM leases WHERE name = +?1 || a.value AND ended = 'completed')) AS waits FROM json_each(+?3) task ) INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, nonce, unblocks, prerequisites, names, payload) SELECT n.lease, +?1, CASE WHEN l.ended = 'completed' THEN 'completed' WHEN l.name IS NOT NULL THEN 'running' WHEN n.waits THEN 'blocked' ELSE iif(n.delay_ms > 0, 'delayed', 'ready') END, n.priority, (SELECT now FROM clock) + iif(l.name IS NULL, n.delay_ms, 0), l.name IS NOT NULL, n.max_attempts, n.retry_ms, l.token, +?4, l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = n.lease), json_array_length(n.after), iif(n.needs = '[]', NULL, '[' || json_quote(n.lease) || ',' || substr(n.needs, 2)), n.payload FROM new n LEFT JOIN leases l ON l.name = n.lease AND (l.ended = 'completed' OR ((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND NOT n.waits)) WHERE (SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE +?1 >= prefix AND +?1 < prefix || x'f5') IS NULL AND NOT EXISTS (SELECT 1 FROM unknown_prerequisite) AND iif(+?5 IS NULL, EXISTS (SELECT 1 FROM live_keys WHERE id = +?6), EXISTS (SELECT 1 FROM state WHERE lease = +?5 AND key = +?7 AND nonce = +?8)) ON CONFLICT (lease) DO NOTHING",
            });
            plan.add(self.has_dependencies, Yield::Nothing, &[&queue, &tasks, &nonce], &Sql {
                name: "enqueue/depend",
                parameters: &["queue", "tasks", "nonce"],
                text: "WITH new AS NOT MATERIALIZED ( SELECT +?1 || (value ->> 'id') AS lease, value ->> 'priority' AS priority, value ->> 'delay_ms' AS delay_ms, value ->> 'max_attempts' AS max_attempts, value ->> 'retry_ms' AS retry_ms, value -> 'after' AS after, value -> 'with' AS needs, value ->> 'payload' AS payload, EXISTS (SELECT 1 FROM json_each(task.value, '$.after') a WHERE NOT EXISTS (SELECT 1 FROM leases WHERE name = +?1 || a.value AND ended = 'completed')) AS waits FROM json_each(+?2) task ) INSERT INTO dependencies (prerequisite, task) SELECT +?1 || a.value, t.id FROM new n CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN json_each(n.after) a WHERE t.nonce = +?3 AND NOT EXISTS (SELECT 1 FROM leases WHERE name = +?1 || a.value AND ended = 'completed') ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Ring, &[&nonce], &Sql {
                name: "enqueue/count",
                parameters: &["nonce"],
                text: "WITH changed AS NOT MATERIALIZED ( SELECT * FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT +?1 ORDER BY id DESC LIMIT 1), 0) ) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Ring, &[&nonce, &queue, &principal], &Sql {
                name: "enqueue/events",
                parameters: &["nonce", "queue", "principal"],
                text: "WITH changed AS NOT MATERIALIZED ( SELECT * FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT +?1 ORDER BY id DESC LIMIT 1), 0) ), happened AS ( SELECT 'enqueued', +?2, 0, '', +?3, NULL, json_object('count', count(*), 'tasks', json_group_array(substr(lease, length(+?2) + 1))) FROM changed HAVING count(*) > 0 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?1, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(self.answers, Yield::Answer, &[&queue, &prerequisites, &nonce, &key_id, &ids], &Sql {
                name: "enqueue/answer",
                parameters: &["queue", "prerequisites", "nonce", "key_id", "ids"],
                text: "WITH unknown_prerequisite (lease) AS NOT MATERIALIZED ( SELECT +?1 || value FROM json_each(+?2) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?1 || value) ), changed AS NOT MATERIALIZED ( SELECT * FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT +?3 ORDER BY id DESC LIMIT 1), 0) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?4) AS known, (SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE +?1 >= prefix AND +?1 < prefix || x'f5') AS closed, (SELECT lease FROM unknown_prerequisite) AS unknown, (SELECT json_group_array(substr(lease, length(+?1) + 1)) FROM changed) AS added, iif(EXISTS (SELECT 1 FROM changed), false, EXISTS (SELECT 1 FROM json_each(+?5) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?1 || value))) AS is_undecided",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Option<Answer>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.optional("enqueue/answer")?,
            })
        }
    }
}

pub mod entries {
    use super::shared::*;

    pub struct Params<'a> {
        pub from: &'a str,
        pub key_id: &'a str,
        pub lease: &'a str,
        pub limit: u64,
        pub max_bytes: u64,
        pub max_scan: u64,
        pub prefix: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let from = Param::from(self.from);
            let key_id = Param::from(self.key_id);
            let lease = Param::from(self.lease);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_scan = Param::from(self.max_scan);
            let prefix = Param::from(self.prefix);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "entries/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&lease, &from, &prefix, &max_scan, &limit, &max_bytes], &Sql {
                name: "entries/page",
                parameters: &["lease", "from", "prefix", "max_scan", "limit", "max_bytes"],
                text: "WITH scanned AS NOT MATERIALIZED ( SELECT key, octet_length(value) + octet_length(key) + octet_length(holder) AS bytes FROM state WHERE lease = +?1 AND key >= +?2 AND key < +?3 || x'f5' ORDER BY key LIMIT +?4 ), page AS MATERIALIZED ( SELECT key, bytes FROM scanned WHERE bytes IS NOT NULL LIMIT +?5 + 1 ), found (key, last_scanned, fits) AS MATERIALIZED ( SELECT key, 0, sum(bytes) OVER (ORDER BY key) <= +?6 FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT key FROM scanned LIMIT 1 OFFSET +?4 - 1)), 1, 0 ) SELECT f.last_scanned, s.key, s.token, s.seq, s.holder, s.written_at, iif(f.fits, s.value, NULL) AS value FROM found f CROSS JOIN state s ON s.lease = +?1 AND s.key = f.key ORDER BY f.key, f.last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub page: Vec<Entry>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("entries/reader")?,
                page: returned.many("entries/page")?,
            })
        }
    }
}

pub mod entry {
    use super::shared::*;

    pub struct Params<'a> {
        pub key: &'a str,
        pub key_id: &'a str,
        pub lease: &'a str,
        pub max_bytes: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key = Param::from(self.key);
            let key_id = Param::from(self.key_id);
            let lease = Param::from(self.lease);
            let max_bytes = Param::from(self.max_bytes);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "entry/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&max_bytes, &lease, &key], &Sql {
                name: "entry/entry",
                parameters: &["max_bytes", "lease", "key"],
                text: "SELECT false AS last_scanned, key, token, seq, holder, written_at, iif(octet_length(value) <= +?1, value, NULL) AS value FROM state WHERE lease = +?2 AND key = +?3 AND state.value IS NOT NULL",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub entry: Option<Entry>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("entry/reader")?,
                entry: returned.optional("entry/entry")?,
            })
        }
    }
}

pub mod events {
    use super::shared::*;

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
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "events/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(self.together, Yield::Answer, &[&key_ids], &Sql {
                name: "events/deleted",
                parameters: &["key_ids"],
                text: "SELECT value AS key_id FROM json_each(+?1) WHERE NOT EXISTS (SELECT 1 FROM live_keys WHERE id = value)",
            });
            plan.add(self.watches_prefixes, Yield::Nothing, &[&watched, &key_id], &Sql {
                name: "events/unwatch_inner",
                parameters: &["watched", "key_id"],
                text: "DELETE FROM watchers WHERE is_prefix = 1 AND name IN ( SELECT w.name FROM json_each(+?1) p CROSS JOIN watchers w ON w.is_prefix = 1 AND w.name > p.value AND w.name < p.value || x'f5' WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) LIMIT 1000)",
            });
            plan.add(self.waits, Yield::Nothing, &[&lease, &watched, &key_id], &Sql {
                name: "events/watch",
                parameters: &["lease", "watched", "key_id"],
                text: "INSERT INTO watchers (is_prefix, name, lapses_at) SELECT +?1 IS NULL, p.value, (SELECT now FROM clock) + 30000 FROM json_each(+?2) p WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) AND (+?1 IS NOT NULL OR ( SELECT p.value < w.name || x'f5' AND w.lapses_at > (SELECT now FROM clock) FROM watchers w WHERE w.is_prefix = 1 AND w.name < p.value ORDER BY w.name DESC LIMIT 1) IS NOT true) ON CONFLICT (is_prefix, name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 20000",
            });
            plan.add(true, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &watched, &watches_prefixes], &Sql {
                name: "events/started",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "watched", "watches_prefixes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ) SELECT now, (SELECT min((SELECT lapses_at FROM watchers WHERE is_prefix = 1 AND name <= p.value ORDER BY name DESC LIMIT 1)) FROM json_each(+?6) p WHERE +?7) AS watched_until FROM start, clock WHERE id IS NOT NULL",
            });
            plan.add(self.by_lease, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &limit, &max_bytes], &Sql {
                name: "events/of_lease",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "limit", "max_bytes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ), page (id, last_scanned) AS ( SELECT id, false FROM events WHERE lease = +?4 AND id > (SELECT id FROM start) ORDER BY id LIMIT +?6 + 1 ), sized AS MATERIALIZED ( SELECT e.id, p.last_scanned, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= +?7 AS fits FROM page p CROSS JOIN events e ON e.id = p.id ), shown AS ( SELECT s.last_scanned, s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail FROM sized s CROSS JOIN events e ON e.id = s.id ) SELECT * FROM shown ORDER BY id, last_scanned",
            });
            plan.add(self.by_prefix, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &max_scan, &watched, &limit, &max_bytes], &Sql {
                name: "events/of_prefixes",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "max_scan", "watched", "limit", "max_bytes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ), near AS ( SELECT id FROM events WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM start) + +?6 AND EXISTS (SELECT 1 FROM json_each(+?7) p WHERE lease >= p.value AND lease < p.value || x'f5') ORDER BY id LIMIT +?8 + 1 ), names (name, prefix) AS ( SELECT (SELECT min(lease) FROM events WHERE lease >= max(p.value, ' ')), p.value FROM json_each(+?7) p WHERE (SELECT id FROM start) + +?6 < (SELECT max(id) FROM events) UNION ALL SELECT (SELECT min(lease) FROM events WHERE lease > name), prefix FROM names WHERE name < prefix || x'f5' LIMIT 2000 ), far AS MATERIALIZED ( SELECT e.id FROM names n CROSS JOIN events e ON e.id IN ( SELECT id FROM events WHERE lease = n.name AND id > (SELECT id FROM start) + +?6 ORDER BY id LIMIT +?8 + 1) WHERE n.name < n.prefix || x'f5' LIMIT +?6 ), far_is_whole AS MATERIALIZED (SELECT 1 WHERE (SELECT count(*) FROM names) < 2000 AND (SELECT count(*) FROM far) < +?6), page (id, last_scanned) AS ( SELECT id, false FROM near UNION ALL SELECT * FROM (SELECT id, false FROM far WHERE EXISTS (SELECT 1 FROM far_is_whole) ORDER BY id LIMIT +?8 + 1) UNION ALL SELECT id + +?6, true FROM start WHERE NOT EXISTS (SELECT 1 FROM far_is_whole) LIMIT +?8 + 1 ), sized AS MATERIALIZED ( SELECT e.id, p.last_scanned, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= +?9 AS fits FROM page p CROSS JOIN events e ON e.id = p.id ), shown AS ( SELECT s.last_scanned, s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail FROM sized s CROSS JOIN events e ON e.id = s.id ) SELECT * FROM shown ORDER BY id, last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub deleted: Vec<Deleted>,
        pub started: Option<Started>,
        pub of_lease: Vec<Event>,
        pub of_prefixes: Vec<Event>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("events/reader")?,
                deleted: returned.many("events/deleted")?,
                started: returned.optional("events/started")?,
                of_lease: returned.many("events/of_lease")?,
                of_prefixes: returned.many("events/of_prefixes")?,
            })
        }
    }
}

pub mod holders {
    use super::shared::*;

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
        pub key_id: &'a str,
        pub limit: u64,
        pub max_scan: u64,
        pub ranges: Vec<Range<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let by_holder = Param::from(self.by_holder);
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let max_scan = Param::from(self.max_scan);
            let ranges = Param::json(self.ranges);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "holders/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&ranges, &by_holder, &holder, &max_scan, &limit], &Sql {
                name: "holders/holders",
                parameters: &["ranges", "by_holder", "holder", "max_scan", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT l.name FROM ranges r CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.low AND l.name < r.high WHERE NOT +?2 AND l.ended IS NULL UNION ALL SELECT name FROM leases INDEXED BY leases_by_holder WHERE +?2 AND holder = +?3 AND ended IS NULL UNION ALL SELECT name FROM leases INDEXED BY leases_by_holder WHERE +?2 AND holder = +?3 AND ended = 'expired' LIMIT +?4 ), page AS MATERIALIZED ( SELECT l.name FROM scanned s CROSS JOIN leases l ON l.name = s.name WHERE iif(+?3 IS NULL, (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), l.holder = +?3 AND ((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) OR (CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired' AND l.shares IS NULL AND NOT l.overtaken))) AND (NOT +?2 OR EXISTS (SELECT 1 FROM ranges r WHERE l.name >= r.low AND l.name < r.high)) LIMIT +?5 + 1 ), found (name, last_scanned) AS MATERIALIZED ( SELECT name, false FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?4 - 1)), true ) SELECT f.last_scanned, coalesce(l.shares, l.name) AS lease, (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AS is_live, l.shares IS NOT NULL AS shared, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), l.expires_at - (SELECT now FROM clock), 0) AS remaining_ms, l.meta, (SELECT coalesce(names, '[]') FROM tasks WHERE +?2 AND lease = l.name AND token = l.token) AS needs FROM found f CROSS JOIN leases l ON l.name = f.name ORDER BY f.last_scanned, lease, l.token",
            });
            plan.add(true, Yield::Answer, &[&ranges, &holder, &limit], &Sql {
                name: "holders/waiting",
                parameters: &["ranges", "holder", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), awaited AS ( SELECT list, min(lease) AS lease FROM (SELECT w.lease, w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT 2048) GROUP BY list ) SELECT lease, holder, since FROM (SELECT a.lease, t.id, t.holder, t.since, t.lapses_at FROM awaited a CROSS JOIN waiters t ON t.list = a.list LIMIT 2048) WHERE lapses_at > (SELECT now FROM clock) AND (+?2 IS NULL OR holder = +?2) ORDER BY id LIMIT +?3 + 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub holders: Vec<Holder>,
        pub waiting: Vec<Waiting>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("holders/reader")?,
                holders: returned.many("holders/holders")?,
                waiting: returned.many("holders/waiting")?,
            })
        }
    }
}

pub mod keys {
    use super::shared::*;

    pub struct Params<'a> {
        pub from: &'a str,
        pub key_id: &'a str,
        pub limit: u64,
        pub max_scan: u64,
        pub scope: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let from = Param::from(self.from);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let max_scan = Param::from(self.max_scan);
            let scope = Param::json(self.scope);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "keys/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&from, &max_scan, &scope, &limit], &Sql {
                name: "keys/page",
                parameters: &["from", "max_scan", "scope", "limit"],
                text: "WITH scanned AS NOT MATERIALIZED (SELECT * FROM api_keys WHERE name >= +?1 ORDER BY name LIMIT +?2), page AS MATERIALIZED (SELECT name FROM scanned k WHERE (k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?3) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))) LIMIT +?4 + 1), found (name, last_scanned) AS ( SELECT name, false FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?4, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?2 - 1)), true ) SELECT f.last_scanned, id, k.name, role, prefixes, created_at, created_by, expires_at FROM found f CROSS JOIN api_keys k ON k.name = f.name ORDER BY k.name, f.last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub page: Vec<Key>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("keys/reader")?,
                page: returned.many("keys/page")?,
            })
        }
    }
}

pub mod lease {
    use super::shared::*;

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
        pub key_id: &'a str,
        pub lease: &'a str,
        pub limit: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let lease = Param::from(self.lease);
            let limit = Param::from(self.limit);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "lease/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&lease, &limit], &Sql {
                name: "lease/lease",
                parameters: &["lease", "limit"],
                text: "WITH found (name, last_scanned) AS (SELECT +?1, 0), awaited AS MATERIALIZED ( SELECT f.*, (SELECT json_group_array(list) FROM (SELECT list FROM wants WHERE lease = f.name LIMIT CAST(16384 / +?2 AS INTEGER))) AS lists FROM found f ), sets AS MATERIALIZED (SELECT DISTINCT lists FROM awaited WHERE EXISTS (SELECT 1 FROM waiters)), lists AS MATERIALIZED (SELECT DISTINCT value AS list FROM sets CROSS JOIN json_each(sets.lists) LIMIT 2048), counted AS MATERIALIZED ( SELECT list, (SELECT count(*) FROM (SELECT lapses_at FROM waiters WHERE list = a.list LIMIT (SELECT max(10000 / count(*), 16) FROM lists)) WHERE lapses_at > (SELECT now FROM clock)) AS waiters FROM lists a ), totals AS MATERIALIZED ( SELECT s.lists, (SELECT sum(c.waiters) FROM json_each(s.lists) j CROSS JOIN counted c ON c.list = j.value) AS waiters FROM sets s ) SELECT f.last_scanned, l.name AS lease, CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), l.expires_at - now, 0) AS remaining_ms, l.meta, iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for, iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until, coalesce(t.waiters, 0) AS waiters FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN awaited f CROSS JOIN leases l ON l.name = f.name LEFT JOIN totals t ON t.lists = f.lists ORDER BY l.name, f.last_scanned",
            });
            plan.add(true, Yield::Answer, &[&lease], &Sql {
                name: "lease/queue",
                parameters: &["lease"],
                text: "SELECT holder, principal, since FROM ( SELECT t.id, t.holder, t.principal, t.since, t.lapses_at FROM (SELECT list FROM wants WHERE lease = +?1 LIMIT 2048) w CROSS JOIN waiters t ON t.list = w.list LIMIT 10000) WHERE lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 100",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub lease: Option<Lease>,
        pub queue: Vec<Waiter>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("lease/reader")?,
                lease: returned.optional("lease/lease")?,
                queue: returned.many("lease/queue")?,
            })
        }
    }
}

pub mod leases {
    use super::shared::*;

    pub struct Params<'a> {
        pub any_status: bool,
        pub holder: Option<&'a str>,
        pub key_id: &'a str,
        pub limit: u64,
        pub max_scan: u64,
        pub only_held: bool,
        pub ranges: Vec<Range<'a>>,
        pub status: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let holder = Param::from(self.holder);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let max_scan = Param::from(self.max_scan);
            let ranges = Param::json(self.ranges);
            let status = Param::from(self.status);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "leases/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(self.any_status, Yield::Answer, &[&ranges, &max_scan, &holder, &status, &limit], &Sql {
                name: "leases/any",
                parameters: &["ranges", "max_scan", "holder", "status", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT l.name, l.holder, l.ended, l.expires_at, l.token FROM ranges r CROSS JOIN leases l ON l.name >= r.low AND l.name < r.high LIMIT +?2 ), page AS MATERIALIZED ( SELECT name FROM scanned l WHERE (+?3 IS NULL OR holder = +?3) AND (+?4 IS NULL OR +?4 = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END) LIMIT +?5 + 1 ), found (name, last_scanned) AS ( SELECT name, 0 FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?2 - 1)), 1 ), awaited AS MATERIALIZED ( SELECT f.*, (SELECT json_group_array(list) FROM (SELECT list FROM wants WHERE lease = f.name LIMIT CAST(16384 / +?5 AS INTEGER))) AS lists FROM found f ), sets AS MATERIALIZED (SELECT DISTINCT lists FROM awaited WHERE EXISTS (SELECT 1 FROM waiters)), lists AS MATERIALIZED (SELECT DISTINCT value AS list FROM sets CROSS JOIN json_each(sets.lists) LIMIT 2048), counted AS MATERIALIZED ( SELECT list, (SELECT count(*) FROM (SELECT lapses_at FROM waiters WHERE list = a.list LIMIT (SELECT max(10000 / count(*), 16) FROM lists)) WHERE lapses_at > (SELECT now FROM clock)) AS waiters FROM lists a ), totals AS MATERIALIZED ( SELECT s.lists, (SELECT sum(c.waiters) FROM json_each(s.lists) j CROSS JOIN counted c ON c.list = j.value) AS waiters FROM sets s ) SELECT f.last_scanned, l.name AS lease, CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), l.expires_at - now, 0) AS remaining_ms, l.meta, iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for, iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until, coalesce(t.waiters, 0) AS waiters FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN awaited f CROSS JOIN leases l ON l.name = f.name LEFT JOIN totals t ON t.lists = f.lists ORDER BY l.name, f.last_scanned",
            });
            plan.add(self.only_held, Yield::Answer, &[&ranges, &max_scan, &holder, &status, &limit], &Sql {
                name: "leases/held",
                parameters: &["ranges", "max_scan", "holder", "status", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT l.name, l.holder, l.ended, l.expires_at, l.token FROM ranges r CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.low AND l.name < r.high WHERE l.ended IS NULL LIMIT +?2 ), page AS MATERIALIZED ( SELECT name FROM scanned l WHERE (+?3 IS NULL OR holder = +?3) AND (+?4 IS NULL OR +?4 = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END) LIMIT +?5 + 1 ), found (name, last_scanned) AS ( SELECT name, 0 FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?2 - 1)), 1 ), awaited AS MATERIALIZED ( SELECT f.*, (SELECT json_group_array(list) FROM (SELECT list FROM wants WHERE lease = f.name LIMIT CAST(16384 / +?5 AS INTEGER))) AS lists FROM found f ), sets AS MATERIALIZED (SELECT DISTINCT lists FROM awaited WHERE EXISTS (SELECT 1 FROM waiters)), lists AS MATERIALIZED (SELECT DISTINCT value AS list FROM sets CROSS JOIN json_each(sets.lists) LIMIT 2048), counted AS MATERIALIZED ( SELECT list, (SELECT count(*) FROM (SELECT lapses_at FROM waiters WHERE list = a.list LIMIT (SELECT max(10000 / count(*), 16) FROM lists)) WHERE lapses_at > (SELECT now FROM clock)) AS waiters FROM lists a ), totals AS MATERIALIZED ( SELECT s.lists, (SELECT sum(c.waiters) FROM json_each(s.lists) j CROSS JOIN counted c ON c.list = j.value) AS waiters FROM sets s ) SELECT f.last_scanned, l.name AS lease, CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)), l.expires_at - now, 0) AS remaining_ms, l.meta, iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for, iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until, coalesce(t.waiters, 0) AS waiters FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN awaited f CROSS JOIN leases l ON l.name = f.name LEFT JOIN totals t ON t.lists = f.lists ORDER BY l.name, f.last_scanned",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub any: Vec<Lease>,
        pub held: Vec<Lease>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("leases/reader")?,
                any: returned.many("leases/any")?,
                held: returned.many("leases/held")?,
            })
        }
    }
}

pub mod leave {
    use super::shared::*;

    pub struct Left {
        pub id: u64,
    }

    impl Row for Left {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                id: columns.get("id")?,
            })
        }
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub reserve_for: Option<&'a str>,
        pub scope: Vec<&'a str>,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let reserve_for = Param::from(self.reserve_for);
            let scope = Param::json(self.scope);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "leave/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Ring, &[&secret_hash, &scope, &key_id, &reserve_for], &Sql {
                name: "leave/call_next",
                parameters: &["secret_hash", "scope", "key_id", "reserve_for"],
                text: "WITH leaving AS NOT MATERIALIZED ( SELECT id, names FROM waiters t WHERE secret_hash = +?1 AND lapses_at > (SELECT now FROM clock) AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?2) s WHERE n.key >= s.value AND n.key < s.value || x'f5')) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) ), changed (name) AS (SELECT n.key FROM leaving l CROSS JOIN json_each(l.names) n), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?1), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?4 IS NOT NULL AND holder = +?4 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&secret_hash, &scope, &key_id], &Sql {
                name: "leave/withdraw",
                parameters: &["secret_hash", "scope", "key_id"],
                text: "WITH leaving AS NOT MATERIALIZED ( SELECT id, names FROM waiters t WHERE secret_hash = +?1 AND lapses_at > (SELECT now FROM clock) AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?2) s WHERE n.key >= s.value AND n.key < s.value || x'f5')) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) ) INSERT INTO withdrawals (secret_hash, key_id, lapses_at) SELECT +?1, +?3, now + 70000 FROM clock WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) AND NOT EXISTS (SELECT 1 FROM leaving) ON CONFLICT DO UPDATE SET lapses_at = excluded.lapses_at",
            });
            plan.add(true, Yield::Answer, &[&secret_hash, &scope, &key_id], &Sql {
                name: "leave/decide",
                parameters: &["secret_hash", "scope", "key_id"],
                text: "WITH leaving AS NOT MATERIALIZED ( SELECT id, names FROM waiters t WHERE secret_hash = +?1 AND lapses_at > (SELECT now FROM clock) AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?2) s WHERE n.key >= s.value AND n.key < s.value || x'f5')) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) ) DELETE FROM waiters WHERE id IN (SELECT id FROM leaving) RETURNING id",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub decide: Option<Left>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("leave/reader")?,
                decide: returned.optional("leave/decide")?,
            })
        }
    }
}

pub mod obstacles {
    use super::shared::*;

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

    pub struct Outlook {
        pub due_at: Option<u64>,
        pub unblocks: bool,
    }

    impl Row for Outlook {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                due_at: columns.get("due_at")?,
                unblocks: columns.flag("unblocks")?,
            })
        }
    }

    pub struct Refusal {
        pub known: bool,
        pub needs_full_form: bool,
        pub now: u64,
        pub final_code: Option<Code>,
        pub final_lease: Option<String>,
        pub task_status: Option<String>,
        pub needs_reopening: bool,
        pub unsettled: bool,
        pub is_free: bool,
        pub reason: Option<Reason>,
        pub conflicts: Vec<Conflict>,
        pub waiting: Vec<Waiting>,
        pub clears_at: Option<u64>,
        pub stalled_since: Option<u64>,
        pub ticket: Option<u64>,
        pub position: u64,
        pub first_ticket: Option<u64>,
        pub roll_called_at: Option<u64>,
    }

    impl Row for Refusal {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                needs_full_form: columns.flag("needs_full_form")?,
                now: columns.get("now")?,
                final_code: columns.get("final_code")?,
                final_lease: columns.get("final_lease")?,
                task_status: columns.get("task_status")?,
                needs_reopening: columns.flag("needs_reopening")?,
                unsettled: columns.flag("unsettled")?,
                is_free: columns.flag("is_free")?,
                reason: columns.get("reason")?,
                conflicts: columns.rows("conflicts")?,
                waiting: columns.rows("waiting")?,
                clears_at: columns.get("clears_at")?,
                stalled_since: columns.get("stalled_since")?,
                ticket: columns.get("ticket")?,
                position: columns.get("position")?,
                first_ticket: columns.get("first_ticket")?,
                roll_called_at: columns.get("roll_called_at")?,
            })
        }
    }

    pub struct Params<'a> {
        pub any: bool,
        pub callers: Vec<Caller<'a>>,
        pub from_queue: bool,
        pub has_tasks: bool,
        pub has_waited: bool,
        pub holder: &'a str,
        pub if_token: Option<u64>,
        pub is_brief: bool,
        pub is_last: bool,
        pub key_id: &'a str,
        pub limit: u64,
        pub linger_ms: u64,
        pub list: &'a str,
        pub max_conflicts: u64,
        pub max_lists: u64,
        pub max_position: u64,
        pub max_scan: u64,
        pub names: Vec<&'a str>,
        pub polls: bool,
        pub principal: &'a str,
        pub queue: Option<&'a str>,
        pub request: &'a str,
        pub scope: Vec<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub shared: bool,
        pub stay_ms: u64,
        pub takeover: bool,
        pub together: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let any = Param::from(self.any);
            let callers = Param::json(self.callers);
            let has_tasks = Param::from(self.has_tasks);
            let has_waited = Param::from(self.has_waited);
            let holder = Param::from(self.holder);
            let if_token = Param::from(self.if_token);
            let is_brief = Param::from(self.is_brief);
            let is_last = Param::from(self.is_last);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let linger_ms = Param::from(self.linger_ms);
            let list = Param::from(self.list);
            let max_conflicts = Param::from(self.max_conflicts);
            let max_lists = Param::from(self.max_lists);
            let max_position = Param::from(self.max_position);
            let max_scan = Param::from(self.max_scan);
            let names = Param::json(self.names);
            let principal = Param::from(self.principal);
            let queue = Param::from(self.queue);
            let request = Param::from(self.request);
            let scope = Param::json(self.scope);
            let secret_hash = Param::from(self.secret_hash);
            let shared = Param::from(self.shared);
            let stay_ms = Param::from(self.stay_ms);
            let takeover = Param::from(self.takeover);
            let together = Param::from(self.together);
            let mut plan = Plan::default();
            plan.add(self.polls, Yield::Nothing, &[&is_last, &linger_ms, &stay_ms, &secret_hash, &request, &key_id], &Sql {
                name: "obstacles/attend",
                parameters: &["is_last", "linger_ms", "stay_ms", "secret_hash", "request", "key_id"],
                text: "UPDATE waiters SET lapses_at = now + iif(+?1, +?2, +?3), called_at = NULL FROM clock WHERE secret_hash = +?4 AND request = +?5 AND lapses_at > now AND lapses_at <= now + +?3 + 1000 AND (+?1 OR called_at IS NOT NULL OR lapses_at < now + +?3 - 1000) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?6)",
            });
            plan.add(true, Yield::Answer, &[&callers, &secret_hash, &request, &holder, &takeover, &principal, &queue, &names, &key_id, &scope, &if_token, &shared, &any, &has_waited, &limit, &together, &max_scan, &max_lists, &max_position, &is_brief, &has_tasks, &max_conflicts, &list], &Sql {
                name: "obstacles/refusal",
                parameters: &["callers", "secret_hash", "request", "holder", "takeover", "principal", "queue", "names", "key_id", "scope", "if_token", "shared", "any", "has_waited", "limit", "together", "max_scan", "max_lists", "max_position", "is_brief", "has_tasks", "max_conflicts", "list"],
                text: "WITH callers AS NOT MATERIALIZED ( SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request, value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta FROM json_each(+?1) ), place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?2 AND request = +?3 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases l WHERE (reserved_for = +?4 AND reserved_until > (SELECT now FROM clock)) OR (+?5 AND holder = +?4 AND principal = +?6 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT * FROM ( SELECT iif(c.restore IS NULL, 'moved', 'restoring'), coalesce(need.value, n.value, +?7) AS name FROM closed c LEFT JOIN json_each(+?8) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE (name >= c.prefix AND name < c.prefix || x'f5') OR (+?7 IS NULL AND substr(name, -1) = '/' AND c.prefix > name AND c.prefix < name || x'f5') UNION ALL SELECT 'secret_reused', NULL FROM (SELECT +?2 AS secret_hash) c WHERE (+?7 IS NOT NULL AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM waiters t WHERE t.secret_hash = c.secret_hash AND t.lapses_at > (SELECT now FROM clock) AND NOT NOT EXISTS (SELECT 1 FROM json_each(t.names) n WHERE NOT EXISTS (SELECT 1 FROM json_each(+?10) s WHERE n.key >= s.value AND n.key < s.value || x'f5')))) UNION ALL SELECT CASE WHEN l.ended = 'completed' THEN 'lease_completed' WHEN t.status IN ('blocked', 'failed', 'cancelled') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?11 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) THEN 'not_ready' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need WHERE NOT EXISTS ( SELECT 1 FROM json_each(+?10) s WHERE need.value >= s.value AND need.value < s.value || x'f5')) THEN 'forbidden' WHEN EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed') THEN 'not_ready' END AS code, n.value FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value AND NOT +?12 WHERE (NOT +?13 OR +?10 != '[\"\"]') AND iif(+?13, code = 'forbidden', code IS NOT NULL) UNION ALL SELECT 'all_completed', NULL WHERE +?13 AND NOT EXISTS (SELECT 1 FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?11 THEN 'unknown_token' WHEN l.overtaken OR EXISTS ( WITH wanted (name) AS (SELECT value FROM json_each(+?8)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?11) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, n.value FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value WHERE +?11 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?14 AND NOT EXISTS (SELECT 1 FROM place) ), blocked_by_caller AS MATERIALIZED ( WITH wanted (name) AS ( SELECT coalesce(l.shares, l.name) FROM (SELECT * FROM leases INDEXED BY leases_by_holder WHERE holder = +?4 AND ended IS NULL LIMIT 1024) l WHERE l.principal = +?6 AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), held AS ( SELECT low, high, max(EXISTS (SELECT 1 FROM leases l WHERE l.name = s.name AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))) AS is_exclusive FROM (SELECT * FROM span LIMIT 8192) s GROUP BY low, high ) SELECT w.list, w.shared, min(w.lease) AS lease, coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AS ticket FROM (SELECT w.*, h.is_exclusive FROM held h CROSS JOIN wants w ON w.lease >= h.low AND w.lease < h.high LIMIT 2048) w WHERE w.is_exclusive OR NOT w.shared GROUP BY w.list HAVING count(DISTINCT w.lease) >= w.needs AND ticket IS NOT NULL ORDER BY ticket LIMIT 2048 ), choice (names) AS ( SELECT (SELECT json_group_array(DISTINCT coalesce(need.value, n.value)) FROM json_each(+?8) n LEFT JOIN tasks t ON t.lease = n.value AND NOT +?12 LEFT JOIN json_each(t.names) need) WHERE NOT +?13 AND +?7 IS NULL UNION ALL SELECT * FROM ( SELECT coalesce(t.names, json_array(n.value)) FROM json_each(+?8) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value WHERE +?13 ORDER BY (l.reserved_for = +?4 AND l.reserved_until > (SELECT now FROM clock)) IS NOT true, l.token NULLS FIRST, n.key LIMIT 256) UNION ALL SELECT * FROM ( SELECT coalesce(t.names, json_array(t.lease)) FROM (SELECT * FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name > +?7 AND name < +?7 || x'f5' LIMIT 256) l CROSS JOIN tasks t ON t.lease = l.name WHERE l.reserved_for = +?4 AND l.reserved_until > (SELECT now FROM clock) AND t.queue = +?7 ORDER BY t.priority DESC, t.due_at, t.id LIMIT 256) UNION ALL SELECT * FROM ( SELECT coalesce(t.names, json_array(t.lease)) FROM tasks t INDEXED BY tasks_in_order WHERE t.queue = +?7 AND t.status = 'ready' AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease) ORDER BY t.rank, t.due_at, t.id LIMIT +?15 + iif(+?16, 0, 64)) LIMIT 512 ), free (names) AS ( SELECT c.names FROM choice c WHERE NOT EXISTS ( WITH needed (name) AS NOT MATERIALIZED (SELECT value FROM json_each(c.names)), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?12 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT 1 FROM span s WHERE ((s.name < ' ' OR s.high > s.low || x'02') AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT 1 OFFSET +?17)) OR EXISTS (SELECT 1 FROM leases l INDEXED BY leases_unended WHERE l.ended IS NULL AND l.name >= s.low AND l.name < s.high AND ((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND NOT (+?5 AND l.holder = +?4 AND l.principal = +?6 AND coalesce(l.shares, l.name) IN (SELECT name FROM needed)))) OR (EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL) AND (EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name >= s.low AND name < s.high LIMIT 1 OFFSET 256) OR EXISTS (SELECT 1 FROM leases l INDEXED BY leases_reserved WHERE l.reserved_for IS NOT NULL AND l.name >= s.low AND l.name < s.high AND (l.reserved_for != +?4 AND l.reserved_until > (SELECT now FROM clock))))) OR ((SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) AND EXISTS (SELECT 1 FROM (SELECT * FROM wants WHERE lease >= s.low AND lease < s.high LIMIT +?18) w WHERE (NOT (+?12 AND w.shared) AND coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) < coalesce((SELECT id FROM place), 9e18) AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name) AND w.list NOT IN (SELECT list FROM blocked_by_caller) AND NOT EXISTS ( SELECT 1 FROM (SELECT * FROM blocked_by_caller LIMIT 16) b WHERE b.ticket < coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AND NOT (b.shared AND w.shared) AND (EXISTS (SELECT 1 FROM wants WHERE lease = w.lease AND list = b.list) OR (substr(b.lease, -1) = '/' AND w.lease > b.lease AND w.lease < b.lease || x'f5')))))) OR (+?7 IS NOT NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix >= s.low AND prefix < s.high)) OR (s.low = s.name AND s.name > ' ' AND (EXISTS (SELECT 1 FROM leases WHERE name = s.name AND ended = 'completed') OR (json_array_length(c.names) > 1 AND NOT EXISTS (SELECT 1 FROM json_each(+?10) WHERE s.name >= value AND s.name < value || x'f5')) OR EXISTS (SELECT 1 FROM tasks t WHERE t.lease = s.name AND NOT +?12 AND (t.status NOT IN ('ready', 'delayed', 'running') OR (t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND +?11 IS NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)) OR (t.status = 'running' AND NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = t.lease AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))))))) ) LIMIT +?15 ), needed (name) AS MATERIALIZED ( SELECT n.value FROM choice c CROSS JOIN json_each(c.names) n WHERE +?7 IS NULL UNION ALL SELECT +?7 || char(127) WHERE +?7 IS NOT NULL ), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?12 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), found (name, reason, lease, until, blocks) AS MATERIALIZED ( SELECT ltrim(s.name, char(1)), 'held', l.name, l.expires_at, ((l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND NOT (+?5 AND l.holder = +?4 AND l.principal = +?6 AND coalesce(l.shares, l.name) IN (SELECT name FROM needed))) FROM span s CROSS JOIN leases l ON l.name IN ( SELECT name FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT +?17) UNION ALL SELECT s.name, 'reserved', l.name, l.reserved_until, (l.reserved_for != +?4 AND l.reserved_until > (SELECT now FROM clock)) FROM span s CROSS JOIN leases l ON l.name IN ( SELECT name FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND name >= s.low AND name < s.high LIMIT 256) WHERE EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL) LIMIT 1024 ), ahead AS MATERIALIZED ( SELECT s.name, w.lease, w.list, w.roll_called_at, coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AS ticket FROM span s CROSS JOIN wants w ON (w.lease, w.list) IN ( SELECT lease, list FROM wants WHERE lease >= s.low AND lease < s.high LIMIT +?18) WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) AND (NOT (+?12 AND w.shared) AND coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) < coalesce((SELECT id FROM place), 9e18) AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name) AND w.list NOT IN (SELECT list FROM blocked_by_caller) AND NOT EXISTS ( SELECT 1 FROM (SELECT * FROM blocked_by_caller LIMIT 16) b WHERE b.ticket < coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AND NOT (b.shared AND w.shared) AND (EXISTS (SELECT 1 FROM wants WHERE lease = w.lease AND list = b.list) OR (substr(b.lease, -1) = '/' AND w.lease > b.lease AND w.lease < b.lease || x'f5')))) LIMIT 2048 ), line AS NOT MATERIALIZED ( SELECT t.id, a.lease, t.holder, t.since, t.lapses_at FROM (SELECT list, min(lease) AS lease FROM ahead GROUP BY list) a CROSS JOIN waiters t ON t.list = a.list AND t.id < coalesce((SELECT id FROM place), 9e18) LIMIT +?19 ), clearing (at) AS ( SELECT max(until) FROM ( SELECT name, until FROM found WHERE blocks UNION ALL SELECT a.name, min(t.lapses_at, (SELECT now FROM clock) + 10000) FROM ahead a CROSS JOIN waiters t ON t.id = a.ticket) GROUP BY name ), stalled (since) AS ( SELECT coalesce( (SELECT min(called_at) FROM waiters WHERE list = a.list AND id <= a.ticket), (SELECT 0 FROM waiters WHERE id = a.ticket AND lapses_at <= (SELECT now FROM clock)), nullif(max(a.roll_called_at, (SELECT max(until) FROM found WHERE until <= (SELECT now FROM clock))), a.roll_called_at)) FROM ahead a WHERE a.name NOT IN (SELECT name FROM found WHERE blocks) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?9) AS known, (+?20 AND ( EXISTS (SELECT 1 FROM json_each(+?8) n CROSS JOIN tasks t ON t.lease = n.value) OR EXISTS (SELECT 1 FROM callers c WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = c.secret_hash) OR (+?16 AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM grants p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE p.secret_hash = c.secret_hash AND l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))))) AS needs_full_form, now, f.code AS final_code, f.lease AS final_lease, (SELECT t.status FROM needed n CROSS JOIN tasks t ON t.lease = n.name WHERE +?21 AND t.status != 'completed' AND (t.status NOT IN ('ready', 'running') OR (t.lease IN (SELECT value FROM json_each(+?8)) AND EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed'))) ORDER BY t.lease IS NOT f.lease) AS task_status, EXISTS (SELECT 1 FROM json_each(+?8) n CROSS JOIN tasks t ON t.lease = n.value WHERE +?21 AND t.lease = coalesce(f.lease, t.lease) AND EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed')) AS needs_reopening, EXISTS (SELECT 1 FROM needed n CROSS JOIN tasks t ON t.lease = n.name WHERE +?21 AND iif(t.status = 'blocked', EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_unblocking WHERE queue = t.queue AND unblocks = 1), t.status = 'running' AND t.due_at <= now AND NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = t.lease AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))))) AS unsettled, iif(+?13 OR NOT EXISTS (SELECT 1 FROM found WHERE blocks), EXISTS (SELECT 1 FROM free), false) AS is_free, coalesce((SELECT min(reason) FROM found WHERE blocks), (SELECT 'queued' FROM ahead)) AS reason, (SELECT json_group_array(json_object( 'lease', coalesce(l.shares, l.name), 'holder', iif(c.reason = 'held', l.holder, l.reserved_for), 'shared', l.shares IS NOT NULL, 'expires_at', c.until, 'meta', iif(c.reason = 'held', l.meta, NULL))) FROM (SELECT DISTINCT reason, lease, until FROM found WHERE blocks ORDER BY reason, lease LIMIT +?22) c CROSS JOIN leases l ON l.name = c.lease) AS conflicts, (SELECT json_group_array(json_object('lease', lease, 'holder', holder, 'since', since)) FROM (SELECT * FROM line WHERE NOT EXISTS (SELECT 1 FROM found WHERE blocks) AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 32)) AS waiting, (SELECT iif(+?13, min(at), max(at)) FROM clearing) AS clears_at, (SELECT min(since) FROM stalled) AS stalled_since, (SELECT id FROM place) AS ticket, iif(EXISTS (SELECT 1 FROM place), (SELECT count(*) FROM line WHERE lapses_at > now), 0) + 1 AS position, (SELECT min(ticket) FROM ahead WHERE list = +?23) AS first_ticket, (SELECT max(roll_called_at) FROM ahead WHERE list = +?23) AS roll_called_at FROM clock LEFT JOIN (SELECT * FROM final_refusal LIMIT 1) f WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?2) OR (+?20 AND ( EXISTS (SELECT 1 FROM json_each(+?8) n CROSS JOIN tasks t ON t.lease = n.value) OR EXISTS (SELECT 1 FROM callers c WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = c.secret_hash) OR (+?16 AND EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = c.secret_hash AND key_id = +?9 AND lapses_at > (SELECT now FROM clock))) OR EXISTS (SELECT 1 FROM grants p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE p.secret_hash = c.secret_hash AND l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))))))",
            });
            plan.add(self.from_queue, Yield::Answer, &[&queue], &Sql {
                name: "obstacles/counts",
                parameters: &["queue"],
                text: "SELECT name AS queue, blocked, delayed, ready, running, completed, failed, cancelled FROM queues WHERE name = +?1",
            });
            plan.add(self.from_queue, Yield::Answer, &[&queue, &secret_hash], &Sql {
                name: "obstacles/outlook",
                parameters: &["queue", "secret_hash"],
                text: "SELECT (SELECT min(due_at) FROM ( SELECT min(due_at) AS due_at FROM tasks WHERE queue = +?1 AND status = 'delayed' AND rank = 0 UNION ALL SELECT min(due_at) FROM tasks WHERE queue = +?1 AND status = 'running' AND rank = 0)) AS due_at, EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_unblocking WHERE queue = +?1 AND unblocks = 1) AS unblocks WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?2)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub refusal: Option<Refusal>,
        pub counts: Option<Queue>,
        pub outlook: Option<Outlook>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                refusal: returned.optional("obstacles/refusal")?,
                counts: returned.optional("obstacles/counts")?,
                outlook: returned.optional("obstacles/outlook")?,
            })
        }
    }
}

pub mod queues {
    use super::shared::*;

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub limit: u64,
        pub ranges: Vec<Range<'a>>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let ranges = Param::json(self.ranges);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "queues/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&ranges, &limit], &Sql {
                name: "queues/page",
                parameters: &["ranges", "limit"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ) SELECT q.name AS queue, blocked, delayed, ready, running, completed, failed, cancelled FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high LIMIT +?2 + 1",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub page: Vec<Queue>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("queues/reader")?,
                page: returned.many("queues/page")?,
            })
        }
    }
}

pub mod recover {
    use super::shared::*;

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
            plan.add(true, Yield::Ring, &[&step, &nonce], &Sql {
                name: "recover/record_dead",
                parameters: &["step", "nonce"],
                text: "WITH unended AS (SELECT * FROM leases INDEXED BY leases_unended WHERE ended IS NULL LIMIT +?1), happened AS ( SELECT CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, coalesce(l.shares, l.name), l.token, l.holder, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', l.principal, 'root'), l.secret_hash, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', json_object('expires_at', l.expires_at), json_object('reason', 'recover')) FROM unended l WHERE NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "recover/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "recover/move_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced')) UPDATE tasks AS t SET was = t.status, nonce = +?1, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(true, Yield::Ring, &[&nonce], &Sql {
                name: "recover/count_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = +?1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Nothing, &[&step], &Sql {
                name: "recover/note_unreserved",
                parameters: &["step"],
                text: "WITH unreserved AS ( SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL ORDER BY name LIMIT +?1 ) INSERT INTO endings (at, lease, token, secret_hash) SELECT 0, name, token, secret_hash FROM unreserved l WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)",
            });
            plan.add(true, Yield::Nothing, &[&step], &Sql {
                name: "recover/unreserve",
                parameters: &["step"],
                text: "WITH unreserved AS ( SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL ORDER BY name LIMIT +?1 ) UPDATE leases SET reserved_for = NULL, reserved_until = NULL WHERE name IN (SELECT name FROM unreserved)",
            });
            plan.add(true, Yield::Nothing, &[&step], &Sql {
                name: "recover/dequeue",
                parameters: &["step"],
                text: "DELETE FROM waiters WHERE id IN (SELECT id FROM waiters LIMIT +?1)",
            });
            plan.add(true, Yield::Answer, &[&nonce], &Sql {
                name: "recover/answer",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) SELECT (SELECT count(*) FROM recorded WHERE type = 'revoked') AS revoked, last_token AS token_floor, EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL) OR EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL) OR EXISTS (SELECT 1 FROM waiters) AS more FROM counter",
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

pub mod renew {
    use super::shared::*;

    pub struct Params<'a> {
        pub has_tasks: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub reason: Option<&'a str>,
        pub renews_tasks: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let has_tasks = Param::from(self.has_tasks);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let reason = Param::from(self.reason);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "renew/decide",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), lost AS MATERIALIZED ( SELECT p.request FROM presented p WHERE NOT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) OR NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND l.token = p.token AND l.secret_hash = p.secret_hash AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) ) UPDATE leases SET expires_at = max(expires_at, (SELECT now FROM clock) + coalesce(p.ttl_ms, leases.ttl_ms)), nonce = +?2 FROM presented p WHERE leases.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND p.request NOT IN lost",
            });
            plan.add(self.renews_tasks, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "renew/extend_needs",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases AS l SET expires_at = max(l.expires_at, n.expires_at) FROM ( SELECT need.value AS name, p.token, max(own.expires_at) AS expires_at FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need CROSS JOIN leases own ON own.name = p.lease WHERE need.key > 0 AND own.nonce = +?2 AND own.token = p.token AND own.ended IS NULL GROUP BY need.value, p.token ) n WHERE l.name = n.name AND l.token = n.token AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))",
            });
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "renew/expire",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases AS l SET ended = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, revoked = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'revoked', nonce = +?2 WHERE name IN ( SELECT l.name FROM presented p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND l.token = p.token AND l.secret_hash = p.secret_hash AND l.nonce IS NOT +?2 AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND l.name NOT IN (SELECT s.lease FROM presented w CROSS JOIN state s ON s.lease = w.lease AND s.key = w.first_key WHERE s.nonce = +?2) )",
            });
            plan.add(true, Yield::Ring, &[&presented, &reason, &has_tasks, &nonce], &Sql {
                name: "renew/events",
                parameters: &["presented", "reason", "has_tasks", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), touched AS NOT MATERIALIZED ( SELECT lease, token, secret_hash, principal, ending, +?2 AS reason FROM presented UNION ALL SELECT need.value, p.token, p.secret_hash, p.principal, 'released', NULL FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need WHERE +?3 AND p.ending IS NOT NULL AND NOT EXISTS (SELECT 1 FROM presented own WHERE own.lease = need.value AND own.token = p.token) ), ending AS ( SELECT DISTINCT l.ended AS type, p.lease, l.token, l.holder, iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash, CASE WHEN l.ended = 'expired' THEN json_object('expires_at', l.expires_at) WHEN l.ended = 'failed' THEN (SELECT json_object('error', p.reason, 'status', status, 'attempt', attempt) FROM tasks WHERE lease = l.name) ELSE json_object('reason', iif(l.ended IS p.ending, p.reason, iif(l.revoked, 'recover', NULL)), 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until) END AS detail FROM touched p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE l.nonce = +?4 AND l.ended IS NOT NULL AND l.token = p.token ), happened AS (SELECT * FROM ending) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?4, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "renew/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, l.nonce = +?2 AND l.ended IS NULL AS applied, true AS same_request, p.lease, p.token, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || replace(l.ended, 'failed', 'released') END AS fault, l.shares IS NOT NULL AS shared, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous FROM presented p LEFT JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) ORDER BY p.place",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Vec<Granted>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.many("renew/answer")?,
            })
        }
    }
}

pub mod reopen {
    use super::shared::*;

    pub struct Answer {
        pub known: bool,
        pub applied: bool,
        pub done: bool,
        pub fault: Option<Code>,
        pub holder: Option<String>,
    }

    impl Row for Answer {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                known: columns.flag("known")?,
                applied: columns.flag("applied")?,
                done: columns.flag("done")?,
                fault: columns.get("fault")?,
                holder: columns.get("holder")?,
            })
        }
    }

    pub struct Params<'a> {
        pub has_tasks: bool,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub reserve_for: Option<&'a str>,
        pub secret_hash: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let reserve_for = Param::from(self.reserve_for);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "reopen/decide",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases SET ended = 'released', reopened = 1, nonce = +?2 FROM presented p WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended = 'completed' AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)",
            });
            plan.add(true, Yield::Ring, &[&presented, &nonce], &Sql {
                name: "reopen/events",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), happened AS ( SELECT 'reopened', l.name, l.token, l.holder, p.principal, l.secret_hash, NULL FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.nonce = +?2 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Ring, &[&nonce, &secret_hash, &reserve_for], &Sql {
                name: "reopen/wake",
                parameters: &["nonce", "secret_hash", "reserve_for"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed (name) AS (SELECT lease FROM recorded WHERE type NOT IN ('written', 'fenced') AND token > 0), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?3 IS NOT NULL AND holder = +?3 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&nonce], &Sql {
                name: "reopen/move_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced')) UPDATE tasks AS t SET was = t.status, nonce = +?1, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(self.has_tasks, Yield::Ring, &[&nonce], &Sql {
                name: "reopen/count_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = +?1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "reopen/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, l.nonce = +?2 AS applied, l.token = p.token AND l.reopened AS done, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || replace(l.ended, 'failed', 'released') END AS fault, l.holder FROM presented p LEFT JOIN leases l ON l.name = p.lease",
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

pub mod restore {
    use super::shared::*;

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
        pub dependencies: &'a str,
        pub finishes: bool,
        pub has_keys: bool,
        pub has_tasks: bool,
        pub highest_token: u64,
        pub keys: &'a str,
        pub leases: &'a str,
        pub moved: &'a str,
        pub nonce: u64,
        pub position: u64,
        pub prefix: &'a str,
        pub purged: &'a str,
        pub removed: &'a str,
        pub restore: Option<&'a str>,
        pub step: u64,
        pub tasks: &'a str,
        pub values: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let dependencies = Param::from(self.dependencies);
            let highest_token = Param::from(self.highest_token);
            let keys = Param::from(self.keys);
            let leases = Param::from(self.leases);
            let moved = Param::from(self.moved);
            let nonce = Param::from(self.nonce);
            let position = Param::from(self.position);
            let prefix = Param::from(self.prefix);
            let purged = Param::from(self.purged);
            let removed = Param::from(self.removed);
            let restore = Param::from(self.restore);
            let step = Param::from(self.step);
            let tasks = Param::from(self.tasks);
            let values = Param::from(self.values);
            let mut plan = Plan::default();
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &step, &tasks, &prefix, &restore, &position], &Sql {
                name: "restore/drop_values",
                parameters: &["purged", "step", "tasks", "prefix", "restore", "position"],
                text: "WITH purged AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met, coalesce(json_extract(value, '$.below'), '' || x'f5') AS below FROM json_each(+?1) ), old_values AS NOT MATERIALIZED ( SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM purged p CROSS JOIN state s ON s.lease = p.lease AND s.key < p.below LIMIT +?2 ), old_dependencies AS NOT MATERIALIZED ( SELECT d.prerequisite, d.task FROM purged p CROSS JOIN dependencies d ON d.prerequisite = p.lease WHERE p.met UNION ALL SELECT d.prerequisite, d.task FROM (SELECT lease FROM purged UNION ALL SELECT json_extract(value, '$.lease') FROM json_each(+?3)) n CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN dependencies d ON d.task = t.id LIMIT +?2 ) DELETE FROM state WHERE rowid IN ( SELECT id FROM (SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM old_values) WHERE total <= 32000000 AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?4 AND restore = +?5 AND position = +?6 AND NOT clearing) )",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &step, &tasks, &prefix, &restore, &position], &Sql {
                name: "restore/mark_dependents",
                parameters: &["purged", "step", "tasks", "prefix", "restore", "position"],
                text: "WITH purged AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met, coalesce(json_extract(value, '$.below'), '' || x'f5') AS below FROM json_each(+?1) ), old_values AS NOT MATERIALIZED ( SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM purged p CROSS JOIN state s ON s.lease = p.lease AND s.key < p.below LIMIT +?2 ), old_dependencies AS NOT MATERIALIZED ( SELECT d.prerequisite, d.task FROM purged p CROSS JOIN dependencies d ON d.prerequisite = p.lease WHERE p.met UNION ALL SELECT d.prerequisite, d.task FROM (SELECT lease FROM purged UNION ALL SELECT json_extract(value, '$.lease') FROM json_each(+?3)) n CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN dependencies d ON d.task = t.id LIMIT +?2 ) UPDATE tasks SET was = status, uncounted = true WHERE id IN (SELECT task FROM old_dependencies WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?4 AND restore = +?5 AND position = +?6 AND NOT clearing))",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &step, &tasks, &prefix, &restore, &position], &Sql {
                name: "restore/drop_dependencies",
                parameters: &["purged", "step", "tasks", "prefix", "restore", "position"],
                text: "WITH purged AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met, coalesce(json_extract(value, '$.below'), '' || x'f5') AS below FROM json_each(+?1) ), old_values AS NOT MATERIALIZED ( SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM purged p CROSS JOIN state s ON s.lease = p.lease AND s.key < p.below LIMIT +?2 ), old_dependencies AS NOT MATERIALIZED ( SELECT d.prerequisite, d.task FROM purged p CROSS JOIN dependencies d ON d.prerequisite = p.lease WHERE p.met UNION ALL SELECT d.prerequisite, d.task FROM (SELECT lease FROM purged UNION ALL SELECT json_extract(value, '$.lease') FROM json_each(+?3)) n CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN dependencies d ON d.task = t.id LIMIT +?2 ) DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM old_dependencies WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?4 AND restore = +?5 AND position = +?6 AND NOT clearing))",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[], &Sql {
                name: "restore/unblock",
                parameters: &[],
                text: "UPDATE tasks INDEXED BY tasks_uncounted SET status = iif(due_at > (SELECT now FROM clock), 'delayed', 'ready') WHERE uncounted = 1 AND status = 'blocked' AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id)",
            });
            plan.add(true, Yield::Nothing, &[&purged, &step, &tasks, &nonce, &prefix, &restore, &position], &Sql {
                name: "restore/decide",
                parameters: &["purged", "step", "tasks", "nonce", "prefix", "restore", "position"],
                text: "WITH purged AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met, coalesce(json_extract(value, '$.below'), '' || x'f5') AS below FROM json_each(+?1) ), old_values AS NOT MATERIALIZED ( SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM purged p CROSS JOIN state s ON s.lease = p.lease AND s.key < p.below LIMIT +?2 ), old_dependencies AS NOT MATERIALIZED ( SELECT d.prerequisite, d.task FROM purged p CROSS JOIN dependencies d ON d.prerequisite = p.lease WHERE p.met UNION ALL SELECT d.prerequisite, d.task FROM (SELECT lease FROM purged UNION ALL SELECT json_extract(value, '$.lease') FROM json_each(+?3)) n CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN dependencies d ON d.task = t.id LIMIT +?2 ) UPDATE closed SET position = position + 1, nonce = +?4 WHERE prefix = +?5 AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?5 AND restore = +?6 AND position = +?7 AND NOT clearing) AND NOT EXISTS (SELECT 1 FROM old_values) AND NOT EXISTS (SELECT 1 FROM old_dependencies)",
            });
            plan.add(true, Yield::Nothing, &[&highest_token, &prefix, &nonce], &Sql {
                name: "restore/raise_counter",
                parameters: &["highest_token", "prefix", "nonce"],
                text: "UPDATE counter SET last_token = +?1 WHERE last_token < +?1 AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &prefix, &nonce], &Sql {
                name: "restore/mark_purged",
                parameters: &["purged", "prefix", "nonce"],
                text: "WITH purged AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met, coalesce(json_extract(value, '$.below'), '' || x'f5') AS below FROM json_each(+?1) ) UPDATE tasks SET was = iif(uncounted, was, status), uncounted = true, status = 'purged' WHERE lease IN (SELECT lease FROM purged WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3))",
            });
            plan.add(self.has_tasks, Yield::Ring, &[], &Sql {
                name: "restore/count_removed",
                parameters: &[],
                text: "WITH changed AS (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[], &Sql {
                name: "restore/remove_tasks",
                parameters: &[],
                text: "DELETE FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status = 'purged'",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&purged, &prefix, &nonce], &Sql {
                name: "restore/remove_queues",
                parameters: &["purged", "prefix", "nonce"],
                text: "WITH purged AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met, coalesce(json_extract(value, '$.below'), '' || x'f5') AS below FROM json_each(+?1) ) DELETE FROM queues WHERE name IN (SELECT rtrim(lease, replace(lease, '/', '')) FROM purged WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)) AND blocked + delayed + ready + running + completed + failed + cancelled = 0",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[], &Sql {
                name: "restore/unmark_removed",
                parameters: &[],
                text: "UPDATE tasks INDEXED BY tasks_uncounted SET uncounted = false WHERE uncounted = 1",
            });
            plan.add(true, Yield::Nothing, &[&removed, &prefix, &nonce], &Sql {
                name: "restore/remove_leases",
                parameters: &["removed", "prefix", "nonce"],
                text: "WITH removed AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.key') AS key FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) DELETE FROM leases WHERE name IN (SELECT lease FROM removed WHERE key IS NULL)",
            });
            plan.add(true, Yield::Nothing, &[&removed, &prefix, &nonce], &Sql {
                name: "restore/remove_values",
                parameters: &["removed", "prefix", "nonce"],
                text: "WITH removed AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.key') AS key FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) DELETE FROM state WHERE rowid IN (SELECT s.rowid FROM removed r CROSS JOIN state s ON s.lease = r.lease AND s.key = r.key)",
            });
            plan.add(true, Yield::Nothing, &[&leases, &prefix, &nonce], &Sql {
                name: "restore/leases",
                parameters: &["leases", "prefix", "nonce"],
                text: "WITH restored AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS name, json_extract(value, '$.token') AS token, json_extract(value, '$.secret_hash') AS secret_hash, json_extract(value, '$.ended') AS ended, value FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) INSERT OR REPLACE INTO leases (name, token, secret_hash, ended, revoked, overtaken, holder, principal, ttl_ms, acquired_at, expires_at, previous, meta) SELECT name, token, secret_hash, ended, ended = 'revoked', true, json_extract(value, '$.holder'), json_extract(value, '$.principal'), json_extract(value, '$.ttl_ms'), json_extract(value, '$.acquired_at'), json_extract(value, '$.expires_at'), json_extract(value, '$.previous'), json_extract(value, '$.meta') FROM restored",
            });
            plan.add(true, Yield::Nothing, &[&leases, &prefix, &nonce], &Sql {
                name: "restore/note_endings",
                parameters: &["leases", "prefix", "nonce"],
                text: "WITH restored AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS name, json_extract(value, '$.token') AS token, json_extract(value, '$.secret_hash') AS secret_hash, json_extract(value, '$.ended') AS ended, value FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) INSERT INTO endings (at, lease, token, secret_hash) SELECT (SELECT now FROM clock), name, token, secret_hash FROM restored WHERE ended != 'completed'",
            });
            plan.add(true, Yield::Nothing, &[&values, &prefix, &nonce], &Sql {
                name: "restore/values",
                parameters: &["values", "prefix", "nonce"],
                text: "INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value) SELECT json_extract(v.value, '$.lease'), json_extract(v.value, '$.key'), json_extract(v.value, '$.token'), json_extract(v.value, '$.seq'), '', 0, json_extract(v.value, '$.holder'), json_extract(v.value, '$.written_at'), coalesce((SELECT s.value FROM state s WHERE json_extract(v.value, '$.continues') AND s.lease = json_extract(v.value, '$.lease') AND s.key = json_extract(v.value, '$.key')), '') || json_extract(v.value, '$.text') FROM json_each(+?1) v WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ON CONFLICT (lease, key) DO UPDATE SET token = excluded.token, seq = excluded.seq, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&tasks, &prefix, &nonce], &Sql {
                name: "restore/tasks",
                parameters: &["tasks", "prefix", "nonce"],
                text: "WITH new AS NOT MATERIALIZED ( SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.status') AS status, value FROM json_each(+?1) ) INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, prerequisites, names, last_error, payload, uncounted, unblocks) SELECT lease, rtrim(lease, replace(lease, '/', '')), status, json_extract(value, '$.priority'), iif(status = 'running', 0, json_extract(value, '$.due_at')), json_extract(value, '$.attempt'), json_extract(value, '$.max_attempts'), json_extract(value, '$.retry_ms'), json_extract(value, '$.token'), json_extract(value, '$.prerequisites'), json_extract(value, '$.names'), json_extract(value, '$.last_error'), json_extract(value, '$.payload'), true, status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = new.lease) FROM new WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ON CONFLICT (lease) DO UPDATE SET was = iif(uncounted, was, status), uncounted = true, status = excluded.status, priority = excluded.priority, due_at = excluded.due_at, attempt = excluded.attempt, max_attempts = excluded.max_attempts, retry_ms = excluded.retry_ms, token = excluded.token, prerequisites = excluded.prerequisites, names = excluded.names, last_error = excluded.last_error, payload = excluded.payload, unblocks = excluded.unblocks",
            });
            plan.add(self.has_tasks, Yield::Ring, &[], &Sql {
                name: "restore/count",
                parameters: &[],
                text: "WITH changed AS (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[], &Sql {
                name: "restore/unmark",
                parameters: &[],
                text: "UPDATE tasks INDEXED BY tasks_uncounted SET uncounted = false WHERE uncounted = 1",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&dependencies, &prefix, &nonce], &Sql {
                name: "restore/depend",
                parameters: &["dependencies", "prefix", "nonce"],
                text: "WITH listed (prerequisite, task) AS NOT MATERIALIZED ( SELECT t.queue || a.value, t.id FROM json_each(+?1) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease') CROSS JOIN json_each(d.value, '$.after') a WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) INSERT OR IGNORE INTO dependencies (prerequisite, task) SELECT * FROM listed",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&dependencies, &prefix, &nonce], &Sql {
                name: "restore/note_met",
                parameters: &["dependencies", "prefix", "nonce"],
                text: "WITH listed (prerequisite, task) AS NOT MATERIALIZED ( SELECT t.queue || a.value, t.id FROM json_each(+?1) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease') CROSS JOIN json_each(d.value, '$.after') a WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3) ) UPDATE tasks SET unblocks = true WHERE lease IN (SELECT prerequisite FROM listed) AND status = 'completed'",
            });
            plan.add(self.has_keys, Yield::Nothing, &[&keys, &prefix, &nonce], &Sql {
                name: "restore/keys",
                parameters: &["keys", "prefix", "nonce"],
                text: "INSERT OR IGNORE INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at) SELECT json_extract(value, '$.id'), json_extract(value, '$.name'), json_extract(value, '$.role'), json_extract(value, '$.prefixes'), json_extract(value, '$.created_at'), json_extract(value, '$.created_by'), json_extract(value, '$.expires_at') FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.has_keys, Yield::Answer, &[&keys], &Sql {
                name: "restore/skipped",
                parameters: &["keys"],
                text: "SELECT k.name FROM json_each(+?1) n CROSS JOIN api_keys k ON k.name = json_extract(n.value, '$.name') WHERE k.id != json_extract(n.value, '$.id')",
            });
            plan.add(true, Yield::Nothing, &[&moved, &prefix, &nonce], &Sql {
                name: "restore/moved",
                parameters: &["moved", "prefix", "nonce"],
                text: "INSERT OR IGNORE INTO closed (prefix, clearing) SELECT value, false FROM json_each(+?1) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.finishes, Yield::Nothing, &[&restore, &prefix, &nonce], &Sql {
                name: "restore/note_restored",
                parameters: &["restore", "prefix", "nonce"],
                text: "UPDATE counter SET restored = +?1, restored_event = (SELECT max(id) FROM events) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = +?2 AND nonce = +?3)",
            });
            plan.add(self.finishes, Yield::Nothing, &[&prefix, &nonce], &Sql {
                name: "restore/open",
                parameters: &["prefix", "nonce"],
                text: "DELETE FROM closed WHERE prefix = +?1 AND nonce = +?2",
            });
            plan.add(true, Yield::Answer, &[&prefix, &restore], &Sql {
                name: "restore/answer",
                parameters: &["prefix", "restore"],
                text: "WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2) SELECT (SELECT position FROM own_row) AS position, restored IS +?2 AS is_done FROM counter",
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

pub mod settle {
    use super::shared::*;

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub limit: u64,
        pub nonce: u64,
        pub ranges: Vec<Range<'a>>,
        pub step: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let nonce = Param::from(self.nonce);
            let ranges = Param::json(self.ranges);
            let step = Param::from(self.step);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&ranges, &key_id, &limit, &step, &nonce], &Sql {
                name: "settle/record_dead",
                parameters: &["ranges", "key_id", "limit", "step", "nonce"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), settled AS NOT MATERIALIZED ( SELECT q.name FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?2) AND NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5') LIMIT +?3 ), overdue AS ( SELECT t.lease FROM settled q CROSS JOIN tasks t ON t.queue = q.name AND t.status = 'running' AND t.rank = 0 AND t.due_at <= (SELECT now FROM clock) LIMIT +?4 ), unended AS (SELECT l.* FROM overdue o CROSS JOIN leases l ON l.name = o.lease WHERE l.ended IS NULL), happened AS ( SELECT CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, coalesce(l.shares, l.name), l.token, l.holder, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', l.principal, 'root'), l.secret_hash, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', json_object('expires_at', l.expires_at), json_object('reason', 'recover')) FROM unended l WHERE NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?5, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "settle/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(true, Yield::Nothing, &[&ranges, &key_id, &limit, &step, &nonce], &Sql {
                name: "settle/follow_grants",
                parameters: &["ranges", "key_id", "limit", "step", "nonce"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), settled AS NOT MATERIALIZED ( SELECT q.name FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?2) AND NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5') LIMIT +?3 ), overdue AS ( SELECT t.lease FROM settled q CROSS JOIN tasks t ON t.queue = q.name AND t.status = 'running' AND t.rank = 0 AND t.due_at <= (SELECT now FROM clock) LIMIT +?4 ), moved AS MATERIALIZED (SELECT lease, true AS uncounted FROM overdue) UPDATE tasks AS t SET was = t.status, nonce = +?5, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(true, Yield::Nothing, &[&ranges, &key_id, &limit, &step], &Sql {
                name: "settle/make_ready",
                parameters: &["ranges", "key_id", "limit", "step"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), settled AS NOT MATERIALIZED ( SELECT q.name FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?2) AND NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5') LIMIT +?3 ), unblocking AS NOT MATERIALIZED ( SELECT t.id, t.lease FROM settled q CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = q.name AND t.unblocks = 1 LIMIT +?4 ), met AS MATERIALIZED ( SELECT d.prerequisite, d.task FROM unblocking u CROSS JOIN dependencies d ON d.prerequisite = u.lease LIMIT +?4 ), due AS ( SELECT t.id FROM settled q CROSS JOIN tasks t ON t.queue = q.name AND t.status = 'delayed' AND t.rank = 0 AND t.due_at <= (SELECT now FROM clock) LIMIT +?4 ) UPDATE tasks SET was = iif(uncounted, was, status), uncounted = true, status = iif(due_at > (SELECT now FROM clock), 'delayed', 'ready'), due_at = iif(status = 'blocked', max(due_at, (SELECT now FROM clock)), due_at) WHERE id IN ( SELECT id FROM due UNION ALL SELECT t.id FROM (SELECT DISTINCT task FROM met) m CROSS JOIN tasks t ON t.id = m.task WHERE t.status = 'blocked' AND NOT EXISTS ( SELECT 1 FROM dependencies d WHERE d.task = t.id AND json_array(d.prerequisite, d.task) NOT IN (SELECT json_array(prerequisite, task) FROM met)) )",
            });
            plan.add(true, Yield::Nothing, &[&ranges, &key_id, &limit, &step], &Sql {
                name: "settle/drop_met",
                parameters: &["ranges", "key_id", "limit", "step"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), settled AS NOT MATERIALIZED ( SELECT q.name FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?2) AND NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5') LIMIT +?3 ), unblocking AS NOT MATERIALIZED ( SELECT t.id, t.lease FROM settled q CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = q.name AND t.unblocks = 1 LIMIT +?4 ), met AS MATERIALIZED ( SELECT d.prerequisite, d.task FROM unblocking u CROSS JOIN dependencies d ON d.prerequisite = u.lease LIMIT +?4 ) DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM met)",
            });
            plan.add(true, Yield::Ring, &[], &Sql {
                name: "settle/count",
                parameters: &[],
                text: "WITH changed AS (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Nothing, &[&ranges, &key_id, &limit, &step], &Sql {
                name: "settle/unmark",
                parameters: &["ranges", "key_id", "limit", "step"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), settled AS NOT MATERIALIZED ( SELECT q.name FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = +?2) AND NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5') LIMIT +?3 ), unblocking AS NOT MATERIALIZED ( SELECT t.id, t.lease FROM settled q CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = q.name AND t.unblocks = 1 LIMIT +?4 ) UPDATE tasks SET uncounted = false, unblocks = unblocks AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = tasks.lease) WHERE id IN (SELECT id FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 UNION ALL SELECT id FROM unblocking)",
            });
            plan.statements
        }
    }
}

pub mod start_restore {
    use super::shared::*;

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
        pub replace: bool,
        pub restore: Option<&'a str>,
        pub token_floor: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let prefix = Param::from(self.prefix);
            let replace = Param::from(self.replace);
            let restore = Param::from(self.restore);
            let token_floor = Param::from(self.token_floor);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &replace, &nonce], &Sql {
                name: "start_restore/decide",
                parameters: &["prefix", "restore", "replace", "nonce"],
                text: "WITH closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5'), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' UNION ALL SELECT coalesce(shares, name) FROM leases WHERE name >= +?1 AND name < +?1 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' ), closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5'), occupant (lease) AS NOT MATERIALIZED (SELECT coalesce(shares, name) FROM overlapping UNION ALL SELECT lease FROM stored), done AS NOT MATERIALIZED ( SELECT 1 FROM counter WHERE restored = +?2 AND (+?3 OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?1))) ) INSERT INTO closed (prefix, restore, clearing, nonce) SELECT +?1, +?2, true, +?4 WHERE NOT EXISTS (SELECT 1 FROM done) AND NOT EXISTS (SELECT 1 FROM closed_around) AND (+?3 OR NOT (EXISTS (SELECT 1 FROM closed_within) OR EXISTS (SELECT 1 FROM occupant))) ON CONFLICT (prefix) DO UPDATE SET restore = excluded.restore, clearing = true, position = 0, nonce = excluded.nonce WHERE restore IS NOT excluded.restore",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &nonce], &Sql {
                name: "start_restore/supersede",
                parameters: &["prefix", "nonce"],
                text: "DELETE FROM closed WHERE prefix > +?1 AND prefix < +?1 || x'f5' AND restore IS NOT NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix = +?1 AND nonce = +?2)",
            });
            plan.add(true, Yield::Nothing, &[&prefix, &restore, &replace, &token_floor], &Sql {
                name: "start_restore/raise_counter",
                parameters: &["prefix", "restore", "replace", "token_floor"],
                text: "WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5'), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' UNION ALL SELECT coalesce(shares, name) FROM leases WHERE name >= +?1 AND name < +?1 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' ), closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5'), occupant (lease) AS NOT MATERIALIZED (SELECT coalesce(shares, name) FROM overlapping UNION ALL SELECT lease FROM stored), done AS NOT MATERIALIZED ( SELECT 1 FROM counter WHERE restored = +?2 AND (+?3 OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?1))) ) UPDATE counter SET last_token = max(last_token, +?4) WHERE EXISTS (SELECT 1 FROM own_row) OR EXISTS (SELECT 1 FROM done)",
            });
            plan.add(true, Yield::Answer, &[&prefix, &restore, &replace], &Sql {
                name: "start_restore/answer",
                parameters: &["prefix", "restore", "replace"],
                text: "WITH own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = +?1 AND restore IS +?2), closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < +?1 AND +?1 < prefix || x'f5'), overlapping AS NOT MATERIALIZED ( WITH wanted (name) AS (SELECT +?1 UNION ALL SELECT char(1) || +?1), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ) SELECT l.* FROM (SELECT low, high FROM span WHERE +?1 != '' UNION ALL SELECT '', '' || x'f5' WHERE +?1 = '') s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), stored (lease) AS NOT MATERIALIZED ( SELECT lease FROM state WHERE lease >= +?1 AND lease < +?1 || x'f5' UNION ALL SELECT coalesce(shares, name) FROM leases WHERE name >= +?1 AND name < +?1 || x'f5' UNION ALL SELECT name FROM queues WHERE name >= +?1 AND name < +?1 || x'f5' ), closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= +?1 AND prefix < +?1 || x'f5'), occupant (lease) AS NOT MATERIALIZED (SELECT coalesce(shares, name) FROM overlapping UNION ALL SELECT lease FROM stored), done AS NOT MATERIALIZED ( SELECT 1 FROM counter WHERE restored = +?2 AND (+?3 OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = +?1))) ) SELECT (SELECT position FROM own_row) AS position, EXISTS (SELECT 1 FROM done) AS is_done, restored IS +?2 AS was_done, (SELECT prefix FROM closed_around) AS around, (SELECT prefix FROM closed_within) AS closed, coalesce((SELECT restore IS NOT NULL FROM closed_around), (SELECT restore IS NOT NULL FROM closed_within)) AS is_restoring, (SELECT lease FROM occupant) AS occupant FROM counter",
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

pub mod stats {
    use super::shared::*;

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
        pub key_id: &'a str,
        pub max_scan: u64,
        pub ranges: Vec<Range<'a>>,
        pub whole: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let max_scan = Param::from(self.max_scan);
            let ranges = Param::json(self.ranges);
            let whole = Param::from(self.whole);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "stats/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&ranges, &max_scan, &whole], &Sql {
                name: "stats/scoped",
                parameters: &["ranges", "max_scan", "whole"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), instant AS MATERIALIZED (SELECT now FROM clock), holding AS ( SELECT count(*) FILTER (WHERE (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) AS leases_held, count(*) FILTER (WHERE NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))) AS leases_overdue, max(0, coalesce(max((SELECT now FROM instant) - acquired_at) FILTER (WHERE (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))), 0)) AS longest_hold_ms FROM (SELECT l.* FROM ranges r CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.low AND l.name < r.high WHERE l.ended IS NULL LIMIT +?2) l ), awaited AS MATERIALIZED ( SELECT w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT +?2 ), waiting AS ( SELECT count(*) AS places, count(*) FILTER (WHERE lapses_at > (SELECT now FROM instant)) AS waiters, max(0, coalesce(max((SELECT now FROM instant) - since) FILTER (WHERE lapses_at > (SELECT now FROM instant)), 0)) AS longest_wait_ms FROM (SELECT since, lapses_at FROM waiters WHERE list IN awaited LIMIT +?2) ), fenced AS ( SELECT count(*) AS untallied FROM ( SELECT 1 FROM events INDEXED BY events_fenced_by_id WHERE +?3 AND type = 'fenced' AND id > (SELECT followed_to FROM counter) UNION ALL SELECT 1 FROM ranges r CROSS JOIN events e INDEXED BY events_fenced ON e.lease >= r.low AND e.lease < r.high WHERE NOT +?3 AND e.type = 'fenced' LIMIT +?2) ) SELECT now, leases_held, leases_overdue, longest_hold_ms, waiters, longest_wait_ms, untallied + coalesce((SELECT total FROM tallies WHERE +?3 AND type = 'fenced'), 0) AS writes_fenced, max(leases_held + leases_overdue, places, untallied, (SELECT count(*) FROM awaited)) >= +?2 AS more FROM instant, holding, waiting, fenced",
            });
            plan.add(self.whole, Yield::Answer, &[&max_scan], &Sql {
                name: "stats/service",
                parameters: &["max_scan"],
                text: "WITH counted (type, total) AS ( SELECT type, total FROM tallies UNION ALL SELECT type, count(*) FROM events WHERE id > (SELECT followed_to FROM counter) AND id <= (SELECT followed_to FROM counter) + +?1 GROUP BY +type ) SELECT (SELECT json_group_object(type, total) FROM (SELECT type, sum(total) AS total FROM counted GROUP BY type)) AS events_total, (SELECT max(id) FROM events) - (SELECT min(id) FROM events) AS events_kept, (SELECT max(id) FROM events) - followed_to AS cleanup_backlog, cleaned_at, last_token, max(0, last_token / 1000 - now) AS token_lead_ms FROM counter, clock",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub scoped: Scoped,
        pub service: Option<Service>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("stats/reader")?,
                scoped: returned.one("stats/scoped")?,
                service: returned.optional("stats/service")?,
            })
        }
    }
}

pub mod tasks {
    use super::shared::*;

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
        pub key_id: &'a str,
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
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_prerequisites = Param::from(self.max_prerequisites);
            let max_scan = Param::from(self.max_scan);
            let queue = Param::from(self.queue);
            let ranges = Param::json(self.ranges);
            let status = Param::from(self.status);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "tasks/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&ranges, &max_scan, &queue, &status, &after_rank, &after_due, &after_id, &limit, &key, &max_bytes, &max_prerequisites], &Sql {
                name: "tasks/page",
                parameters: &["ranges", "max_scan", "queue", "status", "after_rank", "after_due", "after_id", "limit", "key", "max_bytes", "max_prerequisites"],
                text: "WITH ranges (low, high) AS NOT MATERIALIZED ( SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(+?1) ), scanned AS NOT MATERIALIZED ( SELECT t.id, t.queue FROM ranges r CROSS JOIN tasks t ON t.lease >= r.low AND t.lease < r.high LIMIT +?2 ), page AS MATERIALIZED ( SELECT id FROM scanned WHERE +queue = +?3 UNION ALL SELECT * FROM (SELECT id FROM tasks INDEXED BY tasks_in_order WHERE queue = +?3 AND status = +?4 AND (rank, due_at, id) > (+?5, +?6, +?7) ORDER BY rank, due_at, id LIMIT +?8 + 1) LIMIT +?8 + 1 ), found (id, last_scanned, bytes) AS MATERIALIZED ( SELECT p.id, false, sum(1000 + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(s.value), 0)) OVER (ROWS UNBOUNDED PRECEDING) FROM page p CROSS JOIN tasks t ON t.id = p.id LEFT JOIN state s ON s.lease = t.lease AND s.key = +?9 UNION ALL SELECT iif((SELECT count(*) FROM page) > +?8, NULL, (SELECT id FROM scanned LIMIT 1 OFFSET +?2 - 1)), true, 9e18 ) SELECT f.last_scanned, f.bytes <= +?10 AS fits, iif(+?4 IS NULL, t.lease, t.rank || ' ' || t.due_at || ' ' || t.id) AS position, t.lease, t.status, t.attempt, t.max_attempts, t.priority, l.holder, l.token, t.last_error, iif(t.status = 'delayed', t.due_at, NULL) AS ready_at, (SELECT json_group_array(json_object('id', substr(prerequisite, length(+?3) + 1), 'status', status)) FROM ( SELECT d.prerequisite, coalesce(p.status, 'purged') AS status FROM (SELECT prerequisite FROM dependencies WHERE t.status = 'blocked' AND task = t.id LIMIT +?11) d LEFT JOIN tasks p ON p.lease = d.prerequisite ORDER BY coalesce(p.status, 'purged') NOT IN ('failed', 'cancelled', 'purged') LIMIT 10)) AS blocked_by, iif(f.bytes <= +?10, t.payload, NULL) AS payload, iif(f.bytes <= +?10, s.value, NULL) AS value FROM found f CROSS JOIN tasks t ON t.id = f.id LEFT JOIN leases l ON l.name = t.lease LEFT JOIN state s ON s.lease = t.lease AND s.key = +?9 ORDER BY f.bytes",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub page: Vec<Task>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("tasks/reader")?,
                page: returned.many("tasks/page")?,
            })
        }
    }
}

pub mod tidy {
    use super::shared::*;

    pub struct Params<'a> {
        pub calls_roll: bool,
        pub key_id: &'a str,
        pub max_scan: u64,
        pub names: Vec<&'a str>,
        pub nonce: u64,
        pub notice_ms: u64,
        pub shared: bool,
        pub stalled_since: Option<u64>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let max_scan = Param::from(self.max_scan);
            let names = Param::json(self.names);
            let nonce = Param::from(self.nonce);
            let notice_ms = Param::from(self.notice_ms);
            let shared = Param::from(self.shared);
            let stalled_since = Param::from(self.stalled_since);
            let mut plan = Plan::default();
            plan.add(true, Yield::Ring, &[&names, &key_id, &shared, &max_scan, &nonce], &Sql {
                name: "tidy/record_dead",
                parameters: &["names", "key_id", "shared", "max_scan", "nonce"],
                text: "WITH needed (name) AS NOT MATERIALIZED ( SELECT coalesce(need.value, n.value) FROM json_each(+?1) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) ), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?3 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), unended AS ( SELECT DISTINCT l.* FROM span s CROSS JOIN leases l ON l.name IN ( SELECT name FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT +?4) WHERE NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) LIMIT 2048 ), happened AS ( SELECT CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, coalesce(l.shares, l.name), l.token, l.holder, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', l.principal, 'root'), l.secret_hash, iif(CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'expired', json_object('expires_at', l.expires_at), json_object('reason', 'recover')) FROM unended l WHERE NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?5, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "tidy/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = e.type, revoked = e.type = 'revoked' FROM (SELECT coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e WHERE leases.name = e.name",
            });
            plan.add(true, Yield::Nothing, &[&names, &key_id, &shared], &Sql {
                name: "tidy/remove_lapsed",
                parameters: &["names", "key_id", "shared"],
                text: "WITH needed (name) AS NOT MATERIALIZED ( SELECT coalesce(need.value, n.value) FROM json_each(+?1) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) ), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?3 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS (SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048), line AS (SELECT id, lapses_at FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) DELETE FROM waiters WHERE id IN (SELECT id FROM line WHERE lapses_at <= (SELECT now FROM clock))",
            });
            plan.add(self.calls_roll, Yield::Ring, &[&names, &key_id, &shared, &stalled_since, &notice_ms], &Sql {
                name: "tidy/call_roll",
                parameters: &["names", "key_id", "shared", "stalled_since", "notice_ms"],
                text: "WITH needed (name) AS NOT MATERIALIZED ( SELECT coalesce(need.value, n.value) FROM json_each(+?1) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) ), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?3 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS (SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048), line AS (SELECT id, lapses_at FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) UPDATE waiters SET lapses_at = min(waiters.lapses_at, max(+?4 + 10000, (SELECT now FROM clock) + +?5 + r.number)), called_at = NULL FROM (SELECT id, row_number() OVER (ORDER BY id) AS number FROM line) r WHERE waiters.id = r.id RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.calls_roll, Yield::Nothing, &[&names, &key_id, &shared], &Sql {
                name: "tidy/note_roll",
                parameters: &["names", "key_id", "shared"],
                text: "WITH needed (name) AS NOT MATERIALIZED ( SELECT coalesce(need.value, n.value) FROM json_each(+?1) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) ), wanted (name) AS NOT MATERIALIZED ( SELECT name FROM needed UNION ALL SELECT char(1) || name FROM needed WHERE NOT +?3 AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ') ), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS (SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048) UPDATE wants SET roll_called_at = (SELECT now FROM clock) WHERE (lease, list) IN (SELECT lease, list FROM awaited)",
            });
            plan.statements
        }
    }
}

pub mod whoami {
    use super::shared::*;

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
                text: "SELECT expires_at FROM live_keys WHERE id = +?1",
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

pub mod write {
    use super::shared::*;

    pub struct Answer {
        pub known: bool,
        pub applied: bool,
        pub same_write: bool,
        pub highest_seq: u64,
        pub fault: Option<Code>,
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
                fault: columns.get("fault")?,
                shared: columns.flag("shared")?,
                holder: columns.get("holder")?,
                remaining_ms: columns.get("remaining_ms")?,
            })
        }
    }

    pub struct FollowUp {
        pub closed: Option<Code>,
        pub unknown: Option<String>,
    }

    impl Row for FollowUp {
        fn read(columns: &Columns) -> Result<Self, Unreadable> {
            Ok(Self {
                closed: columns.get("closed")?,
                unknown: columns.get("unknown")?,
            })
        }
    }

    pub struct Params<'a> {
        pub changes: Vec<Pairs<'a, Option<&'a str>>>,
        pub ends: bool,
        pub enqueues: bool,
        pub has_tasks: bool,
        pub nonce: u64,
        pub prerequisites: Vec<&'a str>,
        pub presented: Vec<Presented<'a>>,
        pub queue: Option<&'a str>,
        pub reason: Option<&'a str>,
        pub renews: bool,
        pub renews_tasks: bool,
        pub reserve_for: Option<&'a str>,
        pub secret_hash: Option<&'a str>,
        pub together: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let changes = Param::json(self.changes);
            let has_tasks = Param::from(self.has_tasks);
            let nonce = Param::from(self.nonce);
            let prerequisites = Param::json(self.prerequisites);
            let presented = Param::json(self.presented);
            let queue = Param::from(self.queue);
            let reason = Param::from(self.reason);
            let reserve_for = Param::from(self.reserve_for);
            let secret_hash = Param::from(self.secret_hash);
            let together = Param::from(self.together);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &queue, &prerequisites, &changes, &nonce, &together], &Sql {
                name: "write/decide",
                parameters: &["presented", "queue", "prerequisites", "changes", "nonce", "together"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), unknown_prerequisite (lease) AS NOT MATERIALIZED ( SELECT +?2 || value FROM json_each(+?3) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?2 || value) ), admitted AS MATERIALIZED ( SELECT p.lease, p.token, p.seq, p.digest, p.request, l.holder FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter) AND l.secret_hash = p.secret_hash AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND NOT EXISTS (SELECT 1 FROM json_each(+?4 -> p.request) c CROSS JOIN state s ON s.lease = p.lease AND s.key = c.key WHERE NOT (s.token, s.seq) < (p.token, p.seq)) ), refused AS ( SELECT 1 FROM presented p WHERE iif(p.seq IS NOT NULL, p.request NOT IN (SELECT request FROM admitted), NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND l.token = p.token AND l.secret_hash = p.secret_hash AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)))) ) INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value) SELECT a.lease, change.key, a.token, a.seq, a.digest, +?5, a.holder, (SELECT now FROM clock), change.value FROM admitted a CROSS JOIN json_each(+?4 -> a.request) change WHERE (NOT +?6 OR NOT EXISTS (SELECT 1 FROM refused)) AND (+?2 IS NULL OR ((SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE +?2 >= prefix AND +?2 < prefix || x'f5') IS NULL AND NOT EXISTS (SELECT 1 FROM unknown_prerequisite))) ON CONFLICT (lease, key) DO UPDATE SET token = excluded.token, seq = excluded.seq, digest = excluded.digest, nonce = excluded.nonce, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value",
            });
            plan.add(self.renews, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/then_renew",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), applied AS NOT MATERIALIZED ( SELECT p.*, s.holder, s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = +?2 ) UPDATE leases SET expires_at = max(expires_at, a.written_at + leases.ttl_ms), nonce = +?2 FROM applied a WHERE leases.name = a.lease AND a.renews",
            });
            plan.add(self.renews_tasks, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/extend_needs",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases AS l SET expires_at = max(l.expires_at, n.expires_at) FROM ( SELECT need.value AS name, p.token, max(own.expires_at) AS expires_at FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need CROSS JOIN leases own ON own.name = p.lease WHERE need.key > 0 AND own.nonce = +?2 AND own.token = p.token AND own.ended IS NULL GROUP BY need.value, p.token ) n WHERE l.name = n.name AND l.token = n.token AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))",
            });
            plan.add(self.ends, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/then_end",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), applied AS NOT MATERIALIZED ( SELECT p.*, s.holder, s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = +?2 ) UPDATE leases SET ended = a.ending, nonce = +?2 FROM applied a WHERE leases.name = a.lease AND a.ending IS NOT NULL",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/free_needs",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases SET ended = 'released', nonce = +?2 WHERE name IN ( SELECT l.name FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need CROSS JOIN leases own ON own.name = p.lease CROSS JOIN leases l ON l.name = need.value WHERE own.nonce = +?2 AND own.token = p.token AND own.ended = p.ending AND l.token = p.token AND (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) )",
            });
            plan.add(self.ends, Yield::Nothing, &[&presented, &reason, &has_tasks, &nonce], &Sql {
                name: "write/given_up",
                parameters: &["presented", "reason", "has_tasks", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), touched AS NOT MATERIALIZED ( SELECT lease, token, secret_hash, principal, ending, +?2 AS reason FROM presented UNION ALL SELECT need.value, p.token, p.secret_hash, p.principal, 'released', NULL FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need WHERE +?3 AND p.ending IS NOT NULL AND NOT EXISTS (SELECT 1 FROM presented own WHERE own.lease = need.value AND own.token = p.token) ) UPDATE grants SET given_up = e.ending FROM ( SELECT p.secret_hash, p.lease, iif(l.ended = 'expired', p.ending, l.ended) AS ending FROM touched p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND l.token = p.token AND l.secret_hash = p.secret_hash WHERE (l.nonce = +?4 AND l.ended IN ('released', 'completed', 'failed')) OR l.reserved_nonce = +?4 ) e WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease",
            });
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/expire",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) UPDATE leases AS l SET ended = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END, revoked = CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released') WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired' WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked' ELSE 'held' END = 'revoked', nonce = +?2 WHERE name IN ( SELECT l.name FROM presented p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE l.ended IS NULL AND NOT (l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter)) AND l.token = p.token AND l.secret_hash = p.secret_hash AND l.nonce IS NOT +?2 AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND l.name NOT IN (SELECT s.lease FROM presented w CROSS JOIN state s ON s.lease = w.lease AND s.key = w.first_key WHERE s.nonce = +?2) )",
            });
            plan.add(true, Yield::Ring, &[&presented, &nonce, &reason, &has_tasks], &Sql {
                name: "write/events",
                parameters: &["presented", "nonce", "reason", "has_tasks"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ), applied AS NOT MATERIALIZED ( SELECT p.*, s.holder, s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = +?2 ), touched AS NOT MATERIALIZED ( SELECT lease, token, secret_hash, principal, ending, +?3 AS reason FROM presented UNION ALL SELECT need.value, p.token, p.secret_hash, p.principal, 'released', NULL FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need WHERE +?4 AND p.ending IS NOT NULL AND NOT EXISTS (SELECT 1 FROM presented own WHERE own.lease = need.value AND own.token = p.token) ), ending AS ( SELECT DISTINCT l.ended AS type, p.lease, l.token, l.holder, iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash, CASE WHEN l.ended = 'expired' THEN json_object('expires_at', l.expires_at) WHEN l.ended = 'failed' THEN (SELECT json_object('error', p.reason, 'status', status, 'attempt', attempt) FROM tasks WHERE lease = l.name) ELSE json_object('reason', iif(l.ended IS p.ending, p.reason, iif(l.revoked, 'recover', NULL)), 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until) END AS detail FROM touched p CROSS JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) WHERE l.nonce = +?2 AND l.ended IS NOT NULL AND l.token = p.token ), happened AS ( SELECT 'written', lease, token, holder, principal, NULL, detail FROM applied UNION ALL SELECT * FROM ending UNION ALL SELECT 'fenced', g.lease, g.token, g.holder, p.principal, NULL, p.detail FROM presented p LEFT JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) AND l.token = p.token AND l.ended IS NULL CROSS JOIN grants g ON g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token WHERE l.name IS NULL AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND EXISTS (SELECT 1 FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value WHERE s.digest IS NOT p.digest) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1), lease, NULL) AS watched, NULL AS ticket, iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/', (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue, NULL AS workers",
            });
            plan.add(self.ends, Yield::Ring, &[&nonce, &secret_hash, &reserve_for], &Sql {
                name: "write/wake",
                parameters: &["nonce", "secret_hash", "reserve_for"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed (name) AS (SELECT lease FROM recorded WHERE type NOT IN ('written', 'fenced') AND token > 0), wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), span (name, low, high) AS ( WITH RECURSIVE path (name, low) AS ( SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted UNION ALL SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/')) FROM path WHERE low != name ) SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path ), awaited AS MATERIALIZED ( SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048 ), called (ticket, is_first) AS ( SELECT min(coalesce( (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64) WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT +?2), (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))), true FROM awaited w GROUP BY w.lease UNION ALL SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096) WHERE +?3 IS NOT NULL AND holder = +?3 ) UPDATE waiters SET called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at), lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at) FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers",
            });
            plan.add(self.has_tasks, Yield::Nothing, &[&nonce], &Sql {
                name: "write/move_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced')) UPDATE tasks AS t SET was = t.status, nonce = +?1, uncounted = m.uncounted, token = l.token, status = CASE WHEN l.ended IS NULL THEN 'running' WHEN l.ended = 'completed' THEN 'completed' WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked' WHEN l.ended != 'expired' THEN 'ready' WHEN t.attempt < t.max_attempts THEN 'delayed' ELSE 'failed' END, attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running') WHEN l.ended IN ('completed', 'expired') THEN t.attempt ELSE iif(t.status = 'running', t.attempt - 1, 0) END, due_at = CASE WHEN l.ended IS NULL THEN l.expires_at WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)), 0) ELSE (SELECT now FROM clock) END, last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error), unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease) FROM moved m CROSS JOIN leases l ON l.name = m.lease WHERE t.lease = m.lease AND (t.status = 'running' OR (l.ended IS NULL AND t.token IS NOT l.token) OR (t.status = 'completed') != (l.ended = 'completed'))",
            });
            plan.add(self.has_tasks, Yield::Ring, &[&nonce], &Sql {
                name: "write/count_tasks",
                parameters: &["nonce"],
                text: "WITH recorded AS NOT MATERIALIZED ( SELECT type, lease, token FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ), changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = +?1) INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes) SELECT queue, sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')), sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')), sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')), sum((status = 'cancelled') - (was IS 'cancelled')), sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL))) FROM changed WHERE true GROUP BY +queue ON CONFLICT (name) DO UPDATE SET blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready, running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket, (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue, iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "write/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM (SELECT rowid, value FROM json_each(+?1) LIMIT -1 OFFSET 0) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, first.nonce = +?2 AS applied, iif(first.nonce IS NOT +?2 AND first.digest = p.digest, (SELECT min(s.digest IS p.digest) FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), false) AS same_write, iif(first.nonce IS NOT +?2 AND p.seq IS NOT NULL AND l.token = p.token AND l.ended IS NULL, (SELECT max(iif(s.token = p.token, s.seq, 0)) FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), 0) AS highest_seq, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || replace(l.ended, 'failed', 'released') END AS fault, l.shares IS NOT NULL AS shared, l.holder, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms FROM presented p LEFT JOIN leases l ON l.name = coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease) LEFT JOIN state first ON first.lease = p.lease AND first.key = p.first_key ORDER BY p.place",
            });
            plan.add(self.enqueues, Yield::Answer, &[&queue, &prerequisites], &Sql {
                name: "write/follow_up",
                parameters: &["queue", "prerequisites"],
                text: "WITH unknown_prerequisite (lease) AS NOT MATERIALIZED ( SELECT +?1 || value FROM json_each(+?2) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = +?1 || value) ) SELECT (SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE +?1 >= prefix AND +?1 < prefix || x'f5') AS closed, (SELECT lease FROM unknown_prerequisite) AS unknown",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub answer: Vec<Answer>,
        pub follow_up: Option<FollowUp>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                answer: returned.many("write/answer")?,
                follow_up: returned.optional("write/follow_up")?,
            })
        }
    }
}
