-- Whom to wake now that the wanted names have changed: the first in line for
-- each overlapping lease, and the holder that a reservation names. Those
-- further back stay asleep until the ones ahead have left the queue. A caller
-- that is itself still queued has changed nothing.
, awaited AS NOT MATERIALIZED (
  SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high
), head (ticket) AS (
  SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1))
  FROM awaited a
  WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :queued_as)
  GROUP BY a.lease
  UNION ALL
  SELECT id FROM waiters
  WHERE :reserve_for IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = :reserve_for
)
SELECT ticket, (SELECT now FROM clock) AS at FROM head WHERE ticket IS NOT NULL
