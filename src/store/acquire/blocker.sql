-- The caller's place in the queue, if it has one.
, place AS NOT MATERIALIZED (
  SELECT id FROM waiters
  WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
-- The leases on which the caller goes ahead of the queue: reserved for it, or
-- its own to take over.
), favoured AS NOT MATERIALIZED (
  SELECT name FROM leases
  WHERE (reserved_for = :holder AND reserved_until > (SELECT now FROM clock))
     OR (:takeover AND holder = :holder AND principal = :principal
         AND ended IS NULL AND expires_at > (SELECT now FROM clock))
-- What stands in the way of each wanted name, and until when at least. The
-- partial indexes keep ended leases out of a directory's range, and the last two
-- kinds cost nothing while there is no reservation, or no earlier waiter.
), blocker (name, reason, lease, until) AS MATERIALIZED (
  SELECT s.name, 'held', l.name, l.expires_at
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)
    AND NOT (:takeover AND l.name IN (SELECT name FROM wanted) AND EXISTS (SELECT 1 FROM favoured WHERE name = l.name))
  UNION ALL
  SELECT s.name, 'reserved', l.name, l.reserved_until
  FROM span s CROSS JOIN leases l INDEXED BY leases_reserved ON l.name >= s.low AND l.name < s.high
  WHERE (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL)
    AND l.reserved_for IS NOT NULL AND l.reserved_for != :holder AND l.reserved_until > (SELECT now FROM clock)
  UNION ALL
  SELECT s.name, 'queued', NULL,
         (SELECT lapses_at FROM waiters
          WHERE list = w.list AND id < coalesce((SELECT id FROM place), 9e18) AND lapses_at > (SELECT now FROM clock)
          ORDER BY id DESC LIMIT 1) AS until
  FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high
  WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18)
    AND until IS NOT NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name)
-- The wanted names that nothing stands in the way of.
), free AS NOT MATERIALIZED (
  SELECT w.name, w.place, l.token AS last_granted
  FROM wanted w LEFT JOIN leases l ON l.name = w.name
  WHERE w.name NOT IN (SELECT name FROM blocker) AND l.ended IS NOT 'completed'
)
