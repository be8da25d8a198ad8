-- The names that the secret was waiting for, as in shared/wanted.sql.
WITH wanted AS NOT MATERIALIZED (
  SELECT key AS name, value AS cuts FROM json_each((SELECT names FROM waiters WHERE secret_hash = :secret_hash))
)
