"""Stock generators make clients whose request bodies are typed, and which work."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

NODE_BIN = Path(__file__).parent / "node_modules/.bin"

PYTHON_PROGRAM = """
import os, typing
from generated import AuthenticatedClient, models
from generated.api.default import acquire, release, renew, write

for operation in (acquire, renew, release, write):
    name = operation.__name__.rpartition(".")[2].title() + "Request"
    body = typing.get_type_hints(operation.sync)["body"]
    assert body is getattr(models, name, None), f"The body of {name} is {body}"

client = AuthenticatedClient(os.environ["FENCEPOST_URL"], token=os.environ["FENCEPOST_KEY"])
grant = acquire.sync(client=client, body=models.AcquireRequest(lease="stock", holder="a"))
held = {"lease": grant.lease, "token": grant.token, "secret": grant.secret}
assert renew.sync(client=client, body=models.RenewRequest(**held, ttl_ms=600_000)).token
values = models.WriteRequestSet.from_dict({"k": [1]})
assert write.sync(client=client, body=models.WriteRequest(**held, set_=values)).next_seq == 2
assert release.sync(client=client, body=models.ReleaseRequest(**held)).released
"""

TYPESCRIPT_PROGRAM = """
import type { components } from "./generated";
type Schemas = components["schemas"];

const held = { lease: "a", token: 1, secret: "s" };
const acquire: Schemas["AcquireRequest"] = { lease: "a", holder: "a" };
const claim: Schemas["ClaimRequest"] = { leases: ["a"], holder: "a" };
const renew: Schemas["RenewRequest"] = held;
const release: Schemas["ReleaseRequest"] = held;
const write: Schemas["WriteRequest"] = { ...held, set: { k: [1] } };
// @ts-expect-error: a holder is required
const anonymous: Schemas["AcquireRequest"] = { lease: "a" };
// @ts-expect-error: a duration is a number
const worded: Schemas["RenewRequest"] = { ...held, ttl_ms: "long" };
"""


@pytest.fixture
def run(document, tmp_path):
    """Runs a command in a directory that holds the served document."""
    (tmp_path / "openapi.json").write_text(json.dumps(document))

    def run(*command, **env):
        subprocess.run(command, cwd=tmp_path, env=os.environ | env, check=True)

    return run


def test_openapi_python_client_makes_typed_bodies_that_the_service_takes(server, run):
    tools = Path(os.environ["GENERATOR_BIN"])
    options = ["--path=openapi.json", "--meta=none", "--output-path=generated"]
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"
    run(tools / "openapi-python-client", "generate", *options, PATH=path)
    address = {"FENCEPOST_URL": server.url, "FENCEPOST_KEY": server.key, "no_proxy": "127.0.0.1"}
    run(tools / "python", "-c", PYTHON_PROGRAM, **address)


def test_openapi_typescript_requires_only_the_required_fields(run, tmp_path):
    run(NODE_BIN / "openapi-typescript", "openapi.json", "--output", "generated.d.ts")
    (tmp_path / "program.ts").write_text(TYPESCRIPT_PROGRAM)
    run(NODE_BIN / "tsc", "--strict", "--noEmit", "--lib", "es2020", "program.ts")
