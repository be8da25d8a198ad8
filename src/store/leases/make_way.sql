-- One bounded step of clearing the way to some names, or to the tasks that a queue is to look at
-- again. It is safe at any time, since it touches nothing that is live. So no grant waits for clean-up.

-- @row Lapsed expires_at integer

-- @statement record_dead
-- A request that is repeated also makes the expiry of its own grant final.
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT name, low, high FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names)) n
  CROSS JOIN task_ranges ON task = n.value
),
found AS (
  SELECT l.share, l.name FROM (SELECT DISTINCT low, high FROM ranges) r CROSS JOIN lease_statuses l ON (l.share, l.name) IN (
    SELECT share, name FROM locks WHERE shared IN (0, NOT :shared) AND name >= r.low AND name < r.high LIMIT :max_scan)
  WHERE l.status != 'held'
  UNION ALL
  SELECT l.share, l.name FROM grants g CROSS JOIN leases l ON l.share IN (0, g.token) AND l.name = g.lease
  WHERE g.secret_hash = :secret_hash AND l.token = g.token
  LIMIT :step
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail
FROM found f CROSS JOIN dead_locks d ON d.share = f.share AND d.via = f.name
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);

-- @statement drop_reservations returns many Lapsed
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT name, low, high FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names)) n
  CROSS JOIN task_ranges ON task = n.value
)
DELETE FROM reservations WHERE name IN (
  SELECT v.name FROM (SELECT DISTINCT low, high FROM ranges) r CROSS JOIN reservations v ON v.name >= r.low AND v.name < r.high
  WHERE EXISTS (SELECT 1 FROM reservations WHERE expires_at <= (SELECT now FROM clock)) LIMIT :step
) AND expires_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
RETURNING expires_at;

-- @statement drop_places
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT name, low, high FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names)) n
  CROSS JOIN task_ranges ON task = n.value
),
awaited AS (
  SELECT w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high
  WHERE EXISTS (SELECT 1 FROM waiters) LIMIT :step
)
-- Only a list that starts with a lapsed place is looked through.
DELETE FROM waiters WHERE id IN (
  SELECT t.id FROM (SELECT DISTINCT list FROM awaited) a CROSS JOIN waiters t ON t.list = a.list
  WHERE (SELECT lapses_at FROM waiters WHERE list = a.list ORDER BY id) <= (SELECT now FROM clock) LIMIT 2 * :step
) AND lapses_at <= (SELECT now FROM clock) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);
