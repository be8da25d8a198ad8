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
-- @row Answer known flag, applied flag, same_write flag, highest_seq integer, fault Code?, shared flag, holder text?,
--   remaining_ms integer?
-- @row FollowUp closed Code?, unknown text?

-- @statement decide
WITH {presented}, {unknown_prerequisite},
admitted AS MATERIALIZED (
  SELECT p.lease, p.token, p.seq, p.digest, p.request, l.holder
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)
    AND l.token > (SELECT recovered_token FROM counter)
    AND l.secret_hash = p.secret_hash
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND NOT EXISTS (SELECT 1 FROM json_each(:changes -> p.request) c
                    CROSS JOIN state s ON s.lease = p.lease AND s.key = c.key
                    WHERE NOT (s.token, s.seq) < (p.token, p.seq))
),
refused AS (
  SELECT 1 FROM presented p
  WHERE iif(p.seq IS NOT NULL,
            p.request NOT IN (SELECT request FROM admitted),
            NOT EXISTS (SELECT 1 FROM leases l
                        WHERE l.name = {row_name} AND l.token = p.token AND l.secret_hash = p.secret_hash AND {is_live}))
)
INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
SELECT a.lease, change.key, a.token, a.seq, a.digest, :nonce, a.holder, (SELECT now FROM clock), change.value
FROM admitted a CROSS JOIN json_each(:changes -> a.request) change
WHERE (NOT :together OR NOT EXISTS (SELECT 1 FROM refused))
  AND (:queue IS NULL OR ({closed_queue} IS NULL AND NOT EXISTS (SELECT 1 FROM unknown_prerequisite)))
ON CONFLICT (lease, key) DO UPDATE SET
  token = excluded.token, seq = excluded.seq, digest = excluded.digest, nonce = excluded.nonce,
  holder = excluded.holder, written_at = excluded.written_at, value = excluded.value;

-- @statement then_renew if renews
-- Counted from the instant at which the write was admitted.
WITH {presented},
applied AS NOT MATERIALIZED (
  SELECT p.*, s.holder, s.written_at
  FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key
  WHERE s.nonce = :nonce
)
UPDATE leases SET expires_at = max(expires_at, a.written_at + leases.ttl_ms), nonce = :nonce
FROM applied a WHERE leases.name = a.lease AND a.renews;

-- @statement extend_needs if renews_tasks
{extend_needs};

-- @statement then_end if ends
WITH {presented}, {applied}
UPDATE leases SET ended = a.ending, nonce = :nonce
FROM applied a WHERE leases.name = a.lease AND a.ending IS NOT NULL;

-- @statement free_needs if has_tasks
{free_needs};

-- @statement given_up if ends
{given_up};

-- @statement expire
{expire};

-- @statement events returns many Ring
-- A write is fenced when it comes from a real grant that has ended, and its keys
-- do not already carry it.
WITH {presented}, {applied}, {touched}, {ending},
happened AS (
  SELECT 'written', lease, token, holder, principal, NULL, detail FROM applied
  UNION ALL
  SELECT * FROM ending
  UNION ALL
  SELECT 'fenced', g.lease, g.token, g.holder, p.principal, NULL, p.detail
  FROM presented p
  LEFT JOIN leases l ON l.name = {row_name} AND l.token = p.token AND l.ended IS NULL
  CROSS JOIN grants g ON g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
  WHERE l.name IS NULL
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND EXISTS (SELECT 1 FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value
                WHERE s.digest IS NOT p.digest)
)
{record};

-- @statement wake if ends returns many Ring
{wake};

-- @statement move_tasks if has_tasks
{move_tasks};

-- @statement count_tasks if has_tasks returns many Ring
{count_moved};

-- @statement answer returns many Answer
-- For a write that did not apply: whether every key carries this very write, and
-- the highest seq that its token has put on any.
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known,
       first.nonce = :nonce AS applied,
       iif(first.nonce IS NOT :nonce AND first.digest = p.digest,
           (SELECT min(s.digest IS p.digest)
            FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), false) AS same_write,
       iif(first.nonce IS NOT :nonce AND p.seq IS NOT NULL AND l.token = p.token AND l.ended IS NULL,
           (SELECT max(iif(s.token = p.token, s.seq, 0))
            FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), 0) AS highest_seq,
       {fault} AS fault, l.shares IS NOT NULL AS shared, l.holder,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms
FROM presented p
LEFT JOIN leases l ON l.name = {row_name}
LEFT JOIN state first ON first.lease = p.lease AND first.key = p.first_key
ORDER BY p.place;

-- @statement follow_up if enqueues returns optional FollowUp
WITH {unknown_prerequisite}
SELECT {closed_queue} AS closed, (SELECT lease FROM unknown_prerequisite) AS unknown;
