-- Ends each grant the way that this attempt's events say. The statement that made those events
-- has decided, in this same transaction, so the clock is not asked again. They are the last in the table.

-- @statement grants
UPDATE leases SET ended = replace(e.type, 'suspended', 'released'), revoked = e.type = 'revoked', nonce = :nonce,
  resumes = resumes OR (e.type = 'completed' AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = e.lease))
FROM (SELECT type, lease, token FROM events
      WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
        AND type IN ('released', 'completed', 'failed', 'suspended', 'expired', 'revoked')) e
WHERE share IN (0, e.token) AND name = e.lease AND leases.token = e.token AND ended IS NULL;

-- @statement given_up if by_holder
-- So that a repeated release is known as a replay, even after a successor has overwritten the lease's row.
UPDATE grants SET given_up = e.type
FROM (SELECT type, lease, secret_hash FROM events
      WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
        AND type IN ('released', 'completed', 'failed', 'suspended')) e
WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease;
