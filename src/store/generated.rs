// Generated from src/store/*.sql by `npm run generate`. Do not edit.

pub mod shared {
    pub(super) use crate::store::sql::prelude::*;

    #[derive(Deserialize)]
    pub struct Departure {
        pub id: u64,
    }

    #[derive(Deserialize)]
    pub struct Entry {
        #[serde(deserialize_with = "flag")] pub last_scanned: bool,
        pub key: String,
        pub token: u64,
        pub seq: u64,
        pub holder: String,
        pub written_at: u64,
        #[serde(deserialize_with = "nullable")] pub value: Option<String>,
    }

    #[derive(Deserialize)]
    pub struct Granted {
        #[serde(deserialize_with = "flag")] pub known: bool,
        #[serde(deserialize_with = "flag")] pub applied: bool,
        #[serde(deserialize_with = "flag")] pub same_request: bool,
        pub lease: String,
        pub token: u64,
        #[serde(deserialize_with = "nullable")] pub fault: Option<Code>,
        #[serde(deserialize_with = "nullable")] pub holder: Option<String>,
        #[serde(deserialize_with = "nullable")] pub principal: Option<String>,
        #[serde(deserialize_with = "nullable")] pub ttl_ms: Option<u64>,
        #[serde(deserialize_with = "nullable")] pub acquired_at: Option<u64>,
        #[serde(deserialize_with = "nullable")] pub expires_at: Option<u64>,
        #[serde(deserialize_with = "nullable")] pub remaining_ms: Option<u64>,
        #[serde(deserialize_with = "nullable")] pub previous: Option<String>,
    }

    #[derive(Deserialize)]
    pub struct Head {
        pub ticket: u64,
        pub at: u64,
    }

    #[derive(Deserialize)]
    pub struct Key {
        pub id: String,
        pub name: String,
        pub role: Role,
        #[serde(deserialize_with = "parsed")] pub prefixes: Vec<String>,
        pub created_at: u64,
        pub created_by: String,
        #[serde(deserialize_with = "nullable")] pub expires_at: Option<u64>,
    }

    #[derive(Deserialize)]
    pub struct Lease {
        #[serde(deserialize_with = "flag")] pub last_scanned: bool,
        pub lease: String,
        pub status: String,
        pub holder: String,
        pub principal: String,
        pub token: u64,
        pub ttl_ms: u64,
        pub acquired_at: u64,
        pub expires_at: u64,
        pub remaining_ms: u64,
        #[serde(deserialize_with = "nullable")] pub meta: Option<String>,
        #[serde(deserialize_with = "nullable")] pub reserved_for: Option<String>,
        #[serde(deserialize_with = "nullable")] pub reserved_until: Option<u64>,
        pub waiters: u64,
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

    #[derive(Deserialize)]
    pub struct Reader {
        #[serde(deserialize_with = "flag")] pub known: bool,
        pub id: u64,
        pub nonce: u64,
    }

    #[derive(Deserialize)]
    pub struct Recorded {
        pub at: u64,
        #[serde(deserialize_with = "nullable")] pub watched: Option<String>,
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

    #[derive(Deserialize)]
    pub struct Conflict {
        pub lease: String,
        pub holder: String,
        pub expires_at: u64,
        #[serde(deserialize_with = "nullable")] pub meta: Option<String>,
    }

    #[derive(Deserialize)]
    pub struct Refusal {
        #[serde(deserialize_with = "flag")] pub known: bool,
        pub now: u64,
        #[serde(deserialize_with = "nullable")] pub final_code: Option<Code>,
        #[serde(deserialize_with = "nullable")] pub final_lease: Option<String>,
        #[serde(deserialize_with = "nullable")] pub reason: Option<Reason>,
        #[serde(deserialize_with = "parsed")] pub conflicts: Vec<Conflict>,
        #[serde(deserialize_with = "nullable")] pub clears_at: Option<u64>,
        #[serde(deserialize_with = "nullable")] pub ticket: Option<u64>,
        pub position: u64,
    }

    pub struct Params<'a> {
        pub any: bool,
        pub first_wait: bool,
        pub has_waited: bool,
        pub holder: &'a str,
        pub if_token: Option<u64>,
        pub joins: bool,
        pub key_id: &'a str,
        pub lapse_ms: u64,
        pub list: &'a str,
        pub max_conflicts: u64,
        pub meta: Option<&'a str>,
        pub names: Pairs<'a, Vec<u64>>,
        pub nonce: u64,
        pub principal: &'a str,
        pub queued_as: Option<&'a str>,
        pub queues: bool,
        pub request: &'a str,
        pub reserve_for: Option<&'a str>,
        pub secret_hash: &'a str,
        pub takeover: bool,
        pub ttl_ms: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let any = Param::from(self.any);
            let has_waited = Param::from(self.has_waited);
            let holder = Param::from(self.holder);
            let if_token = Param::from(self.if_token);
            let joins = Param::from(self.joins);
            let key_id = Param::from(self.key_id);
            let lapse_ms = Param::from(self.lapse_ms);
            let list = Param::from(self.list);
            let max_conflicts = Param::from(self.max_conflicts);
            let meta = Param::from(self.meta);
            let names = Param::json(self.names);
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let queued_as = Param::from(self.queued_as);
            let request = Param::from(self.request);
            let reserve_for = Param::from(self.reserve_for);
            let secret_hash = Param::from(self.secret_hash);
            let takeover = Param::from(self.takeover);
            let ttl_ms = Param::from(self.ttl_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&names, &any, &if_token, &has_waited, &secret_hash, &request, &holder, &takeover, &principal, &nonce, &key_id], &Sql {
                name: "acquire/decide",
                parameters: &["names", "any", "if_token", "has_waited", "secret_hash", "request", "holder", "takeover", "principal", "nonce", "key_id"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT 'lease_completed', l.name FROM wanted w CROSS JOIN leases l ON l.name = w.name WHERE NOT +?2 AND l.ended = 'completed' UNION ALL SELECT 'all_completed', NULL WHERE +?2 AND NOT EXISTS (SELECT 1 FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?3 THEN 'unknown_token' WHEN l.overtaken OR EXISTS (SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?3) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, w.name FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE +?3 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?4 AND NOT EXISTS ( SELECT 1 FROM waiters WHERE secret_hash = +?5 AND request = +?6 AND lapses_at > (SELECT now FROM clock)) ), place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?5 AND request = +?6 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases WHERE (reserved_for = +?7 AND reserved_until > (SELECT now FROM clock)) OR (+?8 AND holder = +?7 AND principal = +?9 AND ended IS NULL AND expires_at > (SELECT now FROM clock)) ), blocker (name, reason, lease, until) AS MATERIALIZED ( SELECT s.name, 'held', l.name, l.expires_at FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND NOT (+?8 AND l.name IN (SELECT name FROM wanted) AND EXISTS (SELECT 1 FROM favoured WHERE name = l.name)) UNION ALL SELECT s.name, 'reserved', l.name, l.reserved_until FROM span s CROSS JOIN leases l INDEXED BY leases_reserved ON l.name >= s.low AND l.name < s.high WHERE (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL) AND l.reserved_for IS NOT NULL AND l.reserved_for != +?7 AND l.reserved_until > (SELECT now FROM clock) UNION ALL SELECT s.name, 'queued', NULL, (SELECT lapses_at FROM waiters WHERE list = w.list AND id < coalesce((SELECT id FROM place), 9e18) AND lapses_at > (SELECT now FROM clock) ORDER BY id DESC LIMIT 1) AS until FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) AND until IS NOT NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name) ), free AS NOT MATERIALIZED ( SELECT w.name, w.place, l.token AS last_granted FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE w.name NOT IN (SELECT name FROM blocker) AND l.ended IS NOT 'completed' ) INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce) SELECT +?5, name, (SELECT max(last_token + 1, now * 1000) FROM counter, clock), +?7, +?6, (SELECT now FROM clock), +?10 FROM free WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?11) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?5) AND NOT EXISTS (SELECT 1 FROM final_refusal) AND (+?2 OR NOT EXISTS (SELECT 1 FROM blocker)) ORDER BY NOT EXISTS (SELECT 1 FROM favoured WHERE name = free.name), last_granted NULLS FIRST, place LIMIT iif(+?2, 1, -1)",
            });
            plan.add(true, Yield::Nothing, &[&nonce, &secret_hash, &request, &key_id], &Sql {
                name: "acquire/expire_replayed",
                parameters: &["nonce", "secret_hash", "request", "key_id"],
                text: "UPDATE leases SET ended = 'expired', nonce = +?1 WHERE name IN ( SELECT l.name FROM grants g CROSS JOIN leases l ON l.name = g.lease WHERE g.secret_hash = +?2 AND g.request = +?3 AND g.nonce != +?1 AND l.token = g.token AND l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?4) )",
            });
            plan.add(true, Yield::Events, &[&secret_hash, &nonce, &names, &holder, &principal, &ttl_ms], &Sql {
                name: "acquire/events",
                parameters: &["secret_hash", "nonce", "names", "holder", "principal", "ttl_ms"],
                text: "WITH granted AS NOT MATERIALIZED ( SELECT lease, token, acquired_at FROM grants WHERE secret_hash = +?1 AND nonce = +?2 ), wanted AS NOT MATERIALIZED ( SELECT key AS name, value AS lengths FROM json_each(iif((SELECT 1 FROM granted), +?3, NULL)) WHERE (SELECT 1 FROM granted WHERE lease = key) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), displaced AS ( SELECT DISTINCT l.name, l.token, l.holder, l.principal, l.secret_hash, l.expires_at, l.expires_at > (SELECT acquired_at FROM granted) AS taken_over FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), happened AS ( SELECT 'expired', l.name, l.token, l.holder, l.principal, l.secret_hash, json_object('expires_at', l.expires_at) FROM grants g CROSS JOIN leases l ON l.name = g.lease WHERE g.secret_hash = +?1 AND l.nonce = +?2 UNION ALL SELECT iif(taken_over, 'revoked', 'expired'), name, token, holder, principal, secret_hash, iif(taken_over, json_object('reason', 'takeover'), json_object('expires_at', expires_at)) FROM displaced UNION ALL SELECT 'acquired', lease, token, +?4, +?5, NULL, json_object('expires_at', CAST(acquired_at + +?6 AS INTEGER)) FROM granted ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease AND events.lease < w.name || x'f5' AND w.lapses_at > events.at), lease, NULL) AS watched",
            });
            plan.add(true, Yield::Nothing, &[&secret_hash, &nonce, &names], &Sql {
                name: "acquire/displace",
                parameters: &["secret_hash", "nonce", "names"],
                text: "WITH granted AS NOT MATERIALIZED ( SELECT lease, token, acquired_at FROM grants WHERE secret_hash = +?1 AND nonce = +?2 ), wanted AS NOT MATERIALIZED ( SELECT key AS name, value AS lengths FROM json_each(iif((SELECT 1 FROM granted), +?3, NULL)) WHERE (SELECT 1 FROM granted WHERE lease = key) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), displaced AS ( SELECT DISTINCT l.name, l.token, l.holder, l.principal, l.secret_hash, l.expires_at, l.expires_at > (SELECT acquired_at FROM granted) AS taken_over FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ) UPDATE leases SET ended = coalesce(ended, 'expired'), overtaken = 1 WHERE name IN ( SELECT name FROM displaced UNION ALL SELECT l.name FROM span s CROSS JOIN leases l ON l.name = s.low WHERE NOT l.overtaken ) AND NOT EXISTS (SELECT 1 FROM granted WHERE lease = leases.name)",
            });
            plan.add(true, Yield::Nothing, &[&holder, &principal, &ttl_ms, &meta, &secret_hash, &nonce], &Sql {
                name: "acquire/install",
                parameters: &["holder", "principal", "ttl_ms", "meta", "secret_hash", "nonce"],
                text: "INSERT INTO leases (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, meta) SELECT lease, token, secret_hash, +?1, +?2, +?3, acquired_at, acquired_at + +?3, +?4 FROM grants WHERE secret_hash = +?5 AND nonce = +?6 ON CONFLICT (name) DO UPDATE SET previous = json_object('holder', holder, 'token', token, 'ended', coalesce(ended, iif(expires_at > excluded.acquired_at, 'revoked', 'expired'))), token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder, principal = excluded.principal, ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at, expires_at = excluded.expires_at, meta = excluded.meta, ended = NULL, revoked = 0, reopened = 0, overtaken = 0, reserved_for = NULL, reserved_until = NULL",
            });
            plan.add(true, Yield::Nothing, &[&secret_hash, &nonce], &Sql {
                name: "acquire/count",
                parameters: &["secret_hash", "nonce"],
                text: "UPDATE counter SET last_token = g.token FROM (SELECT token FROM grants WHERE secret_hash = +?1 AND nonce = +?2 LIMIT 1) g",
            });
            plan.add(self.queues, Yield::Departure, &[&names, &any, &if_token, &has_waited, &secret_hash, &request, &key_id], &Sql {
                name: "acquire/dequeue",
                parameters: &["names", "any", "if_token", "has_waited", "secret_hash", "request", "key_id"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT 'lease_completed', l.name FROM wanted w CROSS JOIN leases l ON l.name = w.name WHERE NOT +?2 AND l.ended = 'completed' UNION ALL SELECT 'all_completed', NULL WHERE +?2 AND NOT EXISTS (SELECT 1 FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?3 THEN 'unknown_token' WHEN l.overtaken OR EXISTS (SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?3) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, w.name FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE +?3 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?4 AND NOT EXISTS ( SELECT 1 FROM waiters WHERE secret_hash = +?5 AND request = +?6 AND lapses_at > (SELECT now FROM clock)) ) DELETE FROM waiters WHERE secret_hash = +?5 AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?7) AND (request != +?6 OR lapses_at <= (SELECT now FROM clock) OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?5) OR EXISTS (SELECT 1 FROM final_refusal)) RETURNING id",
            });
            plan.add(self.queues, Yield::Nothing, &[&names, &any, &if_token, &has_waited, &secret_hash, &request, &list, &holder, &principal, &lapse_ms, &joins, &key_id], &Sql {
                name: "acquire/enqueue",
                parameters: &["names", "any", "if_token", "has_waited", "secret_hash", "request", "list", "holder", "principal", "lapse_ms", "joins", "key_id"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT 'lease_completed', l.name FROM wanted w CROSS JOIN leases l ON l.name = w.name WHERE NOT +?2 AND l.ended = 'completed' UNION ALL SELECT 'all_completed', NULL WHERE +?2 AND NOT EXISTS (SELECT 1 FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?3 THEN 'unknown_token' WHEN l.overtaken OR EXISTS (SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?3) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, w.name FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE +?3 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?4 AND NOT EXISTS ( SELECT 1 FROM waiters WHERE secret_hash = +?5 AND request = +?6 AND lapses_at > (SELECT now FROM clock)) ) INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names) SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000), +?5, +?6, +?7, +?8, +?9, now, now + +?10, +?1 FROM clock WHERE (+?11 OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?5)) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?12) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?5) AND NOT EXISTS (SELECT 1 FROM final_refusal) ON CONFLICT (secret_hash) DO UPDATE SET lapses_at = excluded.lapses_at",
            });
            plan.add(self.queues, Yield::Heads, &[&names, &queued_as, &reserve_for], &Sql {
                name: "acquire/wake",
                parameters: &["names", "queued_as", "reserve_for"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), heads (ticket) AS ( WITH awaited AS NOT MATERIALIZED ( SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high ) SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1)) FROM awaited a WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2) GROUP BY a.lease UNION ALL SELECT id FROM waiters WHERE +?3 IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = +?3 ) SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL",
            });
            plan.add(self.first_wait, Yield::Nothing, &[&names, &list, &secret_hash], &Sql {
                name: "acquire/want",
                parameters: &["names", "list", "secret_hash"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ) INSERT INTO wants (lease, list) SELECT name, +?2 FROM wanted WHERE (SELECT 1 FROM waiters WHERE secret_hash = +?3 AND list = +?2) ON CONFLICT DO NOTHING",
            });
            plan.add(true, Yield::Answer, &[&key_id, &nonce, &request, &secret_hash], &Sql {
                name: "acquire/answer",
                parameters: &["key_id", "nonce", "request", "secret_hash"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, p.nonce = +?2 AS applied, p.request = +?3 AS same_request, p.lease, p.token, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || l.ended END AS fault, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous FROM grants p LEFT JOIN leases l ON l.name = p.lease WHERE p.secret_hash = +?4",
            });
            plan.add(true, Yield::Answer, &[&names, &any, &if_token, &has_waited, &secret_hash, &request, &holder, &takeover, &principal, &max_conflicts, &key_id], &Sql {
                name: "acquire/refusal",
                parameters: &["names", "any", "if_token", "has_waited", "secret_hash", "request", "holder", "takeover", "principal", "max_conflicts", "key_id"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), final_refusal (code, lease) AS NOT MATERIALIZED ( SELECT 'lease_completed', l.name FROM wanted w CROSS JOIN leases l ON l.name = w.name WHERE NOT +?2 AND l.ended = 'completed' UNION ALL SELECT 'all_completed', NULL WHERE +?2 AND NOT EXISTS (SELECT 1 FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE l.ended IS NOT 'completed') UNION ALL SELECT CASE WHEN l.token IS NULL OR l.token < +?3 THEN 'unknown_token' WHEN l.overtaken OR EXISTS (SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > +?3) THEN 'stale_token' WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked' WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token) THEN 'unknown_token' END AS code, w.name FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE +?3 IS NOT NULL AND code IS NOT NULL UNION ALL SELECT 'held', NULL WHERE +?4 AND NOT EXISTS ( SELECT 1 FROM waiters WHERE secret_hash = +?5 AND request = +?6 AND lapses_at > (SELECT now FROM clock)) ), place AS NOT MATERIALIZED ( SELECT id FROM waiters WHERE secret_hash = +?5 AND request = +?6 AND lapses_at > (SELECT now FROM clock) ), favoured AS NOT MATERIALIZED ( SELECT name FROM leases WHERE (reserved_for = +?7 AND reserved_until > (SELECT now FROM clock)) OR (+?8 AND holder = +?7 AND principal = +?9 AND ended IS NULL AND expires_at > (SELECT now FROM clock)) ), blocker (name, reason, lease, until) AS MATERIALIZED ( SELECT s.name, 'held', l.name, l.expires_at FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND NOT (+?8 AND l.name IN (SELECT name FROM wanted) AND EXISTS (SELECT 1 FROM favoured WHERE name = l.name)) UNION ALL SELECT s.name, 'reserved', l.name, l.reserved_until FROM span s CROSS JOIN leases l INDEXED BY leases_reserved ON l.name >= s.low AND l.name < s.high WHERE (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL) AND l.reserved_for IS NOT NULL AND l.reserved_for != +?7 AND l.reserved_until > (SELECT now FROM clock) UNION ALL SELECT s.name, 'queued', NULL, (SELECT lapses_at FROM waiters WHERE list = w.list AND id < coalesce((SELECT id FROM place), 9e18) AND lapses_at > (SELECT now FROM clock) ORDER BY id DESC LIMIT 1) AS until FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) AND until IS NOT NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name) ), free AS NOT MATERIALIZED ( SELECT w.name, w.place, l.token AS last_granted FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE w.name NOT IN (SELECT name FROM blocker) AND l.ended IS NOT 'completed' ), conflict AS ( SELECT DISTINCT reason, lease, until FROM blocker WHERE lease IS NOT NULL ORDER BY reason, lease LIMIT +?10 ), clearing AS ( SELECT max(until) AS at FROM blocker GROUP BY name ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?11) AS known, now, (SELECT code FROM final_refusal) AS final_code, (SELECT lease FROM final_refusal) AS final_lease, (SELECT reason FROM blocker WHERE NOT (+?2 AND EXISTS (SELECT 1 FROM free)) ORDER BY reason != 'held', reason != 'reserved' LIMIT 1) AS reason, (SELECT json_group_array(json_object( 'lease', c.lease, 'holder', iif(c.reason = 'held', l.holder, l.reserved_for), 'expires_at', c.until, 'meta', iif(c.reason = 'held', l.meta, NULL))) FROM conflict c CROSS JOIN leases l ON l.name = c.lease) AS conflicts, (SELECT iif(+?2, min(at), max(at)) FROM clearing) AS clears_at, (SELECT id FROM place) AS ticket, (SELECT count(*) + 1 FROM waiters WHERE (SELECT min(id) FROM waiters) < (SELECT id FROM place) AND list IN (SELECT w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high) AND id < (SELECT id FROM place) AND lapses_at > now) AS position FROM clock WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = +?5)",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub dequeue: Option<Departure>,
        pub answer: Vec<Granted>,
        pub refusal: Option<Refusal>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                dequeue: returned.optional("acquire/dequeue")?,
                answer: returned.many("acquire/answer")?,
                refusal: returned.optional("acquire/refusal")?,
            })
        }
    }
}

pub mod check {
    use super::shared::*;

    #[derive(Deserialize)]
    pub struct Answer {
        #[serde(deserialize_with = "flag")] pub known: bool,
        #[serde(deserialize_with = "nullable")] pub fault: Option<Code>,
        #[serde(deserialize_with = "nullable")] pub holder: Option<String>,
        #[serde(deserialize_with = "nullable")] pub remaining_ms: Option<u64>,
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
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || l.ended END AS fault, l.holder, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms FROM presented p LEFT JOIN leases l ON l.name = p.lease",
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
                answer: returned.one("check/answer")?,
            })
        }
    }
}

pub mod clean_up {
    use super::shared::*;

    #[derive(Deserialize)]
    pub struct Left {
        #[serde(deserialize_with = "flag")] pub more: bool,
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
            plan.add(true, Yield::Events, &[&rows, &nonce], &Sql {
                name: "clean_up/sweep",
                parameters: &["rows", "nonce"],
                text: "WITH unswept AS ( SELECT name, token, holder, principal, secret_hash, expires_at FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter) ORDER BY name LIMIT +?1 ), happened AS ( SELECT 'expired', name, token, holder, principal, secret_hash, json_object('expires_at', expires_at) FROM unswept WHERE expires_at <= (SELECT now FROM clock) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease AND events.lease < w.name || x'f5' AND w.lapses_at > events.at), lease, NULL) AS watched",
            });
            plan.add(true, Yield::Nothing, &[&rows, &events], &Sql {
                name: "clean_up/advance",
                parameters: &["rows", "events"],
                text: "WITH unswept AS ( SELECT name, token, holder, principal, secret_hash, expires_at FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter) ORDER BY name LIMIT +?1 ), weighed AS ( SELECT id, sum(1 + coalesce(json_array_length(detail, '$.deleted'), 0)) OVER (ORDER BY id) AS weight FROM (SELECT id, detail FROM events WHERE id > (SELECT followed_to FROM counter) ORDER BY id LIMIT +?2) ) UPDATE counter SET swept_lease = (SELECT iif(count(*) = +?1, max(name), '') FROM unswept), cleaned_at = (SELECT now FROM clock), followed_from = followed_to, followed_to = coalesce((SELECT max(id) FROM weighed WHERE weight <= +?2), followed_to)",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "clean_up/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS ( SELECT type, lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = r.type, revoked = r.type = 'revoked' FROM recorded r WHERE leases.name = r.lease",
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
                text: "WITH lapsed AS ( SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND reserved_until <= (SELECT cleaned_at FROM counter) ORDER BY name LIMIT +?1 ) INSERT INTO endings (at, lease, token, secret_hash) SELECT 0, name, token, secret_hash FROM lapsed l WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/unreserve",
                parameters: &["rows"],
                text: "WITH lapsed AS ( SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL AND reserved_until <= (SELECT cleaned_at FROM counter) ORDER BY name LIMIT +?1 ) UPDATE leases SET reserved_for = NULL, reserved_until = NULL WHERE name IN (SELECT name FROM lapsed)",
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
                text: "WITH oldest AS NOT MATERIALIZED ( SELECT * FROM endings ORDER BY id LIMIT +?1 ), due AS MATERIALIZED ( SELECT * FROM endings WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - +?2 LIMIT 1), 9e18) ORDER BY id LIMIT +?1 ) DELETE FROM leases WHERE name IN ( SELECT l.name FROM due CROSS JOIN leases l ON l.name = due.lease WHERE l.token = due.token AND l.ended IN ('released', 'expired', 'revoked') AND l.reserved_for IS NULL )",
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
                text: "DELETE FROM waiters WHERE id IN (SELECT id FROM waiters WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/wants",
                parameters: &["rows"],
                text: "DELETE FROM wants WHERE (lease, list) IN (SELECT lease, list FROM wants w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/watchers",
                parameters: &["rows"],
                text: "DELETE FROM watchers WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Nothing, &[&rows], &Sql {
                name: "clean_up/keys",
                parameters: &["rows"],
                text: "DELETE FROM api_keys WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM counter) LIMIT +?1)",
            });
            plan.add(true, Yield::Answer, &[&memory_ms, &retention_ms], &Sql {
                name: "clean_up/left",
                parameters: &["memory_ms", "retention_ms"],
                text: "SELECT swept_lease != '' OR followed_to < (SELECT max(id) FROM events) OR coalesce((SELECT at FROM endings ORDER BY id LIMIT 1) <= cleaned_at - +?1, false) OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - +?2, false) OR EXISTS (SELECT 1 FROM waiters WHERE lapses_at <= cleaned_at) OR EXISTS (SELECT 1 FROM wants w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list)) AS more FROM counter",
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
                text: "SELECT id, name, role, prefixes, created_at, created_by, expires_at FROM api_keys WHERE name = +?1",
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

    #[derive(Deserialize)]
    pub struct Deleted {
        pub id: String,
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
            plan.add(true, Yield::Answer, &[&scope, &id, &key_id], &Sql {
                name: "delete_key/decide",
                parameters: &["scope", "id", "key_id"],
                text: "WITH visible AS NOT MATERIALIZED ( SELECT k.* FROM api_keys k WHERE k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?1) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')) ) DELETE FROM api_keys WHERE id = (SELECT id FROM visible WHERE id = +?2) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) RETURNING id",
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

    #[derive(Deserialize)]
    pub struct Answer {
        #[serde(deserialize_with = "flag")] pub known: bool,
        #[serde(deserialize_with = "flag")] pub applied: bool,
        #[serde(deserialize_with = "flag")] pub done: bool,
        #[serde(deserialize_with = "nullable")] pub fault: Option<Code>,
        #[serde(deserialize_with = "nullable")] pub holder: Option<String>,
        #[serde(deserialize_with = "nullable")] pub reserved_until: Option<u64>,
    }

    pub struct Params<'a> {
        pub by_holder: bool,
        pub names: Pairs<'a, Vec<u64>>,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub queued_as: Option<&'a str>,
        pub reason: Option<&'a str>,
        pub reserve_for: Option<&'a str>,
        pub reserve_ms: Option<u64>,
        pub reserves: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let names = Param::json(self.names);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let queued_as = Param::from(self.queued_as);
            let reason = Param::from(self.reason);
            let reserve_for = Param::from(self.reserve_for);
            let reserve_ms = Param::from(self.reserve_ms);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "end/decide",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE leases SET ended = iif(expires_at > (SELECT now FROM clock), p.ending, 'expired'), revoked = expires_at > (SELECT now FROM clock) AND p.ending = 'revoked', nonce = +?2 FROM presented p WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended IS NULL AND (p.ending = 'revoked' OR leases.secret_hash = p.secret_hash) AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)",
            });
            plan.add(self.reserves, Yield::Nothing, &[&presented, &reserve_for, &reserve_ms, &nonce], &Sql {
                name: "end/reserve",
                parameters: &["presented", "reserve_for", "reserve_ms", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE leases SET reserved_for = +?2, reserved_until = (SELECT now FROM clock) + +?3, reserved_nonce = +?4, revoked = p.ending = 'revoked' FROM presented p WHERE leases.name = p.lease AND leases.token = p.token AND ((leases.nonce = +?4 AND leases.ended = p.ending) OR (NOT leases.revoked AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND iif(p.ending = 'revoked', leases.ended IN ('expired', 'released'), leases.ended = 'expired' AND EXISTS ( SELECT 1 FROM grants g WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token AND g.given_up IS NULL))))",
            });
            plan.add(self.by_holder, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "end/given_up",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE grants SET given_up = e.ending FROM ( SELECT p.secret_hash, p.lease, p.ending FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE (l.nonce = +?2 AND l.ended = p.ending) OR l.reserved_nonce = +?2 ) e WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease",
            });
            plan.add(true, Yield::Events, &[&presented, &reason, &nonce], &Sql {
                name: "end/events",
                parameters: &["presented", "reason", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), ending AS ( SELECT l.ended AS type, l.name AS lease, l.token, l.holder, iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash, iif(l.ended = 'expired', json_object('expires_at', l.expires_at), json_object('reason', +?2, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)) AS detail FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.nonce = +?3 AND l.ended IS NOT NULL ), happened AS ( SELECT * FROM ending UNION ALL SELECT 'reserved', l.name, l.token, l.holder, p.principal, NULL, json_object('reason', +?2, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until) FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.reserved_nonce = +?3 AND NOT (l.nonce IS +?3 AND l.ended = p.ending) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?3, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease AND events.lease < w.name || x'f5' AND w.lapses_at > events.at), lease, NULL) AS watched",
            });
            plan.add(true, Yield::Heads, &[&names, &queued_as, &reserve_for], &Sql {
                name: "end/wake",
                parameters: &["names", "queued_as", "reserve_for"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), heads (ticket) AS ( WITH awaited AS NOT MATERIALIZED ( SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high ) SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1)) FROM awaited a WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2) GROUP BY a.lease UNION ALL SELECT id FROM waiters WHERE +?3 IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = +?3 ) SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "end/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, (l.nonce = +?2 AND l.ended = p.ending) OR l.reserved_nonce = +?2 AS applied, iif(p.ending = 'revoked', l.token = p.token AND l.revoked, EXISTS (SELECT 1 FROM grants g WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token AND g.given_up = p.ending)) AS done, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || l.ended END AS fault, l.holder, iif(l.reserved_nonce = +?2, l.reserved_until, NULL) AS reserved_until FROM presented p LEFT JOIN leases l ON l.name = p.lease ORDER BY p.place",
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
                answer: returned.many("end/answer")?,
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

    #[derive(Deserialize)]
    pub struct Event {
        #[serde(deserialize_with = "flag")] pub fits: bool,
        pub id: u64,
        pub nonce: u64,
        pub at: u64,
        pub r#type: String,
        pub lease: String,
        pub token: u64,
        pub holder: String,
        pub principal: String,
        #[serde(deserialize_with = "nullable")] pub detail: Option<String>,
    }

    #[derive(Deserialize)]
    pub struct Started {
        pub now: u64,
    }

    pub struct Params<'a> {
        pub by_lease: bool,
        pub by_prefix: bool,
        pub cursor_id: Option<u64>,
        pub cursor_nonce: Option<u64>,
        pub key_id: &'a str,
        pub last: u64,
        pub lease: Option<&'a str>,
        pub limit: u64,
        pub max_bytes: u64,
        pub max_scan: u64,
        pub start: &'a str,
        pub waits: bool,
        pub watched: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let cursor_id = Param::from(self.cursor_id);
            let cursor_nonce = Param::from(self.cursor_nonce);
            let key_id = Param::from(self.key_id);
            let last = Param::from(self.last);
            let lease = Param::from(self.lease);
            let limit = Param::from(self.limit);
            let max_bytes = Param::from(self.max_bytes);
            let max_scan = Param::from(self.max_scan);
            let start = Param::from(self.start);
            let watched = Param::json(self.watched);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "events/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last], &Sql {
                name: "events/started",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ) SELECT now FROM start, clock WHERE id IS NOT NULL",
            });
            plan.add(self.by_lease, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &limit, &max_bytes], &Sql {
                name: "events/of_lease",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "limit", "max_bytes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ), page AS ( SELECT id FROM events WHERE lease = +?4 AND id > (SELECT id FROM start) ORDER BY id LIMIT +?6 + 1 ), sized AS MATERIALIZED ( SELECT e.id, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= +?7 AS fits FROM page p CROSS JOIN events e ON e.id = p.id ), shown AS ( SELECT s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail FROM sized s CROSS JOIN events e ON e.id = s.id ) SELECT * FROM shown ORDER BY id",
            });
            plan.add(self.by_prefix, Yield::Answer, &[&start, &cursor_id, &cursor_nonce, &lease, &last, &max_scan, &watched, &limit, &max_bytes], &Sql {
                name: "events/of_prefixes",
                parameters: &["start", "cursor_id", "cursor_nonce", "lease", "last", "max_scan", "watched", "limit", "max_bytes"],
                text: "WITH start (id) AS MATERIALIZED ( SELECT CASE +?1 WHEN 'cursor' THEN (SELECT id FROM events WHERE id = +?2 AND nonce = +?3) WHEN 'now' THEN (SELECT max(id) FROM events) WHEN 'oldest' THEN (SELECT min(id) FROM events) WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = +?4 ORDER BY id DESC LIMIT 1 OFFSET +?5), (SELECT min(id) FROM events)) END ), near AS ( SELECT id FROM events WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM start) + +?6 AND EXISTS (SELECT 1 FROM json_each(+?7) p WHERE lease >= p.value AND lease < p.value || x'f5') ORDER BY id LIMIT +?8 + 1 ), far AS ( SELECT e.id FROM json_each(+?7) p CROSS JOIN events e INDEXED BY events_by_lease ON e.lease >= p.value AND e.lease < p.value || x'f5' WHERE (SELECT id FROM start) + +?6 < (SELECT max(id) FROM events) AND e.id > (SELECT id FROM start) + +?6 ORDER BY e.id LIMIT +?8 + 1 ), page AS ( SELECT id FROM near UNION ALL SELECT id FROM far LIMIT +?8 + 1 ), sized AS MATERIALIZED ( SELECT e.id, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= +?9 AS fits FROM page p CROSS JOIN events e ON e.id = p.id ), shown AS ( SELECT s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail FROM sized s CROSS JOIN events e ON e.id = s.id ) SELECT * FROM shown ORDER BY id",
            });
            plan.add(self.waits, Yield::Nothing, &[&lease, &watched, &key_id], &Sql {
                name: "events/watch",
                parameters: &["lease", "watched", "key_id"],
                text: "INSERT INTO watchers (is_prefix, name, lapses_at) SELECT +?1 IS NULL, value, (SELECT now FROM clock) + 30000 FROM json_each(+?2) WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = +?3) ON CONFLICT (is_prefix, name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 20000",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub started: Option<Started>,
        pub of_lease: Vec<Event>,
        pub of_prefixes: Vec<Event>,
    }

    impl Rows {
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {
            Ok(Self {
                reader: returned.one("events/reader")?,
                started: returned.optional("events/started")?,
                of_lease: returned.many("events/of_lease")?,
                of_prefixes: returned.many("events/of_prefixes")?,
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
        pub scope: Vec<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let from = Param::from(self.from);
            let key_id = Param::from(self.key_id);
            let limit = Param::from(self.limit);
            let scope = Param::json(self.scope);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "keys/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&scope, &from, &limit], &Sql {
                name: "keys/page",
                parameters: &["scope", "from", "limit"],
                text: "WITH visible AS NOT MATERIALIZED ( SELECT k.* FROM api_keys k WHERE k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS ( SELECT 1 FROM json_each(k.prefixes) theirs WHERE NOT EXISTS (SELECT 1 FROM json_each(+?1) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')) ) SELECT id, name, role, prefixes, created_at, created_by, expires_at FROM visible WHERE name >= +?2 ORDER BY name LIMIT +?3 + 1",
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

    #[derive(Deserialize)]
    pub struct Waiter {
        pub holder: String,
        pub principal: String,
        pub since: u64,
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub lease: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let lease = Param::from(self.lease);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "lease/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&lease], &Sql {
                name: "lease/lease",
                parameters: &["lease"],
                text: "WITH found (name, last_scanned) AS (SELECT +?1, 0) SELECT f.last_scanned, l.name AS lease, coalesce(l.ended, iif(l.expires_at > now, 'held', 'expired')) AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif(l.ended IS NULL, max(0, l.expires_at - now), 0) AS remaining_ms, l.meta, iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for, iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until, (SELECT count(*) FROM wants w CROSS JOIN waiters t ON t.list = w.list WHERE w.lease = l.name AND t.lapses_at > now) AS waiters FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN found f CROSS JOIN leases l ON l.name = f.name ORDER BY l.name, f.last_scanned",
            });
            plan.add(true, Yield::Answer, &[&lease], &Sql {
                name: "lease/queue",
                parameters: &["lease"],
                text: "SELECT t.holder, t.principal, t.since FROM wants w CROSS JOIN waiters t ON t.list = w.list WHERE w.lease = +?1 AND t.lapses_at > (SELECT now FROM clock) ORDER BY t.id LIMIT 100",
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

    #[derive(Serialize)]
    pub struct Range<'a> {
        pub start: &'a str,
        pub prefix: &'a str,
    }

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
                text: "WITH scanned AS NOT MATERIALIZED ( SELECT l.name, l.holder, l.ended, l.expires_at FROM json_each(+?1) r CROSS JOIN leases l ON l.name >= r.value ->> 'start' AND l.name < (r.value ->> 'prefix') || x'f5' LIMIT +?2 ), page AS MATERIALIZED ( SELECT name FROM scanned WHERE (+?3 IS NULL OR holder = +?3) AND (+?4 IS NULL OR +?4 = coalesce(ended, iif(expires_at > (SELECT now FROM clock), 'held', 'expired'))) LIMIT +?5 + 1 ), found (name, last_scanned) AS MATERIALIZED ( SELECT name, 0 FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?2 - 1)), 1 ) SELECT f.last_scanned, l.name AS lease, coalesce(l.ended, iif(l.expires_at > now, 'held', 'expired')) AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif(l.ended IS NULL, max(0, l.expires_at - now), 0) AS remaining_ms, l.meta, iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for, iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until, (SELECT count(*) FROM wants w CROSS JOIN waiters t ON t.list = w.list WHERE w.lease = l.name AND t.lapses_at > now) AS waiters FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN found f CROSS JOIN leases l ON l.name = f.name ORDER BY l.name, f.last_scanned",
            });
            plan.add(self.only_held, Yield::Answer, &[&ranges, &max_scan, &holder, &status, &limit], &Sql {
                name: "leases/held",
                parameters: &["ranges", "max_scan", "holder", "status", "limit"],
                text: "WITH scanned AS NOT MATERIALIZED ( SELECT l.name, l.holder, l.ended, l.expires_at FROM json_each(+?1) r CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.value ->> 'start' AND l.name < (r.value ->> 'prefix') || x'f5' WHERE l.ended IS NULL LIMIT +?2 ), page AS MATERIALIZED ( SELECT name FROM scanned WHERE (+?3 IS NULL OR holder = +?3) AND (+?4 IS NULL OR +?4 = coalesce(ended, iif(expires_at > (SELECT now FROM clock), 'held', 'expired'))) LIMIT +?5 + 1 ), found (name, last_scanned) AS MATERIALIZED ( SELECT name, 0 FROM page UNION ALL SELECT iif((SELECT count(*) FROM page) > +?5, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET +?2 - 1)), 1 ) SELECT f.last_scanned, l.name AS lease, coalesce(l.ended, iif(l.expires_at > now, 'held', 'expired')) AS status, l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at, iif(l.ended IS NULL, max(0, l.expires_at - now), 0) AS remaining_ms, l.meta, iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for, iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until, (SELECT count(*) FROM wants w CROSS JOIN waiters t ON t.list = w.list WHERE w.lease = l.name AND t.lapses_at > now) AS waiters FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN found f CROSS JOIN leases l ON l.name = f.name ORDER BY l.name, f.last_scanned",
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

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub queued_as: Option<&'a str>,
        pub reserve_for: Option<&'a str>,
        pub secret_hash: &'a str,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let queued_as = Param::from(self.queued_as);
            let reserve_for = Param::from(self.reserve_for);
            let secret_hash = Param::from(self.secret_hash);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "leave/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Departure, &[&secret_hash, &key_id], &Sql {
                name: "leave/decide",
                parameters: &["secret_hash", "key_id"],
                text: "UPDATE waiters SET lapses_at = 0 WHERE secret_hash = +?1 AND lapses_at > (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM live_keys WHERE id = +?2) RETURNING id",
            });
            plan.add(true, Yield::Heads, &[&secret_hash, &queued_as, &reserve_for], &Sql {
                name: "leave/wake",
                parameters: &["secret_hash", "queued_as", "reserve_for"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT key AS name, value AS lengths FROM json_each((SELECT names FROM waiters WHERE secret_hash = +?1)) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), heads (ticket) AS ( WITH awaited AS NOT MATERIALIZED ( SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high ) SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1)) FROM awaited a WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2) GROUP BY a.lease UNION ALL SELECT id FROM waiters WHERE +?3 IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = +?3 ) SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL",
            });
            plan.statements
        }
    }

    pub struct Rows {
        pub reader: Reader,
        pub decide: Option<Departure>,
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

pub mod recover {
    use super::shared::*;

    #[derive(Deserialize)]
    pub struct Answer {
        pub revoked: u64,
        pub token_floor: u64,
    }

    pub struct Params<'a> {
        pub nonce: u64,
        pub principal: &'a str,
        pub token_floor: u64,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let principal = Param::from(self.principal);
            let token_floor = Param::from(self.token_floor);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&principal, &nonce], &Sql {
                name: "recover/decide",
                parameters: &["principal", "nonce"],
                text: "WITH happened AS ( SELECT iif(live, 'revoked', 'expired'), name, token, holder, iif(live, +?1, principal), secret_hash, iif(live, json_object('reason', 'recover'), json_object('expires_at', expires_at)) FROM (SELECT *, expires_at > (SELECT now FROM clock) AS live FROM leases INDEXED BY leases_unended WHERE ended IS NULL) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened",
            });
            plan.add(true, Yield::Nothing, &[&nonce], &Sql {
                name: "recover/end_recorded",
                parameters: &["nonce"],
                text: "WITH recorded AS ( SELECT type, lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) UPDATE leases SET ended = r.type, revoked = r.type = 'revoked' FROM recorded r WHERE leases.name = r.lease",
            });
            plan.add(true, Yield::Nothing, &[&token_floor], &Sql {
                name: "recover/floor",
                parameters: &["token_floor"],
                text: "UPDATE counter SET last_token = max(last_token, +?1), recovered_token = max(last_token, +?1)",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "recover/unreserve",
                parameters: &[],
                text: "UPDATE leases INDEXED BY leases_reserved SET reserved_until = 0 WHERE reserved_for IS NOT NULL",
            });
            plan.add(true, Yield::Nothing, &[], &Sql {
                name: "recover/dequeue",
                parameters: &[],
                text: "DELETE FROM waiters",
            });
            plan.add(true, Yield::Answer, &[&nonce], &Sql {
                name: "recover/answer",
                parameters: &["nonce"],
                text: "WITH recorded AS ( SELECT type, lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != +?1 ORDER BY id DESC LIMIT 1) ) SELECT (SELECT count(*) FROM recorded WHERE type = 'revoked') AS revoked, last_token AS token_floor FROM counter",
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
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub reason: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let reason = Param::from(self.reason);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "renew/decide",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), lost AS MATERIALIZED ( SELECT p.request FROM presented p WHERE NOT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) OR NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = p.lease AND l.token = p.token AND l.secret_hash = p.secret_hash AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)) ) UPDATE leases SET expires_at = max(expires_at, (SELECT now FROM clock) + coalesce(p.ttl_ms, leases.ttl_ms)), nonce = +?2 FROM presented p WHERE leases.name = p.lease AND p.request NOT IN lost",
            });
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "renew/expire",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE leases SET ended = 'expired', nonce = +?2 WHERE name IN ( SELECT l.name FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock) AND l.token = p.token AND l.secret_hash = p.secret_hash AND l.nonce IS NOT +?2 AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND NOT EXISTS (SELECT 1 FROM state WHERE lease = p.lease AND key = p.first_key AND nonce = +?2) )",
            });
            plan.add(true, Yield::Events, &[&presented, &reason, &nonce], &Sql {
                name: "renew/events",
                parameters: &["presented", "reason", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), ending AS ( SELECT l.ended AS type, l.name AS lease, l.token, l.holder, iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash, iif(l.ended = 'expired', json_object('expires_at', l.expires_at), json_object('reason', +?2, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)) AS detail FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.nonce = +?3 AND l.ended IS NOT NULL ), happened AS (SELECT * FROM ending) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?3, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease AND events.lease < w.name || x'f5' AND w.lapses_at > events.at), lease, NULL) AS watched",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "renew/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, l.nonce = +?2 AND l.ended IS NULL AS applied, true AS same_request, p.lease, p.token, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || l.ended END AS fault, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous FROM presented p LEFT JOIN leases l ON l.name = p.lease ORDER BY p.place",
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

    #[derive(Deserialize)]
    pub struct Answer {
        #[serde(deserialize_with = "flag")] pub known: bool,
        #[serde(deserialize_with = "flag")] pub applied: bool,
        #[serde(deserialize_with = "flag")] pub done: bool,
        #[serde(deserialize_with = "nullable")] pub fault: Option<Code>,
        #[serde(deserialize_with = "nullable")] pub holder: Option<String>,
    }

    pub struct Params<'a> {
        pub names: Pairs<'a, Vec<u64>>,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub queued_as: Option<&'a str>,
        pub reserve_for: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let names = Param::json(self.names);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let queued_as = Param::from(self.queued_as);
            let reserve_for = Param::from(self.reserve_for);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "reopen/decide",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE leases SET ended = 'released', reopened = 1, nonce = +?2 FROM presented p WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended = 'completed' AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)",
            });
            plan.add(true, Yield::Events, &[&presented, &nonce], &Sql {
                name: "reopen/events",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), happened AS ( SELECT 'reopened', l.name, l.token, l.holder, p.principal, l.secret_hash, NULL FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.nonce = +?2 ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease AND events.lease < w.name || x'f5' AND w.lapses_at > events.at), lease, NULL) AS watched",
            });
            plan.add(true, Yield::Heads, &[&names, &queued_as, &reserve_for], &Sql {
                name: "reopen/wake",
                parameters: &["names", "queued_as", "reserve_for"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), heads (ticket) AS ( WITH awaited AS NOT MATERIALIZED ( SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high ) SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1)) FROM awaited a WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2) GROUP BY a.lease UNION ALL SELECT id FROM waiters WHERE +?3 IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = +?3 ) SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "reopen/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, l.nonce = +?2 AS applied, l.token = p.token AND l.reopened AS done, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || l.ended END AS fault, l.holder FROM presented p LEFT JOIN leases l ON l.name = p.lease",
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

pub mod stats {
    use super::shared::*;

    #[derive(Deserialize)]
    pub struct Scoped {
        pub now: u64,
        pub leases_held: u64,
        pub leases_overdue: u64,
        pub longest_hold_ms: u64,
        pub waiters: u64,
        pub longest_wait_ms: u64,
        pub writes_fenced: u64,
    }

    #[derive(Deserialize)]
    pub struct Service {
        #[serde(deserialize_with = "parsed")] pub events_total: std::collections::BTreeMap<String, u64>,
        pub events_kept: u64,
        pub cleanup_backlog: u64,
        #[serde(deserialize_with = "nullable")] pub cleaned_at: Option<u64>,
        pub last_token: u64,
        pub token_lead_ms: u64,
    }

    pub struct Params<'a> {
        pub key_id: &'a str,
        pub max_scan: u64,
        pub scope: Vec<&'a str>,
        pub whole: bool,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let key_id = Param::from(self.key_id);
            let max_scan = Param::from(self.max_scan);
            let scope = Param::json(self.scope);
            let whole = Param::from(self.whole);
            let mut plan = Plan::default();
            plan.add(true, Yield::Answer, &[&key_id], &Sql {
                name: "stats/reader",
                parameters: &["key_id"],
                text: "SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = +?1) AS known, id, nonce FROM events ORDER BY id DESC LIMIT 1",
            });
            plan.add(true, Yield::Answer, &[&scope, &whole], &Sql {
                name: "stats/scoped",
                parameters: &["scope", "whole"],
                text: "WITH scope AS MATERIALIZED ( SELECT value AS low, value || x'f5' AS high FROM json_each(+?1) ), instant AS MATERIALIZED ( SELECT now FROM clock ), holding AS ( SELECT count(*) FILTER (WHERE expires_at > now) AS leases_held, count(*) FILTER (WHERE expires_at <= now) AS leases_overdue, max(0, coalesce(max(now - acquired_at) FILTER (WHERE expires_at > now), 0)) AS longest_hold_ms FROM instant CROSS JOIN scope s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL ), waiting AS ( SELECT count(*) AS waiters, max(0, coalesce(max(now - since), 0)) AS longest_wait_ms FROM instant CROSS JOIN waiters WHERE list IN (SELECT w.list FROM scope s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high) AND lapses_at > now ) SELECT now, holding.*, waiting.*, iif(+?2, coalesce((SELECT total FROM tallies WHERE type = 'fenced'), 0) + (SELECT count(*) FROM events INDEXED BY events_fenced_by_id WHERE type = 'fenced' AND id > (SELECT followed_to FROM counter)), (SELECT count(*) FROM scope s CROSS JOIN events e INDEXED BY events_fenced ON e.lease >= s.low AND e.lease < s.high WHERE e.type = 'fenced')) AS writes_fenced FROM instant, holding, waiting",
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

pub mod whoami {
    use super::shared::*;

    #[derive(Deserialize)]
    pub struct Own {
        #[serde(deserialize_with = "nullable")] pub expires_at: Option<u64>,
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

    #[derive(Deserialize)]
    pub struct Answer {
        #[serde(deserialize_with = "flag")] pub known: bool,
        #[serde(deserialize_with = "flag")] pub applied: bool,
        #[serde(deserialize_with = "flag")] pub same_write: bool,
        pub highest_seq: u64,
        #[serde(deserialize_with = "nullable")] pub fault: Option<Code>,
        #[serde(deserialize_with = "nullable")] pub holder: Option<String>,
        #[serde(deserialize_with = "nullable")] pub remaining_ms: Option<u64>,
    }

    pub struct Params<'a> {
        pub changes: Vec<Pairs<'a, Option<&'a str>>>,
        pub ends: bool,
        pub names: Pairs<'a, Vec<u64>>,
        pub nonce: u64,
        pub presented: Vec<Presented<'a>>,
        pub queued_as: Option<&'a str>,
        pub reason: Option<&'a str>,
        pub renews: bool,
        pub reserve_for: Option<&'a str>,
    }

    impl<'a> Params<'a> {
        pub fn plan(self) -> Vec<Statement> {
            let changes = Param::json(self.changes);
            let names = Param::json(self.names);
            let nonce = Param::from(self.nonce);
            let presented = Param::json(self.presented);
            let queued_as = Param::from(self.queued_as);
            let reason = Param::from(self.reason);
            let reserve_for = Param::from(self.reserve_for);
            let mut plan = Plan::default();
            plan.add(true, Yield::Nothing, &[&presented, &changes, &nonce], &Sql {
                name: "write/decide",
                parameters: &["presented", "changes", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), admitted AS MATERIALIZED ( SELECT p.lease, p.token, p.seq, p.digest, p.request, l.holder FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.secret_hash = p.secret_hash AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND NOT EXISTS (SELECT 1 FROM json_each(+?2 -> p.request) c CROSS JOIN state s ON s.lease = p.lease AND s.key = c.key WHERE NOT (s.token, s.seq) < (p.token, p.seq)) ) INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value) SELECT a.lease, change.key, a.token, a.seq, a.digest, +?3, a.holder, (SELECT now FROM clock), change.value FROM admitted a CROSS JOIN json_each(+?2 -> a.request) change WHERE true ON CONFLICT (lease, key) DO UPDATE SET token = excluded.token, seq = excluded.seq, digest = excluded.digest, nonce = excluded.nonce, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value",
            });
            plan.add(self.renews, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/then_renew",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), applied AS NOT MATERIALIZED ( SELECT p.*, s.holder, s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = +?2 ) UPDATE leases SET expires_at = max(expires_at, a.written_at + leases.ttl_ms) FROM applied a WHERE leases.name = a.lease AND a.renews",
            });
            plan.add(self.ends, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/then_end",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), applied AS NOT MATERIALIZED ( SELECT p.*, s.holder, s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = +?2 ) UPDATE leases SET ended = a.ending, nonce = +?2 FROM applied a WHERE leases.name = a.lease AND a.ending IS NOT NULL",
            });
            plan.add(self.ends, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/given_up",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE grants SET given_up = e.ending FROM ( SELECT p.secret_hash, p.lease, p.ending FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE (l.nonce = +?2 AND l.ended = p.ending) OR l.reserved_nonce = +?2 ) e WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease",
            });
            plan.add(self.ends, Yield::Heads, &[&names, &queued_as, &reserve_for], &Sql {
                name: "write/wake",
                parameters: &["names", "queued_as", "reserve_for"],
                text: "WITH wanted AS NOT MATERIALIZED ( SELECT rowid AS place, key AS name, value AS lengths FROM json_each(+?1) ), span (name, low, high) AS NOT MATERIALIZED ( SELECT w.name, substr(w.name, 1, length.value), substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01') FROM wanted w CROSS JOIN json_each(w.lengths) length ), heads (ticket) AS ( WITH awaited AS NOT MATERIALIZED ( SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high ) SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1)) FROM awaited a WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = +?2) GROUP BY a.lease UNION ALL SELECT id FROM waiters WHERE +?3 IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = +?3 ) SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL",
            });
            plan.add(true, Yield::Nothing, &[&presented, &nonce], &Sql {
                name: "write/expire",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) UPDATE leases SET ended = 'expired', nonce = +?2 WHERE name IN ( SELECT l.name FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock) AND l.token = p.token AND l.secret_hash = p.secret_hash AND l.nonce IS NOT +?2 AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND NOT EXISTS (SELECT 1 FROM state WHERE lease = p.lease AND key = p.first_key AND nonce = +?2) )",
            });
            plan.add(true, Yield::Events, &[&presented, &nonce, &reason], &Sql {
                name: "write/events",
                parameters: &["presented", "nonce", "reason"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ), applied AS NOT MATERIALIZED ( SELECT p.*, s.holder, s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = +?2 ), ending AS ( SELECT l.ended AS type, l.name AS lease, l.token, l.holder, iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash, iif(l.ended = 'expired', json_object('expires_at', l.expires_at), json_object('reason', +?3, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)) AS detail FROM presented p CROSS JOIN leases l ON l.name = p.lease WHERE l.nonce = +?2 AND l.ended IS NOT NULL ), happened AS ( SELECT 'written', lease, token, holder, principal, NULL, detail FROM applied UNION ALL SELECT * FROM ending UNION ALL SELECT 'fenced', g.lease, g.token, g.holder, p.principal, NULL, p.detail FROM presented p LEFT JOIN leases l ON l.name = p.lease AND l.token = p.token AND l.ended IS NULL CROSS JOIN grants g ON g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token WHERE l.name IS NULL AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AND EXISTS (SELECT 1 FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value WHERE s.digest IS NOT p.digest) ) INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail) SELECT +?2, (SELECT now FROM clock), * FROM happened WHERE true ON CONFLICT DO NOTHING RETURNING at, iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at) OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease AND events.lease < w.name || x'f5' AND w.lapses_at > events.at), lease, NULL) AS watched",
            });
            plan.add(true, Yield::Answer, &[&presented, &nonce], &Sql {
                name: "write/answer",
                parameters: &["presented", "nonce"],
                text: "WITH presented AS NOT MATERIALIZED ( SELECT rowid AS place, value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending, value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews, value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys FROM json_each(+?1) ) SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, first.nonce = +?2 AS applied, iif(first.nonce IS NOT +?2 AND first.digest = p.digest, (SELECT min(s.digest IS p.digest) FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), false) AS same_write, iif(first.nonce IS NOT +?2 AND l.token = p.token AND l.ended IS NULL, (SELECT max(iif(s.token = p.token, s.seq, 0)) FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), 0) AS highest_seq, CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token' WHEN p.token < l.token THEN 'stale_token' WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret' ELSE 'lease_' || l.ended END AS fault, l.holder, max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms FROM presented p LEFT JOIN leases l ON l.name = p.lease LEFT JOIN state first ON first.lease = p.lease AND first.key = p.first_key ORDER BY p.place",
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
                answer: returned.many("write/answer")?,
            })
        }
    }
}
