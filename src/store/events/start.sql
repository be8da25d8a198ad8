-- The event after which to start. A cursor must match its event's nonce as well
-- as its id, because a restore hands the same ids out again. One that matches
-- nothing leaves the id NULL.
WITH start (id) AS MATERIALIZED (
  SELECT CASE :start
    WHEN 'cursor' THEN (SELECT id FROM events WHERE id = :cursor_id AND nonce = :cursor_nonce)
    WHEN 'now' THEN (SELECT max(id) FROM events)
    WHEN 'oldest' THEN (SELECT min(id) FROM events)
    WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = :lease ORDER BY id DESC LIMIT 1 OFFSET :last),
                              (SELECT min(id) FROM events))
  END
)
