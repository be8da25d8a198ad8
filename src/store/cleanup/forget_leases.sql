-- The token must still be the latest, so a lease that was granted again stays.
DELETE FROM leases
WHERE name IN (
  SELECT l.name FROM due CROSS JOIN leases l ON l.name = due.lease
  WHERE l.token = due.token AND l.ended IN ('released', 'expired', 'revoked') AND l.reserved_for IS NULL
)
