-- Why none of some new tasks can be added, if there is a reason. It is left in `refusal`, where
-- enqueue.sql sees it, and so does the write that the tasks follow from.

-- The ids that the tasks come after, and that do not come earlier in the list.
-- @param prerequisites [text]

-- @statement refuse returns optional Refused
WITH reasons (code, lease) AS (
  SELECT iif(restore IS NULL, 'moved', 'restoring'), :queue FROM closed WHERE :queue >= prefix AND :queue < prefix || x'f5'
  UNION ALL
  SELECT 'invalid_request', :queue || value FROM json_each(:prerequisites)
  WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = :queue || value)
  LIMIT 1
)
UPDATE refusal SET nonce = :nonce, code = r.code, lease = r.lease, detail = NULL FROM reasons r
WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = :key_id)
RETURNING code, lease, detail;
