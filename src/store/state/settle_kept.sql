-- After keep.sql and write.sql. Where a write applied, this drops the kept values beyond its `keep`.
-- Where it did not, this takes back the copy of the value that still stands.

-- @statement drop
WITH written AS MATERIALIZED (
  SELECT s.lease, char(1) || s.key AS stem, s.token, s.seq, s.nonce = :nonce AS applied, w.value ->> 'keep' AS keep
  FROM json_each(:keeps) w CROSS JOIN json_each(w.value, '$.keys') k
  CROSS JOIN state s ON s.lease = w.value ->> 'lease' AND s.key = k.value
),
ranked AS (
  SELECT s.rowid AS id, row_number() OVER (PARTITION BY w.lease, w.stem ORDER BY s.key DESC) > w.keep AS is_beyond
  FROM written w CROSS JOIN state s ON s.lease = w.lease AND s.key > w.stem || char(1) AND s.key < w.stem || char(2)
  WHERE w.applied
)
DELETE FROM state WHERE rowid IN (
  SELECT id FROM ranked WHERE is_beyond
  UNION ALL
  SELECT s.rowid FROM written w
  CROSS JOIN state s ON s.lease = w.lease AND s.key = printf('%s%016d%016d', w.stem || char(1), w.token, w.seq)
  WHERE NOT w.applied
);
