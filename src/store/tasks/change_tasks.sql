-- Retry, cancel and purge: one bounded step over a queue's tasks.
--
-- `choose` picks tasks by their status. `decide` alone judges the key, and marks them with the nonce.
-- The statements after it go by those marks. So a task is cancelled in the same transaction in which
-- its grant is revoked.

-- The event's type, and the statuses that the request acts on.
-- @param action text
-- @param statuses [text]
-- @param ids [text]
-- For each id, the token that its latest grant must have, with 0 for none. Empty if any will do.
-- @param tokens [integer]
-- @param finished_by integer?
-- For a purge: how long ago the tasks must have finished, or that the queue's own `keep_ms` says.
-- @param older_than_ms integer?
-- @param by_setting flag
-- The queue's directory, and those above it.
-- @param above [text]
-- @row Answer known flag, is_restoring flag, changed integer, kept integer, more flag

-- @statement choose
-- At most 1,000 tasks, and fewer if they have many dependencies or leases. A finished task is not
-- purged before those that wait for it have been told.
WITH cutoff (at) AS (
  SELECT iif(:by_setting, (SELECT (SELECT now FROM clock) - keep_ms FROM queues WHERE name = :queue AND keep_ms > 0),
             min(coalesce((SELECT now FROM clock) - :older_than_ms, 9e18), coalesce(:finished_by, 9e18)))
),
found AS NOT MATERIALIZED (
  SELECT t.id, t.lease, t.unblocks, t.resumes, t.prerequisites, t.awaited, t.names
  FROM json_each(:ids) n CROSS JOIN tasks t ON t.lease = :queue || n.value
  WHERE +t.status IN (SELECT value FROM json_each(:statuses)) AND (:action != 'purged' OR t.due_at <= (SELECT at FROM cutoff))
    AND coalesce(:tokens ->> n.key = coalesce(t.token, (SELECT token FROM leases WHERE share = 0 AND name = t.lease), 0), true)
  UNION ALL
  SELECT t.id, t.lease, t.unblocks, t.resumes, t.prerequisites, t.awaited, t.names
  FROM json_each(:statuses) s CROSS JOIN tasks t ON t.queue = :queue AND t.status = s.value
  WHERE :ids = '[]' AND :action != 'purged'
  UNION ALL
  SELECT t.id, t.lease, t.unblocks, t.resumes, t.prerequisites, t.awaited, t.names
  FROM json_each(:statuses) s
  CROSS JOIN tasks t ON t.queue = :queue AND t.status = s.value AND t.rank = 0 AND t.due_at <= (SELECT at FROM cutoff)
  WHERE :ids = '[]' AND :action = 'purged'
  LIMIT iif(:action = 'purged', :max_scan, 1001)
),
-- A purge passes over a task that an unfinished one may read, and one that overlaps a live grant.
judged AS MATERIALIZED (
  SELECT id, unblocks OR resumes AS is_pending, 1 + prerequisites + awaited + coalesce(json_array_length(names), 0) AS work,
         :action = 'purged' AND (
           EXISTS (SELECT 1 FROM (SELECT task FROM inputs WHERE lease = t.lease LIMIT 1000) i CROSS JOIN tasks d ON d.id = i.task
                   WHERE d.status IN ('blocked', 'delayed', 'ready', 'running'))
           OR EXISTS (SELECT 1 FROM inputs WHERE lease = t.lease LIMIT 1 OFFSET 1000)
           OR EXISTS (SELECT 1 FROM (SELECT * FROM locks WHERE shared IN (0, 1) AND name = t.lease LIMIT 256) WHERE is_live OR NOT shared)
           OR EXISTS (SELECT 1 FROM json_each(:above) a
                      WHERE EXISTS (SELECT 1 FROM (SELECT * FROM locks WHERE shared IN (0, 1) AND name = a.value LIMIT 256) WHERE is_live))) AS is_kept
  FROM found t
),
selected AS (
  SELECT id, sum(work) OVER (ROWS UNBOUNDED PRECEDING) AS total
  FROM (SELECT id, work FROM judged WHERE NOT is_kept AND NOT (is_pending AND :action = 'purged') LIMIT 1000)
)
UPDATE selection SET nonce = :nonce, found = j.found, kept = j.kept,
  tasks = (SELECT json_group_array(id) FROM selected WHERE total <= 24000)
FROM (SELECT count(*) AS found, sum(is_kept) AS kept FROM judged) j
WHERE j.found > 0 AND EXISTS (SELECT 1 FROM api_keys WHERE id = :key_id);

-- @statement decide
-- Retrying a suspended task that has a delay ends its wait.
UPDATE tasks AS t SET was = status, nonce = :nonce, in_bulk = true, lane = NULL,
  status = iif(:action != 'retried', :action,
               iif(status != 'delayed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id), 'blocked', 'ready')),
  suspended = suspended AND (:action != 'retried' OR (status != 'delayed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id))),
  resumes = resumes OR (:action = 'cancelled' AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = t.lease)),
  attempt = iif(:action = 'retried' AND t.status != 'delayed', 0, attempt),
  earlier_token = iif(:action = 'retried' AND t.status != 'delayed', token, earlier_token),
  due_at = iif(:action = 'purged', due_at, (SELECT now FROM clock))
WHERE id IN (SELECT value FROM selection s CROSS JOIN json_each(s.tasks) WHERE s.nonce = :nonce)
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AND EXISTS (SELECT 1 FROM whole_queues WHERE name = :queue);

-- @statement revoke if cancels
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, (SELECT now FROM clock), 'revoked', t.name, t.token, t.holder, :principal, t.secret_hash, json_object('reason', 'cancelled')
FROM marked m CROSS JOIN tied_locks t ON t.share = 0 AND t.via = m.lease AND t.token = m.token WHERE m.was = 'running';

-- @statement purge_state if purges
-- At most 4,000 keys and 32 MB.
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce)
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (
    SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes FROM marked m CROSS JOIN state s ON s.lease = m.lease LIMIT 4000))
  WHERE total <= 32000000
);

-- @statement spare if purges
-- A task goes only once its state has.
UPDATE tasks INDEXED BY tasks_in_bulk SET status = was
WHERE in_bulk = 1 AND nonce = :nonce AND EXISTS (SELECT 1 FROM state WHERE lease = tasks.lease);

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
WITH marked AS NOT MATERIALIZED (SELECT * FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce)
SELECT EXISTS (SELECT 1 FROM marked) OR EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known,
       EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND :queue >= prefix AND :queue < prefix || x'f5') AS is_restoring,
       changed, coalesce(kept, 0) AS kept,
       coalesce(changed < found - kept OR (changed > 0 AND found = :max_scan), false)
       OR EXISTS (SELECT 1 FROM queue_deadlines WHERE queue = :queue AND due_at <= (SELECT now FROM clock)) AS more
FROM (SELECT count(*) AS changed FROM marked WHERE status != was) LEFT JOIN selection ON nonce = :nonce;
