-- Brings back the first free tasks of each lane that has opened, after lanes.sql and make_way.sql.
-- A task on the way that needs something else which is taken goes to that lane.

-- @row Moved id integer

-- @statement tasks returns many Moved
WITH unmet AS NOT MATERIALIZED (
  SELECT task, lane FROM task_needs n
  WHERE is_taken OR reserved_for != :holder
     OR (low = name AND NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE name >= value AND name < value || x'f5'))
),
opened AS MATERIALIZED (
  SELECT DISTINCT t.lane FROM queues CROSS JOIN json_each(heads) h CROSS JOIN tasks t ON t.lease = h.value
  WHERE name = :queue AND t.lane IS NOT NULL AND NOT EXISTS (SELECT 1 FROM unmet WHERE task = t.lease AND lane = t.lane)
),
next AS MATERIALIZED (
  SELECT t.id, t.lane, t.rank, t.due_at, (SELECT lane FROM unmet WHERE task = t.lease) AS new_lane
  FROM opened o CROSS JOIN tasks t ON t.id IN (
    SELECT id FROM tasks WHERE queue = :queue AND lane = o.lane ORDER BY rank, due_at, id LIMIT :limit + 16)
  LIMIT 3 * :step
)
UPDATE tasks SET lane = n.new_lane
FROM (SELECT *, sum(new_lane IS NULL) OVER (PARTITION BY lane ORDER BY rank, due_at, id) AS free FROM next) n
WHERE tasks.id = n.id AND n.free <= :limit AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
RETURNING id;
