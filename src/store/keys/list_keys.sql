-- Lists a page of scoped keys.

-- @statement page returns many Key
WITH scanned AS NOT MATERIALIZED (SELECT * FROM api_keys WHERE name >= :from ORDER BY name LIMIT :max_scan),
-- Those that are live, and whose prefixes all lie within the caller's.
page AS MATERIALIZED (
  SELECT name FROM scanned k
  WHERE k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS (
    SELECT 1 FROM json_each(k.prefixes) theirs
    WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))
  LIMIT :limit + 1
),
found (name, last_scanned) AS (
  SELECT name, false FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET :max_scan - 1)), true
)
SELECT f.last_scanned, id, k.name, role, prefixes, created_at, created_by, expires_at
FROM found f CROSS JOIN api_keys k ON k.name = f.name
ORDER BY k.name, f.last_scanned;
