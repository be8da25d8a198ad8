-- A lease as reads show it, for each name that was `found`.
SELECT f.edge, l.name AS lease,
       coalesce(l.ended, iif(l.expires_at > now, 'held', 'expired')) AS status,
       l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at,
       iif(l.ended IS NULL, max(0, l.expires_at - now), 0) AS remaining_ms, l.meta,
       iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for,
       iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until,
       (SELECT count(*) FROM wants w CROSS JOIN waiters t ON t.list = w.list
        WHERE w.lease = l.name AND t.lapses_at > now) AS waiters
FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN found f CROSS JOIN leases l ON l.name = f.name
ORDER BY l.name, f.edge
