-- Brings queues up to date with the clock and with completions, in one bounded step. It runs ahead
-- of whatever needs that, in the same transaction, so nothing about tasks waits for clean-up.
-- What a suspended task waits for can be anywhere, so any queue's step deals with all of that.
-- A request for tasks also takes in the queues of the tasks that those need.

-- @statement make_ready
-- Delayed tasks whose time has come, and blocked or suspended ones whose last prerequisites are among those `met`.
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT * FROM (SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
                 ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit)
  UNION ALL
  SELECT DISTINCT name FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names))
  CROSS JOIN task_queues ON task = value CROSS JOIN whole_queues ON name = queue WHERE queue IS NOT :queue
),
met AS MATERIALIZED (
  SELECT d.prerequisite, d.task FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1
  CROSS JOIN dependencies d ON d.prerequisite = t.lease
  UNION ALL
  SELECT name, task FROM (SELECT name FROM resuming LIMIT :step) CROSS JOIN awaited_leases USING (name)
  LIMIT :step
),
due AS (
  SELECT id FROM (
    SELECT id, sum(suspended * awaited) OVER (ROWS UNBOUNDED PRECEDING) AS work FROM chosen CROSS JOIN tasks USING (queue)
    WHERE status = 'delayed' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT :step)
  WHERE work <= 12000
)
UPDATE tasks SET
  was = iif(nonce = :nonce, was, status), nonce = :nonce, in_bulk = true,
  status = iif(due_at > (SELECT now FROM clock) AND NOT suspended, 'delayed', 'ready'), suspended = false,
  due_at = CASE WHEN status = 'blocked' THEN max(due_at, (SELECT now FROM clock)) WHEN suspended THEN min(due_at, (SELECT now FROM clock)) ELSE due_at END
WHERE id IN (
  SELECT id FROM due
  UNION ALL
  SELECT t.id FROM (SELECT DISTINCT task FROM met) m CROSS JOIN tasks t ON t.id = m.task
  WHERE (t.status = 'blocked' OR (t.status = 'delayed' AND t.suspended)) AND NOT EXISTS (
    SELECT 1 FROM dependencies d WHERE d.task = t.id
      AND json_array(d.prerequisite, d.task) NOT IN (SELECT json_array(prerequisite, task) FROM met))
);

-- @statement drop_met
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT * FROM (SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
                 ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit)
  UNION ALL
  SELECT DISTINCT name FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names))
  CROSS JOIN task_queues ON task = value CROSS JOIN whole_queues ON name = queue WHERE queue IS NOT :queue
),
met AS MATERIALIZED (
  SELECT d.prerequisite, d.task FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1
  CROSS JOIN dependencies d ON d.prerequisite = t.lease
  UNION ALL
  SELECT name, task FROM (SELECT name FROM resuming LIMIT :step) CROSS JOIN awaited_leases USING (name)
  LIMIT :step
)
DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM met);

-- @statement note_told
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT * FROM (SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
                 ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit)
  UNION ALL
  SELECT DISTINCT name FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names))
  CROSS JOIN task_queues ON task = value CROSS JOIN whole_queues ON name = queue WHERE queue IS NOT :queue
)
UPDATE tasks SET
  unblocks = unblocks AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = tasks.lease),
  resumes = resumes AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = tasks.lease)
WHERE id IN (
  SELECT id FROM (SELECT id, lease FROM chosen c CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = c.queue AND t.unblocks = 1 LIMIT :step)
  WHERE NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = lease)
  UNION ALL
  SELECT id FROM tasks INDEXED BY tasks_resuming WHERE resumes = 1 LIMIT 2 * :step
);

-- @statement note_resumed
UPDATE leases SET resumes = false
WHERE share = 0 AND name IN (SELECT name FROM leases INDEXED BY leases_resuming WHERE resumes = 1 LIMIT :step)
  AND NOT EXISTS (SELECT 1 FROM awaited_leases WHERE name = leases.name);
