-- Reads one lease, with the front of its queue.

-- @param lease text
-- @row Waiter holder text, principal text, since integer

-- @statement reader returns one Reader
{reader};

-- @statement lease returns optional Lease
WITH found (name, last_scanned) AS (SELECT :lease, 0)
{shown_leases};

-- @statement queue returns many Waiter
SELECT t.holder, t.principal, t.since
FROM wants w CROSS JOIN waiters t ON t.list = w.list
WHERE w.lease = :lease AND t.lapses_at > (SELECT now FROM clock)
ORDER BY t.id LIMIT 100;
