-- Reasons for a refusal that waiting on would not change.
, bar (code, lease) AS NOT MATERIALIZED (
  SELECT 'lease_completed', l.name
  FROM wanted w CROSS JOIN leases l ON l.name = w.name
  WHERE NOT :any AND l.ended = 'completed'
  UNION ALL
  SELECT 'all_completed', NULL
  WHERE :any AND NOT EXISTS (SELECT 1 FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE l.ended IS NOT 'completed')
  UNION ALL
  SELECT CASE
           WHEN l.token IS NULL OR l.token < :if_token THEN 'unknown_token'
           -- A later grant of this name or one above it shows in that name's
           -- token. A later grant below it has marked this row.
           WHEN l.overtaken OR EXISTS (SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > :if_token)
             THEN 'stale_token'
           WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked'
           -- Clean-up forgets in order of ending, so while this grant is
           -- remembered no later one has dropped out of the test above.
           WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)
             THEN 'unknown_token'
         END AS code,
         w.name
  FROM wanted w LEFT JOIN leases l ON l.name = w.name
  WHERE :if_token IS NOT NULL AND code IS NOT NULL
  UNION ALL
  -- A wait in progress ends with its place, so a caller that has left the queue
  -- is granted nothing, even if the Worker never saw it hang up.
  SELECT 'held', NULL
  WHERE :has_waited AND NOT EXISTS (
    SELECT 1 FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock))
)
