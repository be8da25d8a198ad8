-- The front of the queue for one name.
SELECT t.holder, t.principal, t.since
FROM wants w CROSS JOIN waiters t ON t.list = w.list
WHERE w.lease = :lease AND t.lapses_at > (SELECT now FROM clock)
ORDER BY t.id LIMIT 100
