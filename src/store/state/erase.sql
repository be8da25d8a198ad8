-- Erase: one bounded step of deleting the values under a prefix. apply_ends.sql and forget_erased.sql follow.
--
-- `decide` alone judges the key and the names, and leaves its choice in `erasure`. The statements after
-- it go by that, in the same transaction, so nothing can be granted or written in between.

-- @param older_than_ms integer?
-- @row Step changed integer, kept integer, next text?

-- @statement decide returns optional Step
-- It goes from name to name until their weight reaches `:step`. A row to delete weighs 1, and 1 more
-- for each 8,000 bytes. A row that is only looked at weighs a fortieth. The last name may weigh `:step`
-- by itself, so a name is erased all at once unless it weighs more.
WITH RECURSIVE walk (name, next, spent, verdict) AS (
  SELECT NULL, (SELECT min(lease) FROM state WHERE lease >= :from), 0, json_object('weight', 0)
  UNION ALL
  SELECT w.next, (SELECT min(lease) FROM state WHERE lease > w.next), w.spent + json_extract(w.verdict, '$.weight'), (
    SELECT json_object('is_stored', is_stored, 'goes', is_stored AND NOT stays,
                       'weight', iif(is_stored AND NOT stays, weight + 1, (keys + length(w.next) / 16 + 4) / 40.0))
    FROM (
      SELECT count(*) AS keys, sum(1 + coalesce(bytes, 0) / 8000) AS weight, count(bytes) > 0 OR count(*) > :max_scan AS is_stored,
        EXISTS (SELECT 1 FROM tasks WHERE lease = w.next)
        OR EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND w.next >= prefix AND w.next < prefix || x'f5')
        -- A name with more keys than can be looked at was last written no later than its last grant ended.
        OR coalesce(iif(count(*) <= :max_scan, max(written_at), (
             SELECT coalesce((SELECT max(at) FROM (SELECT at, type, token FROM events WHERE lease = w.next ORDER BY id DESC LIMIT 1000)
                              WHERE token = l.token AND type != 'erased'), l.expires_at)
             FROM leases l WHERE l.share = 0 AND l.name = w.next)) > (SELECT now FROM clock) - :older_than_ms, false)
        -- A live grant overlaps it. So many locks that they cannot all be looked at count as one.
        OR (WITH RECURSIVE above (low) AS (
              SELECT w.next
              UNION ALL
              SELECT rtrim(substr(low, 1, length(low) - 1), replace(low, '/', '')) FROM above WHERE low GLOB '*/?*')
            SELECT total(is_live) > 0 OR count(*) = 64 FROM (
              SELECT is_live FROM above CROSS JOIN locks
              ON shared IN (0, 1) AND name >= low AND name < low || iif(low = w.next AND low GLOB '*/', x'f5', x'01') LIMIT 64)) AS stays
      FROM (SELECT written_at, octet_length(value) AS bytes FROM state WHERE lease = w.next LIMIT :max_scan + 1)))
  FROM walk w WHERE w.next < :prefix || x'f5' AND w.spent + json_extract(w.verdict, '$.weight') < :step
),
judged AS MATERIALIZED (
  SELECT name, next, json_extract(verdict, '$.is_stored') AS is_stored, json_extract(verdict, '$.goes') AS goes,
         iif(json_extract(verdict, '$.goes') AND json_extract(verdict, '$.weight') > :step, (
           SELECT min(key) FROM (
             SELECT key, sum(1 + coalesce(bytes, 0) / 8000) OVER (ORDER BY key) AS weight
             FROM (SELECT key, octet_length(value) AS bytes FROM state WHERE lease = name ORDER BY key LIMIT :step + 1))
           WHERE weight > :step), NULL) AS below
  FROM walk WHERE name IS NOT NULL
)
UPDATE erasure SET nonce = :nonce,
  names = (SELECT json_group_object(name, below) FROM judged WHERE goes),
  changed = (SELECT count(*) FROM judged WHERE goes AND below IS NULL),
  kept = (SELECT count(*) FROM judged WHERE is_stored AND NOT goes),
  next = (SELECT iif(below IS NULL, iif(next < :prefix || x'f5', next, NULL), name) FROM judged ORDER BY name DESC LIMIT 1)
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
RETURNING changed, kept, next;

-- @statement record_dead
-- A grant that has run out must not come to life if the clock steps back.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, (SELECT now FROM clock), iif(t.token > recovered_token, 'expired', 'revoked'), t.name, t.token, t.holder,
       iif(t.token > recovered_token, t.principal, 'root'), t.secret_hash,
       iif(t.token > recovered_token, json_object('expires_at', t.expires_at), json_object('reason', 'recover'))
FROM counter CROSS JOIN erasure e CROSS JOIN json_each(e.names) n CROSS JOIN tied_locks t ON t.share = 0 AND t.via = n.key
WHERE e.nonce = :nonce;

-- @statement delete_state
DELETE FROM state WHERE rowid IN (
  SELECT s.rowid FROM erasure e CROSS JOIN json_each(e.names) n
  CROSS JOIN state s ON s.lease = n.key AND s.key < coalesce(n.value, '' || x'f5') WHERE e.nonce = :nonce);

-- @statement events
-- Only backup.sql reads `below`. A reserved lease has to stay, so its event names the secret's hash,
-- and clean-up considers it anew.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), 'erased', n.key, coalesce(l.token, 0), coalesce(l.holder, ''), :principal,
       (SELECT l.secret_hash FROM reservations WHERE name = n.key), json_object('below', n.value)
FROM erasure e CROSS JOIN json_each(e.names) n LEFT JOIN leases l ON l.share = 0 AND l.name = n.key
WHERE e.nonce = :nonce;
