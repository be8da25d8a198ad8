-- The names in question. `cuts` holds the lengths of a name's directories.
WITH wanted AS MATERIALIZED (
  SELECT key AS place, value ->> 0 AS name, value -> 1 AS cuts FROM json_each(:names)
)
