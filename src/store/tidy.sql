-- One bounded step of clearing the way for an acquire: it records the ends of dead
-- grants, removes lapsed places, and may call the roll. It is safe at any time. It
-- ends no live grant, and a waiter that is still there answers the roll in time.

-- Since when the first in line could have had the lease, if the roll is to be called.
-- @param stalled_since integer?
-- How long a waiter needs to hear of it.
-- @param notice_ms integer

-- @statement record_dead returns many Ring
WITH needed (name) AS NOT MATERIALIZED (
  SELECT coalesce(need.value, n.value)
  FROM json_each(:names) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need
  WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
), {wanted}, {span},
unended AS (
  SELECT DISTINCT l.* FROM span s CROSS JOIN leases l ON l.name IN (
    SELECT name FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT :max_scan)
  WHERE NOT {is_live} LIMIT 2048
),
{record_dead};

-- @statement end_recorded
{end_recorded};

-- @statement remove_lapsed
WITH {needed}, {wanted}, {span},
awaited AS (SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048),
line AS (SELECT id, lapses_at FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096)
DELETE FROM waiters WHERE id IN (SELECT id FROM line WHERE lapses_at <= (SELECT now FROM clock));

-- @statement call_roll if calls_roll returns many Ring
-- Every place now lapses 10 s after the stall began, unless its waiter answers. So
-- those that have gone lapse together. Each gets a little longer than the one before,
-- since many take time to answer.
WITH {needed}, {wanted}, {span}, {awaited}, {line}
UPDATE waiters SET
  lapses_at = min(waiters.lapses_at, max(:stalled_since + 10000, (SELECT now FROM clock) + :notice_ms + r.number)),
  called_at = NULL
FROM (SELECT id, row_number() OVER (ORDER BY id) AS number FROM line) r WHERE waiters.id = r.id
RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers;

-- @statement note_roll if calls_roll
WITH {needed}, {wanted}, {span}, {awaited}
UPDATE wants SET roll_called_at = (SELECT now FROM clock) WHERE (lease, list) IN (SELECT lease, list FROM awaited);
