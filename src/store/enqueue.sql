-- Adds tasks to a queue, on their own or as the follow-up of a write.
--
-- `decide` inserts them all in one statement, or none: the key must be live, every
-- prerequisite must exist, and a follow-up's write must have applied in this very
-- transaction. The unique name leaves a task that exists alone.

-- @object NewTask id text, priority signed, delay_ms integer, max_attempts integer, retry_ms integer,
--   after [text], with [text], payload text?
-- @param tasks [NewTask]
-- For a follow-up, a key of its write and the nonce that an applied write leaves on it.
-- @param write_lease text?
-- @param write_key text?
-- @param write_nonce integer?
-- @param ids [text]
-- @row Answer known flag, closed Code?, unknown text?, added [text], is_undecided flag

-- @statement decide
-- A lease that is already completed makes a task that is. One that is held makes a
-- running task, unless that must wait for others.
WITH {unknown_prerequisite},
new AS NOT MATERIALIZED (
  SELECT :queue || (value ->> 'id') AS lease, value ->> 'priority' AS priority, value ->> 'delay_ms' AS delay_ms,
         value ->> 'max_attempts' AS max_attempts, value ->> 'retry_ms' AS retry_ms,
         value -> 'after' AS after, value -> 'with' AS needs, value ->> 'payload' AS payload,
         EXISTS (SELECT 1 FROM json_each(task.value, '$.after') a
                 WHERE NOT EXISTS (SELECT 1 FROM leases WHERE name = :queue || a.value AND ended = 'completed')) AS waits
  FROM json_each(:tasks) task
)
INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, nonce,
                   unblocks, prerequisites, names, payload)
SELECT n.lease, :queue,
       CASE WHEN l.ended = 'completed' THEN 'completed'
            WHEN l.name IS NOT NULL THEN 'running'
            WHEN n.waits THEN 'blocked'
            ELSE iif(n.delay_ms > 0, 'delayed', 'ready') END,
       n.priority, (SELECT now FROM clock) + iif(l.name IS NULL, n.delay_ms, 0), l.name IS NOT NULL,
       n.max_attempts, n.retry_ms, l.token, :nonce,
       l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = n.lease),
       json_array_length(n.after), iif(n.needs = '[]', NULL, '[' || json_quote(n.lease) || ',' || substr(n.needs, 2)), n.payload
FROM new n LEFT JOIN leases l ON l.name = n.lease AND (l.ended = 'completed' OR ({is_live} AND NOT n.waits))
WHERE {closed_queue} IS NULL AND NOT EXISTS (SELECT 1 FROM unknown_prerequisite)
  AND iif(:write_lease IS NULL,
          EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id),
          EXISTS (SELECT 1 FROM state WHERE lease = :write_lease AND key = :write_key AND nonce = :write_nonce))
ON CONFLICT (lease) DO NOTHING;

-- @statement depend if has_dependencies
WITH {new}
INSERT INTO dependencies (prerequisite, task)
SELECT :queue || a.value, t.id FROM new n CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN json_each(n.after) a
WHERE t.nonce = :nonce
  AND NOT EXISTS (SELECT 1 FROM leases WHERE name = :queue || a.value AND ended = 'completed')
ON CONFLICT DO NOTHING;

-- @statement count returns many Ring
-- The new tasks are the last ones in the table.
WITH changed AS NOT MATERIALIZED (
  SELECT * FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT :nonce ORDER BY id DESC LIMIT 1), 0)
)
{count};

-- @statement events returns many Ring
-- Only backup.sql reads `tasks`.
WITH {changed},
happened AS (
  SELECT 'enqueued', :queue, 0, '', :principal, NULL,
         json_object('count', count(*), 'tasks', json_group_array(substr(lease, length(:queue) + 1)))
  FROM changed HAVING count(*) > 0
)
{record};

-- @statement answer if answers returns optional Answer
WITH {unknown_prerequisite}, {changed}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known,
       {closed_queue} AS closed, (SELECT lease FROM unknown_prerequisite) AS unknown,
       (SELECT json_group_array(substr(lease, length(:queue) + 1)) FROM changed) AS added,
       -- `decide` found the key expired, and the clock has since stepped back.
       iif(EXISTS (SELECT 1 FROM changed), false,
           EXISTS (SELECT 1 FROM json_each(:ids) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = :queue || value)))
         AS is_undecided;
