-- Lists a page of queues with their counts, without reading a task.

-- @statement reader returns one Reader
{reader};

-- @statement page returns many Queue
WITH {ranges}
SELECT q.name AS queue, blocked, delayed, ready, running, completed, failed, cancelled
FROM ranges r CROSS JOIN queues q ON q.name >= r.low AND q.name < r.high
LIMIT :limit + 1;
