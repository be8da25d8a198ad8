-- What the secret has acquired, by this attempt or an earlier one.
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known,
       g.lease, g.token, g.nonce = :nonce AS applied, g.request = :request AS same_request,
       l.token AS latest, 1 AS own, l.ended, l.holder,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms,
       l.principal, l.ttl_ms, l.acquired_at, l.expires_at, l.previous
FROM grants g LEFT JOIN leases l ON l.name = g.lease
WHERE g.secret_hash = :secret_hash
