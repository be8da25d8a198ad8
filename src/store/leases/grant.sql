-- Grants what has been offered. `decide` is the only statement that makes a grant.
--
-- An acquire or a claim first chooses: it takes tokens from the counter and leaves
-- there, with its nonce, the names that it wants. That is where turns and preferences
-- count. `decide` trusts none of it. It grants the whole offer or nothing, and only
-- if no lock overlaps any of the names. D1 runs one transaction at a time, so of two
-- rivals the second sees the first's lock.

-- One who asks. Several that claim from a queue together get a set of the offer each.
-- A provisional grant lasts for `first_ms` at first.
-- @object Caller secret_hash text, request text, holder text, ttl_ms integer, first_ms integer, provisional flag, meta text?
-- @param callers [Caller]
-- @row New lease text, token integer, acquired_at integer, expires_at integer, previous text?, tied text?

-- @statement decide returns many New
WITH RECURSIVE
offered AS MATERIALIZED (
  SELECT n.value AS name, s.value AS together, offered_at, min(first_token + s.key, last_token) AS token,
         :callers -> min(s.key, last_token - first_token) AS caller
  FROM counter CROSS JOIN json_each(offer) s CROSS JOIN json_each(s.value) n WHERE nonce = :nonce
),
-- Each directory above a name, from the top, and then the name itself.
path (token, name, step) AS (
  SELECT token, name, substr(name, 1, instr(name || '/', '/')) FROM offered
  UNION ALL
  SELECT token, name, substr(name, 1, length(step) + instr(substr(name, length(step) + 1) || '/', '/'))
  FROM path WHERE step != name
),
-- All that overlaps a name: those steps, and everything under it if it is a directory.
ranges (low, high) AS NOT MATERIALIZED (
  SELECT step, step || iif(step = name AND name GLOB '*/', x'f5', x'01') FROM path
)
INSERT INTO leases (share, name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at,
                    provisional, nonce, tied, meta, previous)
SELECT iif(:shared, token, 0), name, token, caller ->> 'secret_hash', caller ->> 'holder', :principal,
       caller ->> 'ttl_ms', offered_at, offered_at + (caller ->> 'first_ms'), caller ->> 'provisional', :nonce,
       nullif(together, json_array(name)), caller ->> 'meta',
       (SELECT json_object('holder', holder, 'token', token, 'ended', ended) FROM leases WHERE share = 0 AND name = o.name)
FROM offered o
-- One holder: no lock overlaps, unless both are shared, and no two callers' names do.
WHERE NOT EXISTS (SELECT 1 FROM ranges CROSS JOIN locks ON shared IN (0, NOT :shared) AND name >= low AND name < high)
  AND NOT EXISTS (SELECT 1 FROM path GROUP BY step HAVING max(step = name) AND min(token) != max(token))
  -- No name is completed, or has moved to another issuer.
  AND NOT EXISTS (SELECT 1 FROM offered CROSS JOIN leases USING (name) WHERE share = 0 AND ended = 'completed')
  AND NOT EXISTS (SELECT 1 FROM closed CROSS JOIN ranges WHERE prefix = '' OR (prefix >= low AND prefix < high))
  -- A task is waiting to run, and is tied to every lease that it needs.
  AND NOT EXISTS (SELECT 1 FROM offered CROSS JOIN tasks ON lease = name LEFT JOIN json_each(names) need
                  WHERE NOT :shared AND (status NOT IN ('ready', 'delayed') OR suspended
                                         OR need.value NOT IN (SELECT value FROM json_each(together))))
  -- Its queue's limits leave room for it, unless its holder is only taking it over.
  AND NOT EXISTS (SELECT 1 FROM offered CROSS JOIN tasks t ON lease = name CROSS JOIN queue_room USING (queue)
                  WHERE NOT :shared AND NOT (:takeover AND t.nonce IS :nonce AND was IS 'running' AND t.token IN (
                    SELECT token FROM leases WHERE share = 0 AND name = lease AND revoked))
                  GROUP BY queue HAVING count(*) > room)
ON CONFLICT DO UPDATE SET
  token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder, principal = excluded.principal,
  ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at, expires_at = excluded.expires_at,
  provisional = excluded.provisional, nonce = excluded.nonce, tied = excluded.tied, meta = excluded.meta,
  previous = excluded.previous, ended = NULL, revoked = 0, reopened = 0, overtaken = 0
RETURNING name AS lease, token, acquired_at, expires_at, previous, tied;

-- @statement remember
-- What each secret has acquired outlasts the lease's row, to answer retries.
INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce)
SELECT secret_hash, name, token, holder, :callers -> caller ->> 'request', acquired_at, nonce
FROM granted WHERE nonce = :nonce;

-- @statement overtake if may_overtake
-- Marks the directories above an exclusive grant, so that `if_token` on one of them is refused.
WITH RECURSIVE above (name) AS (
  SELECT name FROM granted WHERE nonce = :nonce
  UNION
  SELECT rtrim(substr(name, 1, length(name) - 1), replace(name, '/', '')) FROM above WHERE name GLOB '*/?*'
)
UPDATE leases SET overtaken = true
WHERE share = 0 AND name IN (SELECT name FROM above) AND NOT overtaken AND token < (SELECT first_token FROM counter);

-- @statement unreserve if may_be_reserved
DELETE FROM reservations WHERE name IN (SELECT name FROM granted WHERE nonce = :nonce AND NOT shared);

-- @statement events returns many Ring
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT nonce, acquired_at, 'acquired', name, token, holder, principal, NULL,
       json_object('expires_at', expires_at, 'mode', iif(shared, 'shared', NULL))
FROM granted WHERE nonce = :nonce
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, NULL AS queue, NULL AS workers;
