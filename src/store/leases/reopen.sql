-- Reopen: makes a completed lease available again.
--
-- `decide` matches the token, so a late request cannot reopen what a later grant
-- has completed. It does nothing while a suspended task has yet to hear of the completion,
-- and the request is then tried again.

-- @param lease text
-- @param token integer
-- `done` is true if this attempt or an earlier one took effect.
-- @row Answer known flag, applied flag, done flag, latest integer?, ended text?, holder text?

-- @statement decide
UPDATE leases SET ended = 'released', reopened = true, nonce = :nonce
WHERE share = 0 AND name = :lease AND token = :token AND ended = 'completed' AND NOT resumes
  AND EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id);

-- @statement events
-- The event names the secret's hash, so that clean-up considers the lease anew. Only
-- backup.sql reads `tasks`, to learn whether all that came after this task have been told.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), 'reopened', name, token, holder, :principal, secret_hash,
       (SELECT json_object('tasks', json_array(json_object(
                 'met', NOT EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = :lease), 'below', '')))
        FROM tasks WHERE lease = :lease)
FROM leases WHERE share = 0 AND name = :lease AND nonce = :nonce;

-- @statement answer returns one Answer
SELECT EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) AS known,
       l.nonce = :nonce AS applied, l.token = :token AND l.reopened AS done, l.token AS latest, l.ended, l.holder
FROM (SELECT 1) LEFT JOIN leases l ON l.share = 0 AND l.name = :lease;
