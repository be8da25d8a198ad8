-- Reopen: makes a completed lease available again.
--
-- `decide` matches the token, so a late request cannot reopen what a later grant
-- has completed.

-- `done` is true if this attempt or an earlier one took effect.
-- @row Answer known flag, applied flag, done flag, fault Code?, holder text?

-- @statement decide
WITH {presented}
UPDATE leases SET ended = 'released', reopened = 1, nonce = :nonce
FROM presented p
WHERE leases.name = p.lease AND leases.token = p.token AND leases.ended = 'completed'
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id);

-- @statement events returns many Ring
-- The event names the secret's hash, so that clean-up considers the lease anew.
WITH {presented},
happened AS (
  SELECT 'reopened', l.name, l.token, l.holder, p.principal, l.secret_hash, NULL
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.nonce = :nonce
)
{record};

-- @statement wake returns many Ring
{wake};

-- @statement move_tasks if has_tasks
{move_tasks};

-- @statement count_tasks if has_tasks returns many Ring
{count_moved};

-- @statement answer returns one Answer
WITH {presented}
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known,
       l.nonce = :nonce AS applied, l.token = p.token AND l.reopened AS done, {fault} AS fault, l.holder
FROM presented p LEFT JOIN leases l ON l.name = p.lease;
