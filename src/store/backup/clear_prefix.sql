-- One bounded step of deleting what is stored under a closed prefix, after revoke_prefix.sql.
--
-- `decide` marks the prefix's row if that says to delete, and no grant is left to write. The rest
-- go by that mark, as a limit, because SQLite would test a condition against every row.

-- @row Left more flag

-- @statement decide
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
)
UPDATE closed SET nonce = :nonce
WHERE prefix = :prefix AND restore IS :restore AND clearing
  AND NOT EXISTS (SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high);

-- @statement note_rewrite
UPDATE restores SET rewrites = rewrites + 1 WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce);

-- @statement delete_state
-- At most 32 MB.
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (
    SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT rowid AS id, coalesce(octet_length(value), 0) AS bytes FROM state WHERE lease >= :prefix AND lease < :prefix || x'f5'
          LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)))
  WHERE total <= 32000000
);

-- @statement delete_dependencies
DELETE FROM dependencies WHERE (prerequisite, task) IN (
  SELECT d.prerequisite, d.task FROM (
    SELECT id FROM tasks WHERE lease >= :prefix AND lease < :prefix || x'f5' ORDER BY lease
    LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)) t
  CROSS JOIN dependencies d ON d.task = t.id LIMIT :step
);

-- @statement delete_inputs
DELETE FROM inputs WHERE (lease, task) IN (
  SELECT i.lease, i.task FROM (
    SELECT id FROM tasks WHERE lease >= :prefix AND lease < :prefix || x'f5' ORDER BY lease
    LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)) t
  CROSS JOIN inputs i ON i.task = t.id LIMIT :step
);

-- @statement delete_tasks
DELETE FROM tasks WHERE id IN (
  SELECT id FROM tasks WHERE lease >= :prefix AND lease < :prefix || x'f5' ORDER BY lease
  LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)
) AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id) AND NOT EXISTS (SELECT 1 FROM inputs WHERE task = tasks.id);

-- @statement delete_queues
-- They go after the last task, so a prefix that has no queue has no task.
DELETE FROM queues WHERE name IN (
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
  LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)
) AND NOT EXISTS (SELECT 1 FROM tasks WHERE lease >= :prefix AND lease < :prefix || x'f5');

-- @statement delete_reservations
DELETE FROM reservations WHERE name IN (
  SELECT name FROM reservations WHERE name >= :prefix AND name < :prefix || x'f5' ORDER BY name
  LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)
);

-- @statement delete_leases
DELETE FROM leases WHERE share = 0 AND name IN (
  SELECT name FROM leases WHERE share = 0 AND name >= :prefix AND name < :prefix || x'f5' ORDER BY name
  LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce), :step, 0)
);

-- @statement note_cleared
-- The parts of a backup may now come, and no late step can delete them.
WITH stored (lease) AS NOT MATERIALIZED (
  SELECT lease FROM state WHERE lease >= :prefix AND lease < :prefix || x'f5'
  UNION ALL
  SELECT name FROM leases WHERE share = 0 AND name >= :prefix AND name < :prefix || x'f5'
  UNION ALL
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
)
UPDATE closed SET clearing = false
WHERE prefix = :prefix AND restore = :restore AND nonce = :nonce AND NOT EXISTS (SELECT 1 FROM stored);

-- @statement left returns optional Left
-- No row unless the prefix is closed for this caller.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
stored (lease) AS NOT MATERIALIZED (
  SELECT lease FROM state WHERE lease >= :prefix AND lease < :prefix || x'f5'
  UNION ALL
  SELECT name FROM leases WHERE share = 0 AND name >= :prefix AND name < :prefix || x'f5'
  UNION ALL
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
)
SELECT EXISTS (SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high)
       OR (clearing AND EXISTS (SELECT 1 FROM stored)) AS more
FROM closed WHERE prefix = :prefix AND restore IS :restore;
