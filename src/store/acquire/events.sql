-- Runs while the leases' rows still describe the old grants, whose ends
-- precede the new grant in the history.
, happened AS (
  SELECT 'expired', l.name, l.token, l.holder, l.principal, l.secret_hash, json_object('expires_at', l.expires_at)
  FROM grants g CROSS JOIN leases l ON l.name = g.lease
  WHERE g.secret_hash = :secret_hash AND l.nonce = :nonce
  UNION ALL
  SELECT iif(taken_over, 'revoked', 'expired'), name, token, holder, principal, secret_hash,
         iif(taken_over, json_object('reason', 'takeover'), json_object('expires_at', expires_at))
  FROM displaced
  UNION ALL
  SELECT 'acquired', lease, token, :holder, :principal, NULL,
         json_object('expires_at', CAST(acquired_at + :ttl_ms AS INTEGER))
  FROM granted
)
