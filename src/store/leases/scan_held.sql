-- As scan_all.sql, but reading no ended lease.
WITH scanned AS NOT MATERIALIZED (
  SELECT l.name, l.holder, l.ended, l.expires_at
  FROM json_each(:ranges) r
  CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= r.value ->> 0 AND l.name < (r.value ->> 1) || x'f5'
  WHERE l.ended IS NULL
  LIMIT :max_scan
)
