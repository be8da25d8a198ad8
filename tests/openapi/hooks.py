"""Hooks for schemathesis, which cannot guess a token: every other valid request gets a real one."""

import itertools
import os
from collections import defaultdict

import schemathesis
from conftest import Server

PRESENTING = {f"/v1/{name}" for name in ("renew", "release", "write", "check", "revoke", "reopen")}
LONGEST_WAIT_MS = 10

server = Server(os.environ["FENCEPOST_URL"], os.environ["FENCEPOST_KEY"], control=None)
turns = defaultdict(itertools.count)


def post(name, /, **fields):
    answer = server.send("POST", f"/v1/{name}", fields)
    answer.raise_for_status()
    return answer.json()


@schemathesis.hook
def before_call(context, case, kwargs):
    for fields in (case.body, case.query):
        if isinstance(fields, dict) and str(fields.get("wait_ms")).isdecimal():
            wait_ms = int(fields["wait_ms"])
            if LONGEST_WAIT_MS < wait_ms <= 60_000:
                fields["wait_ms"] = LONGEST_WAIT_MS

    if case.path == "/v1/restore/start" and isinstance(case.body, dict):
        # A restore of the whole service would close it to every later request.
        case.body["prefix"] = case.body.get("prefix") or "restored/"

    turn = next(turns[case.path])
    if turn % 2 == 0 and case.meta.generation.mode.is_positive:
        make_real(case, f"real-{case.operation.label}-{turn}")


def make_real(case, name):
    if case.path in PRESENTING and isinstance(case.body, dict):
        grant = post("acquire", lease=name, holder="real", ttl_ms=600_000)
        if case.path == "/v1/reopen":
            post("release", **grant, complete=True)
        real = {"lease": name, "leases": [name], "token": grant["token"], "secret": grant["secret"]}
        case.body.update({field: real[field] for field in real.keys() & case.body.keys()})
    elif case.path in ("/v1/fail", "/v1/suspend") and isinstance(case.body, dict):
        post("tasks", queue="real/", tasks=[{"id": next(turns["tasks"])}])
        grant = post("claim", queue="real/", holder="real", ttl_ms=600_000)
        case.body.update({field: grant[field] for field in ("lease", "token", "secret")})
    elif case.path == "/v1/commit" and isinstance(case.body, dict):
        case.body.pop("holds", None)
        for index, write in enumerate(case.body["writes"]):
            grant = post("acquire", lease=f"{name}-{index}", holder="real", ttl_ms=600_000)
            write.update({field: grant[field] for field in ("lease", "token", "secret")})
    elif case.path in ("/v1/close", "/v1/restore/start") and isinstance(case.body, dict):
        case.body["prefix"] = f"real-closed-{case.path}-{next(turns['closed']) % 20}/"
    elif case.path == "/v1/restore" and isinstance(case.body, dict):
        restore = {"id": name, "prefix": f"{name}/"}
        post("restore/start", **restore, token_floor=0)
        case.body = {**restore, "position": 0, "finish": True}
    elif case.path in ("/v1/lease", "/v1/state"):
        post("write", **post("acquire", lease=name, holder="real", ttl_ms=600_000), set={"k": 1})
        case.query["lease"] = name
    elif case.path == "/v1/erase" and isinstance(case.body, dict):
        case.body.pop("after", None)
    elif case.path == "/v1/backup":
        case.query = {"prefix": "real/"}
    elif case.path == "/v1/keys/{id}":
        case.path_parameters["id"] = post("keys", name=name, role="read", prefixes=[""])["id"]


@schemathesis.hook
def after_call(context, case, response):
    with open(os.environ["STATUS_LOG"], "a") as log:
        print(case.method.upper(), case.path, response.status_code, file=log)
