-- THE DECIDING STATEMENT of recover: every unended grant ends, as expired if
-- its deadline has passed and as revoked otherwise.
WITH happened AS (
  SELECT iif(live, 'revoked', 'expired'), name, token, holder, iif(live, :principal, principal), secret_hash,
         iif(live, json_object('reason', 'recover'), json_object('expires_at', expires_at))
  FROM (SELECT *, expires_at > (SELECT now FROM clock) AS live FROM leases INDEXED BY leases_unended WHERE ended IS NULL)
)
