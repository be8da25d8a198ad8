-- Whom this attempt's events concern. The statements of an acquire, a renewal, a write and a release
-- return the watchers themselves, to spare this one.
--
-- No watched prefix lies inside another, so only the nearest one below a name can cover it.
-- A queue whose directory is given up is no longer paused, which concerns all its workers.

-- @statement concerned returns many Ring
SELECT at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket,
  (SELECT name FROM idle_queues WHERE name = lease AND lapses_at > at AND secret_hash IS NOT NULL) AS queue, NULL AS workers
FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND coalesce(watched, queue) IS NOT NULL;
