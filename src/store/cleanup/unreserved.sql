-- Reservations that have lapsed.
WITH lapsed AS (
  SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved
  WHERE reserved_for IS NOT NULL AND reserved_until <= (SELECT cleaned_at FROM counter)
  ORDER BY name LIMIT :rows
)
