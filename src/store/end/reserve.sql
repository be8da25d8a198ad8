-- Reserves the lease for its next holder: when this attempt ended the grant,
-- or, once, when the grant had ended first and its token is still the latest.
-- `revoked` and `given_up` record that once, so a replay rearms nothing.
UPDATE leases
SET reserved_for = :reserve_for, reserved_until = (SELECT now FROM clock) + :reserve_ms, reserved_nonce = :nonce,
    revoked = p.ending = 'revoked'
FROM presented p
WHERE leases.name = p.lease AND leases.token = p.token
  AND ((leases.nonce = :nonce AND leases.ended = p.ending)
       OR (NOT leases.revoked
           AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
           AND iif(p.ending = 'revoked',
                   leases.ended IN ('expired', 'released'),
                   leases.ended = 'expired' AND EXISTS (
                     SELECT 1 FROM grants g
                     WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
                       AND g.given_up IS NULL))))
