-- The ranges are sorted and disjoint, and CROSS JOIN makes them the outer loop,
-- so names come in order with no sort and the scan can stop early.
WITH scanned AS NOT MATERIALIZED (
  SELECT l.name, l.holder, l.ended, l.expires_at
  FROM json_each(:ranges) r
  CROSS JOIN leases l ON l.name >= r.value ->> 0 AND l.name < (r.value ->> 1) || x'f5'
  LIMIT :max_scan
)
