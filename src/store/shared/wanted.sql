-- The names in question, in the order asked. `cuts` holds the length of each
-- directory above the name, and then its own.
WITH wanted AS NOT MATERIALIZED (
  SELECT rowid AS place, key AS name, value AS cuts FROM json_each(:names)
)
