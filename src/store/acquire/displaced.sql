-- The unended grants that the new ones displace. The deciding statement found
-- each of them expired, or the caller's to take over.
, displaced AS (
  SELECT DISTINCT l.name, l.token, l.holder, l.principal, l.secret_hash, l.expires_at,
         l.expires_at > (SELECT acquired_at FROM granted) AS taken_over
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL
)
