-- Makes the expiry final when a repeated request is refused for it.
UPDATE leases SET ended = 'expired', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM grants g CROSS JOIN leases l ON l.name = g.lease
  WHERE g.secret_hash = :secret_hash AND g.request = :request AND g.nonce != :nonce
    AND l.token = g.token AND l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock)
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
)
