-- What came of each write, and of each hold of a commit.

-- @row Answer known flag, applied flag, same_write flag, highest_seq integer, latest integer?, is_owner flag,
--   shared flag, holder text?, ended text?, remaining_ms integer?

-- @statement answer returns many Answer
-- For a write that did not apply: whether every key carries this very write, and
-- the highest seq that its token has put on any.
WITH presented AS NOT MATERIALIZED (
  SELECT key AS place, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token,
         value ->> 'secret_hash' AS secret_hash, value ->> 'seq' AS seq, value ->> 'digest' AS digest,
         value ->> 'first_key' AS first_key, value -> '$.detail.keys' AS keys
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
)
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AS known,
       first.nonce = :nonce AS applied,
       iif(first.nonce IS NOT :nonce AND first.digest = p.digest,
           (SELECT min(s.digest IS p.digest)
            FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), false) AS same_write,
       iif(first.nonce IS NOT :nonce AND p.seq IS NOT NULL AND l.token = p.token AND l.ended IS NULL,
           (SELECT max(iif(s.token = p.token, s.seq, 0))
            FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value), 0) AS highest_seq,
       l.token AS latest, l.secret_hash = p.secret_hash AS is_owner, l.shared, l.holder,
       coalesce(l.ended, iif(first.nonce IS NOT :nonce AND l.token = p.token
                              AND l.token <= (SELECT recovered_token FROM counter), 'revoked', NULL)) AS ended,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms
FROM presented p LEFT JOIN leases l
  ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0)
LEFT JOIN state first ON first.lease = p.lease AND first.key = p.first_key
ORDER BY p.place;
