-- Whether the caller's key still exists, and the newest event. A read returns
-- that event as its cursor: both come from one transaction, so a watch that
-- starts there misses nothing.
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known, id, nonce
FROM events ORDER BY id DESC LIMIT 1
