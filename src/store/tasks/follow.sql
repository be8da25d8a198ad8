-- Brings tasks into line with the grants that this attempt has made, or has ended on request. It goes
-- by what the lease's row records, and so agrees with the statement that decided. count.sql follows.

-- @statement grants
UPDATE tasks AS t SET
  was = iif(t.nonce = :nonce, was, status), in_bulk = in_bulk AND t.nonce IS :nonce, nonce = :nonce, token = l.token, lane = NULL,
  status = CASE WHEN ended IS NULL THEN 'running'
                WHEN ended = 'completed' THEN 'completed'
                WHEN EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked'
                ELSE 'ready' END,
  -- A release or a revoke gives the attempt back, and a reopening all of them.
  attempt = CASE WHEN ended IS NULL THEN attempt + 1 WHEN ended = 'completed' THEN attempt WHEN status = 'running' THEN attempt - 1 ELSE 0 END,
  due_at = iif(ended IS NULL, expires_at, (SELECT now FROM clock)), started_at = iif(ended IS NULL, acquired_at, started_at),
  earlier_token = iif(status = 'completed', l.token, earlier_token), reopened_token = iif(status = 'completed', l.token, reopened_token),
  unblocks = ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease)
FROM (SELECT DISTINCT name, l.token, ended, acquired_at, expires_at
      FROM (SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1))
      CROSS JOIN leases l ON share = 0 AND name = lease WHERE l.nonce = :nonce AND ended IS NOT 'expired') l
WHERE t.lease = l.name
  -- It starts, or stops, or was reopened, or was completed by a grant from before it was a task.
  AND ((status = 'running') = (ended IS NOT NULL) OR (status = 'completed') != (ended = 'completed'));
