-- Remembers that the holder itself ended the grant, so that a repeated release
-- is known as a replay even after a successor has overwritten the lease's row.
UPDATE grants SET given_up = e.ending
FROM (
  SELECT p.secret_hash, p.lease, p.ending
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE (l.nonce = :nonce AND l.ended = p.ending) OR l.reserved_nonce = :nonce
) e
WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease
