-- Asks writers to ring the bell. The row outlasts several polls, and is
-- rewritten only when it has less than a third of its time left.
INSERT INTO watchers (is_prefix, name, lapses_at)
SELECT :lease IS NULL, value, (SELECT now FROM clock) + 30000 FROM json_each(:watched)
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
ON CONFLICT (is_prefix, name) DO UPDATE SET lapses_at = excluded.lapses_at
WHERE lapses_at < excluded.lapses_at - 20000
