"""A client's settings, checked once."""

import math
import os
import re
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field

import httpx

from ._errors import ConfigError


@dataclass(frozen=True)
class Settings:
    url: str
    key: str = field(repr=False)
    holder: str
    timeout: float
    retry_for: float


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
    holder = holder or f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
    return Settings(url, key, holder, timeout, retry_for)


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


def listed(names: Iterable[str], argument: str) -> list[str]:
    """Refuses a lone string, which would otherwise be taken as a list of its characters."""
    if isinstance(names, str):
        raise TypeError(f"`{argument}` takes a list of strings: pass [{names!r}]")
    return list(names)
