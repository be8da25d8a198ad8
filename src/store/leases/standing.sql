-- How each presented grant stands. After a renewal it words the answer. Alone it is a check,
-- which changes nothing, so an expiry that it reports is provisional.

-- Count an end that has not been recorded.
-- @param is_advice flag

-- @statement grants returns many Granted
WITH presented AS NOT MATERIALIZED (
  SELECT key AS place, value ->> 'key_id' AS key_id, value ->> 'lease' AS lease, value ->> 'token' AS token,
         value ->> 'secret_hash' AS secret_hash
  FROM (SELECT key, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
)
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = p.key_id) AS known,
       l.nonce = :nonce AND l.ended IS NULL AND l.token = p.token AND l.secret_hash = p.secret_hash AS applied,
       p.lease, p.token, l.token AS latest, coalesce(l.secret_hash = p.secret_hash, true) AS is_owner,
       iif(:is_advice, nullif(l.status, 'held'),
           coalesce(l.ended, iif(l.nonce IS NOT :nonce AND l.token <= (SELECT recovered_token FROM counter), 'revoked', NULL))) AS ended, l.shared,
       l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous, NULL AS tied, l.provisional
FROM presented p LEFT JOIN lease_statuses l
  ON l.name = p.lease AND l.share = coalesce((SELECT share FROM leases WHERE share = p.token AND name = p.lease), 0)
ORDER BY p.place;
