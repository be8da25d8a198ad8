-- The tasks that each secret has been granted, by this attempt or an earlier one.

-- @param secret_hashes [text]
-- @row Task lease text, queue text, attempt integer, max_attempts integer, last_error text?, payload text?,
--   reopened_token integer?

-- @statement tasks returns many Task
SELECT t.lease, t.queue, t.attempt, t.max_attempts, t.last_error, t.payload, t.reopened_token
FROM json_each(:secret_hashes) s CROSS JOIN grants g ON g.secret_hash = s.value CROSS JOIN tasks t ON t.lease = g.lease
WHERE t.token = g.token
ORDER BY t.priority DESC, t.id;
