-- Ends a reservation, if it is still for the holder that the request names. call_next.sql follows.

-- @param lease text
-- @row Gone name text

-- @statement decide
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, now, 'unreserved', v.name, l.token, v.holder, :principal, NULL, NULL
FROM clock CROSS JOIN reservations v CROSS JOIN leases l ON l.share = 0 AND l.name = v.name
WHERE v.name = :lease AND v.holder = :holder AND v.expires_at > now AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);

-- @statement remove returns optional Gone
DELETE FROM reservations WHERE name IN (SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1))
RETURNING name;
