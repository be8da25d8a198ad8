-- The refusals of an acquire or a claim by name that waiting on would not change. Each statement
-- leaves the first that it finds in `refusal`, where those that choose and those that keep places see it.
-- They do not ask the clock about the key, so no attempt that goes on to be granted can have skipped them.

-- A claim, which passes over the names that it cannot have.
-- @param any flag
-- @param if_token integer?

-- @statement of_names returns optional Refused
WITH ranges AS MATERIALIZED (
  SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT task, name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
faults AS MATERIALIZED (
  SELECT root, r.name != root AND l.ended IS 'completed' AS needs_reopening,
         CASE WHEN r.name = root AND l.ended = 'completed' THEN 'lease_completed'
              WHEN t.status IN ('blocked', 'failed', 'cancelled') THEN 'not_ready'
              -- Its last holder, and one that it is reserved for, need not wait out a task's delay.
              WHEN t.status = 'delayed' AND (t.suspended OR (:if_token IS NULL AND t.due_at > (SELECT now FROM clock)
                   AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.name AND holder = :holder))) THEN 'not_ready'
              WHEN NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE r.name >= value AND r.name < value || x'f5') THEN 'forbidden'
              WHEN l.ended = 'completed' THEN 'not_ready'
              WHEN t.status != 'running' AND (SELECT room FROM queue_room WHERE queue = t.queue) < (
                SELECT count(*) FROM tasks WHERE lease IN (SELECT name FROM ranges WHERE NOT :any OR root = r.root)
                AND +queue = t.queue AND +status != 'running')
                THEN 'not_ready' END AS code
  FROM ranges r LEFT JOIN leases l ON l.share = 0 AND l.name = r.name LEFT JOIN tasks t ON t.lease = r.name AND NOT :shared
  WHERE r.low = r.name AND code IS NOT NULL
),
reasons (code, lease, detail) AS (
  SELECT iif(restore IS NULL, 'moved', 'restoring'), name, NULL
  FROM closed CROSS JOIN ranges WHERE prefix = '' OR (prefix >= low AND prefix < high)
  UNION ALL
  SELECT 'secret_reused', NULL, NULL FROM waiters t CROSS JOIN json_each(t.names) n
  WHERE secret_hash = :secret_hash AND lapses_at > (SELECT now FROM clock)
    AND NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE n.key >= value AND n.key < value || x'f5')
  UNION ALL
  SELECT * FROM (
    SELECT iif(:any AND code = 'lease_completed', 'all_completed', code), root,
           json_object('status', (SELECT status FROM tasks WHERE lease = root),
                       'needs_reopening', root IN (SELECT root FROM faults WHERE needs_reopening))
    FROM faults
    WHERE NOT :any OR code = 'forbidden' OR (SELECT count(DISTINCT root) FROM faults) = (SELECT count(*) FROM json_each(:paths))
    ORDER BY :any AND code != 'forbidden',
             :any AND root IN (SELECT root FROM faults WHERE code = 'lease_completed'))
  LIMIT 1
)
UPDATE refusal SET nonce = :nonce, code = r.code, lease = r.lease, detail = r.detail FROM reasons r
WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
RETURNING code, lease, detail;

-- @statement of_token if resumes returns optional Refused
-- `if_token` speaks for the lease, and for every lease that it needs if it is a task. A later grant
-- of one of them, or of a directory above, shows in that name's token. One below has marked its row.
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS root, n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
  UNION ALL
  SELECT task, name, low, high FROM json_each(:task_names) n CROSS JOIN task_ranges ON task = n.value WHERE name != task
),
reasons AS (
  SELECT root, CASE
    WHEN r.low = r.name AND (l.token IS NULL OR l.token < :if_token) THEN 'unknown_token'
    WHEN l.token > :if_token OR (r.low = r.name AND l.overtaken) THEN 'stale_token'
    WHEN r.low != r.name THEN NULL
    WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked'
    -- Clean-up forgets in order of ending, so while this grant is remembered no later one is missing above.
    WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)
      THEN 'unknown_token' END AS code
  FROM ranges r LEFT JOIN leases l ON l.share = 0 AND l.name = r.low
  WHERE code IS NOT NULL
  ORDER BY NOT (r.low = root AND coalesce(l.token, 0) < :if_token), code != 'stale_token', code LIMIT 1
)
UPDATE refusal SET nonce = :nonce, code = r.code, lease = r.root, detail = NULL FROM reasons r
WHERE nonce IS NOT :nonce
  AND EXISTS (SELECT 1 FROM api_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
RETURNING code, lease, detail;
