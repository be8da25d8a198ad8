-- THE DECIDING STATEMENT of the sweep. shared/end_recorded.sql ends the grants.
, happened AS (
  SELECT 'expired', name, token, holder, principal, secret_hash, json_object('expires_at', expires_at)
  FROM unswept WHERE expires_at <= (SELECT now FROM clock)
)
