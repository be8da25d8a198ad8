-- Brings tasks into line with their leases: those that this attempt's events name, and the running
-- ones of some queues whose deadline, as last seen, has passed. It goes by what the lease's row
-- records, and so agrees with the statement that decided. count.sql follows.

-- @statement grants
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
  ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit
),
moved AS (
  SELECT lease, false AS is_overdue FROM events
  WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND type NOT IN ('written', 'fenced')
  UNION ALL
  SELECT * FROM (SELECT lease, true FROM chosen CROSS JOIN tasks USING (queue)
                 WHERE status = 'running' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT :step)
),
-- A worker that won its task after a wait, and was never heard from, may have died before that.
changes AS (
  SELECT m.*, l.token, l.nonce, l.acquired_at, l.expires_at, l.ended, l.ended IS 'expired' AND NOT (l.provisional AND NOT EXISTS (
    SELECT 1 FROM (SELECT type, token FROM events WHERE lease = l.name ORDER BY id DESC LIMIT 8)
    WHERE type = 'written' AND token = l.token)) AS is_charged
  FROM moved m CROSS JOIN leases l ON l.share = 0 AND l.name = m.lease
)
UPDATE tasks AS t SET
  was = iif(t.nonce = :nonce, t.was, t.status), nonce = :nonce, token = c.token, lane = NULL,
  started_at = iif(c.ended IS NULL, c.acquired_at, t.started_at),
  earlier_token = iif(t.status = 'completed', c.token, earlier_token), reopened_token = iif(t.status = 'completed', c.token, reopened_token),
  in_bulk = (c.is_overdue AND c.ended IS NOT NULL) OR (t.in_bulk AND t.nonce IS :nonce),
  status = CASE WHEN c.ended IS NULL THEN 'running'
                WHEN c.ended = 'completed' THEN 'completed'
                WHEN c.is_charged THEN iif(t.attempt < t.max_attempts, 'delayed', 'failed')
                WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked'
                ELSE 'ready' END,
  -- A release or a revoke gives the attempt back, and a reopening all of them.
  attempt = CASE WHEN c.ended IS NULL THEN t.attempt + (t.status != 'running')
                 WHEN c.ended = 'completed' OR c.is_charged THEN t.attempt
                 ELSE iif(t.status = 'running', t.attempt - 1, 0) END,
  -- The delay doubles with each attempt, up to an hour.
  due_at = CASE WHEN c.ended IS NULL THEN c.expires_at
                WHEN NOT c.is_charged THEN (SELECT now FROM clock)
                ELSE c.expires_at + (t.attempt < t.max_attempts) * min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000)) END,
  last_error = iif(c.is_charged, 'The lease expired before the worker finished.', t.last_error),
  unblocks = c.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease),
  resumes = t.resumes OR (c.is_charged AND t.attempt >= t.max_attempts AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = t.lease))
FROM changes c
WHERE t.lease = c.lease
  AND (t.status = 'running' OR (c.ended IS NULL AND c.nonce = :nonce)
       -- It was reopened, or completed by a grant from before it was a task.
       OR (t.status = 'completed') != (c.ended = 'completed'));
