-- Brings queues up to date with the clock and with completions, in one bounded step. It runs ahead
-- of whatever needs that, in the same transaction, so nothing about tasks waits for clean-up.

-- @statement make_ready
-- Delayed tasks whose time has come, and blocked ones whose last prerequisites are among those `met`.
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
  ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit
),
met AS MATERIALIZED (
  SELECT d.prerequisite, d.task FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1
  CROSS JOIN dependencies d ON d.prerequisite = t.lease LIMIT :step
),
due AS (
  SELECT id FROM chosen CROSS JOIN tasks USING (queue)
  WHERE status = 'delayed' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT :step
)
UPDATE tasks SET
  was = iif(nonce = :nonce, was, status), nonce = :nonce, in_bulk = true,
  status = iif(due_at > (SELECT now FROM clock), 'delayed', 'ready'),
  due_at = iif(status = 'blocked', max(due_at, (SELECT now FROM clock)), due_at)
WHERE id IN (
  SELECT id FROM due
  UNION ALL
  SELECT t.id FROM (SELECT DISTINCT task FROM met) m CROSS JOIN tasks t ON t.id = m.task
  WHERE t.status = 'blocked' AND NOT EXISTS (
    SELECT 1 FROM dependencies d WHERE d.task = t.id
      AND json_array(d.prerequisite, d.task) NOT IN (SELECT json_array(prerequisite, task) FROM met))
);

-- @statement drop_met
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
  ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit
),
met AS MATERIALIZED (
  SELECT d.prerequisite, d.task FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1
  CROSS JOIN dependencies d ON d.prerequisite = t.lease LIMIT :step
)
DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM met);

-- @statement note_told
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
  ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit
)
UPDATE tasks SET unblocks = false
WHERE id IN (SELECT id FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1 LIMIT :step)
  AND NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = tasks.lease);
