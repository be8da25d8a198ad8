-- Release, revoke and fail, with the hand-over.
--
-- `decide` matches the token in the statement that ends the grant, so a late
-- request cannot end a successor's. One reading of the clock settles whether the
-- grant ends as asked or had already expired. Only a revoke needs no secret.

-- @param reserve_ms integer?
-- For a fail: the task is not to be tried again, or how long it is to wait first.
-- @param is_final flag
-- @param retry_ms integer?
-- @row Failure status text, attempt integer
-- `done` is true if this attempt or an earlier one took effect.
-- @row Answer known flag, applied flag, done flag, fault Code?, holder text?, reserved_until integer?

-- @statement decide
WITH {presented}
UPDATE leases AS l
SET ended = iif({is_live}, p.ending, {status}), revoked = iif({is_live}, p.ending, {status}) = 'revoked', nonce = :nonce
FROM presented p
WHERE l.name = {row_name} AND l.token = p.token AND l.ended IS NULL
  AND (p.ending = 'revoked' OR l.secret_hash = p.secret_hash)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
  -- A shared grant can neither finish its lease nor hand it over, and only a task can fail.
  AND (l.shares IS NULL OR (p.ending IN ('released', 'revoked') AND :reserve_for IS NULL))
  AND (p.ending != 'failed' OR EXISTS (SELECT 1 FROM tasks WHERE lease = p.lease AND token = p.token));

-- @statement fail_task if fails
WITH {presented}
UPDATE tasks AS t SET
  was = t.status, nonce = :nonce, last_error = :reason,
  status = iif(:is_final OR t.attempt >= t.max_attempts, 'failed', 'delayed'),
  due_at = (SELECT now FROM clock) + iif(:is_final OR t.attempt >= t.max_attempts, 0, coalesce(:retry_ms, {retry_delay}))
WHERE t.lease IN (SELECT l.name FROM presented p CROSS JOIN leases l ON l.name = p.lease
                  WHERE l.nonce = :nonce AND l.ended = 'failed');

-- @statement revoke_together if revokes returns many Ring
-- A task and the other leases that it needs were granted together, and a revoke of
-- one ends them all. Otherwise the worker would go on renewing its task, unaware.
WITH {presented},
happened AS (
  SELECT DISTINCT 'revoked', l.name, l.token, l.holder, p.principal, l.secret_hash, json_object('reason', :reason)
  FROM presented p CROSS JOIN leases own ON own.name = p.lease
  CROSS JOIN grants g ON g.secret_hash = own.secret_hash CROSS JOIN tasks t ON t.lease = g.lease
  CROSS JOIN json_each(t.names) need CROSS JOIN leases l ON l.name = need.value
  WHERE own.nonce = :nonce AND own.ended = 'revoked' AND t.token = p.token AND t.status = 'running'
    AND p.lease IN (SELECT value FROM json_each(t.names)) AND l.token = p.token AND {is_live}
)
{record};

-- @statement end_together if revokes
{end_recorded};

-- @statement free_needs if has_tasks
{free_needs};

-- @statement reserve if reserves
-- Reserves the lease for its next holder: when this attempt ended the grant, or,
-- once, when the grant had ended first and nothing that overlaps it has been granted
-- since. `revoked` and `given_up` record that once, so a replay rearms nothing.
WITH {presented}
UPDATE leases
SET reserved_for = :reserve_for, reserved_until = (SELECT now FROM clock) + :reserve_ms, reserved_nonce = :nonce,
    revoked = p.ending = 'revoked'
FROM presented p
WHERE leases.name = p.lease AND leases.token = p.token
  AND ((leases.nonce = :nonce AND leases.ended = p.ending)
       OR (NOT leases.revoked AND NOT leases.overtaken
           AND NOT EXISTS (
             WITH wanted (name) AS (SELECT p.lease UNION ALL SELECT char(1) || p.lease), {span}
             SELECT 1 FROM span s
             WHERE iif(s.name > ' ',
                       EXISTS (SELECT 1 FROM leases o WHERE o.name = s.low AND o.token > p.token),
                       EXISTS (SELECT 1 FROM leases o INDEXED BY leases_unended
                               WHERE o.ended IS NULL AND o.name >= s.low AND o.name < s.high)))
           AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
           AND iif(p.ending = 'revoked',
                   leases.ended IN ('expired', 'released', 'failed'),
                   leases.ended = 'expired' AND EXISTS (
                     SELECT 1 FROM grants g
                     WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
                       AND g.given_up IS NULL))));

-- @statement given_up if by_holder
{given_up};

-- @statement events returns many Ring
-- A reservation is an event of its own only when the grant had ended first.
WITH {presented}, {touched}, {ending},
happened AS (
  SELECT * FROM ending
  UNION ALL
  SELECT 'reserved', l.name, l.token, l.holder, p.principal, NULL,
         json_object('reason', :reason, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.reserved_nonce = :nonce AND NOT (l.nonce IS :nonce AND l.ended = p.ending)
)
{record};

-- @statement wake returns many Ring
{wake};

-- @statement move_tasks if has_tasks
{move_tasks};

-- @statement count_tasks if has_tasks returns many Ring
{count_moved};

-- @statement answer returns many Answer
-- The nonce alone is not enough: another request's task may have freed a later grant of the lease.
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known,
       l.token = p.token AND ((l.nonce = :nonce AND l.ended = p.ending) OR l.reserved_nonce = :nonce) AS applied,
       iif(p.ending = 'revoked',
           l.token = p.token AND l.revoked,
           EXISTS (SELECT 1 FROM grants g
                   WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
                     AND g.given_up = p.ending)) AS done,
       coalesce({fault}, iif(l.shares IS NULL, NULL, 'lease_shared')) AS fault,
       l.holder, iif(l.reserved_nonce = :nonce, l.reserved_until, NULL) AS reserved_until
FROM presented p LEFT JOIN leases l ON l.name = {row_name}
ORDER BY p.place;

-- @statement failure if fails returns optional Failure
-- What the fail came to. A replay finds that in the lease's recent history.
WITH {presented}
SELECT coalesce(json_extract(e.detail, '$.status'), t.status) AS status,
       coalesce(json_extract(e.detail, '$.attempt'), t.attempt) AS attempt
FROM presented p CROSS JOIN tasks t ON t.lease = p.lease
LEFT JOIN events e ON e.id = (
  SELECT id FROM (SELECT id, type, token FROM events WHERE lease = p.lease ORDER BY id DESC LIMIT 256)
  WHERE type = 'failed' AND token = p.token)
WHERE t.token IS NOT NULL;
