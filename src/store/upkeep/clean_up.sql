-- One bounded step of clean-up, after sweep.sql. It never touches a live grant, a completed lease
-- or a value, and no answer depends on its having run. It judges age by the instant that sweep.sql fixed.

-- The most rows that a step takes from each table, and the most events that it trims.
-- @param rows integer
-- @param events integer
-- @param retention_ms integer
-- @row Left more flag
-- @row Due queue text

-- @statement note_endings
-- This and the next two statements read the stretch of history that this step follows.
INSERT INTO endings (at, lease, token, secret_hash)
SELECT at, lease, token, secret_hash FROM events
WHERE id > (SELECT followed_from FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) AND secret_hash IS NOT NULL ORDER BY id;

-- @statement note_deletions
INSERT INTO deletions (lease, token, key)
SELECT e.lease, e.token, deleted.value
FROM (SELECT * FROM events WHERE id > (SELECT followed_from FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) AND type = 'written') e
CROSS JOIN json_each(e.detail, '$.deleted') deleted WHERE true
ON CONFLICT DO NOTHING;

-- @statement tally
INSERT INTO tallies (type, total)
SELECT type, count(*) FROM events WHERE id > (SELECT followed_from FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) GROUP BY +type
ON CONFLICT (type) DO UPDATE SET total = total + excluded.total;

-- @statement reservations
DELETE FROM reservations
WHERE name IN (SELECT name FROM reservations WHERE expires_at <= (SELECT cleaned_at FROM upkeep) LIMIT :rows);

-- @statement forget_markers
-- A marker fences only its own grant's delayed writes, and that grant has ended.
DELETE FROM state
WHERE (lease, key) IN (
  SELECT s.lease, s.key FROM (SELECT d.* FROM due_endings CROSS JOIN deletions d USING (lease, token) LIMIT :rows) d
  CROSS JOIN state s ON s.lease = d.lease AND s.key = d.key
  WHERE s.token = d.token AND s.value IS NULL
);

-- @statement forget_deletions
DELETE FROM deletions
WHERE (lease, token, key) IN (SELECT d.lease, d.token, d.key FROM due_endings CROSS JOIN deletions d USING (lease, token) LIMIT :rows);

-- @statement forget_grants
DELETE FROM grants
WHERE (secret_hash, lease) IN (
  SELECT g.secret_hash, g.lease FROM due_endings e CROSS JOIN grants g ON g.secret_hash = e.secret_hash AND g.lease = e.lease
  WHERE g.token = e.token
);

-- @statement forget_leases
-- The token must still be the latest, so a lease that was granted again stays. So does one that has
-- state or is reserved, and that of a task which has yet to be told how its grant ended.
DELETE FROM leases
WHERE (share, name) IN (
  SELECT l.share, l.name FROM due_endings e CROSS JOIN leases l ON l.share IN (0, e.token) AND l.name = e.lease
  WHERE l.token = e.token AND l.ended != 'completed' AND (l.shared OR NOT (
    EXISTS (SELECT 1 FROM state WHERE lease = l.name)
    OR EXISTS (SELECT 1 FROM reservations WHERE name = l.name)
    OR EXISTS (SELECT 1 FROM tasks WHERE lease = l.name AND status = 'running')))
);

-- @statement put_off
-- A lease that has had to stay is looked at again a day later, unless it has values.
-- Those go only under a later grant, or by a request that sees to the lease itself.
INSERT INTO endings (at, lease, token, secret_hash)
SELECT (SELECT cleaned_at FROM upkeep), e.lease, e.token, e.secret_hash
FROM due_endings e CROSS JOIN leases l ON l.share = 0 AND l.name = e.lease
WHERE l.token = e.token AND l.ended != 'completed' AND NOT EXISTS (SELECT 1 FROM deletions WHERE lease = e.lease AND token = e.token)
  AND (SELECT octet_length(value) FROM state WHERE lease = l.name ORDER BY key LIMIT 1) IS NULL;

-- @statement forget_endings
DELETE FROM endings
WHERE id IN (SELECT id FROM due_endings e WHERE NOT EXISTS (SELECT 1 FROM deletions WHERE lease = e.lease AND token = e.token));

-- @statement move_anchor
-- Blanks the newest event that can go, making it the anchor. An event can go
-- once it has been followed, and it and all before it are past retention.
WITH reach (id) AS MATERIALIZED (
  SELECT min((SELECT min(id) FROM events) + :events, followed_to) FROM upkeep
)
UPDATE events
SET type = 'anchor', lease = '', token = 0, at = 0, holder = '', principal = '', secret_hash = NULL, detail = NULL
WHERE type != 'anchor' AND id = coalesce(
  (SELECT id - 1 FROM events
   WHERE id <= (SELECT id FROM reach) AND at > (SELECT cleaned_at FROM upkeep) - :retention_ms
   ORDER BY id LIMIT 1),
  (SELECT id FROM reach));

-- @statement trim
DELETE FROM events WHERE id < (SELECT max(id) FROM events WHERE lease = '');

-- @statement waiters
DELETE FROM waiters
WHERE id IN (SELECT id FROM waiters WHERE id > (SELECT coalesce(waiters_from, 0) FROM upkeep) ORDER BY id LIMIT :rows + 1)
  AND lapses_at <= (SELECT cleaned_at FROM upkeep);

-- @statement wants
DELETE FROM wants
WHERE (lease, list) IN (
  SELECT lease, list
  FROM (SELECT * FROM wants WHERE lease > (SELECT coalesce(wants_from, '') FROM upkeep) ORDER BY lease LIMIT 2 * :rows) w
  WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list)
);

-- @statement watchers
DELETE FROM watchers
WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM upkeep) LIMIT :rows);

-- @statement idle_queues
DELETE FROM idle_queues
WHERE name IN (SELECT name FROM idle_queues WHERE lapses_at <= (SELECT cleaned_at FROM upkeep) LIMIT :rows);

-- @statement withdrawals
DELETE FROM withdrawals WHERE (secret_hash, key_id) IN (
  SELECT secret_hash, key_id FROM withdrawals WHERE lapses_at <= (SELECT cleaned_at FROM upkeep) LIMIT :rows);

-- @statement state_before
-- Empties the table that migration 0002 replaced, 16 MB at a time.
DELETE FROM state_before WHERE (lease, key) IN (
  SELECT lease, key FROM (
    SELECT lease, key, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT lease, key, coalesce(octet_length(value), 0) AS bytes FROM state_before LIMIT :rows))
  WHERE total <= 16000000
);

-- @statement keys
DELETE FROM api_keys
WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM upkeep) LIMIT :rows);

-- @statement keeping returns many Due
-- Those of the next queues with a `keep_ms` that have a task old enough. The service purges each in a step of its own.
SELECT name AS queue
FROM (SELECT * FROM queues INDEXED BY queues_keeping WHERE keep_ms > 0 AND name > (SELECT purged_queue FROM upkeep) ORDER BY name LIMIT 16) q
WHERE EXISTS (SELECT 1 FROM tasks WHERE queue = q.name AND status IN ('completed', 'failed', 'cancelled') AND rank = 0
              AND due_at <= (SELECT cleaned_at FROM upkeep) - q.keep_ms);

-- @statement next_queues
UPDATE upkeep SET purged_queue = n.name
FROM (SELECT coalesce((SELECT name FROM queues INDEXED BY queues_keeping
                       WHERE keep_ms > 0 AND name > (SELECT purged_queue FROM upkeep) ORDER BY name LIMIT 1 OFFSET 15), '') AS name) n
WHERE purged_queue != n.name;

-- @statement left returns one Left
-- Whether another step would find work.
SELECT swept_name != '' OR purged_queue != ''
    OR followed_to < (SELECT max(id) FROM events)
    OR EXISTS (SELECT 1 FROM due_endings)
    OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - :retention_ms, false)
    OR coalesce(waiters_to, wants_to) IS NOT NULL
    OR EXISTS (SELECT 1 FROM reservations WHERE expires_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM watchers WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM idle_queues WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM withdrawals WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM api_keys WHERE expires_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM state_before) AS more
FROM upkeep;
