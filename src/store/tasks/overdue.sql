-- The first part of bringing queues up to date: it records the ends of the grants that have run out.
-- apply_ends.sql, look_again.sql and catch_up.sql follow. No index holds a grant's deadline, which every
-- renewal would have to move. A running task is looked at again when the deadline last seen has passed.

-- @statement record_dead returns many Ring
WITH chosen (queue) AS NOT MATERIALIZED (
  SELECT * FROM (SELECT name FROM json_each(:ranges) CROSS JOIN whole_queues
                 ON name >= value ->> 'start' AND name < (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') LIMIT :limit)
  UNION ALL
  SELECT DISTINCT name FROM json_each(coalesce((SELECT heads FROM queues WHERE name = :queue), :task_names))
  CROSS JOIN task_queues ON task = value CROSS JOIN whole_queues ON name = queue WHERE queue IS NOT :queue
),
overdue AS (
  SELECT lease FROM chosen CROSS JOIN tasks USING (queue)
  WHERE status = 'running' AND rank = 0 AND due_at <= (SELECT now FROM clock) LIMIT :step
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail
FROM overdue o CROSS JOIN dead_locks d ON d.share = 0 AND d.via = o.lease
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, NULL AS queue, NULL AS workers;
