-- Deletes a scoped key. One statement finds it within the scope of a live caller, and deletes it.

-- @param id text
-- @row Deleted id text

-- @statement decide returns optional Deleted
DELETE FROM api_keys AS k
WHERE k.id = :id AND {may_see_key} AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
RETURNING id;

-- @statement reader returns one Reader
{reader};
