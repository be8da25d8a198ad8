-- Gives grants, reservations, the issuer and the bookkeeping a place each.
--
-- Every request of an earlier Worker reads the view live_keys or a column that
-- goes here, so on this schema it fails before it grants or writes anything.

DROP VIEW live_keys;

-- Without the LIMIT, SQLite copies the conditions of a statement that joins the
-- clock into this view, and so tests them twice.
DROP VIEW clock;

CREATE VIEW clock (now) AS
SELECT CAST(round(unixepoch('subsec') * 1000) AS INTEGER) LIMIT 1;

CREATE VIEW valid_keys (id, expires_at) AS
SELECT id, expires_at FROM api_keys
WHERE expires_at IS NULL OR expires_at > (SELECT now FROM clock);

-- ---- Bookkeeping

-- One row: where clean-up has got to. A stretch runs from after its from up to
-- and including its to, and NULL stands for the start and for the end.
CREATE TABLE upkeep (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  cleaned_at INTEGER,
  swept_shared INTEGER NOT NULL DEFAULT 0,
  swept_name TEXT NOT NULL DEFAULT '',
  swept_share INTEGER NOT NULL DEFAULT 0,
  followed_from INTEGER NOT NULL,
  followed_to INTEGER NOT NULL,
  waiters_from INTEGER,
  waiters_to INTEGER,
  wants_from TEXT,
  wants_to TEXT,
  -- The last queue whose old tasks were looked for.
  purged_queue TEXT NOT NULL DEFAULT ''
) STRICT;

INSERT INTO upkeep (id, cleaned_at, followed_from, followed_to)
SELECT 1, cleaned_at, followed_from, followed_to FROM counter;

-- The ended grants that are next to be forgotten, strictly in order of ending. A
-- grant is remembered for 24 hours.
CREATE VIEW due_endings AS
SELECT * FROM endings
WHERE id < coalesce((SELECT id FROM (SELECT * FROM endings ORDER BY id LIMIT 4000)
                     WHERE at > (SELECT cleaned_at FROM upkeep) - 86400000 LIMIT 1), 9e18)
ORDER BY id LIMIT 4000;

-- One row: what backups and restores must know of each other.
CREATE TABLE restores (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  -- Rises when data changes with no event to show it.
  rewrites INTEGER NOT NULL,
  -- The last restore that finished, and the newest event at that time.
  restored TEXT,
  restored_event INTEGER
) STRICT;

INSERT INTO restores SELECT 1, rewrites, restored, restored_event FROM counter;

ALTER TABLE counter DROP COLUMN cleaned_at;
ALTER TABLE counter DROP COLUMN swept_lease;
ALTER TABLE counter DROP COLUMN followed_from;
ALTER TABLE counter DROP COLUMN followed_to;
ALTER TABLE counter DROP COLUMN waiters_from;
ALTER TABLE counter DROP COLUMN waiters_to;
ALTER TABLE counter DROP COLUMN wants_from;
ALTER TABLE counter DROP COLUMN wants_to;
ALTER TABLE counter DROP COLUMN reserved_from;
ALTER TABLE counter DROP COLUMN reserved_to;
ALTER TABLE counter DROP COLUMN rewrites;
ALTER TABLE counter DROP COLUMN restored;
ALTER TABLE counter DROP COLUMN restored_event;

-- The scoped keys that were deleted, so that no restore brings one back.
CREATE TABLE deleted_keys (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- ---- The issuer

-- The latest offer: the attempt that took the tokens from first_token to
-- last_token, when, and for which names. offer is a JSON array of sets of
-- names. The names of one set are tied, and so end together.
ALTER TABLE counter ADD COLUMN nonce INTEGER;
ALTER TABLE counter ADD COLUMN first_token INTEGER;
ALTER TABLE counter ADD COLUMN offered_at INTEGER;
ALTER TABLE counter ADD COLUMN offer TEXT;

-- One row: the latest attempt that was refused for good, and why. The later
-- statements of that attempt see it here, and change nothing.
CREATE TABLE refusal (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  nonce INTEGER,
  code TEXT,
  lease TEXT,
  detail TEXT
) STRICT;

INSERT INTO refusal (id) VALUES (1);

-- ---- Grants

ALTER TABLE leases RENAME TO leases_before;

-- The latest exclusive grant of each lease, and every shared grant that is still
-- remembered. No index covers a column that renew changes.
CREATE TABLE leases (
  -- 0 for the exclusive grant. A shared grant has its token here.
  share INTEGER NOT NULL DEFAULT 0,
  name TEXT NOT NULL,
  shared INTEGER AS (share != 0),
  token INTEGER NOT NULL,
  secret_hash TEXT NOT NULL,
  holder TEXT NOT NULL,
  principal TEXT NOT NULL,
  ttl_ms INTEGER NOT NULL,
  acquired_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  -- NULL until the end is recorded: released, expired, revoked, completed or failed.
  ended TEXT,
  -- What has happened since. Overtaken means that a name under it was granted.
  revoked INTEGER NOT NULL DEFAULT 0,
  reopened INTEGER NOT NULL DEFAULT 0,
  overtaken INTEGER NOT NULL DEFAULT 0,
  -- It was won after a wait, and its holder has not renewed it.
  provisional INTEGER NOT NULL DEFAULT 0,
  -- It is completed, and some suspended tasks that wait for it have yet to be told.
  resumes INTEGER NOT NULL DEFAULT 0,
  nonce INTEGER,
  -- NULL, or a JSON array of a task and all that it needs, this name among them.
  -- They have one token and one deadline, and end together.
  tied TEXT,
  previous TEXT,
  meta TEXT,
  PRIMARY KEY (share, name)
) STRICT, WITHOUT ROWID;

INSERT INTO leases (share, name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at,
                    ended, revoked, reopened, overtaken, previous, meta)
SELECT iif(shares IS NULL, 0, token), coalesce(shares, name), token, secret_hash, holder, principal, ttl_ms,
       acquired_at, expires_at, ended, revoked, reopened, overtaken, previous, meta
FROM leases_before;

-- The leases that only one holder may acquire next.
CREATE TABLE reservations (
  name TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  nonce INTEGER
) STRICT, WITHOUT ROWID;

CREATE INDEX reservations_by_expiry ON reservations (expires_at);

INSERT INTO reservations (name, holder, expires_at)
SELECT name, reserved_for, reserved_until FROM leases_before WHERE reserved_for IS NOT NULL;

-- A reservation kept its lease when the grant was forgotten, so clean-up must look at it again.
INSERT INTO endings (at, lease, token, secret_hash)
SELECT (SELECT now FROM clock), name, token, secret_hash FROM leases_before l
WHERE reserved_for IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name);

-- Public API: other Workers guard their own tables with this view.
DROP VIEW live_leases;

CREATE VIEW live_leases (name, token, holder, expires_at) AS
SELECT name, token, holder, expires_at FROM leases
WHERE share = 0 AND ended IS NULL AND expires_at > (SELECT now FROM clock)
  AND token > (SELECT recovered_token FROM counter);

DROP TABLE leases_before;

CREATE INDEX leases_unended ON leases (shared, name, share) WHERE ended IS NULL;

CREATE INDEX leases_by_holder ON leases (holder, ended, principal, name) WHERE ended IS NULL OR ended = 'expired';

CREATE INDEX leases_resuming ON leases (resumes) WHERE resumes = 1;

-- A lock is a grant whose end has not been recorded. One that is no longer live
-- stays in the way until that has been done.
CREATE VIEW locks AS
SELECT *, expires_at > (SELECT now FROM clock) AND token > (SELECT recovered_token FROM counter) AS is_live
FROM leases INDEXED BY leases_unended WHERE ended IS NULL;

-- Each grant with its status: held, or how it ended, recorded or not.
CREATE VIEW lease_statuses AS
SELECT *, coalesce(ended, iif(expires_at <= (SELECT now FROM clock), 'expired',
                          iif(token <= (SELECT recovered_token FROM counter), 'revoked', 'held'))) AS status
FROM leases;

-- For the lock (share, via): itself, and every lock that is tied to it. Whatever
-- renews or ends a grant goes through this view.
CREATE VIEW tied_locks (share, via, token, name, holder, principal, secret_hash, ttl_ms, expires_at) AS
SELECT l.share, l.name, l.token, t.name, t.holder, t.principal, t.secret_hash, t.ttl_ms, t.expires_at
FROM leases l CROSS JOIN json_each(coalesce(l.tied, json_array(l.name))) n
CROSS JOIN leases t ON t.share = l.share AND t.name = n.value
WHERE l.ended IS NULL AND t.ended IS NULL AND t.token = l.token;

-- The same for locks that are no longer live, each as the event that records its end.
CREATE VIEW dead_locks (share, via, expires_at, at, type, lease, token, holder, principal, secret_hash, detail) AS
SELECT share, via, expires_at, (SELECT now FROM clock),
       iif(expires_at <= (SELECT now FROM clock), 'expired', 'revoked'), name, token, holder,
       iif(expires_at <= (SELECT now FROM clock), principal, 'root'), secret_hash,
       iif(expires_at <= (SELECT now FROM clock), json_object('expires_at', expires_at), json_object('reason', 'recover'))
FROM tied_locks
WHERE expires_at <= (SELECT now FROM clock) OR token <= (SELECT recovered_token FROM counter);

-- The grants that were made of the latest offer. caller counts from 0.
CREATE VIEW granted (nonce, caller, shared, name, token, secret_hash, holder, principal, acquired_at, expires_at) AS
SELECT c.nonce, l.token - c.first_token, l.shared, l.name, l.token, l.secret_hash, l.holder, l.principal,
       l.acquired_at, l.expires_at
FROM counter c CROSS JOIN json_each(c.offer) s CROSS JOIN json_each(s.value) n
CROSS JOIN leases l ON l.share IN (0, c.first_token) AND l.name = n.value
WHERE l.nonce = c.nonce AND l.token >= c.first_token;

-- ---- Waiters

-- The attempt that may go ahead of the waiters in this list.
ALTER TABLE wants ADD COLUMN yields_to INTEGER;

-- Each list of waiters for a lease, with the place that is first in it. After 64
-- places that have lapsed, the next counts as taken until they have been removed.
CREATE VIEW lines AS
SELECT w.*, coalesce(
  (SELECT id FROM (SELECT id, lapses_at FROM waiters WHERE list = w.list ORDER BY id LIMIT 64)
   WHERE lapses_at > (SELECT now FROM clock)),
  (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64)) AS ticket
FROM wants w;

-- ---- State

-- Every name that has values has a row in leases. Those that clean-up had
-- forgotten get one from their first value. This seeks from name to name.
WITH RECURSIVE names (name) AS (
  SELECT min(lease) FROM state
  UNION ALL
  SELECT (SELECT min(lease) FROM state WHERE lease > name) FROM names WHERE name IS NOT NULL
)
INSERT INTO leases (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, ended, overtaken)
SELECT n.name, s.token, '', s.holder, '', 0, s.written_at, (SELECT now FROM clock), 'released', true
FROM names n CROSS JOIN state s
  ON s.rowid = (SELECT rowid FROM state WHERE lease = n.name AND octet_length(value) IS NOT NULL ORDER BY key LIMIT 1)
WHERE NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = n.name);

-- One row: the names that the latest step of erasing chose, as a JSON object that
-- gives each the first of its keys to stay, or null. The other columns are its answer.
CREATE TABLE erasure (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  nonce INTEGER,
  names TEXT,
  changed INTEGER,
  kept INTEGER,
  next TEXT
) STRICT;

INSERT INTO erasure (id) VALUES (1);

-- ---- Tasks

DROP INDEX tasks_in_order;

DROP INDEX tasks_uncounted;

ALTER TABLE tasks DROP COLUMN rank;

-- Its last change had no event of its own, so the counts find it by its nonce.
ALTER TABLE tasks RENAME COLUMN uncounted TO in_bulk;

-- Set while a ready task stands aside because a lease that it needs is taken. It
-- is that lease, or a directory above it with U+0001 added, so the tasks that
-- have the same value form a lane, and wait for the same thing.
ALTER TABLE tasks ADD COLUMN lane TEXT;

-- Ready tasks go by priority, and those that stand aside come after the rest.
ALTER TABLE tasks ADD COLUMN rank INTEGER AS (iif(status = 'ready', iif(lane IS NULL, 0, 4000000000) - priority, 0));

-- A digest of the ids that it was to come after. NULL if an earlier release added it.
ALTER TABLE tasks ADD COLUMN after_digest TEXT;

ALTER TABLE tasks ADD COLUMN added_at INTEGER;

ALTER TABLE tasks ADD COLUMN started_at INTEGER;

-- It is suspended, and does not start before its delay has passed or its wait is over.
ALTER TABLE tasks ADD COLUMN suspended INTEGER NOT NULL DEFAULT 0;

-- How many leases it has waited for while suspended, which are among its inputs.
ALTER TABLE tasks ADD COLUMN awaited INTEGER NOT NULL DEFAULT 0;

-- It has failed or was cancelled, and some suspended tasks that wait for it have yet to be told.
ALTER TABLE tasks ADD COLUMN resumes INTEGER NOT NULL DEFAULT 0;

-- Its last token before it was retried or reopened, and before it was reopened.
ALTER TABLE tasks ADD COLUMN earlier_token INTEGER;

ALTER TABLE tasks ADD COLUMN reopened_token INTEGER;

CREATE INDEX tasks_resuming ON tasks (resumes) WHERE resumes = 1;

-- The task is suspended until the prerequisite has finished, in whatever way.
ALTER TABLE dependencies ADD COLUMN is_until INTEGER NOT NULL DEFAULT 0;

CREATE INDEX dependencies_until ON dependencies (prerequisite) WHERE is_until = 1;

-- Each lease that a suspended task waits for.
CREATE VIEW awaited_leases (name, task) AS
SELECT prerequisite, task FROM dependencies INDEXED BY dependencies_until WHERE is_until = 1;

-- The leases that have finished, and for which suspended tasks may still be waiting.
CREATE VIEW resuming (name) AS
SELECT name FROM leases INDEXED BY leases_resuming WHERE resumes = 1
UNION ALL
SELECT lease FROM tasks INDEXED BY tasks_resuming WHERE resumes = 1;

-- All that each task came after or waited for, met or not. A purge passes over
-- these for as long as the task is unfinished, since it may read their results.
CREATE TABLE inputs (
  lease TEXT NOT NULL,
  task INTEGER NOT NULL,
  is_until INTEGER NOT NULL,
  PRIMARY KEY (lease, task)
) STRICT, WITHOUT ROWID;

CREATE INDEX inputs_by_task ON inputs (task);

INSERT INTO inputs SELECT prerequisite, task, 0 FROM dependencies;

CREATE INDEX tasks_in_order ON tasks (queue, status, rank, due_at);

CREATE INDEX tasks_in_lanes ON tasks (queue, lane, rank, due_at) WHERE lane IS NOT NULL;

CREATE INDEX tasks_in_bulk ON tasks (nonce) WHERE in_bulk = 1;

-- One row: the ids of the tasks that the latest retry, cancel or purge chose, as a JSON
-- array. It found so many that fit, of which it had to keep so many.
CREATE TABLE selection (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  nonce INTEGER,
  tasks TEXT,
  found INTEGER,
  kept INTEGER
) STRICT;

INSERT INTO selection (id) VALUES (1);

-- The tasks that a claim looks at again, as a JSON array: the first of each
-- lane, and those that are reserved. If there are more lanes than one claim can
-- look at, the next goes on after last_lane.
ALTER TABLE queues ADD COLUMN heads TEXT NOT NULL DEFAULT '[]';

ALTER TABLE queues ADD COLUMN last_lane TEXT;

-- The settings of a queue, of which 0 is none.
ALTER TABLE queues ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;

ALTER TABLE queues ADD COLUMN concurrency INTEGER NOT NULL DEFAULT 0;

ALTER TABLE queues ADD COLUMN rate_count INTEGER NOT NULL DEFAULT 0;

ALTER TABLE queues ADD COLUMN rate_ms INTEGER NOT NULL DEFAULT 0;

ALTER TABLE queues ADD COLUMN keep_ms INTEGER NOT NULL DEFAULT 0;

ALTER TABLE queues ADD COLUMN last_claim_at INTEGER;

-- The instants of the last rate_count starts, oldest first, in 13 digits each.
ALTER TABLE queues ADD COLUMN starts TEXT NOT NULL DEFAULT '';

CREATE INDEX queues_keeping ON queues (name) WHERE keep_ms > 0;

-- How many more tasks each setting lets start now. A queue that has no such
-- setting has no row. A start leaves the rate when per_ms have passed, and the
-- number of those that have is found by halving.
CREATE VIEW queue_limits (queue, paused, slots, starts_left, next_start_at) AS
SELECT name, paused,
       iif(concurrency = 0, 9999, concurrency - (
         SELECT count(*) FROM (SELECT 1 FROM tasks WHERE queue = q.name AND status = 'running' LIMIT 10000))),
       iif(rate_count = 0, 9999, (
         WITH RECURSIVE search (found, step) AS (
           SELECT 0, 256
           UNION ALL
           SELECT found + step * (found + step <= q.rate_count
                                  AND CAST(substr(q.starts, 13 * (found + step) - 12, 13) AS INTEGER) <= (SELECT now FROM clock) - q.rate_ms),
                  step / 2
           FROM search WHERE step > 0)
         SELECT max(found) FROM search)),
       CAST(substr(starts, 1, 13) AS INTEGER) + rate_ms
FROM queues q WHERE paused OR concurrency > 0 OR rate_count > 0;

CREATE VIEW queue_room (queue, room) AS
SELECT queue, iif(paused, 0, max(0, min(slots, starts_left))) FROM queue_limits;

-- When time will next change each queue, or 0 if something that has finished has
-- yet to unblock others. A queue for which that has passed is behind.
CREATE VIEW queue_deadlines (queue, due_at) AS
SELECT q.name, (SELECT min(due_at) FROM (
  SELECT 0 AS due_at WHERE EXISTS (SELECT 1 FROM tasks INDEXED BY tasks_unblocking WHERE queue = q.name AND unblocks = 1)
                        OR EXISTS (SELECT 1 FROM resuming)
  UNION ALL
  SELECT min(due_at) FROM tasks WHERE queue = q.name AND status = 'delayed' AND rank = 0
  UNION ALL
  SELECT min(due_at) FROM tasks WHERE queue = q.name AND status = 'running' AND rank = 0))
FROM queues q;

-- The queues that may be brought up to date. A restore may so far have brought
-- only some of the dependencies of a task.
CREATE VIEW whole_queues (name) AS
SELECT name FROM queues q
WHERE NOT EXISTS (SELECT 1 FROM closed WHERE restore IS NOT NULL AND q.name >= prefix AND q.name < prefix || x'f5');

-- All that is granted with a task, as a JSON array that starts with its own
-- lease. A lease that it needs may be a task too, and brings its own, which come
-- after the so many that this one names directly.
CREATE VIEW task_leases (task, direct, names) AS
SELECT t.lease, json_array_length(t.names) - 1, iif(t.names IS NULL, json_array(t.lease), (
  WITH RECURSIVE needed (name) AS (
    SELECT t.lease
    UNION
    SELECT n.value FROM needed CROSS JOIN tasks o ON o.lease = needed.name CROSS JOIN json_each(o.names) n
    LIMIT 65)
  SELECT json_group_array(name) FROM needed))
FROM tasks t;

-- The queue of each task among those, its own first.
CREATE VIEW task_queues (task, queue) AS
SELECT k.task, t.queue FROM task_leases k CROSS JOIN json_each(k.names) n CROSS JOIN tasks t ON t.lease = n.value;

-- The names that overlap each of those leases, as ranges from low up to but not
-- including high. The directories above the task itself are left to its queue.
CREATE VIEW task_ranges (task, name, low, high, has_needs, is_indirect, is_oversized) AS
SELECT t.task, n.value, p.value, p.value || iif(p.value = n.value AND n.value GLOB '*/', x'f5', x'01'),
       t.direct IS NOT NULL, n.key > t.direct, n.key = 64
FROM task_leases t CROSS JOIN json_each(t.names) n
CROSS JOIN json_each(iif(n.value = t.task, json_array(n.value), (
  WITH RECURSIVE path (low) AS (
    SELECT substr(n.value, 1, instr(n.value || '/', '/'))
    UNION ALL
    SELECT substr(n.value, 1, length(low) + instr(substr(n.value, length(low) + 1) || '/', '/')) FROM path WHERE low != n.value)
  SELECT json_group_array(low) FROM path))) p;

-- Whether each of those ranges keeps the task from every worker, and for whom
-- it is reserved. Reservations for several holders give the empty text. For what it
-- needs by way of another task it has a lane to itself, since a purge can end that need.
CREATE VIEW task_needs (task, name, low, lane, is_taken, reserved_for) AS
SELECT r.task, r.name, r.low, iif(r.is_indirect, r.task, iif(r.low = r.name, r.name, r.high)),
       EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high)
       OR EXISTS (SELECT 1 FROM closed WHERE prefix >= r.low AND prefix < r.high)
       OR (EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease >= r.low AND lease < r.high LIMIT 64) WHERE ticket)
           AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = r.task AND name = r.low))
       OR (r.low = r.name AND r.name != r.task
           AND (r.is_oversized
                OR EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.name AND ended = 'completed')
                OR EXISTS (SELECT 1 FROM tasks t WHERE lease = r.name AND (
                  NOT (status = 'ready' OR (status = 'delayed' AND NOT suspended AND due_at <= (SELECT now FROM clock)))
                  OR EXISTS (SELECT 1 FROM queue_room WHERE queue = t.queue AND room = 0)))))
       -- A queue has some room, but too little for all that this one task brings.
       OR (r.name = r.task AND r.has_needs
           AND EXISTS (SELECT 1 FROM task_queues q WHERE task = r.task GROUP BY queue
                       HAVING count(*) > 1 AND count(*) > (SELECT room FROM queue_room WHERE queue = q.queue))),
       (SELECT iif(min(holder) != max(holder), '', min(holder))
        FROM (SELECT holder FROM reservations WHERE name >= r.low AND name < r.high LIMIT 256))
FROM task_ranges r;

-- What keeps every task of a queue back, as JSON, or NULL. Only reads use this and the next view.
CREATE VIEW queue_waits (queue, waiting_for) AS
SELECT q.name, coalesce(
  (SELECT json_object('reason', 'paused') WHERE q.paused),
  (WITH RECURSIVE above (name) AS (
     SELECT q.name
     UNION ALL
     SELECT rtrim(substr(name, 1, length(name) - 1), replace(name, '/', '')) FROM above WHERE name GLOB '*/?*')
   SELECT json_object('reason', 'lease', 'lease', name, 'holder', holder) FROM (
     SELECT a.name, coalesce(
       (SELECT holder FROM (SELECT * FROM locks WHERE shared IN (0, 1) AND name = a.name LIMIT 64) WHERE is_live),
       (SELECT holder FROM reservations WHERE name = a.name AND expires_at > (SELECT now FROM clock)),
       (SELECT t.holder FROM (SELECT ticket FROM lines WHERE lease = a.name LIMIT 64) CROSS JOIN waiters t ON t.id = ticket)) AS holder
     FROM above a)
   WHERE holder IS NOT NULL),
  (SELECT iif(slots <= 0, json_object('reason', 'concurrency'),
              iif(starts_left = 0, json_object('reason', 'rate', 'until', next_start_at), NULL))
   FROM queue_limits WHERE queue = q.name))
FROM queues q;

-- What keeps one task back, besides that. A task that is among the first 64 that it
-- waits for, directly or through others, is in a cycle.
CREATE VIEW task_waits (id, waiting_for) AS
SELECT t.id, coalesce(
  (WITH RECURSIVE reached (first, lease) AS (
     SELECT prerequisite, prerequisite FROM (SELECT prerequisite FROM dependencies WHERE task = t.id LIMIT 16)
     UNION
     SELECT r.first, d.prerequisite FROM reached r CROSS JOIN tasks p ON p.lease = r.lease AND p.status = 'blocked'
     CROSS JOIN dependencies d ON d.task = p.id
     AND d.prerequisite IN (SELECT prerequisite FROM dependencies WHERE task = p.id LIMIT 16) LIMIT 64)
   SELECT json_object('reason', 'cycle', 'lease', first) FROM reached WHERE t.status = 'blocked' AND lease = t.lease),
  (SELECT json_object('reason', iif(p.id IS NULL AND d.is_until, 'completion', 'task'), 'lease', d.prerequisite,
                      'status', coalesce(p.status, iif(d.is_until, NULL, 'purged')), 'until', iif(t.status = 'delayed', t.due_at, NULL))
   FROM (SELECT * FROM dependencies WHERE t.status IN ('blocked', 'delayed') AND task = t.id LIMIT 16) d
   LEFT JOIN tasks p ON p.lease = d.prerequisite
   ORDER BY coalesce(p.status, 'purged') NOT IN ('failed', 'cancelled', 'purged')),
  (SELECT json_object('reason', 'delay', 'until', t.due_at) WHERE t.status = 'delayed'),
  (SELECT json(why) FROM (
     SELECT coalesce(
       (SELECT json_object('reason', 'lease', 'lease', name, 'holder', holder, 'status', 'held')
        FROM (SELECT * FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high LIMIT 16) WHERE is_live),
       (SELECT json_object('reason', 'lease', 'lease', name, 'holder', holder, 'status', 'reserved')
        FROM (SELECT * FROM reservations WHERE name >= r.low AND name < r.high LIMIT 16) WHERE expires_at > (SELECT now FROM clock)),
       (SELECT json_object('reason', 'lease', 'lease', lease, 'holder', w.holder, 'status', 'queued')
        FROM (SELECT lease, ticket FROM lines WHERE lease >= r.low AND lease < r.high LIMIT 16) CROSS JOIN waiters w ON w.id = ticket),
       (SELECT json_object('reason', 'lease', 'lease', name, 'status', ended) FROM leases
        WHERE share = 0 AND name = r.name AND ended = 'completed'),
       (SELECT json_object('reason', 'lease', 'lease', prefix, 'status', 'moved') FROM closed WHERE prefix >= r.low AND prefix < r.high),
       (SELECT json_object('reason', 'task', 'lease', lease, 'status', status) FROM tasks n
        WHERE lease = r.name AND lease != r.task AND status != 'running' AND (
          status != 'ready' OR (SELECT room FROM queue_room WHERE queue = n.queue) < (
            SELECT count(*) FROM task_queues WHERE task = r.task AND +queue = n.queue)))) AS why
     FROM task_ranges r WHERE t.status = 'ready' AND r.task = t.lease)
   WHERE why IS NOT NULL))
FROM tasks t;

-- ---- Running tasks

-- Each running task is tied to the leases that it holds. The largest set goes
-- first, so that a task which another needs stays in the set of that one.
UPDATE leases SET tied = h.names, expires_at = h.expires_at
FROM (
  SELECT n.value AS name, t.token, k.names, own.expires_at, max(json_array_length(k.names))
  FROM queues q CROSS JOIN tasks t ON t.queue = q.name AND t.status = 'running'
  CROSS JOIN leases own ON own.share = 0 AND own.name = t.lease AND own.token = t.token AND own.ended IS NULL
  CROSS JOIN task_leases k ON k.task = t.lease CROSS JOIN json_each(k.names) n
  WHERE t.names IS NOT NULL GROUP BY n.value, t.token
) h
WHERE leases.share = 0 AND leases.name = h.name AND leases.token = h.token AND leases.ended IS NULL;

-- A set that has lost a lease is revoked. Its task is ready again, and has used no attempt.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT 7, (SELECT now FROM clock), 'revoked', l.name, l.token, l.holder, 'root', l.secret_hash, json_object('reason', 'upgrade')
FROM locks l
WHERE l.tied IS NOT NULL AND l.is_live AND EXISTS (
  SELECT 1 FROM json_each(l.tied) n LEFT JOIN leases o ON o.share = 0 AND o.name = n.value
  WHERE o.token IS NOT l.token OR o.ended IS NOT NULL OR o.tied IS NOT l.tied);

UPDATE leases SET ended = 'revoked', revoked = 1
WHERE share = 0 AND name IN (SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != 7 ORDER BY id DESC LIMIT 1));

UPDATE tasks SET due_at = 0
WHERE status = 'running' AND lease IN (SELECT lease FROM events WHERE id > (SELECT id FROM events WHERE nonce != 7 ORDER BY id DESC LIMIT 1));
