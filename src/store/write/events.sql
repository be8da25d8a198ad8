-- A write is fenced when it comes from a real grant that has ended, and its
-- keys do not already carry it.
, happened AS (
  SELECT 'written', lease, token, holder, principal, NULL, detail FROM applied
  UNION ALL
  SELECT * FROM ending
  UNION ALL
  SELECT 'fenced', g.lease, g.token, g.holder, p.principal, NULL, p.detail
  FROM presented p
  LEFT JOIN leases l ON l.name = p.lease AND l.token = p.token AND l.ended IS NULL
  CROSS JOIN grants g ON g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
  WHERE l.name IS NULL
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND EXISTS (SELECT 1 FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value
                WHERE s.digest IS NOT p.digest)
)
