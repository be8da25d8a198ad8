-- One bounded step of revoking the grants that overlap a closed prefix. It acts only while the
-- prefix's row in `closed` is the caller's, and so no such name can be granted. apply_ends.sql follows.

-- @statement events
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
overlapping AS (
  SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high
  LIMIT iif(EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore IS :restore), :step, 0)
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, (SELECT now FROM clock), 'revoked', t.name, t.token, t.holder, 'root', t.secret_hash,
       json_object('reason', iif(:restore IS NULL, 'moved', 'restore'))
FROM overlapping o CROSS JOIN tied_locks t ON t.share = o.share AND t.via = o.name;
