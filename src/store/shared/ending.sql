-- The event of each presented grant whose end this attempt recorded.
, ending AS (
  SELECT l.ended AS type, l.name AS lease, l.token, l.holder,
         iif(l.ended = 'expired', l.principal, p.principal) AS principal,
         l.secret_hash,
         iif(l.ended = 'expired',
             json_object('expires_at', l.expires_at),
             json_object('reason', :reason, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)) AS detail
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.nonce = :nonce AND l.ended IS NOT NULL
)
