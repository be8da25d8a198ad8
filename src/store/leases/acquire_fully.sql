-- Acquire, in every case. make_way.sql, refuse.sql and go_ahead.sql come first, and grant.sql follows.

-- @statement choose
WITH ranges AS MATERIALIZED (
  SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT task, name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
place (id) AS NOT MATERIALIZED (
  SELECT id FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
),
member AS MATERIALIZED (SELECT root, name FROM ranges WHERE low = name),
-- A task is one set with what it needs. Those that have a name in common become one set too.
sets (names) AS (
  SELECT json_group_array(DISTINCT name) FROM member
  GROUP BY iif(root IN (SELECT root FROM member WHERE name IN (SELECT name FROM member GROUP BY name HAVING count(*) > 1)), '', root)
)
UPDATE counter SET nonce = :nonce, offer = (SELECT json_group_array(json(names)) FROM sets), offered_at = now,
  first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000)
FROM clock
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce)
  -- A wait ends with its place, so a caller that has left is granted nothing.
  AND (NOT :has_waited OR EXISTS (SELECT 1 FROM place))
  AND NOT EXISTS (
    SELECT 1 FROM ranges r
    WHERE EXISTS (SELECT 1 FROM locks WHERE shared IN (0, NOT :shared) AND name >= r.low AND name < r.high
                  AND NOT (:takeover AND holder = :holder AND principal = :principal AND name IN (SELECT name FROM member)))
       OR EXISTS (SELECT 1 FROM (SELECT holder FROM reservations WHERE name >= r.low AND name < r.high LIMIT 1024)
                  WHERE holder != :holder)
       -- The waiters come first, unless the name is reserved for the caller or is its own to take over.
       OR (EXISTS (SELECT 1 FROM (SELECT * FROM lines WHERE lease >= r.low AND lease < r.high LIMIT :max_lists)
                   WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND NOT (shared AND :shared) AND yields_to IS NOT :nonce)
           AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.name)
           AND NOT EXISTS (SELECT 1 FROM locks WHERE shared = 0 AND name = r.name)));

-- @statement take_over if takeover
-- Revokes the caller's own grants of the names that it has just been offered.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, offered_at, 'revoked', t.name, t.token, t.holder, t.principal, t.secret_hash, json_object('reason', 'takeover')
FROM counter CROSS JOIN json_each(offer) s CROSS JOIN json_each(s.value) n
CROSS JOIN leases l INDEXED BY leases_by_holder ON l.holder = :holder AND l.ended IS NULL AND l.principal = :principal AND l.name = n.value
CROSS JOIN tied_locks t ON t.share = l.share AND t.via = l.name
WHERE counter.nonce = :nonce;
