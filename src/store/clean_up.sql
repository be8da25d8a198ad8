-- One bounded step of clean-up. It never touches a live grant, a completed lease
-- or a value, and no answer's safety depends on its having run. `sweep` alone
-- judges grants by the clock, and `advance` fixes the instant for all else.

-- The most rows that a step takes from each table, and the most events that it follows or trims.
-- @param rows integer
-- @param events integer
-- @param memory_ms integer
-- @param retention_ms integer
-- @row Left more flag

-- @statement sweep returns many Recorded
-- The next unended leases in the sweep. An index on the deadline would double
-- the cost of every renewal, so the sweep goes round by name instead.
WITH unswept AS (
  SELECT name, token, holder, principal, secret_hash, expires_at FROM leases INDEXED BY leases_unended
  WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter)
  ORDER BY name LIMIT :rows
),
happened AS (
  SELECT 'expired', name, token, holder, principal, secret_hash, json_object('expires_at', expires_at)
  FROM unswept WHERE expires_at <= (SELECT now FROM clock)
)
{record};

-- @statement advance
-- Moves the sweep on, fixes the instant by which the rest of this step judges
-- age, and chooses the next stretch of history to follow. A deleted key weighs
-- as much as an event, since each becomes a row.
-- It runs before the expired grants leave the index that the sweep reads.
WITH {unswept},
weighed AS (
  SELECT id, sum(1 + coalesce(json_array_length(detail, '$.deleted'), 0)) OVER (ORDER BY id) AS weight
  FROM (SELECT id, detail FROM events WHERE id > (SELECT followed_to FROM counter) ORDER BY id LIMIT :events)
)
UPDATE counter SET
  swept_lease = (SELECT iif(count(*) = :rows, max(name), '') FROM unswept),
  cleaned_at = (SELECT now FROM clock),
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
-- A reservation kept its lease when the grant was forgotten: queue it again.
-- Reservations that have lapsed.
WITH lapsed AS (
  SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved
  WHERE reserved_for IS NOT NULL AND reserved_until <= (SELECT cleaned_at FROM counter)
  ORDER BY name LIMIT :rows
)
INSERT INTO endings (at, lease, token, secret_hash)
SELECT 0, name, token, secret_hash FROM lapsed l
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token);

-- @statement unreserve
WITH {lapsed}
UPDATE leases SET reserved_for = NULL, reserved_until = NULL WHERE name IN (SELECT name FROM lapsed);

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
-- The token must still be the latest, so a lease that was granted again stays.
WITH {oldest}, {due}
DELETE FROM leases
WHERE name IN (
  SELECT l.name FROM due CROSS JOIN leases l ON l.name = due.lease
  WHERE l.token = due.token AND l.ended IN ('released', 'expired', 'revoked') AND l.reserved_for IS NULL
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
WHERE id IN (SELECT id FROM waiters WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

-- @statement wants
DELETE FROM wants
WHERE (lease, list) IN (SELECT lease, list FROM wants w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list) LIMIT :rows);

-- @statement watchers
DELETE FROM watchers
WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

-- @statement keys
DELETE FROM api_keys
WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM counter) LIMIT :rows);

-- @statement left returns one Left
-- Whether another step would find work.
SELECT swept_lease != ''
    OR followed_to < (SELECT max(id) FROM events)
    OR coalesce((SELECT at FROM endings ORDER BY id LIMIT 1) <= cleaned_at - :memory_ms, false)
    OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - :retention_ms, false)
    OR EXISTS (SELECT 1 FROM waiters WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM wants w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list)) AS more
FROM counter;
