-- Starts a restore, or finds where an interrupted one has got to.
--
-- `decide` closes the prefix in the statement that finds it empty, so nothing can be
-- stored there in between. Only `:replace` closes one that holds anything, and clear_prefix.sql
-- then empties it. The counter rises in the same transaction, and so before any grant
-- that follows the restore. The previous grants under the prefix are all revoked.
-- Only the file of a move opens a prefix that has moved away: a copy shows nothing of who has it now.

-- @param replace flag
-- @param is_copy flag
-- @param token_floor integer
-- @row Answer position integer?, is_done flag, was_done flag, around text?, closed text?, is_restoring flag, occupant text?

-- @statement decide
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
occupant (lease) AS NOT MATERIALIZED (
  SELECT name FROM ranges CROSS JOIN locks ON shared IN (0, 1) AND name >= low AND name < high
  UNION ALL
  SELECT lease FROM state WHERE lease >= :prefix AND lease < :prefix || x'f5'
  UNION ALL
  SELECT name FROM leases WHERE share = 0 AND name >= :prefix AND name < :prefix || x'f5'
  UNION ALL
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
),
closed_around AS NOT MATERIALIZED (
  SELECT * FROM closed
  WHERE prefix <= :prefix AND :prefix < prefix || x'f5' AND (prefix < :prefix OR (:is_copy AND restore IS NULL))
),
closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= :prefix AND prefix < :prefix || x'f5'),
-- This very restore has finished. Without `:replace` that counts only while nothing has happened since.
done AS NOT MATERIALIZED (
  SELECT 1 FROM restores WHERE restored = :restore
    AND (:replace OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix)))
)
INSERT INTO closed (prefix, restore, clearing, nonce)
SELECT :prefix, :restore, true, :nonce
WHERE NOT EXISTS (SELECT 1 FROM done) AND NOT EXISTS (SELECT 1 FROM closed_around)
  AND (:replace OR NOT (EXISTS (SELECT 1 FROM closed_within) OR EXISTS (SELECT 1 FROM occupant)))
ON CONFLICT (prefix) DO UPDATE SET restore = excluded.restore, clearing = true, position = 0, nonce = excluded.nonce
WHERE restore IS NOT excluded.restore;

-- @statement supersede
-- Unfinished restores further down are replaced too. What has moved away stays closed.
DELETE FROM closed
WHERE prefix > :prefix AND prefix < :prefix || x'f5' AND restore IS NOT NULL
  AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce);

-- @statement raise_counter
WITH done AS NOT MATERIALIZED (
  SELECT 1 FROM restores WHERE restored = :restore
    AND (:replace OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix)))
)
UPDATE counter SET last_token = max(last_token, :token_floor)
WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore = :restore) OR EXISTS (SELECT 1 FROM done);

-- @statement answer returns one Answer
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
occupant (lease) AS NOT MATERIALIZED (
  SELECT name FROM ranges CROSS JOIN locks ON shared IN (0, 1) AND name >= low AND name < high
  UNION ALL
  SELECT lease FROM state WHERE lease >= :prefix AND lease < :prefix || x'f5'
  UNION ALL
  SELECT name FROM leases WHERE share = 0 AND name >= :prefix AND name < :prefix || x'f5'
  UNION ALL
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
),
closed_around AS NOT MATERIALIZED (
  SELECT * FROM closed
  WHERE prefix <= :prefix AND :prefix < prefix || x'f5' AND (prefix < :prefix OR (:is_copy AND restore IS NULL))
),
closed_within AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix >= :prefix AND prefix < :prefix || x'f5'),
done AS NOT MATERIALIZED (
  SELECT 1 FROM restores WHERE restored = :restore
    AND (:replace OR (restored_event = (SELECT max(id) FROM events) AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix)))
)
SELECT (SELECT position FROM closed WHERE prefix = :prefix AND restore = :restore) AS position,
       EXISTS (SELECT 1 FROM done) AS is_done, restored IS :restore AS was_done,
       (SELECT prefix FROM closed_around) AS around, (SELECT prefix FROM closed_within) AS closed,
       coalesce((SELECT restore IS NOT NULL FROM closed_around), (SELECT restore IS NOT NULL FROM closed_within)) AS is_restoring,
       (SELECT lease FROM occupant) AS occupant
FROM restores;
