-- THE DECIDING STATEMENT of write: the fence.
--
-- A write is admitted only if its grant is the lease's live one and its
-- (token, seq) is above what every one of its keys carries. Both comparisons
-- are in this statement, which also changes the rows, so no successor can be
-- granted in between. `admitted` is settled before the first row changes: all
-- of a write's keys change, or none does.
--
-- `:changes` holds an object for each request: its keys with their new values.
, admitted AS MATERIALIZED (
  SELECT p.lease, p.token, p.seq, p.digest, p.request, l.holder
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)
    AND l.secret_hash = p.secret_hash
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND NOT EXISTS (SELECT 1 FROM json_each(:changes -> p.request) c
                    CROSS JOIN state s ON s.lease = p.lease AND s.key = c.key
                    WHERE NOT (s.token, s.seq) < (p.token, p.seq))
)
INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
SELECT a.lease, change.key, a.token, a.seq, a.digest, :nonce, a.holder, (SELECT now FROM clock), change.value
FROM admitted a CROSS JOIN json_each(:changes -> a.request) change WHERE true
ON CONFLICT (lease, key) DO UPDATE SET
  token = excluded.token, seq = excluded.seq, digest = excluded.digest, nonce = excluded.nonce,
  holder = excluded.holder, written_at = excluded.written_at, value = excluded.value
