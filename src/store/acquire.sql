-- Acquire and claim, of names or of a queue's tasks, with a place among the waiters.
--
-- `decide` tests every condition and inserts the grants in one statement, under
-- one reading of the clock. D1 runs a batch as one transaction and one
-- transaction at a time, so of two rivals the second sees the first's lease. The
-- statements after it act only on grants that carry this attempt's nonce.
--
-- A request offers choices, and each choice is a set of names. An acquire has one
-- choice, a claim has one for each name, and a queue has one for each ready task.
-- The first `:limit` choices that nothing stands in the way of are granted.
--
-- Two brief forms spare statements. A first attempt by name leaves out those about
-- tasks, replays and giving up a place. And workers that claim from one queue
-- `together` share one set, the first caller getting the first choice and so on.
-- In a case that its form does not cover, `decide` grants nothing, and the full form follows.

-- A claim of any one of `:names`. A claim from `:queue` has no names.
-- @param any flag
-- @param holder text
-- Digests of the names and how they are asked for, and of those with the holder.
-- @param list text
-- @param request text
-- The one caller, or those that claim together. They have one key, and `:holder` is then nobody.
-- @param callers [Caller]
-- @param together flag
-- @param is_brief flag
-- @param if_token integer?
-- @param takeover flag
-- The caller is willing to wait, and an earlier attempt of this call took a place.
-- @param joins flag
-- @param has_waited flag
-- How long the place is to last: the rest of the call, and 10 s.
-- @param stay_ms integer
-- How many lists of waiters to look at for each name.
-- @param max_lists integer
-- @row Joined id integer
-- @row Task lease text, queue text, attempt integer, max_attempts integer, names text?, last_error text?, payload text?

-- @piece grant_in_the_way
-- The grant `l` is live, and is not the caller's own to take over.
({is_live} AND NOT (:takeover AND l.holder = :holder AND l.principal = :principal
                    AND coalesce(l.shares, l.name) IN (SELECT name FROM needed)))

-- @piece reservation_in_the_way
(l.reserved_for != :holder AND l.reserved_until > (SELECT now FROM clock))

-- @piece list_in_the_way
-- Somebody in the list `w` came before the caller, and could be served first. One
-- who waits for the caller's own grant could not, nor could those behind that one.
(NOT (:shared AND w.shared)
 AND {first_in_line} < coalesce((SELECT id FROM place), 9e18)
 AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name)
 AND w.list NOT IN (SELECT list FROM blocked_by_caller)
 AND NOT EXISTS (
   SELECT 1 FROM (SELECT * FROM blocked_by_caller LIMIT 16) b
   WHERE b.ticket < {first_in_line} AND NOT (b.shared AND w.shared)
     AND (EXISTS (SELECT 1 FROM wants WHERE lease = w.lease AND list = b.list)
          OR (substr(b.lease, -1) = '/' AND w.lease > b.lease AND w.lease < b.lease || x'f5'))))

-- @piece is_early
-- The task `t` is delayed. Its last holder, and one it is reserved for, need not wait for that.
(t.status = 'delayed' AND t.due_at > (SELECT now FROM clock) AND :if_token IS NULL
 AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease))

-- @piece needs_completed_lease
-- The task `t` cannot be granted until one of its leases is reopened.
EXISTS (SELECT 1 FROM json_each(t.names) need CROSS JOIN leases o ON o.name = need.value WHERE o.ended = 'completed')

-- @piece closed_name
-- The names asked for, or needed by their tasks, that overlap a closed prefix.
SELECT iif(c.restore IS NULL, 'moved', 'restoring'), coalesce(need.value, n.value, :queue) AS name
FROM closed c LEFT JOIN json_each(:names) n LEFT JOIN tasks t ON t.lease = n.value LEFT JOIN json_each(t.names) need
WHERE (name >= c.prefix AND name < c.prefix || x'f5')
   OR (:queue IS NULL AND substr(name, -1) = '/' AND c.prefix > name AND c.prefix < name || x'f5')

-- @piece is_withdrawn
-- The caller `c` has stopped waiting for a task.
EXISTS (SELECT 1 FROM withdrawals
        WHERE secret_hash = c.secret_hash AND key_id = :key_id AND lapses_at > (SELECT now FROM clock))

-- @piece needs_full_form
(:is_brief AND (
  EXISTS (SELECT 1 FROM json_each(:names) n CROSS JOIN tasks t ON t.lease = n.value)
  OR EXISTS (SELECT 1 FROM callers c
             WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = c.secret_hash)
                OR (:together AND {is_withdrawn})
                OR EXISTS (SELECT 1 FROM grants p CROSS JOIN leases l ON l.name = {row_name}
                           WHERE p.secret_hash = c.secret_hash AND l.ended IS NULL AND NOT {is_live}))))

-- @statement decide
WITH
callers AS NOT MATERIALIZED (
  SELECT key AS number, value ->> 'secret_hash' AS secret_hash, value ->> 'request' AS request,
         value ->> 'holder' AS holder, value ->> 'ttl_ms' AS ttl_ms, value ->> 'meta' AS meta
  FROM json_each(:callers)
),
-- The caller's place among the waiters, if it has one.
place AS NOT MATERIALIZED (
  SELECT id FROM waiters
  WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
),
-- The leases on which the caller goes ahead of the waiters: reserved for it, or its own to take over.
favoured AS NOT MATERIALIZED (
  SELECT name FROM leases l
  WHERE (reserved_for = :holder AND reserved_until > (SELECT now FROM clock))
     OR (:takeover AND holder = :holder AND principal = :principal AND {is_live})
),
-- Reasons for a refusal that waiting on would not change.
final_refusal (code, lease) AS NOT MATERIALIZED (
  -- D1 allows only five terms in a row.
  SELECT * FROM (
    {closed_name}
    UNION ALL
    SELECT 'secret_reused', NULL FROM (SELECT :secret_hash AS secret_hash) c
    WHERE (:queue IS NOT NULL AND {is_withdrawn})
       OR EXISTS (SELECT 1 FROM waiters t
                  WHERE t.secret_hash = c.secret_hash AND t.lapses_at > (SELECT now FROM clock) AND NOT {may_see_place}))
  UNION ALL
  SELECT CASE WHEN l.ended = 'completed' THEN 'lease_completed'
              WHEN t.status IN ('blocked', 'failed', 'cancelled') OR {is_early} THEN 'not_ready'
              WHEN EXISTS (SELECT 1 FROM json_each(t.names) need WHERE NOT EXISTS (
                SELECT 1 FROM json_each(:scope) s WHERE need.value >= s.value AND need.value < s.value || x'f5'))
                THEN 'forbidden'
              WHEN {needs_completed_lease} THEN 'not_ready' END AS code,
         n.value
  FROM json_each(:names) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value AND NOT :shared
  -- A claim passes over names that it cannot have, unless the key's scope is why.
  WHERE (NOT :any OR :scope != '[""]') AND iif(:any, code = 'forbidden', code IS NOT NULL)
  UNION ALL
  SELECT 'all_completed', NULL
  WHERE :any AND NOT EXISTS (SELECT 1 FROM json_each(:names) n LEFT JOIN leases l ON l.name = n.value
                             WHERE l.ended IS NOT 'completed')
  UNION ALL
  SELECT CASE WHEN l.token IS NULL OR l.token < :if_token THEN 'unknown_token'
              -- A later grant of this name or one above it shows in that name's
              -- token. A later grant below it has marked this row.
              WHEN l.overtaken OR EXISTS (
                WITH wanted (name) AS (SELECT value FROM json_each(:names)), {span}
                SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > :if_token) THEN 'stale_token'
              WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked'
              -- Clean-up forgets in order of ending, so while this grant is
              -- remembered no later one has dropped out of the test above.
              WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)
                THEN 'unknown_token' END AS code,
         n.value
  FROM json_each(:names) n LEFT JOIN leases l ON l.name = n.value
  WHERE :if_token IS NOT NULL AND code IS NOT NULL
  UNION ALL
  -- A wait in progress ends with its place, so a caller that has left the queue
  -- is granted nothing, even if the Worker never saw it hang up.
  SELECT 'held', NULL WHERE :has_waited AND NOT EXISTS (SELECT 1 FROM place)
),
-- The lists of waiters that the caller's own live grants keep waiting, earliest first.
blocked_by_caller AS MATERIALIZED (
  WITH wanted (name) AS (
    SELECT coalesce(l.shares, l.name)
    FROM (SELECT * FROM leases INDEXED BY leases_by_holder WHERE holder = :holder AND ended IS NULL LIMIT 1024) l
    WHERE l.principal = :principal AND {is_live}
  ), {span},
  held AS (
    SELECT low, high, max(EXISTS (SELECT 1 FROM leases l WHERE l.name = s.name AND {is_live})) AS is_exclusive
    FROM (SELECT * FROM span LIMIT 8192) s GROUP BY low, high
  )
  SELECT w.list, w.shared, min(w.lease) AS lease, {first_in_line} AS ticket
  FROM (SELECT w.*, h.is_exclusive FROM held h CROSS JOIN wants w ON w.lease >= h.low AND w.lease < h.high LIMIT 2048) w
  WHERE w.is_exclusive OR NOT w.shared
  GROUP BY w.list HAVING count(DISTINCT w.lease) >= w.needs AND ticket IS NOT NULL
  ORDER BY ticket LIMIT 2048
),
-- The choices, best first, as JSON arrays of names. A task brings the other leases that it needs.
choice (names) AS (
  SELECT (SELECT json_group_array(DISTINCT coalesce(need.value, n.value))
          FROM json_each(:names) n LEFT JOIN tasks t ON t.lease = n.value AND NOT :shared LEFT JOIN json_each(t.names) need)
  WHERE NOT :any AND :queue IS NULL
  UNION ALL
  SELECT * FROM (
    SELECT coalesce(t.names, json_array(n.value))
    FROM json_each(:names) n LEFT JOIN leases l ON l.name = n.value LEFT JOIN tasks t ON t.lease = n.value
    WHERE :any
    ORDER BY (l.reserved_for = :holder AND l.reserved_until > (SELECT now FROM clock)) IS NOT true, l.token NULLS FIRST, n.key
    LIMIT 256)
  UNION ALL
  SELECT * FROM (
    SELECT coalesce(t.names, json_array(t.lease))
    FROM (SELECT * FROM leases INDEXED BY leases_reserved
          WHERE reserved_for IS NOT NULL AND name > :queue AND name < :queue || x'f5' LIMIT 256) l
    CROSS JOIN tasks t ON t.lease = l.name
    WHERE l.reserved_for = :holder AND l.reserved_until > (SELECT now FROM clock) AND t.queue = :queue
    ORDER BY t.priority DESC, t.due_at, t.id LIMIT 256)
  UNION ALL
  SELECT * FROM (
    SELECT coalesce(t.names, json_array(t.lease)) FROM tasks t INDEXED BY tasks_in_order
    WHERE t.queue = :queue AND t.status = 'ready' AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = t.lease)
    ORDER BY t.rank, t.due_at, t.id LIMIT :limit + iif(:together, 0, 64))
  LIMIT 512
),
-- The first choices that nothing stands in the way of. A range that holds more
-- than `:max_scan` rows counts as taken unread, until tidy.sql has thinned it out.
free (names) AS (
  SELECT c.names FROM choice c
  WHERE NOT EXISTS (
    WITH needed (name) AS NOT MATERIALIZED (SELECT value FROM json_each(c.names)), {wanted}, {span}
    SELECT 1 FROM span s
    WHERE ((s.name < ' ' OR s.high > s.low || x'02')
           AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended
                       WHERE ended IS NULL AND name >= s.low AND name < s.high LIMIT 1 OFFSET :max_scan))
       OR EXISTS (SELECT 1 FROM leases l INDEXED BY leases_unended
                  WHERE l.ended IS NULL AND l.name >= s.low AND l.name < s.high AND {grant_in_the_way})
       OR (EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL)
           AND (EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved
                        WHERE reserved_for IS NOT NULL AND name >= s.low AND name < s.high LIMIT 1 OFFSET 256)
                OR EXISTS (SELECT 1 FROM leases l INDEXED BY leases_reserved
                           WHERE l.reserved_for IS NOT NULL AND l.name >= s.low AND l.name < s.high
                             AND {reservation_in_the_way})))
       OR ((SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18)
           AND EXISTS (SELECT 1 FROM (SELECT * FROM wants WHERE lease >= s.low AND lease < s.high LIMIT :max_lists) w
                       WHERE {list_in_the_way}))
       -- A queue's task may need a lease that has moved, although the queue has not.
       OR (:queue IS NOT NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix >= s.low AND prefix < s.high))
       OR (s.low = s.name AND s.name > ' '
           AND (EXISTS (SELECT 1 FROM leases WHERE name = s.name AND ended = 'completed')
                OR (json_array_length(c.names) > 1
                    AND NOT EXISTS (SELECT 1 FROM json_each(:scope) WHERE s.name >= value AND s.name < value || x'f5'))
                -- A running task whose grant is dead must first be charged for that attempt.
                OR EXISTS (SELECT 1 FROM tasks t WHERE t.lease = s.name AND NOT :shared
                           AND (t.status NOT IN ('ready', 'delayed', 'running') OR {is_early}
                                OR (t.status = 'running'
                                    AND NOT EXISTS (SELECT 1 FROM leases l WHERE l.name = t.lease AND {is_live}))))))
  )
  LIMIT :limit
),
-- Their names. `total` rises with each choice, and keeps a claim of many tasks to 256 names.
member AS MATERIALIZED (
  SELECT f.number, f.total, n.key AS position, n.value AS name
  FROM (SELECT names, count(*) OVER so_far - 1 AS number, sum(json_array_length(names)) OVER so_far AS total
        FROM free WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) f
  CROSS JOIN json_each(f.names) n
  WHERE :limit = 1 OR f.total <= 256
),
-- Of two tasks whose leases overlap, the later one is left for another claim.
clash (total) AS (
  SELECT max(a.total, b.total) FROM member a CROSS JOIN member b
  WHERE :limit > 1 AND a.position > 0 AND a.total != b.total
    AND (a.name = b.name
         OR (substr(a.name, -1) = '/' AND b.name > a.name AND b.name < a.name || x'f5')
         OR (substr(b.name, -1) = '/' AND a.name > b.name AND a.name < b.name || x'f5'))
)
INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce)
SELECT c.secret_hash, m.name,
       -- The clock is a floor, so that a restored counter cannot reissue a token.
       (SELECT max(last_token + 1, now * 1000) FROM counter, clock) + c.number,
       c.holder, c.request, (SELECT now FROM clock), :nonce
FROM callers c CROSS JOIN member m ON NOT :together OR m.number = c.number
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM callers CROSS JOIN grants USING (secret_hash))
  AND NOT EXISTS (SELECT 1 FROM final_refusal)
  AND (:limit = 1 OR m.total NOT IN clash)
  AND NOT {needs_full_form}
  -- Who is asking matters only if a task is reserved or has to be passed over.
  AND (NOT :together OR (
    NOT EXISTS (SELECT 1 FROM clash)
    AND NOT EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved
                    WHERE reserved_for IS NOT NULL AND name > :queue AND name < :queue || x'f5')
    AND (SELECT count(*) FROM member WHERE position = 0)
        = (SELECT count(*) FROM (SELECT 1 FROM tasks WHERE queue = :queue AND status = 'ready' LIMIT :limit))));

-- @statement expire_replayed if is_full
-- Makes the expiry final when a repeated request is refused for it.
UPDATE leases AS l SET ended = {status}, revoked = {status} = 'revoked', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM grants p CROSS JOIN leases l ON l.name = {row_name}
  WHERE p.secret_hash = :secret_hash AND p.request = :request AND p.nonce != :nonce
    AND l.token = p.token AND l.ended IS NULL AND NOT {is_live}
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
);

-- @statement events returns many Ring
-- Runs while the leases' rows still describe the old grants, whose ends precede
-- the new grant in the history. `decide` found each of them dead, or the caller's to take over.
WITH {callers},
granted AS NOT MATERIALIZED (
  SELECT g.*, c.ttl_ms, c.meta FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash WHERE g.nonce = :nonce
),
needed (name) AS NOT MATERIALIZED (SELECT lease FROM granted), {wanted}, {span},
displaced AS (
  SELECT DISTINCT coalesce(l.shares, l.name) AS lease, l.token, l.holder, l.principal, l.secret_hash, l.expires_at,
         l.expires_at > (SELECT acquired_at FROM granted) AS is_revoked
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL
  UNION ALL
  -- No shared grant is in the way of another, so a shared takeover must look for the caller's own.
  SELECT shares, token, holder, principal, secret_hash, expires_at, expires_at > (SELECT acquired_at FROM granted)
  FROM (SELECT * FROM leases INDEXED BY leases_by_holder
        WHERE :shared AND :takeover AND holder = :holder AND ended IS NULL LIMIT 10000)
  WHERE principal = :principal AND shares IN (SELECT name FROM needed)
),
happened AS (
  SELECT l.ended, p.lease, l.token, l.holder, l.principal, l.secret_hash,
         iif(l.revoked, json_object('reason', 'recover'), json_object('expires_at', l.expires_at))
  FROM grants p CROSS JOIN leases l ON l.name = {row_name}
  WHERE p.secret_hash = :secret_hash AND p.nonce != :nonce AND l.nonce = :nonce
  UNION ALL
  SELECT iif(is_revoked, 'revoked', 'expired'), lease, token, holder, principal, secret_hash,
         iif(is_revoked, json_object('reason', iif(token > (SELECT recovered_token FROM counter), 'takeover', 'recover')),
             json_object('expires_at', expires_at))
  FROM displaced
  UNION ALL
  SELECT 'acquired', lease, token, holder, :principal, NULL,
         json_object('expires_at', acquired_at + ttl_ms, 'mode', iif(:shared, 'shared', NULL))
  FROM granted
)
{record};

-- @statement displace
-- Ends the displaced grants for good. An exclusive grant also marks them, and the
-- directories above it, as overtaken, for if_token. Its own rows are about to be replaced.
WITH {callers}, {granted}, {recorded}, wanted (name) AS (SELECT lease FROM granted WHERE NOT :shared), {span},
marked (name, type) AS (
  SELECT {row_name}, p.type FROM recorded p WHERE p.type != 'acquired'
  UNION ALL
  SELECT l.name, NULL FROM span s CROSS JOIN leases l ON l.name = s.low WHERE s.low != s.name AND NOT l.overtaken
)
UPDATE leases SET ended = coalesce(ended, m.type), revoked = revoked OR m.type IS 'revoked', overtaken = overtaken OR NOT :shared
FROM (SELECT name, max(type) AS type FROM marked WHERE EXISTS (SELECT 1 FROM granted) GROUP BY name) m
WHERE leases.name = m.name AND (:shared OR m.name NOT IN (SELECT lease FROM granted));

-- @statement install
-- Makes each exclusive grant the latest of its lease, and gives each shared one a row of its own.
WITH {callers}, {granted}
INSERT INTO leases (name, shares, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, meta, previous)
SELECT iif(:shared, char(1) || g.lease || char(1) || g.token, g.lease), iif(:shared, g.lease, NULL),
       g.token, g.secret_hash, g.holder, :principal, g.ttl_ms, g.acquired_at, g.acquired_at + g.ttl_ms, g.meta,
       (SELECT json_object('holder', holder, 'token', token,
                           'ended', coalesce(ended, iif(expires_at > g.acquired_at, 'revoked', 'expired')))
        FROM leases WHERE name = g.lease)
FROM granted g WHERE true
ON CONFLICT (name) DO UPDATE SET
  token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder,
  principal = excluded.principal, ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at,
  expires_at = excluded.expires_at, meta = excluded.meta, previous = excluded.previous,
  ended = NULL, revoked = 0, reopened = 0, overtaken = 0, reserved_for = NULL, reserved_until = NULL;

-- @statement raise_counter
WITH {callers}, {granted}
UPDATE counter SET last_token = g.token FROM (SELECT max(token) AS token FROM granted) g WHERE g.token IS NOT NULL;

-- @statement move_tasks if has_tasks
{move_tasks};

-- @statement count_tasks if has_tasks returns many Ring
{count_moved};

-- @statement call_next if departs returns many Ring
-- The caller gives up its place once it has been served, can never be served, has
-- lapsed, or asks for something else. Then it is the turn of those behind.
WITH {place}, {favoured}, {final_refusal},
departing AS NOT MATERIALIZED (
  SELECT id, names FROM waiters t
  WHERE secret_hash = :secret_hash
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
    AND (lapses_at <= (SELECT now FROM clock)
         OR ({may_see_place}
             AND (request != :request
                  OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
                  OR EXISTS (SELECT 1 FROM final_refusal))))
),
changed (name) AS (SELECT n.key FROM departing d CROSS JOIN json_each(d.names) n),
{call_next};

-- @statement dequeue if departs
WITH {place}, {favoured}, {final_refusal}, {departing}
DELETE FROM waiters WHERE id IN (SELECT id FROM departing);

-- @statement enqueue if queues returns optional Joined
-- Takes the last place in the queue, or keeps the caller's. One number orders a
-- request on all its leases, so waiters cannot form a cycle. The clock keeps
-- numbers from being reused, which would ring the wrong waiter. `names` is an
-- object, which is how the previous release reads it.
WITH {callers}, {place}, {favoured}, {final_refusal}
INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names)
SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000),
       :secret_hash, :request, :list, :holder, :principal, now, now + :stay_ms,
       (SELECT json_group_object(value, json_array(length(value))) FROM json_each(:names))
FROM clock
WHERE (:joins OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash))
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM final_refusal)
  AND NOT {needs_full_form}
ON CONFLICT (secret_hash) DO UPDATE SET
  lapses_at = iif(:has_waited, max(lapses_at, excluded.lapses_at), excluded.lapses_at), called_at = NULL
WHERE NOT :has_waited OR called_at IS NOT NULL OR lapses_at < excluded.lapses_at - 1000
RETURNING id;

-- @statement want if first_wait
-- Lists the leases that a waiter wants, unless another waiter already has.
-- Clean-up leaves the list alone while anyone waits on it.
INSERT INTO wants (lease, list, shared, needs)
SELECT value, :list, :shared, iif(:any, json_array_length(:names), 1) FROM json_each(:names)
WHERE EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash AND list = :list)
ON CONFLICT DO NOTHING;

-- @statement idle if idles
-- A worker takes no place, since any task will do. It only asks for the bell to be rung.
INSERT INTO idle_queues (name, lapses_at)
SELECT :queue, now + :stay_ms FROM clock
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
ON CONFLICT (name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lapses_at < excluded.lapses_at - 10000;

-- @statement answer returns many Granted
-- What each secret has acquired, by this attempt or an earlier one.
WITH {callers}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known,
       p.nonce = :nonce AS applied, p.request = c.request AS same_request,
       p.lease, p.token, {fault} AS fault, l.shares IS NOT NULL AS shared,
       l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous
FROM callers c CROSS JOIN grants p ON p.secret_hash = c.secret_hash LEFT JOIN leases l ON l.name = {row_name};

-- @statement tasks if has_tasks returns many Task
WITH {callers}
SELECT t.lease, t.queue, t.attempt, t.max_attempts, t.names, t.last_error, t.payload
FROM callers c CROSS JOIN grants g ON g.secret_hash = c.secret_hash CROSS JOIN tasks t ON t.lease = g.lease
WHERE t.token = g.token
ORDER BY t.priority DESC, t.id;
