-- Claim from a queue: it offers the first ready tasks that are free, each with the leases that it
-- needs. grant.sql follows. Nobody goes ahead of a waiter here, so a wait for the queue's directory
-- stops all claims at once.

-- The queue's directory, those above it, and '' for the whole service.
-- @param above [text]
-- The secrets of the callers. Several that claim together have one key, and get a task and a token each.
-- @param secret_hashes [text]
-- catch_up.sql and lanes.sql have come first. If not, it chooses only where they would have changed
-- nothing, and `:holder` is nobody.
-- @param is_full flag

-- @statement choose
WITH reserved AS MATERIALIZED (
  SELECT lease FROM queues q CROSS JOIN json_each(heads) h CROSS JOIN reservations v ON v.name = h.value CROSS JOIN tasks t ON lease = v.name
  WHERE :is_full AND q.name = :queue AND holder = :holder AND status IN ('ready', 'delayed') AND NOT suspended
  ORDER BY priority DESC, due_at, t.id
),
front AS MATERIALIZED (
  SELECT lease, EXISTS (
    SELECT 1 FROM task_needs WHERE task = lease AND (is_taken OR reserved_for != :holder
      OR NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE name >= value AND name < value || x'f5'))) AS is_held_back
  FROM (SELECT * FROM reserved UNION ALL SELECT * FROM (
    SELECT lease FROM tasks WHERE queue = :queue AND status = 'ready' AND rank < 2e9 AND lease NOT IN reserved
    ORDER BY rank, due_at, id LIMIT :limit))
),
-- `total` rises with each task, and keeps a claim to 256 names.
free AS MATERIALIZED (
  SELECT * FROM (SELECT names, sum(json_array_length(names)) OVER (ROWS UNBOUNDED PRECEDING) AS total
                 FROM front CROSS JOIN task_leases ON task = lease WHERE NOT is_held_back
                 LIMIT min(:limit, coalesce((SELECT room FROM queue_room WHERE queue = :queue), :limit)))
  WHERE total <= 256
),
need AS MATERIALIZED (SELECT total, value AS name FROM free CROSS JOIN json_each(names) WHERE key > 0),
-- Of two tasks whose leases overlap, the later one is left for another claim. So is one that
-- brings a task for which the earlier ones leave no room in its queue.
clash AS MATERIALIZED (
  SELECT max(a.total, b.total) FROM need a CROSS JOIN free b CROSS JOIN json_each(names)
  WHERE a.total != b.total AND (name = value OR (name GLOB '*/' AND instr(value, name) = 1))
  UNION ALL
  SELECT total FROM (SELECT total, queue, count(*) OVER (PARTITION BY queue ORDER BY total) AS starts
                     FROM (SELECT 1 FROM need LIMIT 1) CROSS JOIN free CROSS JOIN json_each(free.names) CROSS JOIN tasks ON lease = value)
  CROSS JOIN queue_room USING (queue) WHERE starts > room
)
UPDATE counter SET nonce = :nonce, offer = o.sets, offered_at = now, first_token = max(last_token + 1, now * 1000),
  last_token = max(last_token + 1, now * 1000) + min(o.count, json_array_length(:secret_hashes)) - 1
FROM (SELECT json_group_array(json(names)) AS sets, count(*) AS count FROM free WHERE total NOT IN clash) o, clock
WHERE o.count > 0 AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND NOT EXISTS (
    SELECT 1 FROM json_each(:secret_hashes) WHERE EXISTS (SELECT 1 FROM grants WHERE secret_hash = value)
      OR EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = value AND key_id = :key_id AND lapses_at > now))
  AND NOT EXISTS (
    SELECT 1 FROM json_each(iif(o.count > 0, :above, NULL)) WHERE value IN (SELECT prefix FROM closed)
      OR EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name = value)
      OR EXISTS (SELECT 1 FROM reservations WHERE name = value AND holder != :holder)
      OR EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease = value LIMIT 64) WHERE ticket))
  AND (:is_full OR NOT (
    EXISTS (SELECT 1 FROM front WHERE is_held_back)
    OR (json_array_length(:secret_hashes) > 1 AND EXISTS (SELECT 1 FROM clash))
    OR EXISTS (SELECT 1 FROM queue_deadlines WHERE queue = :queue AND due_at <= now)
    OR EXISTS (SELECT 1 FROM tasks WHERE queue = :queue AND lane IS NOT NULL)
    OR EXISTS (SELECT 1 FROM reservations WHERE name > :queue AND name < :queue || x'f5')));
