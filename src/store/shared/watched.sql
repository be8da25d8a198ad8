-- Follows record.sql: tells, for each new event, whether the bell must ring.
-- No UTF-8 text holds the byte F5, so it bounds all that starts with a prefix.
RETURNING at, iif(
  EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at)
  OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease
               AND events.lease < w.name || x'f5' AND w.lapses_at > events.at),
  lease, NULL) AS watched
