-- Renew, for any number of requests at once.
--
-- The test and the new deadline are one statement under one reading of the clock, so a
-- grant that has run out is never revived. A request that has lost any of its leases
-- renews none. A task and the leases that it needs get the same deadline.

-- @statement decide
WITH presented AS NOT MATERIALIZED (
  SELECT value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease,
         value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ttl_ms' AS ttl_ms
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
),
lost AS MATERIALIZED (
  SELECT request FROM presented p
  WHERE NOT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id)
     OR NOT EXISTS (SELECT 1 FROM lease_statuses WHERE share IN (0, p.token) AND name = p.lease
                    AND token = p.token AND secret_hash = p.secret_hash AND status = 'held')
)
UPDATE leases SET expires_at = max(leases.expires_at, (SELECT now FROM clock) + r.ttl_ms), provisional = false, nonce = :nonce
FROM (SELECT DISTINCT t.share, t.name, coalesce(p.ttl_ms, t.ttl_ms) AS ttl_ms
      FROM presented p CROSS JOIN tied_locks t ON t.share IN (0, p.token) AND t.via = p.lease AND t.token = p.token
      WHERE p.request NOT IN lost) r
WHERE leases.share = r.share AND leases.name = r.name;

-- @statement record_dead returns many Ring
-- An expiry becomes final when its holder is refused for it, so that no step back of the clock can revive the grant.
-- What a recovery has fenced is final already, and is left to statements that also move its task.
WITH presented AS NOT MATERIALIZED (
  SELECT value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash
  FROM json_each(:presented)
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail
FROM presented p CROSS JOIN leases l ON l.share IN (0, p.token) AND l.name = p.lease
CROSS JOIN dead_locks d ON d.share = l.share AND d.via = l.name
WHERE l.token = p.token AND l.secret_hash = p.secret_hash AND l.nonce IS NOT :nonce AND d.type = 'expired'
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id)
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, NULL AS queue, NULL AS workers;
