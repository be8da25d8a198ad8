-- Takes the last place among the waiters, or keeps the caller's, after an attempt that got nothing.
-- One number orders a request on all its leases, so waiters cannot form a cycle.

-- A digest of the names and of how they are asked for. A claim needs all of them taken to go on waiting.
-- @param list text
-- @param needs integer
-- The caller is willing to wait, and for how long its place is to last: the rest of the call, and 10 s.
-- @param joins flag
-- @param stay_ms integer

-- @statement place
-- The clock keeps numbers from being reused, which would ring the wrong waiter.
INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names)
SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000),
       :secret_hash, :request, :list, :holder, :principal, now, now + :stay_ms, :paths
FROM clock
WHERE (:joins OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash))
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce)
ON CONFLICT (secret_hash) DO UPDATE SET lapses_at = excluded.lapses_at, called_at = NULL, names = excluded.names
WHERE request = excluded.request;

-- @statement want if joins
-- Lists the leases that a waiter wants, unless another waiter already has.
-- Clean-up leaves the list alone while anyone waits on it.
INSERT INTO wants (lease, list, shared, needs)
SELECT key, :list, :shared, :needs FROM json_each(:paths)
WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash AND list = :list)
ON CONFLICT DO NOTHING;
