-- The event names the secret's hash, so that clean-up considers the lease anew.
, happened AS (
  SELECT 'reopened', l.name, l.token, l.holder, p.principal, l.secret_hash, NULL
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.nonce = :nonce
)
