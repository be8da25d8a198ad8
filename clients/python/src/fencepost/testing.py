"""A local server for tests. Under pytest, the fixture `fencepost_server` starts one."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

__all__ = ["Server", "start_server"]

_FLAGS = ["--temporary", "--port=0", "--json", "--until-eof"]


@dataclass(frozen=True)
class Server:
    """Where a server listens, and its root key."""

    url: str
    key: str = field(repr=False)


@contextmanager
def start_server() -> Iterator[Server]:
    """Runs a server with an empty database on a free port, until the block or this process ends."""
    command = [*_command(), *_FLAGS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        line = process.stdout.readline()
        if not line:
            status = process.wait()
            raise RuntimeError(f"{shlex.join(command)} ended with {status} before it was ready.")
        ready = json.loads(line)
        yield Server(ready["url"], ready["key"])


def _command() -> list[str]:
    if chosen := os.environ.get("FENCEPOST_SERVER"):
        return shlex.split(chosen)
    installed = [str(path / "node_modules/.bin") for path in (Path.cwd(), *Path.cwd().parents)]
    search = os.pathsep.join([*installed, *os.get_exec_path()])
    if found := shutil.which("fencepost-server", path=search):
        return [found]
    raise RuntimeError(
        "fencepost-server is neither in node_modules nor on PATH. "
        "Install it with npm, or set FENCEPOST_SERVER to its command."
    )
