-- The names that the secret was waiting for, as in shared/wanted.sql.
WITH wanted AS MATERIALIZED (
  SELECT value ->> 0 AS name, value -> 1 AS cuts
  FROM json_each((SELECT names FROM waiters WHERE secret_hash = :secret_hash))
)
