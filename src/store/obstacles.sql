-- Why an acquire or a claim got nothing, and when it might. It follows the
-- statements of acquire.sql, or runs alone as a waiter's poll. It grants nothing,
-- so whatever it finds, only a new attempt can get the lease.

-- @uses acquire
-- This is the last poll of its call, after which the place lasts for `:linger_ms`.
-- @param is_last flag
-- @param linger_ms integer
-- @param max_conflicts integer
-- @param max_position integer
-- @row Conflict lease text, holder text, shared flag, expires_at integer, meta text?
-- @row Refusal known flag, needs_full_form flag, now integer, final_code Code?, final_lease text?, task_status text?,
--   needs_reopening flag, unsettled flag, is_free flag, reason Reason?, conflicts [Conflict], waiting [Waiting],
--   clears_at integer?, stalled_since integer?, ticket integer?, position integer, first_ticket integer?, roll_called_at integer?
-- @row Outlook due_at integer?, unblocks flag

-- @statement attend if polls
-- A place is written only when the waiter has been called, or its call ends. One
-- that lasts longer than this call asked belongs to a later call with the same secret.
UPDATE waiters SET lapses_at = now + iif(:is_last, :linger_ms, :stay_ms), called_at = NULL
FROM clock
WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > now AND lapses_at <= now + :stay_ms + 1000
  AND (:is_last OR called_at IS NOT NULL OR lapses_at < now + :stay_ms - 1000)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id);

-- @statement refusal returns optional Refusal
-- No row if the secret has a grant that can be answered. For a queue it looks at what could pause it,
-- through a name under it that no task can have.
WITH {callers}, {place}, {favoured}, {final_refusal}, {blocked_by_caller}, {choice}, {free},
needed (name) AS MATERIALIZED (
  SELECT n.value FROM choice c CROSS JOIN json_each(c.names) n WHERE :queue IS NULL
  UNION ALL
  SELECT :queue || char(127) WHERE :queue IS NOT NULL
), {wanted}, {span},
-- The grants and reservations in range, live or not.
found (name, reason, lease, until, blocks) AS MATERIALIZED (
  SELECT ltrim(s.name, char(1)), 'held', l.name, l.expires_at, {grant_in_the_way}
  FROM span s CROSS JOIN leases l ON l.name IN (
    SELECT name FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT :max_scan)
  UNION ALL
  SELECT s.name, 'reserved', l.name, l.reserved_until, {reservation_in_the_way}
  FROM span s CROSS JOIN leases l ON l.name IN (
    SELECT name FROM leases INDEXED BY leases_reserved
    WHERE reserved_for IS NOT NULL AND name >= s.low AND name < s.high LIMIT 256)
  WHERE EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL)
  LIMIT 1024
),
ahead AS MATERIALIZED (
  SELECT s.name, w.lease, w.list, w.roll_called_at, {first_in_line} AS ticket
  FROM span s CROSS JOIN wants w ON (w.lease, w.list) IN (
    SELECT lease, list FROM wants WHERE lease >= s.low AND lease < s.high LIMIT :max_lists)
  WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18) AND {list_in_the_way}
  LIMIT 2048
),
line AS NOT MATERIALIZED (
  SELECT t.id, a.lease, t.holder, t.since, t.lapses_at
  FROM (SELECT list, min(lease) AS lease FROM ahead GROUP BY list) a
  CROSS JOIN waiters t ON t.list = a.list AND t.id < coalesce((SELECT id FROM place), 9e18)
  LIMIT :max_position
),
clearing (at) AS (
  SELECT max(until) FROM (
    SELECT name, until FROM found WHERE blocks
    UNION ALL
    SELECT a.name, min(t.lapses_at, (SELECT now FROM clock) + 10000) FROM ahead a CROSS JOIN waiters t ON t.id = a.ticket)
  GROUP BY name
),
-- For each name that only waiters stand in the way of: since when the first of
-- them could have had it, because it was called or because a deadline passed.
stalled (since) AS (
  SELECT coalesce(
    (SELECT min(called_at) FROM waiters WHERE list = a.list AND id <= a.ticket),
    (SELECT 0 FROM waiters WHERE id = a.ticket AND lapses_at <= (SELECT now FROM clock)),
    nullif(max(a.roll_called_at, (SELECT max(until) FROM found WHERE until <= (SELECT now FROM clock))), a.roll_called_at))
  FROM ahead a WHERE a.name NOT IN (SELECT name FROM found WHERE blocks)
)
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known, {needs_full_form} AS needs_full_form,
       now, f.code AS final_code, f.lease AS final_lease,
       (SELECT t.status FROM needed n CROSS JOIN tasks t ON t.lease = n.name
        WHERE :has_tasks AND t.status != 'completed'
          AND (t.status NOT IN ('ready', 'running') OR (t.lease IN (SELECT value FROM json_each(:names)) AND {needs_completed_lease}))
        ORDER BY t.lease IS NOT f.lease) AS task_status,
       EXISTS (SELECT 1 FROM json_each(:names) n CROSS JOIN tasks t ON t.lease = n.value
               WHERE :has_tasks AND t.lease = coalesce(f.lease, t.lease) AND {needs_completed_lease}) AS needs_reopening,
       -- A task among the names has yet to be brought up to date by settle.sql.
       EXISTS (SELECT 1 FROM needed n CROSS JOIN tasks t ON t.lease = n.name
               WHERE :has_tasks AND iif(t.status = 'blocked',
                 EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_unblocking WHERE queue = t.queue AND unblocks = 1),
                 t.status = 'running' AND t.due_at <= now
                   AND NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = t.lease AND {is_live}))) AS unsettled,
       -- A deadline may have passed since the deciding statement.
       iif(:any OR NOT EXISTS (SELECT 1 FROM found WHERE blocks), EXISTS (SELECT 1 FROM free), false) AS is_free,
       coalesce((SELECT min(reason) FROM found WHERE blocks), (SELECT 'queued' FROM ahead)) AS reason,
       (SELECT json_group_array(json_object(
                 'lease', coalesce(l.shares, l.name), 'holder', iif(c.reason = 'held', l.holder, l.reserved_for),
                 'shared', l.shares IS NOT NULL, 'expires_at', c.until, 'meta', iif(c.reason = 'held', l.meta, NULL)))
        FROM (SELECT DISTINCT reason, lease, until FROM found WHERE blocks ORDER BY reason, lease LIMIT :max_conflicts) c
        CROSS JOIN leases l ON l.name = c.lease) AS conflicts,
       (SELECT json_group_array(json_object('lease', lease, 'holder', holder, 'since', since))
        FROM (SELECT * FROM line WHERE NOT EXISTS (SELECT 1 FROM found WHERE blocks) AND lapses_at > (SELECT now FROM clock)
              ORDER BY id LIMIT 32)) AS waiting,
       (SELECT iif(:any, min(at), max(at)) FROM clearing) AS clears_at,
       (SELECT min(since) FROM stalled) AS stalled_since,
       (SELECT id FROM place) AS ticket,
       iif(EXISTS (SELECT 1 FROM place), (SELECT count(*) FROM line WHERE lapses_at > now), 0) + 1 AS position,
       (SELECT min(ticket) FROM ahead WHERE list = :list) AS first_ticket,
       (SELECT max(roll_called_at) FROM ahead WHERE list = :list) AS roll_called_at
FROM clock LEFT JOIN (SELECT * FROM final_refusal LIMIT 1) f
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash) OR {needs_full_form};

-- @statement counts if from_queue returns optional Queue
SELECT name AS queue, blocked, delayed, ready, running, completed, failed, cancelled FROM queues WHERE name = :queue;

-- @statement outlook if from_queue returns optional Outlook
-- When time alone will next change the queue, and whether completed tasks have yet to unblock others.
SELECT (SELECT min(due_at) FROM (
          SELECT min(due_at) AS due_at FROM tasks WHERE queue = :queue AND status = 'delayed' AND rank = 0
          UNION ALL
          SELECT min(due_at) FROM tasks WHERE queue = :queue AND status = 'running' AND rank = 0)) AS due_at,
       EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_unblocking WHERE queue = :queue AND unblocks = 1) AS unblocks
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash);
