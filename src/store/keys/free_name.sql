-- An expired key no longer keeps its name from a new one.
DELETE FROM api_keys
WHERE name = :name AND expires_at <= (SELECT now FROM clock)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
