-- The first part of a step of clean-up: it records the ends of the next locks that have run out.
-- An index on the deadline would double the cost of every renewal, so the sweep goes round by name.
-- apply_ends.sql and clean_up.sql follow.

-- The most rows that a step takes from each table, and the most events that it follows or trims.
-- @param rows integer
-- @param events integer

-- @statement record_dead
WITH swept AS (
  SELECT shared, name, share FROM locks
  WHERE (shared, name, share) > (SELECT +swept_shared, +swept_name, +swept_share FROM upkeep)
  ORDER BY shared, name, share LIMIT :rows
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail
FROM swept s CROSS JOIN dead_locks d ON d.share = s.share AND d.via = s.name;

-- @statement advance
-- Moves the sweeps on, fixes the instant by which the rest of this step judges age, and chooses
-- the next stretch of history to follow. An event that names many keys weighs more, since each
-- deleted key becomes a row.
WITH swept AS (
  SELECT shared, name, share FROM locks
  WHERE (shared, name, share) > (SELECT +swept_shared, +swept_name, +swept_share FROM upkeep)
  ORDER BY shared, name, share LIMIT :rows
),
weighed AS (
  SELECT id, sum(weight) OVER (ORDER BY id) AS weight
  FROM (SELECT id, 1 + coalesce(octet_length(detail), 0) / 128 AS weight
        FROM events WHERE id > (SELECT followed_to FROM upkeep) ORDER BY id LIMIT :events)
)
UPDATE upkeep SET
  (swept_shared, swept_name, swept_share) = (
    SELECT coalesce(shared, 0), coalesce(name, ''), coalesce(share, 0)
    FROM (SELECT 1) LEFT JOIN (SELECT * FROM swept LIMIT 1 OFFSET :rows - 1)),
  cleaned_at = (SELECT now FROM clock),
  waiters_from = waiters_to,
  waiters_to = (SELECT id FROM waiters WHERE id > coalesce(waiters_to, 0) ORDER BY id LIMIT 1 OFFSET :rows),
  wants_from = wants_to,
  wants_to = (SELECT lease FROM wants WHERE lease > coalesce(wants_to, '') ORDER BY lease LIMIT 1 OFFSET :rows),
  followed_from = followed_to,
  followed_to = coalesce((SELECT max(id) FROM weighed WHERE weight <= :events), followed_to);
