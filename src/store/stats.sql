-- Figures for an operator.

-- The caller's key is for every lease.
-- @param whole flag
-- @row Scoped now integer, leases_held integer, leases_overdue integer, longest_hold_ms integer,
--   waiters integer, longest_wait_ms integer, writes_fenced integer
-- @row Service events_total {integer}, events_kept integer, cleanup_backlog integer, cleaned_at integer?,
--   last_token integer, token_lead_ms integer

-- @statement reader returns one Reader
{reader};

-- @statement scoped returns one Scoped
-- Figures within the caller's prefixes. Each is read through an index that
-- holds only what is counted: unended leases, awaited names, fenced writes.
WITH scope AS MATERIALIZED (
  SELECT value AS low, value || x'f5' AS high FROM json_each(:scope)
),
instant AS MATERIALIZED (
  SELECT now FROM clock
),
holding AS (
  SELECT count(*) FILTER (WHERE expires_at > now) AS leases_held,
         count(*) FILTER (WHERE expires_at <= now) AS leases_overdue,
         max(0, coalesce(max(now - acquired_at) FILTER (WHERE expires_at > now), 0)) AS longest_hold_ms
  FROM instant CROSS JOIN scope s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL
),
waiting AS (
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
FROM instant, holding, waiting;

-- @statement service if whole returns optional Service
-- Figures for the whole service. Totals are clean-up's tallies and a bounded
-- look at the events after them, so they never fall, but lag a long backlog.
WITH counted (type, total) AS (
  SELECT type, total FROM tallies
  UNION ALL
  SELECT type, count(*) FROM events
  WHERE id > (SELECT followed_to FROM counter) AND id <= (SELECT followed_to FROM counter) + :max_scan
  GROUP BY +type
)
SELECT (SELECT json_group_object(type, total) FROM (SELECT type, sum(total) AS total FROM counted GROUP BY type)) AS events_total,
       (SELECT max(id) FROM events) - (SELECT min(id) FROM events) AS events_kept,
       (SELECT max(id) FROM events) - followed_to AS cleanup_backlog,
       cleaned_at, last_token, max(0, last_token / 1000 - now) AS token_lead_ms
FROM counter, clock;
