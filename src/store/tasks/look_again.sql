-- Looks again at running tasks: those whose expiry this attempt has recorded, and those of some queues
-- whose deadline, as last seen, has passed. It goes by what the lease's row records. count.sql follows.

-- @statement running
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT * FROM (SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
                 ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit)
  UNION ALL
  SELECT DISTINCT name FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names))
  CROSS JOIN task_queues ON task = value CROSS JOIN whole_queues ON name = queue WHERE queue IS NOT :queue
),
overdue AS (
  SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND type = 'expired'
  UNION ALL
  SELECT * FROM (SELECT lease FROM chosen CROSS JOIN tasks USING (queue)
                 WHERE status = 'running' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT :step)
),
-- An expiry uses the attempt, unless the worker won the task after a wait and was never heard from.
latest AS (
  SELECT lease, expires_at, ended, ended IS 'expired' AND NOT (provisional AND NOT EXISTS (
    SELECT 1 FROM (SELECT type, token FROM events WHERE lease = l.name ORDER BY id DESC LIMIT 8)
    WHERE type = 'written' AND token = l.token)) AS is_charged
  FROM overdue CROSS JOIN leases l ON share = 0 AND name = lease
)
UPDATE tasks AS t SET
  was = iif(nonce = :nonce, was, status), nonce = :nonce, in_bulk = ended IS NOT NULL,
  status = CASE WHEN ended IS NULL THEN 'running' WHEN NOT is_charged THEN 'ready' WHEN attempt < max_attempts THEN 'delayed' ELSE 'failed' END,
  attempt = attempt - (ended IS NOT NULL AND NOT is_charged),
  -- The delay doubles with each attempt, up to an hour.
  due_at = CASE WHEN ended IS NULL THEN expires_at
                WHEN NOT is_charged THEN (SELECT now FROM clock)
                ELSE expires_at + (attempt < max_attempts) * min(retry_ms << min(attempt - 1, 20), max(retry_ms, 3600000)) END,
  last_error = iif(is_charged, 'The lease expired before the worker finished.', last_error),
  resumes = resumes OR (is_charged AND attempt >= max_attempts AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = t.lease))
FROM latest g WHERE t.lease IN overdue AND t.lease = g.lease AND status = 'running';
