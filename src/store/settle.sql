-- Brings queues up to date with the clock and with completions, in one bounded
-- step. It runs ahead of every claim, read and change of a queue, in the same
-- transaction, so nothing about tasks waits for clean-up.
--
-- `record_dead` alone judges grants by the clock, and the rest follow what it
-- recorded. No index holds a grant's deadline, which every renewal would have to
-- move. A running task is looked at again when the deadline last seen has passed.

-- The most tasks, and the most dependencies, that one step deals with.
-- @param step integer

-- @statement record_dead returns many Ring
WITH {ranges},
-- The key's deadline plays no part, so that every statement here works on the same queues.
settled AS NOT MATERIALIZED (
  SELECT q.name FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high
  WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = :key_id)
    -- A restore may have brought only some of a task's dependencies so far.
    AND NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5')
  LIMIT :limit
),
overdue AS (
  SELECT t.lease FROM settled q
  CROSS JOIN tasks t ON t.queue = q.name AND t.status = 'running' AND t.rank = 0 AND t.due_at <= (SELECT now FROM clock)
  LIMIT :step
),
unended AS (SELECT l.* FROM overdue o CROSS JOIN leases l ON l.name = o.lease WHERE l.ended IS NULL),
{record_dead};

-- @statement end_recorded
{end_recorded};

-- @statement follow_grants
WITH {ranges}, {settled}, {overdue}, moved AS MATERIALIZED (SELECT lease, true AS uncounted FROM overdue)
{follow_grants};

-- @statement make_ready
-- Delayed tasks whose time has come, and blocked ones whose last prerequisites are among those `met`.
WITH {ranges}, {settled},
unblocking AS NOT MATERIALIZED (
  SELECT t.id, t.lease FROM settled q CROSS JOIN tasks t INDEXED BY tasks_unblocking ON t.queue = q.name AND t.unblocks = 1
  LIMIT :step
),
met AS MATERIALIZED (
  SELECT d.prerequisite, d.task FROM unblocking u CROSS JOIN dependencies d ON d.prerequisite = u.lease LIMIT :step
),
due AS (
  SELECT t.id FROM settled q
  CROSS JOIN tasks t ON t.queue = q.name AND t.status = 'delayed' AND t.rank = 0 AND t.due_at <= (SELECT now FROM clock)
  LIMIT :step
)
UPDATE tasks SET
  was = iif(uncounted, was, status), uncounted = true,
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
WITH {ranges}, {settled}, {unblocking}, {met}
DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM met);

-- @statement count returns many Ring
{count_marked};

-- @statement unmark
WITH {ranges}, {settled}, {unblocking}
UPDATE tasks SET uncounted = false, unblocks = unblocks AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = tasks.lease)
WHERE id IN (SELECT id FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 UNION ALL SELECT id FROM unblocking);
