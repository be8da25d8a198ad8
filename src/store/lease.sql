-- Reads one lease, with the front of its queue.

-- @param lease text
-- @row Waiter holder text, principal text, since integer

-- @statement reader returns one Reader
{reader};

-- @statement lease returns optional Lease
WITH found (name, last_scanned) AS (SELECT :lease, 0),
{shown_leases};

-- @statement queue returns many Waiter
SELECT holder, principal, since FROM (
  SELECT t.id, t.holder, t.principal, t.since, t.lapses_at
  FROM (SELECT list FROM wants WHERE lease = :lease LIMIT 2048) w CROSS JOIN waiters t ON t.list = w.list
  LIMIT 10000)
WHERE lapses_at > (SELECT now FROM clock)
ORDER BY id LIMIT 100;
