-- The stretch of history that this step follows.
WITH followed AS NOT MATERIALIZED (
  SELECT * FROM events
  WHERE id > (SELECT followed_from FROM counter) AND id <= (SELECT followed_to FROM counter)
)
