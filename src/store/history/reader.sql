-- Whether the caller's key still exists, and the newest event. A read returns that event as its
-- cursor: both come from one transaction, so a watch that starts there misses nothing.

-- @row Reader known flag, id integer, nonce integer

-- @statement newest returns one Reader
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known, id, nonce
FROM events ORDER BY id DESC LIMIT 1;
