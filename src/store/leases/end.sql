-- Release, revoke, fail and suspend.
--
-- `decide` matches the token in the statement that records the end, so a late request cannot
-- end a successor's grant. One reading of the clock settles whether the grant ends as asked or
-- had already expired. Whatever is tied to it ends with it. Only a revoke needs no secret.
-- apply_ends.sql follows.

-- @param reason text?
-- @param reserve_for text?
-- @param reserve_ms integer?
-- For a fail: the task is not to be tried again, or how long it is to wait first.
-- @param is_final flag
-- @param retry_ms integer?

-- @statement decide returns many Ring
WITH presented AS NOT MATERIALIZED (
  SELECT value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease,
         value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
),
own AS MATERIALIZED (
  SELECT p.*, l.share, l.status = 'held' AS is_live,
         CASE p.ending
           WHEN 'failed' THEN (SELECT json_object('error', :reason, 'attempt', attempt,
                                                  'status', iif(:is_final OR attempt >= max_attempts, 'failed', 'delayed'))
                               FROM tasks WHERE lease = p.lease AND token = p.token)
           WHEN 'suspended' THEN (SELECT '{}' FROM tasks WHERE lease = p.lease AND token = p.token
                                  AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce))
           ELSE json_object('reason', :reason, 'reserved_for', :reserve_for,
                            'reserved_until', CAST((SELECT now FROM clock) + :reserve_ms AS INTEGER)) END AS detail
  FROM presented p CROSS JOIN lease_statuses l ON l.share IN (0, p.token) AND l.name = p.lease
  WHERE l.token = p.token AND l.ended IS NULL AND (p.ending = 'revoked' OR l.secret_hash = p.secret_hash)
    AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id)
    -- A shared grant can neither finish its lease nor hand it over, and only a task can fail or be suspended.
    AND (NOT l.shared OR (p.ending IN ('released', 'revoked') AND :reserve_for IS NULL)) AND detail IS NOT NULL
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), iif(t.name = o.lease OR o.ending = 'revoked', o.ending, 'released') AS type,
       t.name, t.token, t.holder, o.principal, t.secret_hash,
       iif(t.name = o.lease, o.detail, json_object('reason', iif(o.ending = 'revoked', :reason, NULL)))
FROM own o CROSS JOIN tied_locks t ON t.share = o.share AND t.via = o.lease
WHERE o.is_live AND (t.name = o.lease OR (t.name, t.token) NOT IN (SELECT lease, token FROM own))
GROUP BY t.name, t.token
UNION ALL
SELECT DISTINCT :nonce, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail
FROM own o CROSS JOIN dead_locks d ON d.share = o.share AND d.via = o.lease
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, NULL AS queue, NULL AS workers;

-- @statement fail_task if fails
-- The delay doubles with each attempt, up to an hour.
UPDATE tasks SET was = status, nonce = :nonce, in_bulk = false, last_error = :reason, status = e.outcome,
  resumes = resumes OR (e.outcome = 'failed' AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = e.lease)),
  due_at = e.at + iif(e.outcome = 'failed', 0, coalesce(:retry_ms, min(retry_ms << min(attempt - 1, 20), max(retry_ms, 3600000))))
FROM (SELECT at, lease, json_extract(detail, '$.status') AS outcome FROM events
      WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND type = 'failed') e
WHERE tasks.lease = e.lease;
