-- What it takes to keep the work of every request within a bound. The previous
-- release ignores all of it.

-- The grants that one holder has, or let run out.
CREATE INDEX leases_by_holder ON leases (holder, ended) WHERE ended IS NULL OR ended = 'expired';

-- When a waiter was told that its turn may have come. NULL once it has answered.
ALTER TABLE waiters ADD COLUMN called_at INTEGER;

-- How many of the names in the list must be taken to keep its waiters waiting.
ALTER TABLE wants ADD COLUMN needs INTEGER NOT NULL DEFAULT 1;

-- When the waiters in the list were last asked to show that they are still there.
ALTER TABLE wants ADD COLUMN roll_called_at INTEGER NOT NULL DEFAULT 0;

-- The stretch of each table that a step of clean-up looks at, after from and up
-- to and including to. NULL stands for the start, and for the end.
ALTER TABLE counter ADD COLUMN waiters_from INTEGER;

ALTER TABLE counter ADD COLUMN waiters_to INTEGER;

ALTER TABLE counter ADD COLUMN wants_from TEXT;

ALTER TABLE counter ADD COLUMN wants_to TEXT;

ALTER TABLE counter ADD COLUMN reserved_from TEXT;

ALTER TABLE counter ADD COLUMN reserved_to TEXT;

CREATE INDEX watchers_by_lapse ON watchers (lapses_at);

CREATE INDEX api_keys_by_expiry ON api_keys (expires_at) WHERE expires_at IS NOT NULL;
