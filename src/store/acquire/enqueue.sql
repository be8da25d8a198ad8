-- Takes the last place in the queue, or keeps the caller's from lapsing. One
-- number orders a request on all its leases, so waiters cannot form a cycle.
-- The clock keeps numbers from being reused, which would ring the wrong waiter.
INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names)
SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000),
       :secret_hash, :request, :list, :holder, :principal, now, now + :lapse_ms, :names
FROM clock
WHERE (:joins OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash))
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM bar)
ON CONFLICT (secret_hash) DO UPDATE SET lapses_at = excluded.lapses_at
