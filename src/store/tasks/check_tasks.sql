-- Why none of some new tasks can be added, if there is a reason. It is left in `refusal`, where
-- enqueue.sql sees it, and so does the write or the suspension that the tasks follow from.

-- The ids that the tasks come after, and that do not come earlier in the list.
-- @param prerequisites [text]
-- The tasks that must not exist already as something else.
-- @param tasks [NewTask]

-- @statement refuse returns optional Refused
WITH different (id) AS (
  SELECT n.value ->> 'id' FROM json_each(:tasks) n CROSS JOIN tasks t ON t.lease = :queue || (n.value ->> 'id')
  WHERE json(t.payload) IS NOT json(n.value ->> 'payload')
     OR coalesce(json_remove(t.names, '$[0]'), '[]') != n.value -> 'with'
     OR coalesce(t.after_digest != n.value ->> 'after_digest', t.prerequisites != json_array_length(n.value, '$.after'))
),
reasons (code, lease, detail) AS (
  SELECT iif(restore IS NULL, 'moved', 'restoring'), :queue, NULL FROM closed WHERE :queue >= prefix AND :queue < prefix || x'f5'
  UNION ALL
  SELECT 'invalid_request', :queue || value, NULL FROM json_each(:prerequisites)
  WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = :queue || value)
  UNION ALL
  SELECT 'task_exists', :queue, json_group_array(id) FROM different HAVING count(*) > 0
  LIMIT 1
)
UPDATE refusal SET nonce = :nonce, code = r.code, lease = r.lease, detail = r.detail FROM reasons r
WHERE EXISTS (SELECT 1 FROM api_keys WHERE id = :key_id)
RETURNING code, lease, detail;
