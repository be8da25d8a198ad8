-- Keeps the tasks whose leases are taken out of the way of those that can run, in one bounded step.
--
-- Such a task stands aside in a lane, with the others that wait for the same thing. From then on a
-- claim looks only at the first task of each lane. This is about order alone: grant.sql tests every lease.

-- How many lanes one step looks at.
-- @param max_lanes integer
-- Whether a queue that the new heads depend on has to be brought up to date.
-- @row Heads is_behind flag

-- @statement set_aside
-- From the front of the queue, as far as the last task that this claim could take.
WITH unmet AS NOT MATERIALIZED (
  SELECT task, lane FROM task_needs n
  WHERE is_taken OR reserved_for != :holder
     OR (low = name AND NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE name >= value AND name < value || x'f5'))
),
front AS NOT MATERIALIZED (
  SELECT id, (SELECT lane FROM unmet WHERE task = t.lease) AS lane FROM tasks t
  WHERE queue = :queue AND status = 'ready' AND rank < 2e9 ORDER BY rank, due_at, id LIMIT :step
),
reach (number) AS (
  SELECT number FROM (SELECT lane, count(*) OVER (ROWS UNBOUNDED PRECEDING) AS number FROM front)
  WHERE lane IS NULL LIMIT 1 OFFSET :limit - 1
)
UPDATE tasks SET lane = f.lane FROM (SELECT * FROM front LIMIT coalesce((SELECT number FROM reach), :step)) f
WHERE tasks.id = f.id AND f.lane IS NOT NULL AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);

-- @statement find_heads returns optional Heads
-- The next lanes in turn. make_way.sql then clears the way for their first tasks, and for those that are reserved.
WITH RECURSIVE lanes (lane) AS (
  SELECT (SELECT min(lane) FROM tasks WHERE queue = :queue AND lane > coalesce(last_lane, '')) FROM queues WHERE name = :queue
  UNION ALL
  SELECT (SELECT min(lane) FROM tasks WHERE queue = :queue AND lane > lanes.lane) FROM lanes WHERE lane IS NOT NULL
  LIMIT :max_lanes
),
first (lease) AS (
  SELECT (SELECT lease FROM tasks WHERE queue = :queue AND lane = l.lane ORDER BY rank, due_at, id) FROM lanes l WHERE lane IS NOT NULL
  UNION
  SELECT lease FROM (SELECT name FROM reservations WHERE name > :queue AND name < :queue || x'f5' LIMIT 256)
  CROSS JOIN tasks ON lease = name WHERE +queue = :queue
)
UPDATE queues SET heads = n.heads, last_lane = n.last_lane
FROM (SELECT (SELECT json_group_array(lease) FROM first) AS heads, (SELECT lane FROM lanes LIMIT 1 OFFSET :max_lanes - 1) AS last_lane) n
WHERE name = :queue AND (queues.heads != n.heads OR queues.last_lane IS NOT n.last_lane) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
RETURNING EXISTS (SELECT 1 FROM json_each(heads) CROSS JOIN task_queues q ON task = value
                  WHERE q.queue != :queue AND (SELECT due_at FROM queue_deadlines WHERE queue = q.queue) <= (SELECT now FROM clock)) AS is_behind;
