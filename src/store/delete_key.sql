-- Deletes a scoped key. One statement finds it within the scope of a live caller, and deletes it.

-- @param id text
-- @row Deleted id text

-- @statement decide returns optional Deleted
WITH {visible}
DELETE FROM api_keys
WHERE id = (SELECT id FROM visible WHERE id = :id) AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
RETURNING id;

-- @statement reader returns one Reader
{reader};
