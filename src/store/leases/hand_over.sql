-- Reserves a lease for its next holder, after end.sql and apply_ends.sql.

-- @param reason text?
-- @param reserve_for text
-- @param reserve_ms integer

-- @statement late
-- A grant that had ended first can still be handed over, once, if nothing that overlaps it has been
-- granted since. `revoked` and `given_up` record that once, so a replay rearms nothing.
WITH presented AS NOT MATERIALIZED (
  SELECT value ->> 'key_id' AS key_id, value ->> 'principal' AS principal, value ->> 'lease' AS lease,
         value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending
  FROM json_each(:presented)
),
ranges AS MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, now, 'reserved', l.name, l.token, l.holder, p.principal, NULL,
       json_object('reason', :reason, 'reserved_for', :reserve_for, 'reserved_until', CAST(now + :reserve_ms AS INTEGER))
FROM clock CROSS JOIN presented p CROSS JOIN leases l ON l.share = 0 AND l.name = p.lease
WHERE l.token = p.token AND NOT l.revoked AND NOT l.overtaken
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id)
  AND iif(p.ending = 'revoked',
          l.ended IN ('expired', 'released', 'failed'),
          l.ended = 'expired' AND EXISTS (SELECT 1 FROM grants WHERE secret_hash = p.secret_hash AND lease = p.lease
                                          AND token = p.token AND given_up IS NULL))
  AND NOT EXISTS (SELECT 1 FROM ranges r WHERE r.name = p.lease AND (
    EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.low AND token > p.token)
    OR EXISTS (SELECT 1 FROM locks WHERE shared = 1 AND name >= r.low AND name < r.high)));

-- @statement reserve
INSERT OR REPLACE INTO reservations (name, holder, expires_at, nonce)
SELECT lease, :reserve_for, json_extract(detail, '$.reserved_until') AS until, :nonce FROM events
WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND until IS NOT NULL;

-- @statement note_revoked if revokes
UPDATE leases SET revoked = true
WHERE share = 0 AND name IN (
  SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND type = 'reserved');

-- @statement note_given_up if by_holder
UPDATE grants SET given_up = 'released'
WHERE given_up IS NULL AND (secret_hash, lease) IN (
  SELECT p.value ->> 'secret_hash', name FROM json_each(:presented) p CROSS JOIN reservations ON name = p.value ->> 'lease'
  WHERE nonce = :nonce);
