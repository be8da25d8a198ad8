-- Why a claim from a queue got nothing, and when it might. It follows a claim, or is an idle worker's poll.

-- @param above [text]
-- @param stay_ms integer
-- `used_for` is the request for which the secret has a grant. `due_at` is when time will next change
-- the queue. `has_dead` says that something which has run out may pause it.
-- @row Outlook known flag, now integer, used_for text?, is_withdrawn flag, closed Code?, due_at integer?, has_more_lanes flag,
--   has_unsorted flag, has_reservations flag, is_paused flag, is_full flag, next_start_at integer?,
--   reason Reason?, has_dead flag, clears_at integer?, conflicts [Conflict],
--   blocked integer, delayed integer, ready integer, running integer, completed integer, failed integer, cancelled integer

-- @statement idle if idles
-- A worker takes no place, since any task will do. It only asks for the bell to be rung.
INSERT INTO idle_queues (name, lapses_at)
SELECT :queue, now + :stay_ms FROM clock
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
ON CONFLICT (name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 10000;

-- @statement look returns optional Outlook
-- No row if this attempt was granted.
WITH pauses AS MATERIALIZED (
  SELECT * FROM (
    SELECT 'held' AS reason, name, holder, shared, expires_at, meta, is_live
    FROM json_each(:above) CROSS JOIN locks ON shared IN (0, 1) AND name = value LIMIT :max_scan)
  UNION ALL
  SELECT 'reserved', name, holder, false, expires_at, NULL, expires_at > (SELECT now FROM clock)
  FROM json_each(:above) CROSS JOIN reservations ON name = value WHERE holder != :holder
)
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known, now,
       (SELECT request FROM grants WHERE secret_hash = :secret_hash) AS used_for,
       EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = :secret_hash AND key_id = :key_id AND lapses_at > now) AS is_withdrawn,
       (SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE :queue >= prefix AND :queue < prefix || x'f5') AS closed,
       (SELECT due_at FROM queue_deadlines WHERE queue = :queue) AS due_at, q.last_lane IS NOT NULL AS has_more_lanes,
       iif(ready > 0, EXISTS (SELECT 1 FROM tasks WHERE queue = :queue AND status = 'ready' AND rank < 2e9), false) AS has_unsorted,
       EXISTS (SELECT 1 FROM (SELECT holder FROM reservations WHERE name > :queue AND name < :queue || x'f5' LIMIT 256)
               WHERE holder = :holder) AS has_reservations,
       l.paused AS is_paused, l.slots <= 0 AS is_full, iif(l.starts_left = 0, l.next_start_at, NULL) AS next_start_at,
       coalesce((SELECT min(reason) FROM pauses WHERE is_live),
                (SELECT 'queued' FROM json_each(:above)
                 WHERE EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease = value LIMIT 64) WHERE ticket))) AS reason,
       EXISTS (SELECT 1 FROM pauses WHERE NOT is_live) AS has_dead,
       (SELECT max(expires_at) FROM pauses WHERE is_live) AS clears_at,
       (SELECT json_group_array(json_object('lease', name, 'holder', holder, 'shared', shared, 'expires_at', expires_at, 'meta', meta))
        FROM (SELECT * FROM pauses WHERE is_live ORDER BY reason, name)) AS conflicts,
       coalesce(blocked, 0) AS blocked, coalesce(delayed, 0) AS delayed, coalesce(ready, 0) AS ready, coalesce(running, 0) AS running,
       coalesce(completed, 0) AS completed, coalesce(failed, 0) AS failed, coalesce(cancelled, 0) AS cancelled
FROM clock LEFT JOIN queues q ON q.name = :queue LEFT JOIN (SELECT * FROM queue_limits WHERE queue = :queue) l
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce);
