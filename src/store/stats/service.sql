-- Figures for the whole service. Totals are clean-up's tallies and a bounded
-- look at the events after them, so they never fall, but lag a long backlog.
WITH counted (type, total) AS (
  SELECT type, total FROM tallies
  UNION ALL
  SELECT type, count(*) FROM events
  WHERE id > (SELECT followed_to FROM counter) AND id <= (SELECT followed_to FROM counter) + :max_scan
  GROUP BY +type
)
SELECT (SELECT json_group_object(type, total) FROM (SELECT type, sum(total) AS total FROM counted GROUP BY type)) AS events_total,
       (SELECT max(id) FROM events) - (SELECT min(id) FROM events) AS events_kept,
       (SELECT max(id) FROM events) - followed_to AS cleanup_backlog,
       cleaned_at, last_token, max(0, last_token / 1000 - now) AS token_lead_ms
FROM counter, clock
