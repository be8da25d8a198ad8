-- Mints a scoped key.
--
-- `decide` is one insert: the minting key must be live and must outlast the new
-- one, and the unique index refuses a name in use.

-- @param id text
-- @param name text
-- @param role text
-- @param prefixes [text]
-- @param ttl_ms integer?

-- @statement free_name
-- An expired key no longer keeps its name from a new one.
DELETE FROM api_keys
WHERE name = :name AND expires_at <= (SELECT now FROM clock)
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);

-- @statement decide
INSERT INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at)
SELECT :id, :name, :role, :prefixes, now, :principal, coalesce(now + :ttl_ms, minter.expires_at)
FROM valid_keys minter, clock
WHERE minter.id = :key_id AND coalesce(now + :ttl_ms <= minter.expires_at, true)
ON CONFLICT DO NOTHING;

-- @statement named returns optional Key
SELECT false AS last_scanned, id, name, role, prefixes, created_at, created_by, expires_at
FROM api_keys WHERE name = :name;
