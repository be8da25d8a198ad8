-- Lists a page of a queue's tasks, each with one value of its state. Without a
-- status it goes by name, and with one in the order of claiming or finishing.

-- @param status text?
-- @param key text?
-- The last task of the page before, where there is a status.
-- @param after_rank signed
-- @param after_due integer
-- @param after_id integer
-- How many prerequisites of each task to look at.
-- @param max_prerequisites integer
-- @row Blocker id text, status text
-- @row Task last_scanned flag, fits flag, position text, lease text, status text, attempt integer, max_attempts integer,
--   priority signed, holder text?, token integer?, last_error text?, ready_at integer?, blocked_by [Blocker],
--   payload text?, value text?, names text?, added_at integer?, started_at integer?, finished_at integer?, waiting_for text?,
--   now integer
-- A task that is waited for.
-- @param watched text?

-- @statement watch if waits
INSERT INTO watchers (is_prefix, name, lapses_at)
SELECT false, :watched, now + 30000 FROM clock WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND EXISTS (SELECT 1 FROM tasks WHERE lease = :watched AND status NOT IN ('completed', 'failed', 'cancelled'))
ON CONFLICT DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 20000;

-- @statement page returns many Task
-- Payloads and values past the budget of bytes are never loaded.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
scanned AS NOT MATERIALIZED (
  SELECT t.id, t.queue FROM ranges r CROSS JOIN tasks t ON t.lease >= r.low AND t.lease < r.high LIMIT :max_scan
),
page AS MATERIALIZED (
  SELECT id FROM scanned WHERE +queue = :queue
  UNION ALL
  SELECT * FROM (SELECT id FROM tasks INDEXED BY tasks_in_order
                 WHERE queue = :queue AND status = :status AND (rank, due_at, id) > (:after_rank, :after_due, :after_id)
                 ORDER BY rank, due_at, id LIMIT :limit + 1)
  LIMIT :limit + 1
),
found (id, last_scanned, bytes) AS MATERIALIZED (
  SELECT p.id, false,
         sum(1000 + coalesce(octet_length(t.payload), 0) + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0)
             + coalesce(octet_length(s.value), 0)) OVER (ROWS UNBOUNDED PRECEDING)
  FROM page p CROSS JOIN tasks t ON t.id = p.id LEFT JOIN state s ON s.lease = t.lease AND s.key = :key
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT id FROM scanned LIMIT 1 OFFSET :max_scan - 1)), true, 9e18
)
SELECT f.last_scanned, f.bytes <= :max_bytes AS fits,
       iif(:status IS NULL, t.lease, t.rank || ' ' || t.due_at || ' ' || t.id) AS position,
       t.lease, t.status, t.attempt, t.max_attempts, t.priority, l.holder, coalesce(t.token, l.token) AS token, t.last_error,
       iif(t.status = 'delayed', t.due_at, NULL) AS ready_at,
       -- The first of its prerequisites, with those that will never be met ahead.
       (SELECT json_group_array(json_object('id', substr(prerequisite, length(:queue) + 1), 'status', status)) FROM (
          SELECT d.prerequisite, coalesce(p.status, 'purged') AS status
          FROM (SELECT * FROM dependencies WHERE t.status = 'blocked' AND task = t.id LIMIT :max_prerequisites) d
          LEFT JOIN tasks p ON p.lease = d.prerequisite WHERE p.queue = :queue OR NOT d.is_until
          ORDER BY coalesce(p.status, 'purged') NOT IN ('failed', 'cancelled', 'purged') LIMIT 10)) AS blocked_by,
       iif(f.bytes <= :max_bytes, t.payload, NULL) AS payload,
       -- What an earlier run left is not this one's.
       iif(f.bytes <= :max_bytes AND s.token > coalesce(t.earlier_token, 0), s.value, NULL) AS value,
       t.names, t.added_at, t.started_at, iif(t.status IN ('completed', 'failed', 'cancelled'), t.due_at, NULL) AS finished_at,
       CASE WHEN t.status IN ('blocked', 'delayed', 'ready') THEN coalesce(
         (SELECT waiting_for FROM task_waits WHERE id = t.id), (SELECT waiting_for FROM queue_waits WHERE queue = :queue))
       END AS waiting_for, (SELECT now FROM clock) AS now
FROM found f CROSS JOIN tasks t ON t.id = f.id
LEFT JOIN leases l ON l.share = 0 AND l.name = t.lease LEFT JOIN state s ON s.lease = t.lease AND s.key = :key
ORDER BY f.bytes;
