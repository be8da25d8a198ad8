-- The caller's place in the queue, if it has one.
, place AS MATERIALIZED (
  SELECT id FROM waiters
  WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
-- Wanted names on which the caller goes ahead of the queue: reserved for it,
-- or its own to take over.
), favoured AS MATERIALIZED (
  SELECT l.name
  FROM wanted w CROSS JOIN leases l ON l.name = w.name
  WHERE (l.reserved_for = :holder AND l.reserved_until > (SELECT now FROM clock))
     OR (:takeover AND l.holder = :holder AND l.principal = :principal
         AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock))
-- What stands in the way of each wanted name, and until when at least. The
-- partial indexes keep ended leases out of a directory's range.
), blocker (name, reason, lease, until) AS MATERIALIZED (
  SELECT s.name, 'held', l.name, l.expires_at
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.name NOT IN favoured
  UNION ALL
  SELECT s.name, 'reserved', l.name, l.reserved_until
  FROM span s CROSS JOIN leases l INDEXED BY leases_reserved ON l.name >= s.low AND l.name < s.high
  WHERE l.reserved_for IS NOT NULL AND l.reserved_for != :holder AND l.reserved_until > (SELECT now FROM clock)
  UNION ALL
  SELECT s.name, 'queued', NULL,
         (SELECT lapses_at FROM waiters
          WHERE list = w.list AND id < coalesce((SELECT id FROM place), 9e18) AND lapses_at > (SELECT now FROM clock)
          ORDER BY id DESC LIMIT 1) AS until
  FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high
  WHERE until IS NOT NULL AND s.name NOT IN favoured
)
