-- Check: whether a token is live, on a name or on any of the directories above it.
-- It is one statement and changes nothing, so an expiry that it reports is provisional.

-- @row Answer known flag, lease text, fault Code?, shared flag, holder text?, remaining_ms integer?

-- @statement answer returns many Answer
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known, p.lease,
       coalesce({fault}, 'lease_' || nullif({status}, 'held')) AS fault, l.shares IS NOT NULL AS shared, l.holder,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms
FROM presented p LEFT JOIN leases l ON l.name = {row_name}
ORDER BY p.place;
