-- Lists a page of the values under one lease, or of the versions of one key.
--
-- A page is bounded as in read_leases.sql, and by bytes too: values past the budget are never
-- loaded, and come back as NULL. Keys start at a space or above, and kept values lie below that.

-- @param lease text
-- @param key text
-- For a list that goes backwards, the position at which the page before it ended.
-- @param before text?

-- @statement forward if is_forward returns many Entry
WITH scanned AS NOT MATERIALIZED (
  SELECT key, octet_length(value) + octet_length(key) + octet_length(holder) AS bytes
  FROM state WHERE lease = :lease AND key >= max(:from, :prefix, ' ') AND key < :prefix || x'f5'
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
SELECT f.last_scanned, s.key AS position, false AS is_kept, s.token, s.seq, s.holder, s.written_at,
       octet_length(s.value) AS size, iif(f.fits, s.value, NULL) AS value
FROM found f CROSS JOIN state s ON s.lease = :lease AND s.key = f.key
ORDER BY f.key, f.last_scanned;

-- @statement backward if is_backward returns many Entry
WITH scanned AS NOT MATERIALIZED (
  SELECT key, octet_length(value) + octet_length(key) + octet_length(holder) AS bytes
  FROM state WHERE lease = :lease AND key >= max(:prefix, ' ')
    AND key < min(coalesce(:before, :prefix || x'f5'), :prefix || x'f5')
  ORDER BY key DESC LIMIT :max_scan
),
page AS MATERIALIZED (
  SELECT key, bytes FROM scanned WHERE bytes IS NOT NULL LIMIT :limit + 1
),
found (key, last_scanned, fits) AS MATERIALIZED (
  SELECT key, 0, sum(bytes) OVER (ORDER BY key DESC) <= :max_bytes FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT key FROM scanned LIMIT 1 OFFSET :max_scan - 1)), 1, 0
)
SELECT f.last_scanned, s.key AS position, false AS is_kept, s.token, s.seq, s.holder, s.written_at,
       octet_length(s.value) AS size, iif(f.fits, s.value, NULL) AS value
FROM found f CROSS JOIN state s ON s.lease = :lease AND s.key = f.key
ORDER BY f.key DESC, f.last_scanned;

-- @statement versions if is_versions returns many Entry
-- keep.sql says where the kept values are. A key has at most 100.
WITH versions AS (
  SELECT rowid AS id, false AS is_kept, printf('%016d%016d', token, seq) AS position, octet_length(value) AS size
  FROM state WHERE lease = :lease AND key = :key
  UNION ALL
  SELECT rowid, true, substr(key, -32), octet_length(value)
  FROM state WHERE lease = :lease AND key > char(1) || :key || char(1) AND key < char(1) || :key || char(2)
),
page AS MATERIALIZED (
  SELECT *, sum(size + 1000) OVER (ORDER BY position DESC) <= :max_bytes AS fits
  FROM versions WHERE size IS NOT NULL AND coalesce(position < :before, true)
  ORDER BY position DESC LIMIT :limit + 1
)
SELECT false AS last_scanned, p.position, p.is_kept, s.token, s.seq, s.holder, s.written_at, p.size,
       iif(p.fits, s.value, NULL) AS value
FROM page p CROSS JOIN state s ON s.rowid = p.id ORDER BY p.position DESC;
