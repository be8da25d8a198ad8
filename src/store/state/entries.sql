-- Lists a page of the values under one lease.

-- @param lease text
-- @param prefix text

-- @statement page returns many Entry
-- A page of entries, bounded as in leases.sql and by bytes too: values past
-- the budget are never loaded, and come back as NULL.
WITH scanned AS NOT MATERIALIZED (
  SELECT key, octet_length(value) + octet_length(key) + octet_length(holder) AS bytes
  FROM state WHERE lease = :lease AND key >= :from AND key < :prefix || x'f5'
  ORDER BY key LIMIT :max_scan
),
page AS MATERIALIZED (
  SELECT key, bytes FROM scanned WHERE bytes IS NOT NULL LIMIT :limit + 1
),
found (key, last_scanned, fits) AS MATERIALIZED (
  SELECT key, 0, sum(bytes) OVER (ORDER BY key) <= :max_bytes FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT key FROM scanned LIMIT 1 OFFSET :max_scan - 1)), 1, 0
)
SELECT f.last_scanned, s.key, s.token, s.seq, s.holder, s.written_at, iif(f.fits, s.value, NULL) AS value
FROM found f CROSS JOIN state s ON s.lease = :lease AND s.key = f.key
ORDER BY f.key, f.last_scanned;
