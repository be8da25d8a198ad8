-- Lists a page of leases, looking through a bounded number of rows.

-- @param status text?
-- @param holder text?

-- @statement reader returns one Reader
{reader};

-- @statement any if any_status returns many Lease
-- The ranges are sorted and disjoint, and CROSS JOIN makes them the outer loop,
-- so names come in order with no sort and the scan can stop early.
WITH {ranges},
scanned AS NOT MATERIALIZED (
  SELECT l.name, l.holder, l.ended, l.expires_at, l.token
  FROM ranges r
  CROSS JOIN leases l ON l.name >= r.low AND l.name < r.high
  LIMIT :max_scan
),
-- One row more than a page shows that there is a next one. If the scan gave out
-- before the page filled, its last name is where to go on.
page AS MATERIALIZED (
  SELECT name FROM scanned l
  WHERE (:holder IS NULL OR holder = :holder)
    AND (:status IS NULL OR :status = {status})
  LIMIT :limit + 1
),
found (name, last_scanned) AS (
  SELECT name, 0 FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET :max_scan - 1)), 1
),
{shown_leases};

-- @statement held if only_held returns many Lease
-- The same, reading no ended lease.
WITH {ranges},
scanned AS NOT MATERIALIZED (
  SELECT l.name, l.holder, l.ended, l.expires_at, l.token
  FROM ranges r
  CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.low AND l.name < r.high
  WHERE l.ended IS NULL
  LIMIT :max_scan
), {page}, {found},
{shown_leases};
