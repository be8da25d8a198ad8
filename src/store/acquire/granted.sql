-- What this attempt granted, and the unended grants that it displaces. The
-- deciding statement found each of those expired, or the caller's to take over.
, granted AS MATERIALIZED (
  SELECT lease, token, acquired_at FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce
), displaced AS (
  SELECT DISTINCT l.name, l.token, l.holder, l.principal, l.secret_hash, l.expires_at,
         l.expires_at > (SELECT acquired_at FROM granted) AS taken_over
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE s.name IN (SELECT lease FROM granted) AND l.ended IS NULL
)
