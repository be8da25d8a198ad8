-- Changes a queue's settings. NULL leaves one as it is.

-- @param paused integer?
-- @param concurrency integer?
-- @param rate_count integer?
-- @param rate_ms integer?
-- @param keep_ms integer?
-- @row Changed name text
-- @row Answer known flag, closed Code?

-- @statement decide returns many Ring
-- Every idle worker is woken, since a limit may have been lifted.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), 'configured', :queue, 0, '', :principal, NULL,
       json_object('paused', json(CASE :paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END),
                   'concurrency', CAST(:concurrency AS INTEGER), 'keep_ms', CAST(:keep_ms AS INTEGER),
                   'rate', iif(:rate_count IS NULL, NULL,
                               json_object('count', CAST(:rate_count AS INTEGER), 'per_ms', CAST(:rate_ms AS INTEGER))))
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM closed WHERE :queue >= prefix AND :queue < prefix || x'f5')
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, (SELECT name FROM idle_queues WHERE name = lease AND lapses_at > at) AS queue, NULL AS workers;

-- @statement settings returns optional Changed
-- A new rate keeps as many of the latest starts as it has room for.
INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes,
                    paused, concurrency, rate_count, rate_ms, keep_ms, starts)
SELECT :queue, 0, 0, 0, 0, 0, 0, 0, 0, coalesce(:paused, 0), coalesce(:concurrency, 0), coalesce(:rate_count, 0),
       coalesce(:rate_ms, 0), coalesce(:keep_ms, 0), replace(hex(zeroblob(coalesce(:rate_count, 0))), '00', '0000000000000')
WHERE EXISTS (SELECT 1 FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND type = 'configured')
ON CONFLICT DO UPDATE SET
  paused = coalesce(:paused, paused), concurrency = coalesce(:concurrency, concurrency), keep_ms = coalesce(:keep_ms, keep_ms),
  rate_count = coalesce(:rate_count, rate_count), rate_ms = coalesce(:rate_ms, rate_ms),
  starts = iif(:rate_count IS NULL, starts, substr(excluded.starts || starts, 1 + length(starts)))
RETURNING name;

-- @statement drop_empty
DELETE FROM queues
WHERE name = :queue AND blocked + delayed + ready + running + completed + failed + cancelled = 0
  AND paused + concurrency + rate_count + keep_ms = 0;

-- @statement answer returns one Answer
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known,
       (SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE :queue >= prefix AND :queue < prefix || x'f5') AS closed;
