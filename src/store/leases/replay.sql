-- What a secret acquired before this attempt, if it asked for the same.

-- @statement grants returns many Granted
SELECT true AS known, false AS applied, p.lease, p.token, l.token AS latest, true AS is_owner, l.ended, l.shared,
       l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous, l.tied, l.provisional
FROM grants p LEFT JOIN leases l
  ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0)
WHERE p.secret_hash = :secret_hash AND p.request = :request AND p.nonce != :nonce;
