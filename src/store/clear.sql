-- One bounded step of clearing a closed prefix. It follows close.sql or start_restore.sql.
--
-- It acts only while the prefix's row in `closed` is the caller's, and so nothing
-- that overlaps the prefix can be granted. It revokes the grants that remain. Once
-- none is left to write, and only if the row says so, it deletes what is stored.

-- A directory, or '' for every name.
-- @param prefix text
-- @param restore text?
-- @param step integer
-- @row Left more flag

-- @piece own_row
own_row AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix = :prefix AND restore IS :restore)

-- @piece overlapping
-- The unended grants, exclusive or shared, on names under the prefix and on directories above it.
overlapping AS NOT MATERIALIZED (
  WITH wanted (name) AS (SELECT :prefix UNION ALL SELECT char(1) || :prefix), {span}
  SELECT l.* FROM (SELECT low, high FROM span WHERE :prefix != '' UNION ALL SELECT '', '' || x'f5' WHERE :prefix = '') s
  CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high WHERE l.ended IS NULL
)

-- @piece stored
-- The lease of each row that is kept under the prefix.
stored (lease) AS NOT MATERIALIZED (
  SELECT lease FROM state WHERE lease >= :prefix AND lease < :prefix || x'f5'
  UNION ALL
  SELECT coalesce(shares, name) FROM leases WHERE name >= :prefix AND name < :prefix || x'f5'
  UNION ALL
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
)

-- @piece closed_around
-- The closed prefixes other than this one that cover it.
closed_around AS NOT MATERIALIZED (SELECT * FROM closed WHERE prefix < :prefix AND :prefix < prefix || x'f5')

-- @piece may_delete
EXISTS (WITH {own_row}, {overlapping} SELECT 1 FROM own_row WHERE clearing AND NOT EXISTS (SELECT 1 FROM overlapping))

-- @piece allowance
-- How many rows may go. As a limit, because SQLite would test a condition against every row.
iif({may_delete}, :step, 0)

-- @statement revoke returns many Ring
WITH {own_row}, {overlapping},
happened AS (
  SELECT 'revoked', coalesce(shares, name), token, holder, 'root', secret_hash,
         json_object('reason', iif(:restore IS NULL, 'moved', 'restore'))
  FROM overlapping LIMIT iif(EXISTS (SELECT 1 FROM own_row), :step, 0)
)
{record};

-- @statement end_recorded
{end_recorded};

-- @statement wake returns many Ring
{wake};

-- @statement move_tasks
{move_tasks};

-- @statement count_tasks returns many Ring
{count_moved};

-- @statement note_rewrite
UPDATE counter SET rewrites = rewrites + 1 WHERE {may_delete};

-- @statement delete_state
-- At most 32 MB.
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (
    SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT rowid AS id, coalesce(octet_length(value), 0) AS bytes FROM state
          WHERE lease >= :prefix AND lease < :prefix || x'f5' LIMIT {allowance}))
  WHERE total <= 32000000
);

-- @statement delete_dependencies
WITH doomed AS NOT MATERIALIZED (
  SELECT id FROM tasks WHERE lease >= :prefix AND lease < :prefix || x'f5' ORDER BY lease LIMIT {allowance}
)
DELETE FROM dependencies WHERE (prerequisite, task) IN (
  SELECT d.prerequisite, d.task FROM doomed t CROSS JOIN dependencies d ON d.task = t.id LIMIT :step
);

-- @statement delete_tasks
WITH {doomed}
DELETE FROM tasks WHERE id IN (SELECT id FROM doomed t WHERE NOT EXISTS (SELECT 1 FROM dependencies WHERE task = t.id));

-- @statement delete_queues
-- They go after the last task, so a prefix that has no queue has no task.
DELETE FROM queues WHERE name IN (
  SELECT name FROM queues WHERE name >= :prefix AND name < :prefix || x'f5'
  LIMIT iif(EXISTS (SELECT 1 FROM tasks WHERE lease >= :prefix AND lease < :prefix || x'f5'), 0, {allowance})
);

-- @statement delete_leases
DELETE FROM leases WHERE name IN (
  SELECT name FROM leases WHERE name >= :prefix AND name < :prefix || x'f5' LIMIT {allowance}
);

-- @statement note_cleared
-- The parts of a backup may now come, and no late step can delete them.
WITH {stored}
UPDATE closed SET clearing = false
WHERE prefix = :prefix AND restore = :restore AND {may_delete} AND NOT EXISTS (SELECT 1 FROM stored);

-- @statement left returns optional Left
-- No row unless the prefix is closed for this caller.
WITH {own_row}, {overlapping}, {stored}
SELECT EXISTS (SELECT 1 FROM overlapping) OR (clearing AND EXISTS (SELECT 1 FROM stored)) AS more FROM own_row;
