-- One bounded step of clean-up. It never touches a live grant, a completed lease
-- or a value, and no answer's safety depends on its having run. `sweep` alone
-- judges grants by the clock, and `advance` fixes the instant for all else.

-- The most rows that a step takes from each table, and the most events that it follows or trims.
-- @param rows integer
-- @param events integer
-- @param memory_ms integer
-- @param retention_ms integer
-- @row Left more flag

-- @statement sweep returns many Ring
-- The next unended leases in the sweep. An index on the deadline would double
-- the cost of every renewal, so the sweep goes round by name instead.
WITH unended AS (
  SELECT * FROM leases INDEXED BY leases_unended
  WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter)
  ORDER BY name LIMIT :rows
),
{record_dead};

-- @statement advance
-- Moves the sweeps on, fixes the instant by which the rest of this step judges
-- age, and chooses the next stretch of history to follow. An event that
-- names many keys weighs more, since each deleted key becomes a row.
-- It runs before the expired grants leave the index that the sweep reads.
WITH {unended},
weighed AS (
  SELECT id, sum(weight) OVER (ORDER BY id) AS weight
  FROM (SELECT id, 1 + coalesce(octet_length(detail), 0) / 128 AS weight
        FROM events WHERE id > (SELECT followed_to FROM counter) ORDER BY id LIMIT :events)
)
UPDATE counter SET
  swept_lease = (SELECT iif(count(*) = :rows, max(name), '') FROM unended),
  cleaned_at = (SELECT now FROM clock),
  waiters_from = waiters_to,
  waiters_to = (SELECT id FROM waiters WHERE id > coalesce(waiters_to, 0) ORDER BY id LIMIT 1 OFFSET :rows),
  wants_from = wants_to,
  wants_to = (SELECT lease FROM wants WHERE lease > coalesce(wants_to, '') ORDER BY lease LIMIT 1 OFFSET :rows),
  reserved_from = reserved_to,
  reserved_to = (SELECT name FROM leases INDEXED BY leases_reserved
                 WHERE reserved_for IS NOT NULL AND name > coalesce(reserved_to, '') ORDER BY name LIMIT 1 OFFSET :rows),
  followed_from = followed_to,
  followed_to = coalesce((SELECT max(id) FROM weighed WHERE weight <= :events), followed_to);

-- @statement end_recorded
{end_recorded};

-- @statement note_endings
-- The stretch of history that this step follows.
WITH followed AS NOT MATERIALIZED (
  SELECT * FROM events
  WHERE id > (SELECT followed_from FROM counter) AND id <= (SELECT followed_to FROM counter)
)
INSERT INTO endings (at, lease, token, secret_hash)
SELECT at, lease, token, secret_hash FROM followed WHERE secret_hash IS NOT NULL ORDER BY id;

-- @statement note_deletions
WITH {followed}
INSERT INTO deletions (lease, token, key)
SELECT f.lease, f.token, deleted.value FROM followed f CROSS JOIN json_each(f.detail, '$.deleted') deleted
WHERE f.type = 'written'
ON CONFLICT DO NOTHING;

-- @statement tally
WITH {followed}
INSERT INTO tallies (type, total)
SELECT type, count(*) FROM followed WHERE true GROUP BY +type
ON CONFLICT (type) DO UPDATE SET total = total + excluded.total;

-- @statement note_unreserved
WITH unreserved AS (
  SELECT name, token, secret_hash FROM (
    SELECT * FROM leases INDEXED BY leases_reserved
    WHERE reserved_for IS NOT NULL AND name > (SELECT coalesce(reserved_from, '') FROM counter) ORDER BY name LIMIT :rows + 1)
  WHERE reserved_until <= (SELECT cleaned_at FROM counter)
)
{note_unreserved};

-- @statement unreserve
WITH {unreserved}
{drop_reservations};

-- @statement forget_markers
-- A marker fences only its own grant's delayed writes, and that grant has ended.
-- Grants that ended long enough ago to be forgotten, strictly in order of
-- ending, and the first of the keys that they deleted.
WITH oldest AS NOT MATERIALIZED (
  SELECT * FROM endings ORDER BY id LIMIT :rows
),
due AS MATERIALIZED (
  SELECT * FROM endings
  WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - :memory_ms LIMIT 1), 9e18)
  ORDER BY id LIMIT :rows
),
deleted AS (
  SELECT d.lease, d.token, d.key FROM due CROSS JOIN deletions d ON d.lease = due.lease AND d.token = due.token
  LIMIT :rows
)
DELETE FROM state
WHERE (lease, key) IN (
  SELECT s.lease, s.key FROM deleted d CROSS JOIN state s ON s.lease = d.lease AND s.key = d.key
  WHERE s.token = d.token AND s.value IS NULL
);

-- @statement forget_deletions
WITH {oldest}, {due}, {deleted}
DELETE FROM deletions WHERE (lease, token, key) IN (SELECT lease, token, key FROM deleted);

-- @statement forget_grants
WITH {oldest}, {due}
DELETE FROM grants
WHERE (secret_hash, lease) IN (
  SELECT g.secret_hash, g.lease FROM due CROSS JOIN grants g ON g.secret_hash = due.secret_hash AND g.lease = due.lease
  WHERE g.token = due.token
);

-- @statement forget_leases
-- The token must still be the latest, so a lease that was granted again stays. So
-- does that of a task which has yet to be told how its grant ended.
WITH {oldest}, {due}
DELETE FROM leases
WHERE name IN (
  SELECT l.name FROM due p CROSS JOIN leases l ON l.name = {row_name}
  WHERE l.token = p.token AND l.ended != 'completed' AND l.reserved_for IS NULL
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE lease = l.name AND status = 'running')
);

-- @statement forget_endings
WITH {oldest}, {due}
DELETE FROM endings
WHERE id IN (SELECT id FROM due WHERE NOT EXISTS (SELECT 1 FROM deletions WHERE lease = due.lease AND token = due.token));

-- @statement move_anchor
-- Blanks the newest event that can go, making it the anchor. An event can go
-- once it has been followed, and it and all before it are past retention.
WITH reach (id) AS MATERIALIZED (
  SELECT min((SELECT min(id) FROM events) + :events, followed_to) FROM counter
)
UPDATE events
SET type = 'anchor', lease = '', token = 0, at = 0, holder = '', principal = '', secret_hash = NULL, detail = NULL
WHERE type != 'anchor' AND id = coalesce(
  (SELECT id - 1 FROM events
   WHERE id <= (SELECT id FROM reach) AND at > (SELECT cleaned_at FROM counter) - :retention_ms
   ORDER BY id LIMIT 1),
  (SELECT id FROM reach));

-- @statement trim
DELETE FROM events WHERE id < (SELECT max(id) FROM events WHERE lease = '');

-- @statement waiters
DELETE FROM waiters
WHERE id IN (SELECT id FROM waiters WHERE id > (SELECT coalesce(waiters_from, 0) FROM counter) ORDER BY id LIMIT :rows + 1)
  AND lapses_at <= (SELECT cleaned_at FROM counter);

-- @statement wants
DELETE FROM wants
WHERE (lease, list) IN (
  SELECT lease, list
  FROM (SELECT * FROM wants WHERE lease > (SELECT coalesce(wants_from, '') FROM counter) ORDER BY lease LIMIT 2 * :rows) w
  WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list)
);

-- @statement watchers
DELETE FROM watchers
WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

-- @statement idle_queues
DELETE FROM idle_queues
WHERE name IN (SELECT name FROM idle_queues WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

-- @statement withdrawals
DELETE FROM withdrawals WHERE (secret_hash, key_id) IN (
  SELECT secret_hash, key_id FROM withdrawals WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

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
WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

-- @statement left returns one Left
-- Whether another step would find work.
SELECT swept_lease != ''
    OR followed_to < (SELECT max(id) FROM events)
    OR coalesce((SELECT at FROM endings ORDER BY id LIMIT 1) <= cleaned_at - :memory_ms, false)
    OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - :retention_ms, false)
    OR coalesce(waiters_to, wants_to, reserved_to) IS NOT NULL
    OR EXISTS (SELECT 1 FROM watchers WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM idle_queues WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM withdrawals WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM api_keys WHERE expires_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM state_before) AS more
FROM counter;
