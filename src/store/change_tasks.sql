-- Retry, cancel and purge: one bounded step over a queue's tasks.
--
-- One of `retry`, `cancel` and `begin_purge` decides, and it alone judges the key. It
-- picks tasks by their status and marks them as `uncounted`, and the statements after it
-- go by those marks. So a task is cancelled in the same transaction in which its grant is revoked.

-- The event's type, and the statuses that the request acts on.
-- @param action text
-- @param statuses [text]
-- @param ids [text]
-- @row Answer known flag, changed integer, more flag

-- @piece selected
-- At most 1,000 tasks, and fewer if they have many dependencies or leases.
selected AS MATERIALIZED (
  SELECT id, lease, unblocks FROM (
    SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work
    FROM (SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names
          FROM json_each(:ids) n CROSS JOIN tasks t ON t.lease = :queue || n.value
          WHERE +t.status IN (SELECT value FROM json_each(:statuses))
          UNION ALL
          SELECT t.id, t.lease, t.unblocks, t.prerequisites, t.names
          FROM json_each(:statuses) s CROSS JOIN tasks t ON t.queue = :queue AND t.status = s.value
          WHERE :ids = '[]'
          LIMIT 1000))
  WHERE work <= 12000
)

-- @piece has_begun
EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1)

-- @piece marked
-- The tasks that this step has changed.
marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status != was)

-- @statement retry if retries
WITH {selected}
UPDATE tasks SET
  was = status, uncounted = true, attempt = iif(status = 'delayed', attempt, 0), due_at = (SELECT now FROM clock),
  status = iif(EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id), 'blocked', 'ready')
WHERE id IN (SELECT id FROM selected) AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id);

-- @statement cancel if cancels
WITH {selected}
UPDATE tasks SET was = status, uncounted = true, status = 'cancelled', due_at = (SELECT now FROM clock)
WHERE id IN (SELECT id FROM selected) AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id);

-- @statement begin_purge if purges
-- Marks one task and leaves its status, because a step may have room for only a part of its state.
WITH {selected}
UPDATE tasks SET was = status, uncounted = true
WHERE id = (SELECT id FROM selected WHERE NOT unblocks) AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id);

-- @statement purge_state if purges
-- At most 4,000 keys and 32 MB. A task goes only once its state has.
WITH {selected},
purgeable AS NOT MATERIALIZED (
  SELECT id, lease, EXISTS (SELECT 1 FROM leases WHERE name = s.lease AND ended IS NULL) AS is_held
  FROM selected s WHERE NOT unblocks AND {has_begun}
)
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (
    SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes
          FROM purgeable p CROSS JOIN state s ON s.lease = p.lease WHERE NOT p.is_held LIMIT 4000))
  WHERE total <= 32000000
);

-- @statement purge if purges
WITH {selected}, {purgeable}
UPDATE tasks SET was = status, uncounted = true, status = 'purged'
WHERE id IN (SELECT id FROM purgeable p WHERE is_held OR NOT EXISTS (SELECT 1 FROM state WHERE lease = p.lease));

-- @statement events returns many Ring
-- Cancelling a running task revokes its grant, and those of the other leases that it needs.
-- Only backup.sql reads `tasks`. A purge also names the next task, whose state it may have begun on.
WITH {marked}, {selected}, {purgeable},
affected (lease, is_changed) AS NOT MATERIALIZED (
  SELECT lease, true FROM marked
  UNION ALL
  SELECT * FROM (SELECT lease, false FROM purgeable WHERE :action = 'purged' AND NOT is_held LIMIT 1)
),
happened AS (
  SELECT DISTINCT 'revoked', l.name, l.token, l.holder, :principal, l.secret_hash, json_object('reason', 'cancelled')
  FROM marked t CROSS JOIN json_each(coalesce(t.names, json_array(t.lease))) n CROSS JOIN leases l ON l.name = n.value
  WHERE t.was = 'running' AND l.token = t.token AND l.ended IS NULL
  UNION ALL
  SELECT :action, :queue, 0, '', :principal, NULL,
         json_object('count', sum(is_changed), 'tasks', json_group_array(json(iif(
           :action = 'purged',
           json_object('id', substr(a.lease, length(:queue) + 1),
                       'met', NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = a.lease),
                       'below', (SELECT min(key) FROM state WHERE lease = a.lease)),
           json_quote(substr(a.lease, length(:queue) + 1))))))
  FROM affected a HAVING count(*) > 0
)
{record};

-- @statement end_recorded if cancels
{end_recorded};

-- @statement wake if cancels returns many Ring
{wake};

-- @statement count returns many Ring
{count_marked};

-- @statement answer returns one Answer
WITH {selected}, {marked}
SELECT {has_begun} OR EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known,
       (SELECT count(*) FROM marked) AS changed, EXISTS (SELECT 1 FROM selected) AS more;

-- @statement purge_dependencies if purges
WITH {marked}
DELETE FROM dependencies WHERE task IN (SELECT id FROM marked);

-- @statement purge_leases if purges
WITH {marked}
DELETE FROM leases WHERE name IN (SELECT lease FROM marked) AND ended IS NOT NULL;

-- @statement purge_tasks if purges
DELETE FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status = 'purged';

-- @statement purge_queue if purges
DELETE FROM queues WHERE name = :queue AND blocked + delayed + ready + running + completed + failed + cancelled = 0;

-- @statement unmark
UPDATE tasks INDEXED BY tasks_uncounted SET uncounted = false WHERE uncounted = 1;
