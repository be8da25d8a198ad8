DELETE FROM grants
WHERE (secret_hash, lease) IN (
  SELECT g.secret_hash, g.lease FROM due CROSS JOIN grants g ON g.secret_hash = due.secret_hash AND g.lease = due.lease
  WHERE g.token = due.token
)
