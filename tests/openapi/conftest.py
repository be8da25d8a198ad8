import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).parents[2]


class Server:
    def __init__(self, url, key, control, **_):
        self.url, self.key, self.control_url = url, key, control
        self.session = requests.Session()
        self.session.trust_env = False

    def send(self, method, path, fields=None, headers=None):
        """`fields` go in the query of a GET, and in the body otherwise."""
        headers = {"Authorization": f"Bearer {self.key}", "Connection": "close", **(headers or {})}
        where = {"params" if method == "GET" else "json": fields}
        return self.session.request(method, self.url + path, headers=headers, timeout=120, **where)

    def control(self, path, body=None):
        self.session.post(self.control_url + path, json=body or {}).raise_for_status()


@contextmanager
def serve(*flags):
    command = ["node", "tests/server/serve.mjs", *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        yield Server(**json.loads(process.stdout.readline()))


@pytest.fixture(scope="module")
def server():
    with serve() as server:
        yield server


@pytest.fixture(scope="module")
def document(server):
    return server.send("GET", "/openapi.json", headers={"Authorization": None}).json()
