-- What this attempt granted. From here on, only those names are `wanted`.
WITH granted AS NOT MATERIALIZED (
  SELECT lease, token, acquired_at FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce
), wanted AS NOT MATERIALIZED (
  SELECT key AS name, value AS cuts FROM json_each(iif((SELECT 1 FROM granted), :names, NULL))
  WHERE (SELECT 1 FROM granted WHERE lease = key)
)
