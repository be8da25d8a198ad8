-- Reads the live grants and the waiters in some ranges of names.

-- @param holder text?
-- Look among this holder's grants, those that ran out too, instead of through the ranges.
-- @param by_holder flag
-- @row Holder last_scanned flag, lease text, is_live flag, shared flag, holder text, principal text, token integer,
--   ttl_ms integer, acquired_at integer, expires_at integer, remaining_ms integer, meta text?, needs text?

-- @statement reader returns one Reader
{reader};

-- @statement holders returns many Holder
WITH {ranges},
scanned AS NOT MATERIALIZED (
  SELECT l.name FROM ranges r CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.low AND l.name < r.high
  WHERE NOT :by_holder AND l.ended IS NULL
  UNION ALL
  SELECT name FROM leases INDEXED BY leases_by_holder WHERE :by_holder AND holder = :holder AND ended IS NULL
  UNION ALL
  SELECT name FROM leases INDEXED BY leases_by_holder WHERE :by_holder AND holder = :holder AND ended = 'expired'
  LIMIT :max_scan
),
page AS MATERIALIZED (
  SELECT l.name FROM scanned s CROSS JOIN leases l ON l.name = s.name
  WHERE iif(:holder IS NULL, {is_live},
            l.holder = :holder AND ({is_live} OR ({status} = 'expired' AND l.shares IS NULL AND NOT l.overtaken)))
    AND (NOT :by_holder OR EXISTS (SELECT 1 FROM ranges r WHERE l.name >= r.low AND l.name < r.high))
  LIMIT :limit + 1
),
found (name, last_scanned) AS MATERIALIZED (
  SELECT name, false FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET :max_scan - 1)), true
)
SELECT f.last_scanned, coalesce(l.shares, l.name) AS lease, {is_live} AS is_live, l.shares IS NOT NULL AS shared,
       l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at,
       iif({is_live}, l.expires_at - (SELECT now FROM clock), 0) AS remaining_ms, l.meta,
       (SELECT coalesce(names, '[]') FROM tasks WHERE :by_holder AND lease = l.name AND token = l.token) AS needs
FROM found f CROSS JOIN leases l ON l.name = f.name
ORDER BY f.last_scanned, lease, l.token;

-- @statement waiting returns many Waiting
-- Each waiter once, under the first of its names that is in range.
WITH {ranges},
awaited AS (
  SELECT list, min(lease) AS lease
  FROM (SELECT w.lease, w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT 2048)
  GROUP BY list
)
SELECT lease, holder, since
FROM (SELECT a.lease, t.id, t.holder, t.since, t.lapses_at FROM awaited a CROSS JOIN waiters t ON t.list = a.list LIMIT 2048)
WHERE lapses_at > (SELECT now FROM clock) AND (:holder IS NULL OR holder = :holder)
ORDER BY id LIMIT :limit + 1;
