-- Figures within the caller's prefixes. Each is read through an index that
-- holds only what is counted: unended leases, awaited names, fenced writes.
WITH scope AS MATERIALIZED (
  SELECT value AS low, value || x'f5' AS high FROM json_each(:scope)
), instant AS MATERIALIZED (
  SELECT now FROM clock
), holding AS (
  SELECT count(*) FILTER (WHERE expires_at > now) AS leases_held,
         count(*) FILTER (WHERE expires_at <= now) AS leases_overdue,
         max(0, coalesce(max(now - acquired_at) FILTER (WHERE expires_at > now), 0)) AS longest_hold_ms
  FROM instant CROSS JOIN scope s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL
), waiting AS (
  SELECT count(*) AS waiters, max(0, coalesce(max(now - since), 0)) AS longest_wait_ms
  FROM instant CROSS JOIN waiters
  WHERE list IN (SELECT w.list FROM scope s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high)
    AND lapses_at > now
)
SELECT now, holding.*, waiting.*,
       -- Clean-up's tally outlasts the events, but is not kept by lease.
       iif(:whole,
           coalesce((SELECT total FROM tallies WHERE type = 'fenced'), 0) +
           (SELECT count(*) FROM events INDEXED BY events_fenced_by_id
            WHERE type = 'fenced' AND id > (SELECT followed_to FROM counter)),
           (SELECT count(*)
            FROM scope s CROSS JOIN events e INDEXED BY events_fenced ON e.lease >= s.low AND e.lease < s.high
            WHERE e.type = 'fenced')) AS writes_fenced
FROM instant, holding, waiting
