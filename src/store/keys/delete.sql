DELETE FROM api_keys
WHERE id = (SELECT id FROM visible WHERE id = :id) AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
RETURNING id
