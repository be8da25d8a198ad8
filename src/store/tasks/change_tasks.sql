-- Retry, cancel and purge: one bounded step over a queue's tasks.
--
-- `decide` alone judges the key. It picks tasks by their status and marks them with the nonce, and
-- the statements after it go by those marks. So a task is cancelled in the same transaction in which
-- its grant is revoked.

-- The event's type, and the statuses that the request acts on.
-- @param action text
-- @param statuses [text]
-- @param ids [text]
-- @row Answer known flag, is_restoring flag, changed integer, more flag

-- @statement decide
-- At most 1,000 tasks, and fewer if they have many dependencies or leases. A completed task is not
-- purged before those that come after it have been told.
WITH selected AS (
  SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(:ids) n CROSS JOIN tasks t ON t.lease = :queue || n.value
  WHERE +t.status IN (SELECT value FROM json_each(:statuses))
  UNION ALL
  SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(:statuses) s CROSS JOIN tasks t ON t.queue = :queue AND t.status = s.value WHERE :ids = '[]'
  LIMIT 1000
)
UPDATE tasks SET was = status, nonce = :nonce, in_bulk = true, lane = NULL,
  status = iif(:action != 'retried', :action, iif(EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id), 'blocked', 'ready')),
  attempt = iif(:action = 'retried' AND status != 'delayed', 0, attempt),
  due_at = iif(:action = 'purged', due_at, (SELECT now FROM clock))
WHERE id IN (
  SELECT id FROM (SELECT *, sum(1 + prerequisites + coalesce(json_array_length(names), 0)) OVER (ROWS UNBOUNDED PRECEDING) AS work
                  FROM selected)
  WHERE work <= 12000 AND NOT unblocks
) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AND EXISTS (SELECT 1 FROM whole_queues WHERE name = :queue);

-- @statement revoke if cancels
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, (SELECT now FROM clock), 'revoked', t.name, t.token, t.holder, :principal, t.secret_hash, json_object('reason', 'cancelled')
FROM marked m CROSS JOIN tied_locks t ON t.share = 0 AND t.via = m.lease AND t.token = m.token WHERE m.was = 'running';

-- @statement purge_state if purges
-- At most 4,000 keys and 32 MB. The state of a name that is held stays.
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce)
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (
    SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM marked m CROSS JOIN state s ON s.lease = m.lease
          WHERE NOT EXISTS (SELECT 1 FROM locks WHERE shared = 0 AND name = m.lease) LIMIT 4000))
  WHERE total <= 32000000
);

-- @statement spare if purges
-- A task goes only once its state has.
UPDATE tasks INDEXED BY tasks_in_bulk SET status = was
WHERE in_bulk = 1 AND nonce = :nonce AND EXISTS (SELECT 1 FROM state WHERE lease = tasks.lease)
  AND NOT EXISTS (SELECT 1 FROM locks WHERE shared = 0 AND name = tasks.lease);

-- @statement events
-- Only backup.sql reads `tasks`. A purge also names the next task, whose state it may have begun on.
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce),
affected AS (
  SELECT lease, true AS is_changed FROM marked WHERE status != was
  UNION ALL
  SELECT * FROM (SELECT lease, false FROM marked WHERE status = was LIMIT 1)
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), :action, :queue, 0, '', :principal, NULL,
       json_object('count', sum(is_changed), 'tasks', json_group_array(json(iif(
         :action = 'purged',
         json_object('id', substr(a.lease, length(:queue) + 1),
                     'met', NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = a.lease),
                     'below', (SELECT min(key) FROM state WHERE lease = a.lease)),
         json_quote(substr(a.lease, length(:queue) + 1))))))
FROM affected a HAVING count(*) > 0;

-- @statement answer returns one Answer
-- A queue that is behind may yet bring more tasks to one of the statuses.
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce),
selected AS (
  SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(:ids) n CROSS JOIN tasks t ON t.lease = :queue || n.value
  WHERE +t.status IN (SELECT value FROM json_each(:statuses))
  UNION ALL
  SELECT t.id, t.unblocks, t.prerequisites, t.names FROM json_each(:statuses) s CROSS JOIN tasks t ON t.queue = :queue AND t.status = s.value WHERE :ids = '[]'
)
SELECT EXISTS (SELECT 1 FROM marked) OR EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known,
       EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND :queue >= prefix AND :queue < prefix || x'f5') AS is_restoring,
       (SELECT count(*) FROM marked WHERE status != was) AS changed,
       EXISTS (SELECT 1 FROM selected)
       OR EXISTS (SELECT 1 FROM queue_deadlines WHERE queue = :queue AND due_at <= (SELECT now FROM clock)) AS more;
