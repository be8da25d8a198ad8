-- Marks the lists of waiters that this attempt may go ahead of: those that the caller's own live
-- grants keep waiting, and those behind them. None of them could be served first.

-- @statement mark
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
),
ahead AS MATERIALIZED (
  SELECT DISTINCT w.lease, w.list, w.shared, w.needs, w.ticket
  FROM (SELECT w.* FROM ranges r CROSS JOIN lines w ON w.lease >= r.low AND w.lease < r.high LIMIT 2048) w
  WHERE w.ticket < coalesce((SELECT id FROM waiters WHERE secret_hash = :secret_hash), 9e18)
    AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_by_holder WHERE holder = :holder AND ended IS NULL AND principal = :principal)
    -- A request for a task goes ahead of nobody, so that waiting for a queue's directory stops its tasks.
    AND NOT EXISTS (SELECT 1 FROM json_each(:task_names) n CROSS JOIN tasks ON lease = n.value)
),
blocked AS MATERIALIZED (
  SELECT list FROM (SELECT DISTINCT list, shared, needs, ticket FROM ahead ORDER BY ticket LIMIT 64) a
  WHERE a.needs <= (
    SELECT count(*) FROM waiters t CROSS JOIN json_each(t.names) n WHERE t.id = a.ticket AND EXISTS (
      SELECT 1 FROM json_each(n.value) d WHERE EXISTS (
        SELECT 1 FROM (
          SELECT * FROM leases INDEXED BY leases_by_holder
          WHERE holder = :holder AND ended IS NULL AND principal = :principal AND name >= substr(n.key, 1, d.value)
            AND name < substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') LIMIT 256)
        WHERE expires_at > (SELECT now FROM clock) AND token > (SELECT recovered_token FROM counter) AND NOT (shared AND a.shared))))
),
first AS MATERIALIZED (SELECT * FROM ahead WHERE list IN blocked ORDER BY ticket LIMIT 64)
UPDATE wants SET yields_to = :nonce
WHERE (lease, list) IN (
  SELECT lease, list FROM ahead a
  WHERE list IN blocked
     OR EXISTS (SELECT 1 FROM first b WHERE b.ticket < a.ticket AND NOT (a.shared AND b.shared)
                AND (b.lease = a.lease OR (b.lease GLOB '*/' AND instr(a.lease, b.lease) = 1)))
) AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash);
