-- Lapses the secret's place in the queue. Clean-up removes the row.
UPDATE waiters SET lapses_at = 0
WHERE secret_hash = :secret_hash AND lapses_at > (SELECT now FROM clock)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
RETURNING id
