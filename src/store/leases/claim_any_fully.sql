-- Claim of any one name of a list, in every case: it offers the best that is free.
-- make_way.sql, refuse.sql and go_ahead.sql come first, and grant.sql follows.

-- @statement choose
WITH ranges AS MATERIALIZED (
  SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT task, name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
place (id) AS NOT MATERIALIZED (
  SELECT id FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
),
judged AS MATERIALIZED (
  SELECT root, max(low = root AND EXISTS (SELECT 1 FROM reservations WHERE name = root)) AS is_reserved,
         max(EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high)
             OR EXISTS (SELECT 1 FROM (SELECT holder FROM reservations WHERE name >= r.low AND name < r.high LIMIT 256)
                        WHERE holder != :holder)
             OR EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.name AND ended = 'completed')
             OR EXISTS (SELECT 1 FROM tasks t WHERE lease = r.name AND (
               NOT (status = 'ready' OR (status = 'delayed' AND NOT suspended
                                        AND (due_at <= (SELECT now FROM clock) OR r.name IN (SELECT name FROM reservations))))
               OR EXISTS (SELECT 1 FROM queue_room WHERE queue = t.queue
                          AND room < (SELECT count(*) FROM task_queues WHERE task = r.root AND +queue = t.queue))))
             OR (EXISTS (SELECT 1 FROM (SELECT * FROM lines WHERE lease >= r.low AND lease < r.high LIMIT :max_lists)
                         WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND yields_to IS NOT :nonce)
                 AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.name))) AS is_taken
  FROM ranges r GROUP BY root
),
-- One that is reserved for the caller, then the first that was never granted, then the one granted least recently.
best AS (
  SELECT coalesce((SELECT names FROM task_leases WHERE task = n.key), json_array(n.key)) AS names
  FROM json_each(:paths) n CROSS JOIN judged j ON j.root = n.key WHERE NOT is_taken
  ORDER BY NOT is_reserved, (SELECT token FROM leases WHERE share = 0 AND name = n.key), n.id LIMIT 1
)
UPDATE counter SET nonce = :nonce, offer = json_array(json(best.names)), offered_at = now,
  first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000)
FROM best, clock
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce)
  AND (NOT :has_waited OR EXISTS (SELECT 1 FROM place));
