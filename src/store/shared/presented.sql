-- The grants that this step's requests present, one row a lease. A step joins
-- only requests for different leases, so none can affect another's decision.
-- The columns from `seq` on belong to writes.
WITH presented AS NOT MATERIALIZED (
  SELECT rowid AS place,
         value ->> 0 AS request,
         value ->> 1 AS key_id,
         value ->> 2 AS principal,
         value ->> 3 AS lease,
         value ->> 4 AS token,
         value ->> 5 AS secret_hash,
         value ->> 6 AS ttl_ms,
         value ->> 7 AS ending,
         value ->> 8 AS seq,
         value ->> 9 AS digest,
         value ->> 10 AS renews,
         value -> 11 AS detail,
         value -> '$[11].keys' AS keys,
         value ->> '$[11].keys[0]' AS first_key
  FROM json_each(:presented)
)
