-- Reads the caller's own key. There is no row if it has been deleted.

-- @row Own expires_at integer?

-- @statement key returns optional Own
SELECT expires_at FROM live_keys WHERE id = :key_id;
