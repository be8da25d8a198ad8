-- THE DECIDING STATEMENT of minting a key: the minting key must be live and
-- must outlast the new one, and the unique index refuses a name in use.
INSERT INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at)
SELECT :id, :name, :role, :prefixes, now, :principal, coalesce(now + :ttl_ms, minter.expires_at)
FROM live_keys minter, clock
WHERE minter.id = :key_id AND coalesce(now + :ttl_ms <= minter.expires_at, true)
ON CONFLICT DO NOTHING
