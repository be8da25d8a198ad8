-- Acquire and claim, with their place in the queue.
--
-- `decide` tests every condition and inserts the grant in one statement, under
-- one reading of the clock. D1 runs a batch as one transaction and one
-- transaction at a time, so of two rivals the second sees the first's lease. The
-- statements after it act only on grants that carry this attempt's nonce.

-- A claim: any one of the names will do.
-- @param any flag
-- @param holder text
-- @param secret_hash text
-- Digests of the names, and of the names with the holder and the kind of request.
-- @param list text
-- @param request text
-- @param ttl_ms integer
-- @param meta text?
-- @param if_token integer?
-- @param takeover flag
-- The caller is willing to wait, and an earlier attempt of this call took a place.
-- @param joins flag
-- @param has_waited flag
-- @param lapse_ms integer
-- @param max_conflicts integer
-- @row Conflict lease text, holder text, expires_at integer, meta text?
-- @row Refusal known flag, now integer, final_code Code?, final_lease text?, reason Reason?, conflicts [Conflict],
--   clears_at integer?, ticket integer?, position integer

-- @statement decide
WITH {wanted}, {span},
-- Reasons for a refusal that waiting on would not change.
final_refusal (code, lease) AS NOT MATERIALIZED (
  SELECT 'lease_completed', l.name
  FROM wanted w CROSS JOIN leases l ON l.name = w.name
  WHERE NOT :any AND l.ended = 'completed'
  UNION ALL
  SELECT 'all_completed', NULL
  WHERE :any AND NOT EXISTS (SELECT 1 FROM wanted w LEFT JOIN leases l ON l.name = w.name WHERE l.ended IS NOT 'completed')
  UNION ALL
  SELECT CASE
           WHEN l.token IS NULL OR l.token < :if_token THEN 'unknown_token'
           -- A later grant of this name or one above it shows in that name's
           -- token. A later grant below it has marked this row.
           WHEN l.overtaken OR EXISTS (SELECT 1 FROM span s CROSS JOIN leases o ON o.name = s.low WHERE o.token > :if_token)
             THEN 'stale_token'
           WHEN l.revoked OR l.token <= (SELECT recovered_token FROM counter) THEN 'lease_revoked'
           -- Clean-up forgets in order of ending, so while this grant is
           -- remembered no later one has dropped out of the test above.
           WHEN NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)
             THEN 'unknown_token'
         END AS code,
         w.name
  FROM wanted w LEFT JOIN leases l ON l.name = w.name
  WHERE :if_token IS NOT NULL AND code IS NOT NULL
  UNION ALL
  -- A wait in progress ends with its place, so a caller that has left the queue
  -- is granted nothing, even if the Worker never saw it hang up.
  SELECT 'held', NULL
  WHERE :has_waited AND NOT EXISTS (
    SELECT 1 FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock))
),
-- The caller's place in the queue, if it has one.
place AS NOT MATERIALIZED (
  SELECT id FROM waiters
  WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
),
-- The leases on which the caller goes ahead of the queue: reserved for it, or
-- its own to take over.
favoured AS NOT MATERIALIZED (
  SELECT name FROM leases
  WHERE (reserved_for = :holder AND reserved_until > (SELECT now FROM clock))
     OR (:takeover AND holder = :holder AND principal = :principal
         AND ended IS NULL AND expires_at > (SELECT now FROM clock))
),
-- What stands in the way of each wanted name, and until when at least. The
-- partial indexes keep ended leases out of a directory's range, and the last two
-- kinds cost nothing while there is no reservation, or no earlier waiter.
blocker (name, reason, lease, until) AS MATERIALIZED (
  SELECT s.name, 'held', l.name, l.expires_at
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)
    AND NOT (:takeover AND l.name IN (SELECT name FROM wanted) AND EXISTS (SELECT 1 FROM favoured WHERE name = l.name))
  UNION ALL
  SELECT s.name, 'reserved', l.name, l.reserved_until
  FROM span s CROSS JOIN leases l INDEXED BY leases_reserved ON l.name >= s.low AND l.name < s.high
  WHERE (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL)
    AND l.reserved_for IS NOT NULL AND l.reserved_for != :holder AND l.reserved_until > (SELECT now FROM clock)
  UNION ALL
  SELECT s.name, 'queued', NULL,
         (SELECT lapses_at FROM waiters
          WHERE list = w.list AND id < coalesce((SELECT id FROM place), 9e18) AND lapses_at > (SELECT now FROM clock)
          ORDER BY id DESC LIMIT 1) AS until
  FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high
  WHERE (SELECT min(id) FROM waiters) < coalesce((SELECT id FROM place), 9e18)
    AND until IS NOT NULL AND NOT EXISTS (SELECT 1 FROM favoured WHERE name = s.name)
),
-- The wanted names that nothing stands in the way of.
free AS NOT MATERIALIZED (
  SELECT w.name, w.place, l.token AS last_granted
  FROM wanted w LEFT JOIN leases l ON l.name = w.name
  WHERE w.name NOT IN (SELECT name FROM blocker) AND l.ended IS NOT 'completed'
)
INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce)
SELECT :secret_hash, name,
       -- The clock is a floor, so that a restored counter cannot reissue a token.
       (SELECT max(last_token + 1, now * 1000) FROM counter, clock),
       :holder, :request, (SELECT now FROM clock), :nonce
FROM free
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM final_refusal)
  AND (:any OR NOT EXISTS (SELECT 1 FROM blocker))
ORDER BY NOT EXISTS (SELECT 1 FROM favoured WHERE name = free.name), last_granted NULLS FIRST, place
LIMIT iif(:any, 1, -1);

-- @statement expire_replayed
-- Makes the expiry final when a repeated request is refused for it.
UPDATE leases SET ended = 'expired', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM grants g CROSS JOIN leases l ON l.name = g.lease
  WHERE g.secret_hash = :secret_hash AND g.request = :request AND g.nonce != :nonce
    AND l.token = g.token AND l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock)
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
);

-- @statement events returns many Recorded
-- Runs while the leases' rows still describe the old grants, whose ends
-- precede the new grant in the history.
WITH granted AS NOT MATERIALIZED (
  SELECT lease, token, acquired_at FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce
),
-- From here on, only the names that were granted count.
wanted AS NOT MATERIALIZED (
  SELECT key AS name, value AS lengths FROM json_each(iif((SELECT 1 FROM granted), :names, NULL))
  WHERE (SELECT 1 FROM granted WHERE lease = key)
), {span},
-- The unended grants that the new ones displace. The deciding statement found
-- each of them expired, or the caller's to take over.
displaced AS (
  SELECT DISTINCT l.name, l.token, l.holder, l.principal, l.secret_hash, l.expires_at,
         l.expires_at > (SELECT acquired_at FROM granted) AS taken_over
  FROM span s CROSS JOIN leases l INDEXED BY leases_unended ON l.name >= s.low AND l.name < s.high
  WHERE l.ended IS NULL
),
happened AS (
  SELECT 'expired', l.name, l.token, l.holder, l.principal, l.secret_hash, json_object('expires_at', l.expires_at)
  FROM grants g CROSS JOIN leases l ON l.name = g.lease
  WHERE g.secret_hash = :secret_hash AND l.nonce = :nonce
  UNION ALL
  SELECT iif(taken_over, 'revoked', 'expired'), name, token, holder, principal, secret_hash,
         iif(taken_over, json_object('reason', 'takeover'), json_object('expires_at', expires_at))
  FROM displaced
  UNION ALL
  SELECT 'acquired', lease, token, :holder, :principal, NULL,
         json_object('expires_at', CAST(acquired_at + :ttl_ms AS INTEGER))
  FROM granted
)
{record};

-- @statement displace
-- Ends the expired grants of overlapping names for good, and marks them and the
-- directories above as overtaken, for if_token.
WITH {granted}, {events.wanted}, {span}, {displaced}
UPDATE leases SET ended = coalesce(ended, 'expired'), overtaken = 1
WHERE name IN (
  SELECT name FROM displaced
  UNION ALL
  SELECT l.name FROM span s CROSS JOIN leases l ON l.name = s.low WHERE NOT l.overtaken
) AND NOT EXISTS (SELECT 1 FROM granted WHERE lease = leases.name);

-- @statement install
-- Makes this attempt's grants the latest of their leases.
INSERT INTO leases (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, meta)
SELECT lease, token, secret_hash, :holder, :principal, :ttl_ms, acquired_at, acquired_at + :ttl_ms, :meta
FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce
ON CONFLICT (name) DO UPDATE SET
  previous = json_object('holder', holder, 'token', token,
                         'ended', coalesce(ended, iif(expires_at > excluded.acquired_at, 'revoked', 'expired'))),
  token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder,
  principal = excluded.principal, ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at,
  expires_at = excluded.expires_at, meta = excluded.meta,
  ended = NULL, revoked = 0, reopened = 0, overtaken = 0, reserved_for = NULL, reserved_until = NULL;

-- @statement count
-- Raises the counter to the token that this attempt issued.
UPDATE counter SET last_token = g.token
FROM (SELECT token FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce LIMIT 1) g;

-- @statement dequeue if queues returns optional Departure
-- Gives up the caller's place once it has been served, can never be served,
-- has lapsed, or was taken for a different request.
WITH {wanted}, {span}, {final_refusal}
DELETE FROM waiters
WHERE secret_hash = :secret_hash
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND (request != :request
       OR lapses_at <= (SELECT now FROM clock)
       OR EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
       OR EXISTS (SELECT 1 FROM final_refusal))
RETURNING id;

-- @statement enqueue if queues
-- Takes the last place in the queue, or keeps the caller's from lapsing. One
-- number orders a request on all its leases, so waiters cannot form a cycle.
-- The clock keeps numbers from being reused, which would ring the wrong waiter.
WITH {wanted}, {span}, {final_refusal}
INSERT INTO waiters (id, secret_hash, request, list, holder, principal, since, lapses_at, names)
SELECT max(coalesce((SELECT max(id) FROM waiters), 0) + 1, now * 1000),
       :secret_hash, :request, :list, :holder, :principal, now, now + :lapse_ms, :names
FROM clock
WHERE (:joins OR EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash))
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM final_refusal)
ON CONFLICT (secret_hash) DO UPDATE SET lapses_at = excluded.lapses_at;

-- @statement wake if queues returns many Head
{wake};

-- @statement want if first_wait
-- Lists the leases that a waiter wants, unless another waiter already has.
-- Clean-up leaves the list alone while anyone waits on it.
WITH {wanted}
INSERT INTO wants (lease, list)
SELECT name, :list FROM wanted
WHERE (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash AND list = :list)
ON CONFLICT DO NOTHING;

-- @statement answer returns many Granted
-- What the secret has acquired, by this attempt or an earlier one.
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known,
       p.nonce = :nonce AS applied, p.request = :request AS same_request,
       p.lease, p.token, {fault} AS fault, l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous
FROM grants p LEFT JOIN leases l ON l.name = p.lease
WHERE p.secret_hash = :secret_hash;

-- @statement refusal returns optional Refusal
-- Why nothing was granted. No row if the secret has a grant.
WITH {wanted}, {span}, {final_refusal}, {place}, {favoured}, {blocker}, {free},
conflict AS (
  SELECT DISTINCT reason, lease, until FROM blocker WHERE lease IS NOT NULL ORDER BY reason, lease LIMIT :max_conflicts
),
clearing AS (
  SELECT max(until) AS at FROM blocker GROUP BY name
)
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known, now,
       (SELECT code FROM final_refusal) AS final_code, (SELECT lease FROM final_refusal) AS final_lease,
       -- NULL if a deadline has passed since the deciding statement, and the request would now succeed.
       (SELECT reason FROM blocker WHERE NOT (:any AND EXISTS (SELECT 1 FROM free))
        ORDER BY reason != 'held', reason != 'reserved' LIMIT 1) AS reason,
       (SELECT json_group_array(json_object(
                 'lease', c.lease,
                 'holder', iif(c.reason = 'held', l.holder, l.reserved_for),
                 'expires_at', c.until,
                 'meta', iif(c.reason = 'held', l.meta, NULL)))
        FROM conflict c CROSS JOIN leases l ON l.name = c.lease) AS conflicts,
       (SELECT iif(:any, min(at), max(at)) FROM clearing) AS clears_at,
       (SELECT id FROM place) AS ticket,
       (SELECT count(*) + 1 FROM waiters
        WHERE (SELECT min(id) FROM waiters) < (SELECT id FROM place)
          AND list IN (SELECT w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high)
          AND id < (SELECT id FROM place) AND lapses_at > now) AS position
FROM clock
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash);
