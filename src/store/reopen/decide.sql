-- THE DECIDING STATEMENT of reopen. It matches the token, so a late request
-- cannot reopen what a later grant has completed.
UPDATE leases SET ended = 'released', reopened = 1, nonce = :nonce
FROM presented p
WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended = 'completed'
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
