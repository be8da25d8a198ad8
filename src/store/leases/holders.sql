-- Reads the live grants and the waiters in some ranges of names.

-- @param holder text?
-- Look among this holder's grants, those that ran out too, instead of through the ranges.
-- @param by_holder flag
-- @row Holder last_scanned flag, lease text, is_live flag, shared flag, holder text, principal text, token integer,
--   ttl_ms integer, acquired_at integer, expires_at integer, remaining_ms integer, meta text?, needs text?

-- @statement holders returns many Holder
-- Shared grants come first, as no other list has them.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
scanned AS NOT MATERIALIZED (
  SELECT share, name FROM ranges CROSS JOIN locks ON shared = 1 AND name >= low AND name < high WHERE NOT :by_holder
  UNION ALL
  SELECT share, name FROM ranges CROSS JOIN locks ON shared = 0 AND name >= low AND name < high WHERE NOT :by_holder
  UNION ALL
  SELECT share, name FROM leases INDEXED BY leases_by_holder WHERE :by_holder AND holder = :holder AND ended IS NULL
  UNION ALL
  SELECT share, name FROM leases INDEXED BY leases_by_holder WHERE :by_holder AND holder = :holder AND ended = 'expired'
  LIMIT :max_scan
),
page AS MATERIALIZED (
  SELECT l.share, l.name FROM scanned s CROSS JOIN lease_statuses l ON l.share = s.share AND l.name = s.name
  WHERE (:holder IS NULL OR l.holder = :holder)
    AND (NOT :by_holder OR EXISTS (SELECT 1 FROM ranges WHERE l.name >= low AND l.name < high))
    -- One that ran out is listed until it is forgotten, or it, a name under it or a directory above it is granted.
    AND (l.ended IS NULL OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name))
    AND (l.status = 'held' OR (:holder IS NOT NULL AND l.status = 'expired' AND NOT l.shared AND NOT l.overtaken AND NOT EXISTS (
      WITH RECURSIVE above (name) AS (
        SELECT l.name
        UNION ALL
        SELECT rtrim(substr(name, 1, length(name) - 1), replace(name, '/', '')) FROM above WHERE name GLOB '*/?*')
      SELECT 1 FROM above CROSS JOIN leases o USING (name) WHERE o.share = 0 AND o.token > l.token)))
  LIMIT :limit + 1
),
found (share, name, last_scanned) AS MATERIALIZED (
  SELECT share, name, false FROM page
  UNION ALL
  SELECT *, true FROM (SELECT * FROM scanned LIMIT (SELECT count(*) <= :limit FROM page) OFFSET :max_scan - 1)
)
SELECT f.last_scanned, l.name AS lease, l.status = 'held' AS is_live, l.shared,
       l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at,
       iif(l.status = 'held', l.expires_at - (SELECT now FROM clock), 0) AS remaining_ms, l.meta,
       (SELECT coalesce(names, '[]') FROM tasks WHERE :by_holder AND lease = l.name AND token = l.token) AS needs
FROM found f CROSS JOIN lease_statuses l ON l.share = f.share AND l.name = f.name
ORDER BY f.last_scanned, lease, l.token;

-- @statement waiting returns many Waiting
-- Each waiter once, under the first of its names that is in range.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
awaited AS (
  SELECT list, min(lease) AS lease
  FROM (SELECT w.lease, w.list FROM ranges r CROSS JOIN wants w ON w.lease >= r.low AND w.lease < r.high LIMIT 2048)
  GROUP BY list
)
SELECT lease, holder, since
FROM (SELECT a.lease, t.id, t.holder, t.since, t.lapses_at FROM awaited a CROSS JOIN waiters t ON t.list = a.list LIMIT 2048)
WHERE lapses_at > (SELECT now FROM clock) AND (:holder IS NULL OR holder = :holder)
ORDER BY id LIMIT :limit + 1;
