-- Leave: gives up a place in the queue, so that those behind need not wait for
-- it to lapse. One statement finds the place and lapses it. Clean-up removes the row.

-- @param secret_hash text

-- @statement reader returns one Reader
{reader};

-- @statement decide returns optional Departure
UPDATE waiters SET lapses_at = 0
WHERE secret_hash = :secret_hash AND lapses_at > (SELECT now FROM clock)
  AND EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
RETURNING id;

-- @statement wake returns many Head
WITH wanted AS NOT MATERIALIZED (
  SELECT key AS name, value AS lengths FROM json_each((SELECT names FROM waiters WHERE secret_hash = :secret_hash))
), {span}, {heads}
SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL;
