-- The live scoped keys whose prefixes all lie within the caller's.
WITH visible AS NOT MATERIALIZED (
  SELECT k.* FROM api_keys k
  WHERE k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true)
    AND NOT EXISTS (
      SELECT 1 FROM json_each(k.prefixes) theirs
      WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) mine
                        WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))
)
