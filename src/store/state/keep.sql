-- Copies the values that writes with `keep` are about to replace. write.sql and settle_kept.sql follow.
--
-- A kept value is a row of `state` under a key that no caller can name: U+0001, its own key, U+0001,
-- and then its token and seq in 16 digits each. So whatever copies or deletes the state of a lease
-- takes the kept values too.
--
-- This decides nothing. Its conditions are those of the fence that do not ask the clock, so it
-- misses no write that will apply, and settle_kept.sql takes the copy back if the write does not.

-- @statement copy
INSERT OR IGNORE INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
SELECT s.lease, printf('%s%016d%016d', char(1) || s.key || char(1), s.token, s.seq), s.token, s.seq, '', 0,
       s.holder, s.written_at, s.value
FROM json_each(:keeps) w CROSS JOIN leases l ON l.share = 0 AND l.name = w.value ->> 'lease'
CROSS JOIN json_each(w.value, '$.keys') k CROSS JOIN state s ON s.lease = l.name AND s.key = k.value
WHERE w.value ->> 'keep' > 0 AND EXISTS (SELECT 1 FROM api_keys WHERE id = w.value ->> 'key_id')
  AND l.token = w.value ->> 'token' AND l.secret_hash = w.value ->> 'secret_hash' AND l.ended IS NULL
  AND (s.token, s.seq) < (l.token, w.value ->> 'seq') AND octet_length(s.value) IS NOT NULL;
