-- A task is a lease that has been put on a queue. Its grants are rows of leases.
-- This table says whether it may be claimed, and in which order.
CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  lease TEXT NOT NULL UNIQUE,
  queue TEXT NOT NULL,
  -- blocked, delayed, ready, running, completed, failed or cancelled.
  status TEXT NOT NULL,
  priority INTEGER NOT NULL,
  rank INTEGER AS (iif(status = 'ready', -priority, 0)),
  -- When it became or becomes ready, or when it finished. While it runs, the
  -- deadline that its grant had when last looked at, which a renewal leaves alone.
  due_at INTEGER NOT NULL,
  -- The attempts used, the running one included.
  attempt INTEGER NOT NULL,
  max_attempts INTEGER NOT NULL,
  retry_ms INTEGER NOT NULL,
  -- The grant that the status speaks of.
  token INTEGER,
  -- The status before the last change, and who made that change, for the counts.
  was TEXT,
  nonce INTEGER,
  uncounted INTEGER NOT NULL DEFAULT 0,
  -- It is completed, and some tasks that wait for it have yet to be told.
  unblocks INTEGER NOT NULL DEFAULT 0,
  -- How many tasks it was to come after.
  prerequisites INTEGER NOT NULL,
  -- NULL, or a JSON array of its own lease and the others that it needs.
  names TEXT,
  last_error TEXT,
  payload TEXT
) STRICT;

CREATE INDEX tasks_in_order ON tasks (queue, status, rank, due_at);

CREATE INDEX tasks_uncounted ON tasks (uncounted) WHERE uncounted = 1;

CREATE INDEX tasks_unblocking ON tasks (queue) WHERE unblocks = 1;

-- What each task still waits for.
CREATE TABLE dependencies (
  prerequisite TEXT NOT NULL,
  task INTEGER NOT NULL,
  PRIMARY KEY (prerequisite, task)
) STRICT, WITHOUT ROWID;

CREATE INDEX dependencies_by_task ON dependencies (task);

-- How many tasks have each status. wakes is how many workers the last change concerns.
CREATE TABLE queues (
  name TEXT PRIMARY KEY,
  blocked INTEGER NOT NULL,
  delayed INTEGER NOT NULL,
  ready INTEGER NOT NULL,
  running INTEGER NOT NULL,
  completed INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  wakes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The queues on which a worker waits, so that changes to others ring no bell.
CREATE TABLE idle_queues (
  name TEXT PRIMARY KEY,
  lapses_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX idle_queues_by_lapse ON idle_queues (lapses_at);

-- The secrets of workers that have stopped. A claim that one left waiting takes no task.
CREATE TABLE withdrawals (
  secret_hash TEXT NOT NULL,
  key_id TEXT NOT NULL,
  lapses_at INTEGER NOT NULL,
  PRIMARY KEY (secret_hash, key_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX withdrawals_by_lapse ON withdrawals (lapses_at);
