-- A marker fences only its own grant's delayed writes, and that grant has ended.
DELETE FROM state
WHERE (lease, key) IN (
  SELECT s.lease, s.key FROM deleted d CROSS JOIN state s ON s.lease = d.lease AND s.key = d.key
  WHERE s.token = d.token AND s.value IS NULL
)
