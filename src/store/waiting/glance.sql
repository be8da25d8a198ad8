-- The cheapest poll, for the two waits that can go on for days. It changes nothing, and gives a row
-- only if there is plainly no point in an attempt. `clears_at` is when time alone could change that.

-- @param lease text
-- @param stay_ms integer
-- @param until_drained flag
-- @row Unchanged now integer, ticket integer?, clears_at integer?

-- @statement standby if is_standby returns optional Unchanged
-- The lease is held, and the caller's place needs no attending to.
SELECT now, w.id AS ticket, l.expires_at AS clears_at
FROM clock CROSS JOIN valid_keys k CROSS JOIN live_leases l CROSS JOIN waiters w
WHERE k.id = :key_id AND l.name = :lease AND w.secret_hash = :secret_hash AND w.request = :request
  AND w.called_at IS NULL AND w.lapses_at >= now + :stay_ms - 1000;

-- @statement worker if is_worker returns optional Unchanged
-- The queue has no task to give, and the claim has no other reason to end.
SELECT now, NULL AS ticket,
       iif(blocked + delayed + running > 0, (SELECT due_at FROM queue_deadlines WHERE queue = :lease), NULL) AS clears_at
FROM clock CROSS JOIN valid_keys k LEFT JOIN queues ON name = :lease
WHERE k.id = :key_id AND coalesce(ready, 0) = 0 AND (NOT :until_drained OR delayed + running > 0)
  AND NOT EXISTS (SELECT 1 FROM reservations WHERE name > :lease AND name < :lease || x'f5')
  AND NOT EXISTS (SELECT 1 FROM closed WHERE :lease >= prefix AND :lease < prefix || x'f5')
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM withdrawals WHERE secret_hash = :secret_hash AND key_id = :key_id AND lapses_at > now);
