-- A waiter shows that it is still there. Its place is written only when it has been called, or its
-- call ends. One that lasts longer than this call asked belongs to a later call with the same secret.

-- @param stay_ms integer
-- If the call ends here, how long the place is to last.
-- @param linger_ms integer?

-- @statement place
UPDATE waiters SET lapses_at = (SELECT now FROM clock) + coalesce(:linger_ms, :stay_ms), called_at = NULL
WHERE secret_hash = :secret_hash AND request = :request
  AND lapses_at - (SELECT now FROM clock) BETWEEN 1 AND :stay_ms + 1000
  AND (:linger_ms IS NOT NULL OR called_at IS NOT NULL OR lapses_at - (SELECT now FROM clock) < :stay_ms - 1000)
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);
