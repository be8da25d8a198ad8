-- The first in line has not come, so every waiter for these names must show that it is still there.
-- Each place now lapses 10 s after the stall began, unless its waiter answers. So those that have gone
-- lapse together. Each gets a little longer than the one before, since many take time to answer.

-- Since when the first in line could have had the lease, and how long a waiter needs to hear of this.
-- @param stalled_since integer
-- @param notice_ms integer

-- @statement call returns many Ring
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
awaited AS (SELECT list FROM ranges CROSS JOIN wants ON lease >= low AND lease < high LIMIT 2048),
line AS (
  SELECT id, row_number() OVER (ORDER BY id) AS number FROM (SELECT id FROM waiters WHERE list IN awaited LIMIT 4096)
)
UPDATE waiters SET
  lapses_at = min(lapses_at, max(:stalled_since + 10000, (SELECT now FROM clock) + :notice_ms + line.number)), called_at = NULL
FROM line WHERE waiters.id = line.id AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers;

-- @statement note
-- For the waiters far back, which go by each other's polls.
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
)
UPDATE wants SET roll_called_at = (SELECT now FROM clock)
WHERE (lease, list) IN (SELECT lease, list FROM ranges CROSS JOIN wants ON lease >= low AND lease < high LIMIT 2048)
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);
