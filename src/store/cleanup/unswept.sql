-- The next unended leases in the sweep. An index on the deadline would double
-- the cost of every renewal, so the sweep goes round by name instead.
WITH unswept AS (
  SELECT name, token, holder, principal, secret_hash, expires_at FROM leases INDEXED BY leases_unended
  WHERE ended IS NULL AND name > (SELECT swept_lease FROM counter)
  ORDER BY name LIMIT :rows
)
