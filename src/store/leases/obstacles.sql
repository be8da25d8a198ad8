-- The grants and reservations in the way of an acquire or a claim that got nothing. It follows an
-- attempt, or is a waiter's poll. It changes nothing, so whatever it finds, only a new attempt can get the lease.

-- @param any flag
-- @param list text
-- @param max_conflicts integer
-- `used_for` is the request for which the secret has a grant. `open` counts the names that are neither
-- taken nor completed. `completed` is a name whose completion refuses the request, which for a claim takes all of them.
-- `is_unusual` says that only the full form can judge the request.
-- @row Obstacles known flag, now integer, used_for text?, ticket integer?, has_place flag, is_unusual flag, completed text?,
--   reason Reason?, has_dead flag, open integer, clears_at integer?, conflicts [Conflict],
--   first_ticket integer?, roll_called_at integer?, is_far_back flag

-- @statement find returns optional Obstacles
-- No row if this attempt was granted.
WITH ranges AS MATERIALIZED (
  SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT task, name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
found AS MATERIALIZED (
  SELECT root, 'held' AS reason, l.share, l.name, l.holder, l.expires_at, l.status = 'held' AS is_live
  FROM ranges r CROSS JOIN lease_statuses l ON (l.share, l.name) IN (
    SELECT share, name FROM locks WHERE shared IN (0, NOT :shared) AND name >= r.low AND name < r.high LIMIT :max_scan)
  WHERE NOT (:takeover AND l.holder = :holder AND l.principal = :principal AND l.name IN (SELECT name FROM ranges))
  UNION ALL
  SELECT root, 'reserved', NULL, v.name, v.holder, v.expires_at, v.expires_at > (SELECT now FROM clock)
  FROM ranges r CROSS JOIN reservations v ON v.name IN (
    SELECT name FROM reservations WHERE name >= r.low AND name < r.high LIMIT :max_scan)
  WHERE v.holder != :holder AND (SELECT true FROM reservations LIMIT 1)
  LIMIT 1024
),
completed (name) AS (
  SELECT name FROM json_each(:paths) n CROSS JOIN leases ON share = 0 AND name = n.key WHERE ended = 'completed'
)
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known, now,
       (SELECT request FROM grants WHERE secret_hash = :secret_hash) AS used_for,
       iif(t.request = :request AND t.lapses_at > now, t.id, NULL) AS ticket, t.id IS NOT NULL AS has_place,
       EXISTS (SELECT 1 FROM json_each(:paths) n CROSS JOIN tasks ON lease = n.key)
       OR EXISTS (SELECT 1 FROM closed CROSS JOIN ranges WHERE prefix = '' OR (prefix >= low AND prefix < high)) AS is_unusual,
       (SELECT name FROM completed WHERE NOT :any OR (SELECT count(*) FROM completed) = (SELECT count(*) FROM json_each(:paths))) AS completed,
       (SELECT min(reason) FROM found WHERE is_live) AS reason, EXISTS (SELECT 1 FROM found WHERE NOT is_live) AS has_dead,
       (SELECT count(*) FROM json_each(:paths)
        WHERE :any AND key NOT IN (SELECT root FROM found WHERE is_live) AND key NOT IN completed) AS open,
       (SELECT iif(:any, min(at), max(at)) FROM (SELECT max(expires_at) AS at FROM found WHERE is_live GROUP BY root)) AS clears_at,
       (SELECT json_group_array(json_object('lease', name, 'holder', holder, 'shared', share > 0, 'expires_at', expires_at,
                                            'meta', (SELECT meta FROM leases WHERE share = c.share AND name = c.name)))
        FROM (SELECT DISTINCT reason, share, name, holder, expires_at FROM found WHERE is_live
              ORDER BY reason, name, share LIMIT :max_conflicts) c) AS conflicts,
       w.ticket AS first_ticket, w.roll_called_at,
       -- At least 32 others are ahead of it.
       (SELECT true FROM waiters WHERE list = :list AND id < t.id LIMIT 1 OFFSET 31) AS is_far_back
FROM clock LEFT JOIN waiters t ON t.secret_hash = :secret_hash
LEFT JOIN lines w ON w.lease = (SELECT key FROM json_each(t.names)) AND w.list = :list
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce);
