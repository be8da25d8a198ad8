-- Makes an expiry final when its holder is refused for it, so that no step
-- back of the clock can revive the grant. A lease or a key that carries the
-- nonce was judged live by the deciding statement, and that judgement stands.
UPDATE leases SET ended = 'expired', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock)
    AND l.token = p.token AND l.secret_hash = p.secret_hash
    AND l.nonce IS NOT :nonce
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND NOT EXISTS (SELECT 1 FROM state WHERE lease = p.lease AND key = p.first_key AND nonce = :nonce)
)
