SELECT expires_at FROM live_keys WHERE id = :key_id
