import httpx
import pytest
from fencepost._proxy import proxy_for


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_proxied"),
    [
        ("", "leases.test.", True),
        ("other,", "leases.test.", True),
        ("other, test", "leases.test", False),
        ("leases.test:8787", "leases.test:8787", False),
        ("ses.test", "leases.test", True),
        ("*", "leases.test", False),
    ],
)
def test_no_proxy_covers_only_the_hosts_that_it_names(monkeypatch, no_proxy, host, is_proxied):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert bool(proxy_for(httpx.URL(f"https://{host}"))) == is_proxied
