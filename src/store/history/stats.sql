-- Figures for an operator.

-- The caller's key is for every lease.
-- @param whole flag
-- @row Scoped now integer, leases_held integer, leases_overdue integer, longest_hold_ms integer,
--   waiters integer, longest_wait_ms integer, writes_fenced integer, more flag
-- @row Service events_total {integer}, events_kept integer, cleanup_backlog integer, cleaned_at integer?,
--   last_token integer, token_lead_ms integer

-- @statement scoped returns one Scoped
-- Figures within the caller's prefixes. Each is read through an index that holds
-- only what is counted, and stops after `:max_scan` rows.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
instant AS MATERIALIZED (SELECT now FROM clock),
holding AS (
  SELECT count(*) FILTER (WHERE is_live) AS leases_held,
         count(*) FILTER (WHERE NOT is_live) AS leases_overdue,
         max(0, coalesce(max((SELECT now FROM instant) - acquired_at) FILTER (WHERE is_live), 0)) AS longest_hold_ms
  FROM (SELECT acquired_at, is_live FROM ranges CROSS JOIN locks ON shared IN (0, 1) AND name >= low AND name < high LIMIT :max_scan)
),
awaited AS MATERIALIZED (
  SELECT w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT :max_scan
),
waiting AS (
  SELECT count(*) AS places, count(*) FILTER (WHERE lapses_at > (SELECT now FROM instant)) AS waiters,
         max(0, coalesce(max((SELECT now FROM instant) - since) FILTER (WHERE lapses_at > (SELECT now FROM instant)), 0))
           AS longest_wait_ms
  FROM (SELECT since, lapses_at FROM waiters WHERE list IN awaited LIMIT :max_scan)
),
-- Clean-up's tally outlasts the events, but is not kept by lease.
fenced AS (
  SELECT count(*) AS untallied FROM (
    SELECT 1 FROM events INDEXED BY events_fenced_by_id
    WHERE :whole AND type = 'fenced' AND id > (SELECT followed_to FROM upkeep)
    UNION ALL
    SELECT 1 FROM ranges r CROSS JOIN events e INDEXED BY events_fenced ON e.lease >= r.low AND e.lease < r.high
    WHERE NOT :whole AND e.type = 'fenced'
    LIMIT :max_scan)
)
SELECT now, leases_held, leases_overdue, longest_hold_ms, waiters, longest_wait_ms,
       untallied + coalesce((SELECT total FROM tallies WHERE :whole AND type = 'fenced'), 0) AS writes_fenced,
       max(leases_held + leases_overdue, places, untallied, (SELECT count(*) FROM awaited)) >= :max_scan AS more
FROM instant, holding, waiting, fenced;

-- @statement service if whole returns optional Service
-- Figures for the whole service. Totals are clean-up's tallies and a bounded
-- look at the events after them, so they never fall, but lag a long backlog.
WITH counted (type, total) AS (
  SELECT type, total FROM tallies
  UNION ALL
  SELECT type, count(*) FROM events
  WHERE id > (SELECT followed_to FROM upkeep) AND id <= (SELECT followed_to FROM upkeep) + :max_scan
  GROUP BY +type
)
SELECT (SELECT json_group_object(type, total) FROM (SELECT type, sum(total) AS total FROM counted GROUP BY type)) AS events_total,
       (SELECT max(id) FROM events) - (SELECT min(id) FROM events) AS events_kept,
       (SELECT max(id) FROM events) - followed_to AS cleanup_backlog,
       cleaned_at, last_token, max(0, last_token / 1000 - now) AS token_lead_ms
FROM counter, upkeep, clock;
