-- Lists a page of queues with their counts and settings, reading only the first few tasks of each.

-- @row Queue queue text, blocked integer, delayed integer, ready integer, running integer, completed integer,
--   failed integer, cancelled integer, paused flag, concurrency integer, rate_count integer, rate_ms integer, keep_ms integer,
--   last_claim_at integer?, oldest_ready_ms integer?, waiting_for text?

-- @statement page returns many Queue
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
)
SELECT q.name AS queue, blocked, delayed, ready, running, completed, failed, cancelled,
       paused, concurrency, rate_count, rate_ms, keep_ms, last_claim_at,
       -- The first task of each priority has waited longest.
       (WITH RECURSIVE ranks (rank) AS (
          SELECT min(rank) FROM tasks WHERE queue = q.name AND status = 'ready'
          UNION ALL
          SELECT (SELECT min(rank) FROM tasks WHERE queue = q.name AND status = 'ready' AND rank > ranks.rank)
          FROM ranks WHERE rank IS NOT NULL LIMIT 64)
        SELECT max(0, (SELECT now FROM clock) - min((SELECT min(due_at) FROM tasks WHERE queue = q.name AND status = 'ready' AND rank = ranks.rank)))
        FROM ranks) AS oldest_ready_ms,
       CASE WHEN ready > 0 OR paused THEN coalesce(
              (SELECT waiting_for FROM queue_waits WHERE queue = q.name),
              (WITH first (id) AS NOT MATERIALIZED (
                 SELECT * FROM (SELECT id FROM tasks WHERE queue = q.name AND status = 'ready' ORDER BY rank, due_at, id LIMIT 8)
                 UNION ALL
                 SELECT * FROM (SELECT t.id FROM json_each(q.heads) h CROSS JOIN tasks t ON t.lease = h.value AND t.status = 'ready' LIMIT 8))
               SELECT (SELECT min(waiting_for) FROM task_waits WHERE id IN first)
               WHERE NOT EXISTS (SELECT 1 FROM task_waits WHERE id IN first AND waiting_for IS NULL)))
            ELSE (SELECT waiting_for FROM task_waits WHERE id = (
              SELECT id FROM tasks WHERE queue = q.name AND status = iif(q.delayed > 0, 'delayed', 'blocked') ORDER BY rank, due_at, id))
       END AS waiting_for
FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high
LIMIT :limit + 1;
