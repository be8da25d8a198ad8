-- Check: whether a token is live. It is one statement and changes nothing, so an
-- expiry that it reports is provisional.

-- @row Answer known flag, fault Code?, holder text?, remaining_ms integer?

-- @statement answer returns one Answer
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, {fault} AS fault, l.holder,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms
FROM presented p LEFT JOIN leases l ON l.name = p.lease;
