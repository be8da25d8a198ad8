-- The waiters that are ahead of a caller that got nothing. It changes nothing.

-- @param max_position integer
-- `called_at` is since when one of them could have had its lease, and `is_cluttered` says that lapsed places hide the first.
-- @row Line is_queued flag, position integer, waiting [Waiting], clears_at integer?, called_at integer?, is_cluttered flag

-- @statement ahead returns optional Line
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
place (id) AS NOT MATERIALIZED (
  SELECT id FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
),
ahead AS MATERIALIZED (
  SELECT list, min(lease) AS lease, ticket FROM (
    SELECT w.* FROM ranges r CROSS JOIN lines w ON (w.lease, w.list) IN (
      SELECT lease, list FROM wants WHERE lease >= r.low AND lease < r.high LIMIT :max_lists)
    WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) LIMIT 2048)
  WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND NOT (shared AND :shared) AND yields_to IS NOT :nonce
  GROUP BY list
),
places AS MATERIALIZED (
  SELECT t.id, a.lease, t.holder, t.since, t.lapses_at
  FROM ahead a CROSS JOIN waiters t ON t.list = a.list AND t.id < coalesce((SELECT id FROM place), 9e18)
  LIMIT :max_position
)
SELECT count(*) > 0 AS is_queued,
       (SELECT count(*) + 1 FROM places WHERE lapses_at > (SELECT now FROM clock)) AS position,
       (SELECT json_group_array(json_object('lease', lease, 'holder', holder, 'since', since))
        FROM (SELECT * FROM places WHERE lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 32)) AS waiting,
       min(max(t.lapses_at), (SELECT now FROM clock) + 10000) AS clears_at,
       min(t.called_at) AS called_at, min(t.lapses_at) <= (SELECT now FROM clock) AS is_cluttered
FROM ahead a CROSS JOIN waiters t ON t.id = a.ticket
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash);
