import queue
import signal
import socket
import subprocess
import sys
import threading

import pytest
from fencepost import Client, ConfigError, FencedError, RefusedError, UnavailableError


def test_an_exception_leaves_the_block_unchanged_and_the_lease_is_released(
    client, name, eventually
):
    with pytest.raises(KeyError), client.lease(name):
        raise KeyError
    eventually(lambda: client.get_lease(name).status == "released")


def test_on_lost_may_block_and_use_the_client(client, name):
    told, go_on = queue.Queue(), threading.Event()
    first, second = client.lease(name, ttl=6), client.lease(f"{name}-2", ttl=6)
    first.on_lost(lambda error: (told.put(client.get_lease(name).status), go_on.wait()))
    second.on_lost(told.put)
    client.revoke(first.name, first.token)
    assert told.get(timeout=120) == "revoked"
    client.revoke(second.name, second.token)
    assert told.get(timeout=120).code == "lease_revoked"
    go_on.set()


def test_on_lost_calls_back_for_a_lease_that_is_lost_already(client, name):
    told = queue.Queue()
    lease = client.lease(name)
    client.revoke(name, lease.token)
    with pytest.raises(FencedError):
        lease.renew()
    lease.on_lost(told.put)
    assert told.get(timeout=120) is lease.lost


def test_wait_lost_gives_none_on_a_timeout_and_on_a_release(client, name):
    lease = client.lease(name)
    assert lease.wait_lost(0.01) is None
    threading.Timer(0.1, lease.release).start()
    assert lease.wait_lost() is None
    assert not lease.live


def test_closing_the_client_releases_its_leases(client, name, eventually):
    with Client() as other:
        other.lease(name)
        other.lease(f"{name}-2")
    eventually(lambda: [each.status for each in client.list_leases(name)] == ["released"] * 2)
    with pytest.raises(ConfigError, match="closed"):
        other.whoami()


def test_ctrl_c_gives_up_the_place_in_line(client, name, eventually):
    client.lease(name)
    program = (
        "import fencepost, signal, sys;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "fencepost.Client().lease(sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", program, name], stderr=subprocess.PIPE) as waiter:
        eventually(lambda: client.get_lease(name).waiters == 1)
        waiter.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in waiter.communicate(timeout=120)[1]
    assert client.get_lease(name).waiters == 0


def test_a_forgotten_lease_does_not_keep_the_process_alive(client, name):
    program = "import fencepost, sys; fencepost.Client().lease(sys.argv[1])"
    subprocess.run([sys.executable, "-c", program, name], check=True, timeout=120)
    assert client.get_lease(name).status == "held"


def test_a_forked_child_can_use_its_parents_lease_and_exit_inside_the_block(client, name):
    program = """
import fencepost, os, sys
with fencepost.Client() as client, client.lease(sys.argv[1], ttl=8) as lease:
    if os.fork() == 0:
        assert lease.wait_lost(8) is None
        lease.write({"child": 1})
        sys.exit()
    assert os.wait()[1] == 0
    lease.write({"parent": 1})
"""
    subprocess.run([sys.executable, "-c", program, name], check=True, timeout=120)
    assert [entry.key for entry in client.entries(name)] == ["child", "parent"]


def test_attach_reads_what_fencepost_run_exports(client, name, monkeypatch):
    owner = client.lease(name)
    monkeypatch.setenv("FENCEPOST_LEASE", name)
    monkeypatch.setenv("FENCEPOST_TOKEN", str(owner.token))
    monkeypatch.setenv("FENCEPOST_SECRET", owner.secret)
    with client.attach() as lease:
        lease.write({"k": 1})
    assert owner.get("k").token == owner.token


def test_secrets_and_keys_are_not_in_reprs(client, name):
    lease, key = client.lease(name), client.create_key(name, "read", [name])
    assert lease.secret not in repr(lease)
    assert key.key not in repr(key)


def test_a_refusal_names_the_field(client):
    with pytest.raises(RefusedError, match="`lease`"):
        client.lease(" padded")
    with pytest.raises(RefusedError, match="`lease`"):
        client.events(lease=" padded")


def test_a_missing_variable_is_named(monkeypatch):
    monkeypatch.delenv("FENCEPOST_KEY", raising=False)
    with pytest.raises(ConfigError, match="FENCEPOST_KEY"):
        Client("http://127.0.0.1")


def test_a_wrong_path_in_the_url_is_not_taken_for_a_missing_key(client, server, name):
    with Client(server["url"] + "/v1") as astray, pytest.raises(RefusedError):
        astray.get(name, "k")


def test_a_refused_connection_is_known_not_to_have_applied():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with Client(url, "key", retry_for=0.2) as client, pytest.raises(UnavailableError) as raised:
            client.lease("board")
    assert not raised.value.may_have_applied
