-- Reads the caller's own key. There is no row if it has been deleted. This works on
-- every schema, so it also tells a database that awaits an upgrade from an empty one.

-- @row Own expires_at integer?

-- @statement key returns optional Own
SELECT expires_at FROM api_keys WHERE id = :key_id AND coalesce(expires_at > (SELECT now FROM clock), true);
