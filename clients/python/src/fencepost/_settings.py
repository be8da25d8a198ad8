"""A client's settings, checked once."""

import math
import os
import re
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx

from ._errors import ConfigError
from ._gateway import Gateway
from ._proxy import proxy_for
from ._wire import DEFAULT_TTL_MS

T = TypeVar("T")

DEFAULT_TTL = DEFAULT_TTL_MS / 1000


@dataclass(frozen=True)
class Settings:
    url: str
    key: str = field(repr=False)
    holder: str
    timeout: float
    retry_for: float
    proxy: httpx.Proxy | None
    gateway: Gateway = field(default_factory=Gateway)

    @property
    def route(self) -> str:
        """Where requests go, for messages. A proxy's password is left out."""
        through = f" through the proxy {self.proxy.url.netloc.decode()}" if self.proxy else ""
        return httpx.URL(self.url).netloc.decode() + through

    def transport_options(self) -> dict[str, Any]:
        return {
            "proxy": self.proxy,
            # No cap on connections: renewals must never queue behind calls that wait.
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
            # Plain HTTP has no certificate to verify, and loading the roots is slow.
            "verify": httpx.URL(self.url).scheme != "http",
        }


def misconfigured(detail: str) -> ConfigError:
    return ConfigError("bad_config", detail)


def given(value: str | None, argument: str, variable: str) -> str:
    """An argument, or else the environment variable that stands for it."""
    found = os.environ.get(variable) if value is None else value
    if not found:
        raise misconfigured(f"Set {variable}, or pass `{argument}`.")
    return found


def resolve(
    url: str | None, key: str | None, holder: str | None, timeout: float, retry_for: float
) -> Settings:
    url = given(url, "url", "FENCEPOST_URL").strip().rstrip("/")
    key = given(key, "key", "FENCEPOST_KEY").strip()
    if not _is_base_url(url):
        raise misconfigured("The URL must be http(s)://HOST[:PORT][/PATH], with nothing more.")
    if not re.fullmatch(r"[ -~]+", key):
        raise misconfigured("The key must be printable ASCII on one line.")
    if not (0 < timeout < math.inf and retry_for >= 0):
        raise misconfigured("`timeout` must be over 0 seconds, and `retry_for` at least 0.")
    try:
        proxy = proxy_for(httpx.URL(url))
    except (ValueError, httpx.InvalidURL):
        variables = "https_proxy, http_proxy or all_proxy"
        raise misconfigured(f"The proxy in {variables} must be http(s)://HOST[:PORT].") from None
    return Settings(url, key, holder or default_holder(), timeout, retry_for, proxy)


def default_holder() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"


def _is_base_url(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    extras = parsed.userinfo or "?" in url or "#" in url
    address = parsed.host and (parsed.port or 0) <= 65535
    return parsed.scheme in ("http", "https") and bool(address) and not extras


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def millis(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)


def listed(names: Iterable[T], argument: str) -> list[T]:
    """Refuses a lone string, which would otherwise be taken as a list of its characters."""
    if isinstance(names, str):
        raise TypeError(f"`{argument}` takes a list of strings: pass [{names!r}]")
    return list(names)
