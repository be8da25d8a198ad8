-- What came of a release, a revoke, a fail or a suspension.

-- `done` is true if this attempt or an earlier one took effect.
-- @row Answer known flag, applied flag, done flag, latest integer?, is_owner flag, ended text?, shared flag, holder text?,
--   reserved_until integer?
-- @row Failure status text, attempt integer

-- @statement answer returns many Answer
WITH presented AS NOT MATERIALIZED (
  SELECT key AS place, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token,
         value ->> 'secret_hash' AS secret_hash, value ->> 'ending' AS ending
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
)
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AS known,
       l.token = p.token AND coalesce(l.secret_hash = p.secret_hash, true)
         AND ((l.nonce = :nonce AND l.ended = replace(p.ending, 'suspended', 'released')) OR v.name IS NOT NULL) AS applied,
       iif(p.ending = 'revoked',
           l.token = p.token AND l.revoked,
           EXISTS (SELECT 1 FROM grants WHERE secret_hash = p.secret_hash AND lease = p.lease AND token = p.token
                   AND given_up = p.ending)) AS done,
       l.token AS latest, coalesce(l.secret_hash = p.secret_hash, true) AS is_owner, l.ended, l.shared, l.holder,
       v.expires_at AS reserved_until
FROM presented p LEFT JOIN leases l
  ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0)
LEFT JOIN reservations v ON v.name = p.lease AND v.nonce = :nonce
ORDER BY p.place;

-- @statement failure if ends_task returns optional Failure
-- What became of the task. A replay finds that in the lease's recent history.
SELECT coalesce(json_extract(e.detail, '$.status'), t.status) AS status,
       coalesce(json_extract(e.detail, '$.attempt'), t.attempt) AS attempt
FROM json_each(:presented) p CROSS JOIN tasks t ON t.lease = p.value ->> 'lease'
LEFT JOIN events e ON e.id = (
  SELECT id FROM (SELECT id, type, token FROM events WHERE lease = t.lease ORDER BY id DESC LIMIT 256)
  WHERE type = 'failed' AND token = p.value ->> 'token')
WHERE t.token IS NOT NULL;
