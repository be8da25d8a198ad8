-- THE DECIDING STATEMENT of release and revoke.
--
-- It matches the token in the statement that ends the grant, so a late request
-- cannot end a successor's. One reading of the clock settles whether the grant
-- ends as asked or had already expired. Only a revoke needs no secret.
UPDATE leases
SET ended = iif(expires_at > (SELECT now FROM clock), p.ending, 'expired'),
    revoked = expires_at > (SELECT now FROM clock) AND p.ending = 'revoked',
    nonce = :nonce
FROM presented p
WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended IS NULL
  AND (p.ending = 'revoked' OR leases.secret_hash = p.secret_hash)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
