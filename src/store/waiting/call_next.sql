-- Calls the first in line for each lease that overlaps one which this attempt has freed. A waiter
-- that is called has 10 s to come. Those further back stay asleep, except for the holder that a
-- reservation names.
--
-- The place of `:secret_hash` is given up too, if it has been served, can never be served, has
-- lapsed or was taken for another request. Then it is the turn of those behind it.

-- @param reserve_for text?
-- @row Left is_live flag

-- @statement call returns many Ring
WITH RECURSIVE
departing AS NOT MATERIALIZED (
  SELECT id, names FROM waiters t
  WHERE secret_hash = :secret_hash AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
    AND (lapses_at <= (SELECT now FROM clock) OR (
      (request != :request OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
       OR EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce))
      AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n
                    WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE n.key >= value AND n.key < value || x'f5'))))
),
freed (name) AS (
  SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
    AND (secret_hash IS NOT NULL OR type GLOB '*reserved') AND EXISTS (SELECT 1 FROM waiters)
  UNION ALL
  SELECT n.key FROM departing d CROSS JOIN json_each(d.names) n
),
ranges (low, high) AS (
  SELECT name, name || iif(name GLOB '*/', x'f5', x'01') FROM freed
  UNION
  SELECT rtrim(substr(low, 1, length(low) - 1), replace(low, '/', '')),
         rtrim(substr(low, 1, length(low) - 1), replace(low, '/', '')) || x'01'
  FROM ranges WHERE low GLOB '*/?*' LIMIT 16384
),
awaited AS MATERIALIZED (SELECT lease, list FROM ranges CROSS JOIN wants ON lease >= low AND lease < high LIMIT 2048),
called (ticket, is_first) AS (
  SELECT min((SELECT id FROM (SELECT id, lapses_at FROM waiters WHERE list = a.list ORDER BY id LIMIT 65)
              WHERE lapses_at > (SELECT now FROM clock) AND id NOT IN (SELECT id FROM departing))), true
  FROM awaited a GROUP BY lease
  UNION ALL
  SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096)
  WHERE :reserve_for IS NOT NULL AND holder = :reserve_for
)
UPDATE waiters SET
  called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at),
  lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at)
FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket
RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers;

-- @statement depart if departs returns optional Left
DELETE FROM waiters AS t
WHERE secret_hash = :secret_hash AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND (lapses_at <= (SELECT now FROM clock) OR (
    (request != :request OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
     OR EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce))
    AND NOT EXISTS (SELECT 1 FROM json_each(t.names) n
                    WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE n.key >= value AND n.key < value || x'f5'))))
RETURNING lapses_at > (SELECT now FROM clock) AS is_live;
