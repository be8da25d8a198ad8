-- Write and commit: the fence, for any number of writes at once.
--
-- A write is admitted only if its grant is the lease's live one and its
-- (token, seq) is above what every one of its keys carries. Both comparisons are
-- in `decide`, which also changes the rows, so no successor can be granted in
-- between. `admitted` is settled before the first row changes: all of a write's
-- keys change, or none does. In a commit, the same statement applies the writes
-- only if all are admitted and every hold is live. The later statements act only
-- on keys that carry this attempt's nonce, which a replay does not find there.

-- For each request, its keys with their new values. NULL deletes a key.
-- @param changes [{text?}]
-- The writes are a commit. Its holds follow them in `:presented`, and have no `seq`.
-- @param together flag
-- The write adds tasks, and check_tasks.sql may have refused them.
-- @param enqueues flag

-- @statement decide
WITH presented AS NOT MATERIALIZED (
  SELECT value ->> 'request' AS request, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token,
         value ->> 'secret_hash' AS secret_hash, value ->> 'seq' AS seq, value ->> 'digest' AS digest
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
),
admitted AS MATERIALIZED (
  SELECT p.lease, p.token, p.seq, p.digest, p.request, l.holder
  FROM presented p CROSS JOIN leases l ON l.share = 0 AND l.name = p.lease
  WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)
    AND l.token > (SELECT recovered_token FROM counter)
    AND l.secret_hash = p.secret_hash
    AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id)
    AND NOT EXISTS (SELECT 1 FROM json_each(:changes -> p.request) c
                    CROSS JOIN state s ON s.lease = p.lease AND s.key = c.key
                    WHERE NOT (s.token, s.seq) < (p.token, p.seq))
),
refused AS (
  SELECT 1 FROM presented p
  WHERE iif(p.seq IS NOT NULL,
            p.request NOT IN (SELECT request FROM admitted),
            NOT EXISTS (SELECT 1 FROM lease_statuses WHERE share IN (0, p.token) AND name = p.lease
                        AND token = p.token AND secret_hash = p.secret_hash AND status = 'held'))
)
INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
SELECT a.lease, change.key, a.token, a.seq, a.digest, :nonce, a.holder, (SELECT now FROM clock), change.value
FROM admitted a CROSS JOIN json_each(:changes -> a.request) change
WHERE (NOT :together OR NOT EXISTS (SELECT 1 FROM refused))
  AND (NOT :enqueues OR NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce))
ON CONFLICT (lease, key) DO UPDATE SET
  token = excluded.token, seq = excluded.seq, digest = excluded.digest, nonce = excluded.nonce,
  holder = excluded.holder, written_at = excluded.written_at, value = excluded.value;

-- @statement then_renew if renews
-- Counted from the instant at which the write was admitted.
UPDATE leases SET expires_at = max(leases.expires_at, r.until), provisional = false
FROM (SELECT DISTINCT t.share, t.name, s.written_at + t.ttl_ms AS until
      FROM json_each(:presented) p CROSS JOIN state s ON s.lease = p.value ->> 'lease' AND s.key = p.value ->> 'first_key'
      CROSS JOIN tied_locks t ON t.share = 0 AND t.via = s.lease
      WHERE s.nonce = :nonce AND p.value ->> 'renews') r
WHERE leases.share = r.share AND leases.name = r.name;

-- @statement events returns many Ring
-- The writes that applied, the grants that they end, the expiries that refused others, and the
-- writes that were fenced. apply_ends.sql follows. The one conflict that can arise is a grant's
-- second `fenced` event, which is dropped.
WITH presented AS NOT MATERIALIZED (
  SELECT value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease, value ->> 'token' AS token,
         value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending, value ->> 'digest' AS digest,
         value ->> 'first_key' AS first_key, value -> 'detail' AS detail
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
),
judged AS MATERIALIZED (
  SELECT p.*, s.holder, s.written_at AS at FROM presented p
  LEFT JOIN state s ON s.lease = p.lease AND s.key = p.first_key AND s.nonce = :nonce AND s.digest = p.digest
  WHERE s.holder IS NOT NULL OR EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id)
),
-- As of the instant at which `decide` admitted a write, if it did.
dead AS NOT MATERIALIZED (
  SELECT d.* FROM judged p CROSS JOIN dead_locks d ON d.share IN (0, p.token) AND d.via = p.lease
  WHERE p.at IS NULL AND d.token = p.token AND d.secret_hash = p.secret_hash
    AND (d.expires_at <= coalesce((SELECT max(at) FROM judged), d.at) OR d.token <= (SELECT recovered_token FROM counter))
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, at, 'written', lease, token, holder, principal, NULL, detail FROM judged WHERE at IS NOT NULL
UNION ALL
SELECT DISTINCT :nonce, at, iif(t.name = lease, ending, 'released'), t.name, t.token, t.holder, p.principal, t.secret_hash, NULL
FROM judged p CROSS JOIN tied_locks t ON t.share = 0 AND t.via = p.lease
WHERE at IS NOT NULL AND ending IS NOT NULL
  AND (t.name = lease OR t.name NOT IN (SELECT lease FROM judged WHERE at IS NOT NULL AND ending IS NOT NULL))
UNION ALL
SELECT DISTINCT :nonce, at, type, lease, token, holder, principal, secret_hash, detail FROM dead WHERE type = 'expired'
UNION ALL
-- A write is fenced when it comes from a real grant that has ended, and its keys do not already carry it.
SELECT :nonce, (SELECT now FROM clock), 'fenced', g.lease, g.token, g.holder, p.principal, NULL, p.detail
FROM judged p CROSS JOIN grants g ON g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
WHERE p.at IS NULL
  AND (NOT EXISTS (SELECT 1 FROM leases WHERE share IN (0, p.token) AND name = p.lease AND token = p.token AND ended IS NULL)
       OR (p.lease, p.token) IN (SELECT lease, token FROM dead))
  AND EXISTS (SELECT 1 FROM json_each(p.detail, '$.keys') k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value
              WHERE s.digest IS NOT p.digest)
ON CONFLICT DO NOTHING
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers WHERE is_prefix = 0 AND name = lease AND lapses_at > at)
      OR (SELECT lease < name || x'f5' AND lapses_at > at FROM watchers WHERE is_prefix = 1 AND name <= lease
          ORDER BY name DESC LIMIT 1), lease, NULL) AS watched,
  NULL AS ticket, NULL AS queue, NULL AS workers;
