-- Reads one lease, or a page of them, looking through a bounded number of rows.

-- @param status text?
-- @param holder text?
-- @param lease text?
-- @row Lease last_scanned flag, lease text, status text, holder text, principal text, token integer, ttl_ms integer,
--   acquired_at integer, expires_at integer, remaining_ms integer, meta text?,
--   reserved_for text?, reserved_until integer?, waiters integer
-- @row Waiter holder text, principal text, since integer

-- @statement page returns many Lease
-- The ranges are sorted and disjoint, and CROSS JOIN makes them the outer loop, so names come in
-- order with no sort and the scan can stop early. A list of held leases reads no ended one.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
scanned AS NOT MATERIALIZED (
  SELECT name, holder, replace(status, 'failed', 'released') AS status
  FROM ranges CROSS JOIN lease_statuses ON share = 0 AND name >= low AND name < high WHERE :status IS NOT 'held'
  UNION ALL
  SELECT name, holder, iif(is_live, 'held', '')
  FROM ranges CROSS JOIN locks ON shared = 0 AND name >= low AND name < high WHERE :status IS 'held'
  LIMIT :max_scan
),
-- One row more than a page shows that there is a next one. If the scan gave out
-- before the page filled, its last name is where to go on.
page AS MATERIALIZED (
  SELECT name FROM scanned WHERE (:holder IS NULL OR holder = :holder) AND (:status IS NULL OR status = :status)
  LIMIT :limit + 1
),
found (name, last_scanned) AS (
  SELECT name, false FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET :max_scan - 1)), true
  WHERE :lease IS NULL
),
-- All who wait for the same names share a list. Each list is counted once, and each set of lists is added up once.
awaited AS MATERIALIZED (
  SELECT f.*, (SELECT json_group_array(list)
               FROM (SELECT list FROM wants WHERE lease = f.name LIMIT CAST(16384 / :limit AS INTEGER))) AS lists
  FROM found f
),
sets AS MATERIALIZED (SELECT DISTINCT lists FROM awaited WHERE EXISTS (SELECT 1 FROM waiters)),
lists AS MATERIALIZED (SELECT DISTINCT value AS list FROM sets CROSS JOIN json_each(sets.lists) LIMIT 2048),
counted AS MATERIALIZED (
  SELECT list, (SELECT count(*) FROM (SELECT lapses_at FROM waiters WHERE list = a.list
                                      LIMIT (SELECT max(10000 / count(*), 16) FROM lists))
                WHERE lapses_at > (SELECT now FROM clock)) AS waiters
  FROM lists a
),
totals AS MATERIALIZED (
  SELECT s.lists, (SELECT sum(c.waiters) FROM json_each(s.lists) j CROSS JOIN counted c ON c.list = j.value) AS waiters
  FROM sets s
)
SELECT f.last_scanned, l.name AS lease, replace(l.status, 'failed', 'released') AS status,
       l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at,
       iif(l.status = 'held', l.expires_at - (SELECT now FROM clock), 0) AS remaining_ms, l.meta,
       v.holder AS reserved_for, v.expires_at AS reserved_until, coalesce(t.waiters, 0) AS waiters
FROM awaited f CROSS JOIN lease_statuses l ON l.share = 0 AND l.name = f.name
LEFT JOIN reservations v ON v.name = f.name AND v.expires_at > (SELECT now FROM clock)
LEFT JOIN totals t ON t.lists = f.lists
ORDER BY l.name, f.last_scanned;

-- @statement queue if is_one returns many Waiter
SELECT holder, principal, since FROM (
  SELECT t.id, t.holder, t.principal, t.since, t.lapses_at
  FROM (SELECT list FROM wants WHERE lease = :lease LIMIT 2048) w CROSS JOIN waiters t ON t.list = w.list
  LIMIT 10000)
WHERE lapses_at > (SELECT now FROM clock)
ORDER BY id LIMIT 100;
