-- Lists a page of queues with their counts, without reading a task.

-- @row Queue queue text, blocked integer, delayed integer, ready integer, running integer, completed integer,
--   failed integer, cancelled integer

-- @statement page returns many Queue
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
)
SELECT q.name AS queue, blocked, delayed, ready, running, completed, failed, cancelled
FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high
LIMIT :limit + 1;
