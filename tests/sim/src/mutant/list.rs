//! Every mutant: the promise that it breaks, its name, and its edits.

use super::{Mutant, mutant};

pub(super) const WRITE: &str = "write/decide";
const GRANT: &str = "grant/decide";
const ACQUIRE: &str = "acquire/choose";
const CLAIM: &str = "claim/choose";
const END: &str = "end/decide";
const CHANGE: &str = "change_tasks/choose";
const MAKE_READY: &str = "catch_up/make_ready";
const COUNT: &str = "count/queues";

/// Choosing is all that this weakens. The guard that grants must hold without it.
#[rustfmt::skip]
pub static CARELESS_CHOICE: Mutant = mutant("one holder", "a held lease is offered", &[(ACQUIRE, "FROM locks WHERE", "FROM locks WHERE 0 AND")]);

#[rustfmt::skip]
pub static MUTANTS: &[Mutant] = &[
    mutant("no stale write", "no liveness check", &[(WRITE, "p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)", "p.token")]),
    mutant("no stale write", "<= for <", &[(WRITE, "< (p.token, p.seq)", "<= (p.token, p.seq)")]),
    mutant("no stale write", "no secret check", &[(WRITE, "AND l.secret_hash = p.secret_hash", "")]),
    mutant("one issuer", "a token issued twice", &[(ACQUIRE, "last_token + 1", "last_token")]),
    mutant("one issuer", "no clock floor", &[(ACQUIRE, "now * 1000", "0")]),
    Mutant {
        checks_early: true,
        ..mutant("no stale write", "check and write in two steps", &[(WRITE, "FROM admitted a", "FROM (SELECT * FROM checked WHERE nonce = :nonce) a")])
    },
    mutant("safe retries", "then rerun on a replay", &[
        ("write/then_renew", "s.nonce = :nonce", "s.digest = p.value ->> 'digest'"),
        ("write/then_renew", "s.written_at", "(SELECT now FROM clock)"),
    ]),
    mutant("no stale write", "a write at the deadline", &[(WRITE, "l.expires_at >", "l.expires_at >=")]),
    mutant("one holder", "a held lease is granted", &[(ACQUIRE, "FROM locks WHERE", "FROM locks WHERE 0 AND"), (GRANT, "JOIN locks ON", "JOIN locks ON 0 AND")]),
    mutant("one holder", "directories ignored", &[(ACQUIRE, "x'f5'", "x'01'"), (GRANT, "x'f5'", "x'01'")]),
    mutant("one holder", "a late revoke ends the successor", &[("end/decide", "WHERE l.token = p.token AND", "WHERE")]),
    mutant("no clock but the database's", "expiry by a fast clock", &[("sweep/record_dead", "JOIN dead_locks d", "JOIN (SELECT *, name AS lease, 0 AS at, 'expired' AS type, NULL AS detail FROM tied_locks WHERE expires_at <= (SELECT now + 1000 FROM clock)) d")]),
    mutant("no stale write", "a write after a recovery", &[(WRITE, "SELECT recovered_token", "SELECT 0")]),
    mutant("one holder", "shared grants ignored", &[(ACQUIRE, "NOT :shared)", "0)"), (GRANT, "NOT :shared)", "0)")]),
    mutant("no stale write", "a write under a shared grant", &[(WRITE, "l.share = 0", "l.share IN (0, p.token)")]),
    mutant("only a live grant passes a check", "check ignores the secret", &[("standing/grants", "coalesce(l.secret_hash = p.secret_hash, true)", "true")]),
    mutant("only a live grant passes a check", "check takes any grant as covering", &[("standing/grants", "ON l.name = p.lease", "ON :is_advice AND l.token = p.token OR l.name = p.lease")]),
    mutant("a commit is all or none", "a commit applies in part", &[(WRITE, "NOT :together", "1")]),
    mutant("a commit is all or none", "a commit ignores its holds", &[(WRITE, "iif(p.seq IS NOT NULL,", "p.seq IS NOT NULL AND iif(1,")]),
    mutant("no grant overlaps a moved prefix", "a closed prefix ignored", &[(ACQUIRE, "FROM closed", "FROM (SELECT * FROM closed LIMIT 0)"), (GRANT, "FROM closed", "FROM (SELECT * FROM closed LIMIT 0)")]),
    mutant("a task is never lost", "a dead worker's task is dropped", &[("look_again/running", "THEN 'delayed'", "THEN 'failed'")]),
    mutant("a task is completed at most once", "a completed task is claimed again", &[
        ("refuse/of_names", "l.ended = 'completed'", "0"),
        (GRANT, "ended = 'completed'", "0"),
        (GRANT, "'delayed')", "'delayed', 'completed')"),
    ]),
    mutant("prerequisites come first", "dependencies ignored", &[("enqueue/decide", "THEN 'blocked'", "THEN 'ready'")]),
    mutant("no task is tried past its limit", "one attempt too many", &[("end/decide", ">= max_attempts", "> max_attempts")]),
    mutant("a stale worker adds no task", "a stale worker's follow-up", &[("enqueue/decide", "AND type IN ('written', 'suspended')", "OR true")]),
    mutant("a refused request never takes effect", "a write's retry is refused for good", &[
        ("written/answer", "first.digest = p.digest", "0"),
        ("written/answer", "l.secret_hash = p.secret_hash AS", "0 AS"),
    ]),
    mutant("an expiry that was told is final", "a renewal tells an expiry and records none", &[
        ("renew/record_dead", "WHERE l.token = p.token", "WHERE 0"),
        ("standing/grants", "iif(:is_advice,", "iif(1,"),
    ]),
    mutant("live_leases shows the live grants", "the view shows expired grants", &[("live_leases", "AND expires_at > (SELECT now FROM clock)", "")]),
    mutant("a value stays until it is deleted", "clean-up takes values for markers", &[("clean_up/state_before", "DELETE FROM state_before WHERE", "DELETE FROM state WHERE seq = 2 OR")]),
    mutant("keep holds the values before this one", "one value too many is kept", &[("settle_kept/drop", "> w.keep", "> w.keep + 1")]),
    mutant("keep holds the values before this one", "a refused write leaves its copy", &[("settle_kept/drop", "WHERE NOT w.applied", "WHERE 0")]),
    mutant("an erase takes only what nobody uses", "an erase ignores grants", &[("erase/decide", "total(is_live) > 0", "total(is_live) < 0")]),
    mutant("an erase takes only what nobody uses", "an erase ignores the age", &[("erase/decide", "- :older_than_ms", "+ :older_than_ms")]),
    mutant("no earlier grant goes on after an erase", "an erase leaves a grant that ran out", &[("erase/record_dead", "t.share = 0", "0")]),
    mutant("a name that has values is listed", "clean-up forgets a name with values", &[("clean_up/forget_leases", "FROM state WHERE", "FROM state WHERE 0 AND")]),
    mutant("a result is stored if and only if its task is completed", "a write completes nothing", &[("write/events", "iif(t.name = lease, ending,", "iif(0, ending,")]),
    mutant("a delay is waited out", "a failed task is ready at once", &[("end/fail_task", "iif(e.outcome = 'failed', 0,", "iif(1, 0,")]),
    mutant("a delay is waited out", "delay_ms ignored", &[("enqueue/decide", "n.delay_ms > 0", "0")]),
    mutant("only a fail or an expiry uses an attempt", "a release uses an attempt", &[("follow/grants", "THEN attempt - 1", "THEN attempt")]),
    mutant("only a fail or an expiry uses an attempt", "a suspension uses an attempt", &[("suspend/task", "attempt - 1", "attempt")]),
    mutant("only a fail or an expiry uses an attempt", "a worker that was never heard from uses one", &[("look_again/running", "NOT (provisional AND", "NOT (0 AND")]),
    mutant("a stale worker cannot suspend", "a suspension needs no live grant", &[(END, "l.status = 'held' AS", "(l.status = 'held' OR p.ending = 'suspended') AS")]),
    mutant("a suspended task is not woken early", "one of several ends the wait", &[(MAKE_READY, "WHERE d.task = t.id", "WHERE d.task = t.id AND NOT t.suspended")]),
    mutant("a suspended task is not woken early", "a suspension's delay ignored", &[("suspend/task", "e.at + coalesce(:delay_ms, 0)", "e.at")]),
    mutant("an id names one piece of work", "another payload is a resend", &[("check_tasks/refuse", "json(t.payload) IS NOT json(n.value ->> 'payload')", "0")]),
    mutant("an earlier run's result is not shown", "a list shows any value", &[("list_tasks/page", "coalesce(t.earlier_token, 0)", "0")]),
    mutant("a running task holds all that it needs", "a need is released alone", &[(END, "WHERE o.is_live AND", "WHERE o.is_live AND (t.name = o.lease OR t.name NOT IN (SELECT lease FROM tasks)) AND")]),
    mutant("a running task holds all that it needs", "a need is taken over alone", &[("acquire_fully/take_over", "t.via = l.name", "t.via = l.name AND t.name IN (SELECT value FROM json_each(s.value))")]),
    mutant("a running task holds all that it needs", "two tasks with a common need are two sets", &[
        ("acquire_fully/choose", "HAVING count(*) > 1", "HAVING 0"),
        ("grant/remember", "INSERT INTO", "INSERT OR IGNORE INTO"),
    ]),
    mutant("a running task holds all that it needs", "a needed task comes without its own needs", &[
        ("task_leases", "CROSS JOIN json_each(o.names) n", "CROSS JOIN json_each(o.names) n WHERE o.lease = t.lease"),
        (GRANT, "need.value NOT IN", "0 AND need.value NOT IN"),
    ]),
    mutant("a task and its needs have one deadline", "a task is renewed alone", &[("renew/decide", "t.via = p.lease", "t.via = p.lease AND t.name = p.lease")]),
    mutant("a task's needs end with it", "a write ends its task alone", &[("write/events", "(t.name = lease OR t.name NOT IN", "(t.name = lease OR 0 AND t.name NOT IN")]),
    mutant("if_token speaks for all that is granted", "if_token speaks for the task alone", &[("refuse/of_token", "WHERE name != task", "WHERE 0")]),
    mutant("the counts match the tasks", "a cancelled task is counted twice", &[(COUNT, "cancelled + excluded.cancelled", "cancelled + 2 * excluded.cancelled")]),
    mutant("a claim takes the first free task", "priority ignored", &[(CLAIM, "ORDER BY rank, due_at, id", "ORDER BY due_at, id")]),
    mutant("a wait for its directory stops a queue", "claims pass a waiter for the directory", &[(CLAIM, "WHERE ticket)", "WHERE 0)")]),
    mutant("a paused queue starts nothing", "a pause ignored", &[("queue_room", "iif(paused,", "iif(0,")]),
    mutant("concurrency is never exceeded", "one task too many runs", &[("queue_limits", "concurrency - (", "concurrency + 1 - (")]),
    mutant("a rate is never exceeded", "starts are not noted", &[(COUNT, "substr(starts || excluded.starts, 1 + length(excluded.starts))", "starts")]),
    mutant("drained means that nothing is left", "running tasks are not waited for", &[("outlook/look", "coalesce(running, 0)", "0")]),
    mutant("a cancel fences the worker", "a cancel revokes nothing", &[("change_tasks/revoke", "m.was = 'running'", "0")]),
    mutant("a cancel leaves nothing unless it says so", "a cancel stops after one task", &[
        (CHANGE, "total <= 24000", "total <= iif(:action = 'cancelled', 1, 24000)"),
        ("change_tasks/answer", "changed < found - kept", "0"),
    ]),
    mutant("a purge takes only what is done with", "a purge takes an input", &[(CHANGE, "d.status IN", "0 AND d.status IN")]),
    mutant("a purge takes only what is done with", "a purge ignores grants", &[(CHANGE, "WHERE is_live", "WHERE 0")]),
    mutant("a purge takes the state too", "a purge leaves the values", &[
        ("change_tasks/purge_state", "total <= 32000000", "0"),
        ("change_tasks/spare", "in_bulk = 1 AND", "in_bulk = 1 AND nonce IS NULL AND"),
    ]),
    mutant("a task that can run is claimed", "a task that was set aside stays so", &[("put_back/tasks", "n.free <= :limit", "0")]),
    mutant("a task that can run is claimed", "a suspended task is not told of a completion", &[("apply_ends/grants", "e.type = 'completed' AND", "0 AND")]),
    mutant("a task that can run is claimed", "a suspended task is not told of a failure", &[("change_tasks/decide", ":action = 'cancelled' AND", "0 AND")]),
    mutant("a task that can run is claimed", "a dead worker's task waits for clean-up", &[("overdue/record_dead", "d.share = 0", "0")]),
    mutant("a task that can run is claimed", "a worker's glance overlooks a task", &[("glance/worker", "coalesce(ready, 0) = 0", "1")]),
    mutant("a waiter is served", "a dead grant waits for clean-up", &[("make_way/record_dead", "l.status != 'held'", "0")]),
    mutant("a waiter is served", "a lapsed reservation waits for clean-up", &[("make_way/drop_reservations", "LIMIT :step", "LIMIT 0")]),
];
