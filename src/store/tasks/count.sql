-- Moves each task that this attempt has changed from one of its queue's counts to another. It runs
-- once, after all the changes. It wakes one idle worker for each task that may need one, and all
-- if the queue is drained.

-- @statement queues returns many Ring
-- A changed task is named by an event, or is marked as changed in bulk, or is new and so last in the table.
WITH changed AS (
  SELECT *, status = 'running' AND token >= (SELECT first_token FROM counter WHERE nonce = :nonce) AS has_started
  FROM tasks WHERE +nonce = :nonce AND id IN (
    SELECT t.id FROM (SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)) CROSS JOIN tasks t USING (lease)
    UNION ALL
    SELECT id FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce
    UNION ALL
    SELECT id FROM tasks WHERE id > coalesce((SELECT id FROM tasks WHERE nonce IS NOT :nonce ORDER BY id DESC LIMIT 1), 0))
)
INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes, last_claim_at, starts)
SELECT queue,
       sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')),
       sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')),
       sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')),
       sum((status = 'cancelled') - (was IS 'cancelled')),
       sum(status IN ('ready', 'delayed') OR unblocks OR resumes OR (was IS 'running' AND (
         names IS NOT NULL OR (SELECT concurrency FROM queues WHERE name = queue) > 0))),
       max(iif(has_started, started_at, NULL)), coalesce(group_concat(printf('%013d', started_at), '') FILTER (WHERE has_started), '')
FROM changed WHERE status IS NOT was OR has_started GROUP BY +queue
ON CONFLICT (name) DO UPDATE SET
  blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready,
  running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed,
  cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes, last_claim_at = coalesce(excluded.last_claim_at, last_claim_at),
  starts = substr(starts || excluded.starts, 1 + length(excluded.starts))
RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket,
  (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue,
  iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers;
