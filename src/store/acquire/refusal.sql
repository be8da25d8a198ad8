-- Why nothing was granted. No row if the secret has a grant.
, conflict AS (
  SELECT DISTINCT reason, lease, until FROM blocker WHERE lease IS NOT NULL ORDER BY reason, lease LIMIT :max_conflicts
), clearing AS (
  SELECT max(until) AS at FROM blocker GROUP BY name
)
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known, now,
       (SELECT code FROM bar) AS bar, (SELECT lease FROM bar) AS barred_lease,
       -- NULL if a deadline has passed since the deciding statement, and the request would now succeed.
       (SELECT reason FROM blocker WHERE NOT (:any AND EXISTS (SELECT 1 FROM free))
        ORDER BY reason != 'held', reason != 'reserved' LIMIT 1) AS reason,
       (SELECT json_group_array(json_object(
                 'lease', c.lease,
                 'holder', iif(c.reason = 'held', l.holder, l.reserved_for),
                 'expires_at', c.until,
                 'meta', iif(c.reason = 'held', l.meta, NULL)))
        FROM conflict c CROSS JOIN leases l ON l.name = c.lease) AS conflicts,
       (SELECT iif(:any, min(at), max(at)) FROM clearing) AS clears_at,
       (SELECT id FROM place) AS ticket,
       (SELECT count(*) + 1 FROM waiters
        WHERE (SELECT min(id) FROM waiters) < (SELECT id FROM place)
          AND list IN (SELECT w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high)
          AND id < (SELECT id FROM place) AND lapses_at > now) AS position
FROM clock
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
