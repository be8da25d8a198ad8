-- Adds tasks to a queue, on their own or as the follow-up of a write or a suspension.
--
-- `decide` inserts them all in one statement, or none: the key must be live, check_tasks.sql must
-- have found no fault, and what they follow from must have applied in this very transaction. The
-- unique name leaves a task that exists alone.

-- @param tasks [NewTask]
-- @param is_follow_up flag
-- @param ids [text]
-- @row Added lease text
-- @row Answer known flag, is_whole flag

-- @statement decide returns many Added
-- A lease that is already completed makes a task that is. One that is held makes a
-- running task, unless that must wait for others or needs other leases.
WITH new AS NOT MATERIALIZED (
  SELECT :queue || (value ->> 'id') AS lease, value ->> 'priority' AS priority, value ->> 'delay_ms' AS delay_ms,
         value ->> 'max_attempts' AS max_attempts, value ->> 'retry_ms' AS retry_ms,
         value -> 'after' AS after, value -> 'with' AS needs, value ->> 'payload' AS payload, value ->> 'after_digest' AS after_digest,
         EXISTS (SELECT 1 FROM json_each(task.value, '$.after') a
                 WHERE NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = :queue || a.value AND ended = 'completed')) AS waits
  FROM json_each(:tasks) task
)
INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, nonce,
                   unblocks, prerequisites, names, payload, after_digest, added_at, started_at)
SELECT n.lease, :queue,
       CASE WHEN l.ended = 'completed' THEN 'completed'
            WHEN l.name IS NOT NULL THEN 'running'
            WHEN n.waits THEN 'blocked'
            ELSE iif(n.delay_ms > 0, 'delayed', 'ready') END,
       n.priority, (SELECT now FROM clock) + iif(l.name IS NULL, n.delay_ms, 0), l.name IS NOT NULL,
       n.max_attempts, n.retry_ms, l.token, :nonce,
       l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = n.lease),
       json_array_length(n.after), iif(n.needs = '[]', NULL, '[' || json_quote(n.lease) || ',' || substr(n.needs, 2)), n.payload,
       n.after_digest, (SELECT now FROM clock), l.acquired_at
FROM new n LEFT JOIN lease_statuses l
  ON l.share = 0 AND l.name = n.lease AND (l.status = 'completed' OR (l.status = 'held' AND NOT n.waits AND n.needs = '[]'))
WHERE NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce)
  AND iif(:is_follow_up,
          EXISTS (SELECT 1 FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
                  AND type IN ('written', 'suspended')),
          EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id))
ON CONFLICT (lease) DO NOTHING
RETURNING lease;

-- @statement depend if has_dependencies
INSERT INTO dependencies (prerequisite, task)
SELECT :queue || a.value, t.id
FROM json_each(:tasks) n CROSS JOIN tasks t ON t.lease = :queue || (n.value ->> 'id') CROSS JOIN json_each(n.value, '$.after') a
WHERE t.nonce = :nonce AND t.was IS NULL
  AND NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = :queue || a.value AND ended = 'completed')
ON CONFLICT DO NOTHING;

-- @statement note_inputs if has_dependencies
INSERT OR IGNORE INTO inputs (lease, task, is_until)
SELECT :queue || a.value, t.id, false
FROM json_each(:tasks) n CROSS JOIN tasks t ON t.lease = :queue || (n.value ->> 'id') CROSS JOIN json_each(n.value, '$.after') a
WHERE t.nonce = :nonce AND t.was IS NULL;

-- @statement events returns many Ring
-- The new tasks are the last ones in the table. Only backup.sql reads `tasks`.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), 'enqueued', :queue, 0, '', :principal, NULL,
       json_object('count', count(*), 'tasks', json_group_array(substr(lease, length(:queue) + 1)))
FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT :nonce ORDER BY id DESC LIMIT 1), 0) AND was IS NULL
HAVING count(*) > 0
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, NULL AS queue, NULL AS workers;

-- @statement answer if answers returns optional Answer
-- A task is missing for no reason if `decide` found the key expired, and the clock has since stepped back.
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known,
       NOT EXISTS (SELECT 1 FROM json_each(:ids) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = :queue || value)) AS is_whole;
