"""Which proxy the environment selects for an address. The rule is the same in every client."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.request import getproxies

import httpx


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    exceptions = proxies.get("no", "").lower().split(",")
    if not address or _is_loopback(url.host) or any(_covers(e.strip(), url) for e in exceptions):
        return None
    return httpx.Proxy(address if "://" in address else f"http://{address}")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _covers(entry: str, url: httpx.URL) -> bool:
    if entry.endswith("*"):
        return url.host.startswith(entry[:-1])
    domain = "." + entry.lstrip("*.")
    return any(f".{host}".endswith(domain) for host in (url.host, url.netloc.decode()))
