-- Close: gives a prefix up for good, so that another deployment can serve it.
--
-- `decide` adds one row to `closed`. The statements that grant a lease or add a task
-- test that table themselves, so from this transaction on, no token is issued here
-- for a name that overlaps the prefix. clear.sql then revokes the grants that remain.

-- @uses clear
-- The request is to delete the data of a prefix that was closed before, and closes nothing.
-- @param discards flag
-- @param max_closed integer
-- @row Obstacle prefix text, is_restoring flag

-- @piece obstacle
-- A restore that overlaps the prefix, or a directory above it that has moved.
obstacle AS NOT MATERIALIZED (
  WITH {closed_around}
  SELECT prefix, restore FROM closed_around WHERE NOT EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore IS NULL)
  UNION ALL
  SELECT prefix, restore FROM closed WHERE prefix >= :prefix AND prefix < :prefix || x'f5' AND restore IS NOT NULL
)

-- @statement decide if closes
WITH {obstacle}
INSERT INTO closed (prefix, clearing)
SELECT :prefix, false WHERE NOT EXISTS (SELECT 1 FROM obstacle) AND (SELECT count(*) FROM closed) < :max_closed
ON CONFLICT DO NOTHING;

-- @statement discard if discards
WITH {obstacle}
UPDATE closed SET clearing = true WHERE prefix = :prefix AND restore IS NULL AND NOT EXISTS (SELECT 1 FROM obstacle);

-- @statement obstacle returns optional Obstacle
WITH {obstacle}
SELECT prefix, restore IS NOT NULL AS is_restoring FROM obstacle LIMIT 1;
