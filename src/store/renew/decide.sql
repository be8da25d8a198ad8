-- THE DECIDING STATEMENT of renew.
--
-- The test and the new deadline are one statement under one reading of the
-- clock, so a grant that has run out is never revived. A request that has lost
-- any of its leases renews none.
, lost AS MATERIALIZED (
  SELECT p.request FROM presented p
  WHERE NOT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
     OR NOT EXISTS (SELECT 1 FROM leases l
                    WHERE l.name = p.lease AND l.token = p.token AND l.secret_hash = p.secret_hash
                      AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock))
)
UPDATE leases
SET expires_at = max(expires_at, (SELECT now FROM clock) + coalesce(p.ttl_ms, leases.ttl_ms)), nonce = :nonce
FROM presented p
WHERE leases.name = p.lease AND p.request NOT IN lost
