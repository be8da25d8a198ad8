"""Generated requests, valid and not, find no 5xx and no answer outside the closed document."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from strict import closed, operations

pytestmark = pytest.mark.slow

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


@pytest.fixture(scope="module")
def run(server, document, tmp_path_factory):
    directory = tmp_path_factory.mktemp("schemathesis")
    (directory / "openapi.json").write_text(json.dumps(closed(document)))
    log = directory / "statuses"
    log.touch()
    options = {
        "url": server.url,
        "header": f"Authorization: Bearer {server.key}",
        "checks": ",".join(CHECKS),
        "phases": "examples,coverage,fuzzing",
        "mode": "all",
        "seed": os.environ.get("SCHEMATHESIS_SEED", "1"),
        "max-examples": os.environ.get("SCHEMATHESIS_EXAMPLES", "25"),
        "generation-database": "none",
        "suppress-health-check": "all",
        "request-timeout": "120",
        "warnings": "off",
    }
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(__file__).parent),
        "SCHEMATHESIS_HOOKS": "hooks",
        "FENCEPOST_URL": server.url,
        "FENCEPOST_KEY": server.key,
        "STATUS_LOG": str(log),
        "no_proxy": "127.0.0.1",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    status = subprocess.run(command, cwd=directory, env=environment).returncode
    answers = Counter(tuple(line.split()) for line in log.read_text().splitlines())
    print("Answers by status:", dict(Counter(status for *_, status in answers.elements())))
    return status, answers


def test_schemathesis_finds_nothing(run):
    status, _ = run
    assert status == 0


def test_it_reached_a_200_on_every_route(run, document):
    _, answers = run
    assert [route for route in operations(document) if not answers[(*route, "200")]] == []
