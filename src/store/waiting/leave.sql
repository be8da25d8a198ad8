-- Leave: a wait for a task holds no place, so its secret is noted for longer than any call lasts.
-- call_next.sql follows, and gives up the place if there is one.

-- @statement withdraw
INSERT INTO withdrawals (secret_hash, key_id, lapses_at)
SELECT :secret_hash, :key_id, now + 70000 FROM clock
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AND NOT EXISTS (
  SELECT 1 FROM waiters t WHERE secret_hash = :secret_hash AND lapses_at > now
    AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n
                    WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE n.key >= value AND n.key < value || x'f5')))
ON CONFLICT DO UPDATE SET lapses_at = excluded.lapses_at;
