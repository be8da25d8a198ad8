-- Lists a page of scoped keys.

-- @statement reader returns one Reader
{reader};

-- @statement page returns many Key
WITH scanned AS NOT MATERIALIZED (SELECT * FROM api_keys WHERE name >= :from ORDER BY name LIMIT :max_scan),
page AS MATERIALIZED (SELECT name FROM scanned k WHERE {may_see_key} LIMIT :limit + 1),
found (name, last_scanned) AS (
  SELECT name, false FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET :max_scan - 1)), true
)
SELECT f.last_scanned, id, k.name, role, prefixes, created_at, created_by, expires_at
FROM found f CROSS JOIN api_keys k ON k.name = f.name
ORDER BY k.name, f.last_scanned;
