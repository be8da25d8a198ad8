"""One worker alone. Workers that come and go are in tests/partitions, at the top of the project."""

import asyncio
import threading

import pytest
from fencepost import AsyncClient, share_partitions, share_partitions_async


def test_a_handler_that_fails_starts_again_until_all_is_completed(client, name, caplog):
    calls = []

    def handler(number, lease, stop):
        calls.append(number)
        if number == 0 and calls.count(0) == 1:
            raise RuntimeError("once")
        lease.complete()

    share_partitions(client, f"{name}/", 3, handler, ttl=6)
    assert sorted(calls) == [0, 0, 1, 2]
    assert "RuntimeError: once" in caplog.text


def test_a_handler_is_told_to_stop_when_its_lease_is_lost(client, name):
    done, told = threading.Event(), []

    def handler(number, lease, stop):
        client.revoke(lease.name, lease.token)
        told.append(stop.wait(120))
        done.set()

    share_partitions(client, f"{name}/", 1, handler, ttl=3, stop=done)
    assert told[0]


def test_a_partition_that_is_reserved_for_another_does_not_hold_up_the_rest(client, name):
    client.lease(f"{name}/1").release(reserve_for="another", reserve=600)
    done, owned = threading.Event(), []

    def handler(number, lease, stop):
        owned.append(number)
        if len(owned) == 4:
            done.set()
        stop.wait()

    share_partitions(client, f"{name}/", 5, handler, stop=done)
    assert sorted(owned) == [0, 2, 3, 4]


def test_an_async_worker_that_is_stopped_waits_for_its_handlers(client, name):
    async def main():
        done = asyncio.Event()

        async def handler(number, lease, stop):
            done.set()
            await stop.wait()
            await lease.write({"offset": 1})

        async with AsyncClient() as own:
            await share_partitions_async(own, f"{name}/", 1, handler, stop=done)

    asyncio.run(main())
    assert client.get(f"{name}/0", "offset").value == 1


def test_cancelling_a_worker_cancels_its_handlers_and_frees_its_leases(client, name):
    async def main():
        started = asyncio.Event()

        async def handler(number, lease, stop):
            started.set()
            await asyncio.Event().wait()

        async with AsyncClient() as own:
            worker = asyncio.create_task(share_partitions_async(own, f"{name}/", 1, handler))
            await started.wait()
            worker.cancel()
            with pytest.raises(asyncio.CancelledError):
                await worker
            assert client.holders(prefix=name).holders == []

    asyncio.run(main())


def test_mistakes_are_named(client):
    with pytest.raises(ValueError, match="pass 'orders/'"):
        share_partitions(client, "orders", 4, print)
    with pytest.raises(ValueError, match="from 1 to 1000"):
        share_partitions(client, "orders/", 0, print)
    with pytest.raises(TypeError, match="share_partitions_async"):
        share_partitions(client, "orders/", 4, asyncio.sleep)
