INSERT INTO tallies (type, total)
SELECT type, count(*) FROM followed WHERE true GROUP BY +type
ON CONFLICT (type) DO UPDATE SET total = total + excluded.total
