-- Release and revoke, with their hand-over.
--
-- `decide` matches the token in the statement that ends the grant, so a late
-- request cannot end a successor's. One reading of the clock settles whether the
-- grant ends as asked or had already expired. Only a revoke needs no secret.

-- @param reserve_ms integer?
-- `done` is true if this attempt or an earlier one took effect.
-- @row Answer known flag, applied flag, done flag, fault Code?, holder text?, reserved_until integer?

-- @statement decide
WITH {presented}
UPDATE leases
SET ended = iif(expires_at > (SELECT now FROM clock), p.ending, 'expired'),
    revoked = expires_at > (SELECT now FROM clock) AND p.ending = 'revoked',
    nonce = :nonce
FROM presented p
WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended IS NULL
  AND (p.ending = 'revoked' OR leases.secret_hash = p.secret_hash)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id);

-- @statement reserve if reserves
-- Reserves the lease for its next holder: when this attempt ended the grant, or,
-- once, when the grant had ended first and its token is still the latest.
-- `revoked` and `given_up` record that once, so a replay rearms nothing.
WITH {presented}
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
                       AND g.given_up IS NULL))));

-- @statement given_up if by_holder
{given_up};

-- @statement events returns many Recorded
-- A reservation is an event of its own only when the grant had ended first.
WITH {presented}, {ending},
happened AS (
  SELECT * FROM ending
  UNION ALL
  SELECT 'reserved', l.name, l.token, l.holder, p.principal, NULL,
         json_object('reason', :reason, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.reserved_nonce = :nonce AND NOT (l.nonce IS :nonce AND l.ended = p.ending)
)
{record};

-- @statement wake returns many Head
{wake};

-- @statement answer returns many Answer
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known,
       (l.nonce = :nonce AND l.ended = p.ending) OR l.reserved_nonce = :nonce AS applied,
       iif(p.ending = 'revoked',
           l.token = p.token AND l.revoked,
           EXISTS (SELECT 1 FROM grants g
                   WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
                     AND g.given_up = p.ending)) AS done,
       {fault} AS fault, l.holder, iif(l.reserved_nonce = :nonce, l.reserved_until, NULL) AS reserved_until
FROM presented p LEFT JOIN leases l ON l.name = p.lease
ORDER BY p.place;
