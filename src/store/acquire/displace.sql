-- Ends the expired grants of overlapping names for good, and marks them and the
-- directories above as overtaken, for if_token.
UPDATE leases SET ended = coalesce(ended, 'expired'), overtaken = 1
WHERE name IN (
  SELECT name FROM displaced
  UNION ALL
  SELECT l.name FROM span s CROSS JOIN leases l ON l.name = s.low WHERE NOT l.overtaken
) AND NOT EXISTS (SELECT 1 FROM granted WHERE lease = leases.name)
