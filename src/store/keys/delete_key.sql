-- Deletes a scoped key. One statement finds it within the scope of a live caller, and lists it
-- as deleted, so that no restore brings it back.

-- @param id text
-- @row Deleted id text

-- @statement decide returns optional Deleted
INSERT OR REPLACE INTO deleted_keys
SELECT id FROM api_keys k
WHERE k.id = :id AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS (
    SELECT 1 FROM json_each(k.prefixes) theirs
    WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))
RETURNING id;

-- @statement remove
DELETE FROM api_keys WHERE id = :id AND id IN deleted_keys;
