-- One row more than a page shows that there is a next one. If the scan gave out
-- before the page filled, its last name is the edge at which to go on.
, page AS MATERIALIZED (
  SELECT name FROM scanned
  WHERE (:holder IS NULL OR holder = :holder)
    AND (:status IS NULL OR :status = coalesce(ended, iif(expires_at > (SELECT now FROM clock), 'held', 'expired')))
  LIMIT :limit + 1
), found (name, edge) AS MATERIALIZED (
  SELECT name, 0 FROM page
  UNION ALL
  SELECT iif((SELECT count(*) FROM page) > :limit, NULL, (SELECT name FROM scanned LIMIT 1 OFFSET :max_scan - 1)), 1
)
