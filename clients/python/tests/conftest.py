"""The real server, for what only the Python client does. Shared rules are in ../../scenarios."""

import json
import os
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from fencepost import Client

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def server():
    command = ["node", ROOT / "tests/server/serve.mjs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())


@pytest.fixture
def client(server, monkeypatch):
    """A client of the test server, to which the environment now points too."""
    monkeypatch.setenv("FENCEPOST_URL", server["url"])
    monkeypatch.setenv("FENCEPOST_KEY", server["key"])
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "clients/python/src"), prepend=os.pathsep)
    with Client() as client:
        yield client


@pytest.fixture
def name():
    return f"python-{uuid.uuid4()}"


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.05)

    return wait
