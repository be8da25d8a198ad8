-- Gives up the caller's place once it has been served, can never be served,
-- has lapsed, or was taken for a different request.
DELETE FROM waiters
WHERE secret_hash = :secret_hash
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND (request != :request
       OR lapses_at <= (SELECT now FROM clock)
       OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
       OR EXISTS (SELECT 1 FROM bar))
RETURNING id
