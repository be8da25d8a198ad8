-- THE DECIDING STATEMENT of acquire and claim.
--
-- It tests every condition and inserts the grant in one statement, under one
-- reading of the clock. D1 runs a batch as one transaction and one transaction
-- at a time, so of two rivals the second sees the first's lease. The statements
-- after this one act only on grants that carry this attempt's nonce.
INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce)
SELECT :secret_hash, name,
       -- The clock is a floor, so that a restored counter cannot reissue a token.
       (SELECT max(last_token + 1, now * 1000) FROM counter, clock),
       :holder, :request, (SELECT now FROM clock), :nonce
FROM free
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND NOT EXISTS (SELECT 1 FROM bar)
  AND (:any OR NOT EXISTS (SELECT 1 FROM blocker))
ORDER BY NOT EXISTS (SELECT 1 FROM favoured WHERE name = free.name), last_granted NULLS FIRST, place
LIMIT iif(:any, 1, -1)
