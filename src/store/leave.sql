-- Leave: gives up a place in the queue, so that those behind need not wait for it
-- to lapse. One statement finds the place, within the caller's scope, and removes it.

-- @row Left id integer

-- @statement reader returns one Reader
{reader};

-- @statement call_next returns many Ring
WITH leaving AS NOT MATERIALIZED (
  SELECT id, names FROM waiters t
  WHERE secret_hash = :secret_hash AND lapses_at > (SELECT now FROM clock) AND {may_see_place}
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
),
changed (name) AS (SELECT n.key FROM leaving l CROSS JOIN json_each(l.names) n),
{call_next};

-- @statement withdraw
-- A wait for a task holds no place, so its secret is noted for longer than any call lasts.
WITH {leaving}
INSERT INTO withdrawals (secret_hash, key_id, lapses_at)
SELECT :secret_hash, :key_id, now + 70000 FROM clock
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM leaving)
ON CONFLICT DO UPDATE SET lapses_at = excluded.lapses_at;

-- @statement decide returns optional Left
WITH {leaving}
DELETE FROM waiters WHERE id IN (SELECT id FROM leaving)
RETURNING id;
