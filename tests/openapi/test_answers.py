"""A tour that draws every documented field and code from a real server, checking each answer."""

import time
from uuid import uuid4

import pytest
from conftest import serve
from jsonschema import ValidationError
from strict import Checker

LONG = 3_600_000


class Tour:
    def __init__(self, server, checker):
        self.server, self.checker = server, checker

    def call(self, method, path, fields=None, code=None, headers=None):
        answer = self.server.send(method, path, fields, headers)
        route = "/v1/keys/{id}" if method == "DELETE" else path
        self.checker.check(method, route, answer)
        body = answer.json() if answer.text.startswith("{") else {}
        assert body.get("code") == code, answer.text
        return body

    def post(self, name, code=None, /, **fields):
        return self.call("POST", f"/v1/{name}", fields, code)

    def get(self, name, code=None, /, **fields):
        return self.call("GET", f"/v1/{name}", fields, code)

    def sql(self, sql):
        self.server.control("/sql", {"sql": sql, "params": []})

    def acquire(self, lease, **fields):
        return self.post("acquire", **{"lease": lease, "holder": "a", "ttl_ms": LONG, **fields})

    def ended(self, lease, how):
        """A grant that has ended in that way."""
        grant = self.acquire(lease, ttl_ms=1000 if how == "expired" else LONG)
        if how == "revoked":
            self.post("revoke", **grant, reason="stuck")
        elif how != "expired":
            self.post("release", **grant, complete=how == "completed")
        while self.get("lease", lease=lease)["status"] != how:
            time.sleep(0.1)
        return grant


def writing(tour):
    grant = tour.acquire("board", meta={"doing": "plans"})
    tour.post("renew", **grant)
    tour.post("check", **grant)
    tour.post("write", **grant, set={"a": None, "b": [1]}, delete=["c"])
    tour.post("write", "seq_used", **grant, set={"a": 2})
    tour.post("write", "wrong_secret", **{**grant, "secret": "not-the-secret-of-it"}, set={"a": 2})
    tour.post("check", "unknown_token", lease="never", token=1)
    tour.post("acquire", "secret_reused", lease="other", holder="a", secret=grant["secret"])
    tour.get("state", lease="board", key="a")
    tour.get("state", lease="board", limit=1)
    tour.get("state", "not_found", lease="board", key="c")
    tour.get("lease", "not_found", lease="never")


def endings(tour):
    for how in ("expired", "released", "revoked", "completed"):
        grant = tour.ended(how, how)
        tour.post("write", f"lease_{how}", **grant, set={"k": 1})
        tour.get("leases", status=how)
    tour.post("claim", "all_completed", leases=["completed"], holder="a")
    tour.post("reopen", **grant)
    for how in ("expired", "released", "revoked"):
        successor = tour.acquire(how)
    tour.post("reopen", "not_completed", **successor)
    tour.post("claim", leases=["completed"], holder="b")
    tour.post("renew", "stale_token", **grant)


def several(tour):
    grants = tour.post("acquire", leases=["x", "y"], holder="a", ttl_ms=LONG)
    tour.post("renew", **grants)
    tour.post("revoke", **grants["grants"][0])
    tour.post("renew", "lease_revoked", **grants)
    tour.post("release", **grants, reserve_for="b")


def waiting(tour):
    grant = tour.acquire("turn/a")
    waiter = {"lease": "turn/", "holder": "b", "secret": str(uuid4())}
    # A place lapses, so a stalled machine may need another go.
    while True:
        tour.post("acquire", "held", **waiter, wait_ms=1)
        probe = {"op": "acquire", "lease": f"turn/{uuid4()}", "holder": "c"}
        refusal = tour.post("batch", ops=[probe])["results"][0]["body"]
        if refusal.get("waiting") and tour.get("holders", lease="turn/")["waiting"]:
            break
    while not tour.get("lease", lease="turn/a")["queue"]:
        tour.post("acquire", "held", **{**waiter, "lease": "turn/a"}, wait_ms=1)
    tour.post("leave", secret=waiter["secret"])
    tour.post("release", **grant, reserve_for="next", reserve_ms=LONG)
    tour.post("acquire", "held", lease="turn/a", holder="b")
    tour.post("unreserve", lease="turn/a", holder="next")
    tour.post("revoke", **grant, reserve_for="other")


def holding(tour):
    reader = tour.acquire("docs/", mode="shared", meta={"doing": "reading"})
    tour.post("check", **{**reader, "lease": "docs/a"}, covering=True)
    tour.post("write", "lease_shared", **reader, set={"k": 1})
    tour.post("acquire", "held", lease="docs/a", holder="b")
    tour.get("holders", lease="docs/a")
    writes = [{**tour.acquire("summary"), "set": {"k": 1}}]
    tour.post("commit", writes=writes, holds=[reader])
    tour.post("release", **reader)
    tour.post("commit", "lease_released", writes=[{**writes[0], "seq": 2}], holds=[reader])
    tour.get("holders", holder="a")


def tasks(tour):
    queue = {"queue": "jobs/"}
    claim = {**queue, "holder": "w", "ttl_ms": LONG}
    new = [
        {"id": "flaky", "payload": {"n": 1}, "with": ["file"], "retry_ms": 0},
        {"id": "good"},
        {"id": "unwanted"},
        {"id": "blocked", "after": ["flaky"]},
        {"id": "delayed", "delay_ms": LONG},
    ]
    tour.post("tasks", **queue, tasks=new)
    flaky, good = tour.post("claim", **claim, limit=2)["grants"]
    tour.get("tasks", **queue)
    tour.post("fail", **flaky, error="try again")
    follow_up = {**queue, "tasks": [{"id": "next", "after": ["flaky"]}]}
    tour.post("write", **good, set={"result": 1}, then="complete", enqueue=follow_up)
    tour.post("tasks/cancel", **queue, ids=["unwanted"])
    tour.post("fail", **tour.post("claim", **claim), error="give up", final=True)
    tour.post("claim", "no_task", **claim)
    tour.post("acquire", "not_ready", lease="jobs/blocked", holder="w")
    tour.get("tasks", **queue, key="result")
    tour.get("tasks", "not_found", **queue, id="never")
    tour.get("queues")

    tour.sql("UPDATE state SET value = '{oops' WHERE lease = 'jobs/good'")
    tour.get("tasks", **queue, key="result")
    tour.get("state", lease="jobs/good")
    tour.get("state", "unreadable_value", lease="jobs/good", key="result")
    tour.post("tasks/retry", **queue)
    tour.post("tasks/purge", **queue)

    config = tour.acquire("config/a")
    for seq in (1, 2):
        tour.post("write", **config, seq=seq, set={"k": seq}, keep=1)
    for values in ("true", "false"):
        tour.get("state", lease="config/a", key="k", versions="true", values=values)
    tour.post("release", **config)
    tour.sql("""
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO state SELECT 'config/a', i, 1, 1, '', 0, 'a', 1, '1' FROM n""")
    tour.get("state", lease="config/a", values="false", limit=1)
    tour.post("erase", prefix="config/")
    tour.get("events", lease="config/a")


def queues(tour):
    queue = {"queue": "limited/"}
    claim = {**queue, "holder": "w", "ttl_ms": LONG}

    def why_not():
        tour.get("queues", prefix="limited/")
        tour.get("tasks", **queue)

    tour.acquire("taken")
    new = [{"id": "a"}, {"id": "b"}, {"id": "needy", "with": ["taken"]}, {"id": "c"}]
    tour.post("tasks", **queue, tasks=new)
    tour.post("tasks", "task_exists", **queue, tasks=[{"id": "a", "payload": 1}])
    a, b = tour.post("claim", **claim, limit=2)["grants"]
    why_not()
    tour.post("queues", **queue, paused=True, keep_ms=LONG)
    why_not()
    tour.post("queues", **queue, paused=False, concurrency=1)
    why_not()
    tour.post("queues", **queue, concurrency=0, rate={"count": 1, "per_ms": LONG})
    c = tour.post("claim", **claim)
    why_not()
    tour.post("suspend", **a, until=["limited/b"], enqueue={**queue, "tasks": [{"id": "d"}]})
    tour.post("suspend", **b, until=["limited/a"])
    tour.post("suspend", **c, until=["approval"], delay_ms=LONG)
    why_not()

    again = {**claim, "queue": "again/"}
    tour.post("tasks", queue="again/", tasks=[{"id": "a"}])
    suspended = tour.post("claim", **again)
    tour.post("suspend", **suspended)
    # Each repeat of that gives the task's status by then.
    done = tour.post("claim", **again)
    tour.post("suspend", **suspended)
    tour.post("release", **done, complete=True)
    tour.post("suspend", **suspended)
    tour.post("reopen", **done)
    tour.post("fail", **tour.post("claim", **again), error="give up", final=True)
    tour.post("suspend", **suspended)
    tour.post("tasks/retry", queue="again/")
    tour.post("tasks/cancel", queue="again/")
    tour.post("suspend", **suspended)
    # On a stalled machine the delay may be over before the claim has had to wait.
    while True:
        tour.post("tasks", queue="again/", tasks=[{"id": str(uuid4()), "delay_ms": 500}])
        if tour.post("claim", **again, wait_ms=60_000).get("provisional"):
            break


def in_steps(tour):
    """More work than one step does, so that answers say `more`."""
    tour.post("tasks", queue="wide/", tasks=[{"id": "first"}])
    for ids in (range(start, start + 1000) for start in range(0, 11_000, 1000)):
        later = [{"id": str(n), "after": ["first"], "delay_ms": LONG} for n in ids]
        tour.post("tasks", queue="wide/", tasks=later)
    tour.post("release", **tour.acquire("wide/first"), complete=True)
    tour.post("claim", "no_task", queue="wide/", holder="w")

    tour.sql(f"""
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO leases
          (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at)
        SELECT 'crowd/' || i, i, i, 'a', 'root', {LONG}, now, now + {LONG} FROM n, clock""")
    tour.get("stats")
    tour.server.control("/probe/fault", {"error": "a second step fails", "skip": 1})
    tour.post("recover")


def keys(tour):
    for role in ("read", "write", "admin"):
        claims = {"name": role, "role": role, "prefixes": ["team/"]}
        key = tour.post("keys", **claims, ttl_ms=LONG)
        bearer = {"Authorization": f"Bearer {key['key']}"}
        tour.call("GET", "/v1/whoami", headers=bearer)
    tour.call("GET", "/v1/stats", headers=bearer)
    tour.call("POST", "/v1/recover", code="forbidden", headers=bearer)
    tour.post("keys", "name_taken", **claims)
    tour.get("keys")
    tour.call("DELETE", f"/v1/keys/{key['id']}")
    tour.call("DELETE", f"/v1/keys/{key['id']}", code="not_found")
    tour.call("GET", "/v1/whoami", code="unauthorized", headers=bearer)


def moving(tour):
    prefix = {"prefix": "moving/"}
    tour.post("write", **tour.acquire("moving/a"), set={"k": 1})
    page = tour.get("backup", **prefix)
    parts = page["parts"]
    while page["next"]:
        if page["must_close"]:
            tour.post("close", **prefix)
        page = tour.get("backup", **prefix, after=page["next"])
        parts += page["parts"]
    tour.post("acquire", "moved", lease="moving/a", holder="a")
    restore = {**prefix, "id": "back", "token_floor": page["token_floor"]}
    tour.post("restore/start", "not_empty", **restore)
    tour.post("restore/start", **restore, replace=True)
    tour.post("acquire", "restoring", lease="moving/a", holder="a")
    for position, part in enumerate(parts):
        tour.post("restore", **prefix, id="back", position=position, part=part)
    tour.post("restore", **prefix, id="back", position=len(parts), finish=True)


def mcp(tour):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    tour.call("POST", "/mcp", request)
    tour.call("POST", "/mcp", request, headers={"MCP-Protocol-Version": "1999-01-01"})
    tour.call("POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})


def service(tour):
    tour.post("recover")
    tour.server.control("/cron")
    for path in ("/healthz", "/openapi.json", "/metrics", "/v1/stats"):
        tour.call("GET", path)
    tour.get("events", limit=1000)
    tour.get("events", "cursor_gone", after="effffff-1")
    tour.post("acquire", "invalid_request", ttl=5)
    tour.post("acquire", "invalid_request", leases=[], holder="a")
    deep = [f"{n}/" + "d/" * 200 for n in range(60)]
    tour.post("acquire", "invalid_request", leases=deep, holder="a")
    long = [f"{n}" + "p" * 500 for n in range(16)]
    tour.post("keys", "invalid_request", name="wide", role="read", prefixes=long)
    tour.post("acquire", "too_large", meta="x" * 925_000)
    tour.acquire("listed")
    tour.get("leases", status="held")


def failures(tour):
    for error, code in {
        "Network connection lost": "unavailable",
        "Exceeded maximum DB size": "quota_exceeded",
        "no such table: leases": "not_configured",
    }.items():
        tour.server.control("/probe/fault", {"error": error, "times": None})
        tour.post("acquire", code, lease="failing", holder="a")
        tour.server.control("/probe/reset")


@pytest.fixture(scope="module")
def server():
    with serve("--probe") as server:
        yield server


@pytest.fixture(scope="module")
def toured(server, document):
    checker = Checker(document)
    operations = (writing, endings, several, waiting, holding, tasks, queues, keys, moving, mcp)
    for leg in (*operations, service, in_steps, failures):
        leg(Tour(server, checker))
    with serve("--rate-limit", "1") as limited:
        while (answer := limited.send("GET", "/v1/whoami")).ok:
            pass
        checker.check("GET", "/v1/whoami", answer)
    return checker


def test_every_route_gave_a_200_that_fits_its_schema(toured):
    assert {(*route, 200) for route in toured.operations} <= toured.answered


def test_every_documented_field_and_word_was_seen(toured):
    # Only a method that is not in the document gets the first. The others come from the schema of
    # a listed entry: a read of one key never gives a kept value, and refuses an unreadable one.
    assert toured.unseen() == {"Code.method_not_allowed", "EntryRead.error", "EntryRead.kept"}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda grant: (grant["properties"].pop("previous"), grant["required"].remove("previous")),
        lambda grant: grant["required"].append("epoch"),
        lambda grant: grant["properties"]["token"].update(type="string"),
    ],
    ids=["undocumented field", "missing field", "wrong type"],
)
def test_the_check_catches_a_schema_that_has_drifted(server, document, spoil):
    checker = Checker(document)
    spoil(checker.document["components"]["schemas"]["Grant"])
    with pytest.raises(ValidationError):
        Tour(server, checker).acquire(str(uuid4()))
