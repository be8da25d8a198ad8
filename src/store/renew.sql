-- Renew, for any number of requests at once.
--
-- The test and the new deadline are one statement under one reading of the
-- clock, so a grant that has run out is never revived. A request that has lost
-- any of its leases renews none.

-- @statement decide
WITH {presented},
lost AS MATERIALIZED (
  SELECT p.request FROM presented p
  WHERE NOT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
     OR NOT EXISTS (SELECT 1 FROM leases l
                    WHERE l.name = {row_name} AND l.token = p.token AND l.secret_hash = p.secret_hash AND {is_live})
)
UPDATE leases
SET expires_at = max(expires_at, (SELECT now FROM clock) + coalesce(p.ttl_ms, leases.ttl_ms)), nonce = :nonce
FROM presented p
WHERE leases.name = {row_name} AND p.request NOT IN lost;

-- @statement extend_needs if renews_tasks
{extend_needs};

-- @statement expire
{expire};

-- @statement events returns many Ring
-- A renewal is no event. An expiry that refused one is.
WITH {presented}, {touched}, {ending}, happened AS (SELECT * FROM ending)
{record};

-- @statement answer returns many Granted
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known,
       l.nonce = :nonce AND l.ended IS NULL AS applied, true AS same_request,
       p.lease, p.token, {fault} AS fault, l.shares IS NOT NULL AS shared,
       l.holder, l.principal, l.ttl_ms, l.acquired_at, l.expires_at,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms, l.previous
FROM presented p LEFT JOIN leases l ON l.name = {row_name}
ORDER BY p.place;
