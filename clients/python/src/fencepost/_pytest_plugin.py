"""pytest loads this through the package's entry point."""

from collections.abc import Iterator

import pytest

from .testing import Server, start_server


@pytest.fixture
def fencepost_server(monkeypatch: pytest.MonkeyPatch) -> Iterator[Server]:
    """A Fencepost server for this test alone. FENCEPOST_URL and FENCEPOST_KEY point to it."""
    with start_server() as server:
        monkeypatch.setenv("FENCEPOST_URL", server.url)
        monkeypatch.setenv("FENCEPOST_KEY", server.key)
        yield server
