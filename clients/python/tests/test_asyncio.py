import asyncio
import time

import anyio
import fencepost
import pytest
from fencepost import AsyncClient, ConfigError, FencedError


def run(scenario):
    async def main():
        async with AsyncClient() as client:
            await scenario(client)
        assert [task for task in asyncio.all_tasks() if task.get_name() == "fencepost"] == []

    asyncio.run(main())


@pytest.mark.parametrize("kind", ["Client", "Lease", "LeaseSet", "Task", "TaskSet"])
def test_both_clients_have_the_same_methods(kind):
    def public(name):
        return [each for each in dir(getattr(fencepost, name)) if not each.startswith("_")]

    assert public(f"Async{kind}") == public(kind)


def test_a_cancelled_waiter_gives_up_its_place(client, name, eventually):
    async def scenario(other):
        waiter = asyncio.create_task(other.lease(name))
        await asyncio.to_thread(eventually, lambda: client.get_lease(name).waiters == 1)
        waiter.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiter

    client.lease(name)
    run(scenario)
    assert client.get_lease(name).waiters == 0


def test_a_cancelled_holder_releases(client, name, eventually):
    async def scenario(other):
        holding = asyncio.Event()

        async def hold():
            async with other.lease(name, ttl=600):
                holding.set()
                await asyncio.Future()

        holder = asyncio.create_task(hold())
        await holding.wait()
        holder.cancel()
        await asyncio.wait([holder])
        await asyncio.to_thread(eventually, lambda: client.get_lease(name).status == "released")

    run(scenario)


def test_an_anyio_scope_that_times_out_releases_before_it_ends(client, name):
    names = [name, f"{name}-set", f"{name}-unclosed"]

    async def main():
        with anyio.move_on_after(None) as scope:
            async with AsyncClient() as other, other.lease(names[0]), other.lease_all([names[1]]):
                await other.lease(names[2])
                scope.deadline = anyio.current_time() + 0.1
                await anyio.sleep_forever()
        assert scope.cancelled_caught

    asyncio.run(main())
    assert [client.get_lease(each).status for each in names] == ["released"] * 3


def test_a_second_cancellation_does_not_stop_the_release(client, name):
    async def hold(other, holding):
        async with other.lease(name, ttl=600):
            holding.set()
            await asyncio.Future()

    async def scenario(other):
        holding = asyncio.Event()
        holder = asyncio.create_task(hold(other, holding))
        await holding.wait()
        while holder.cancel():
            await asyncio.sleep(0.001)
        assert holder.cancelled()
        assert client.get_lease(name).status == "released"

    run(scenario)


def test_a_lease_outlasts_a_blocked_event_loop(client, name):
    async def scenario(other):
        async with other.lease(name, ttl=6) as lease:
            time.sleep(7)
            await lease.write({"k": 1})

    run(scenario)
    assert client.get(name, "k").value == 1


def test_a_blocked_event_loop_does_not_keep_a_lease_past_max_hold(client, name, eventually):
    async def scenario(other):
        told = asyncio.Queue()
        async with other.lease(name, ttl=3, max_hold=0.5) as lease:
            lease.on_lost(told.put_nowait)
            with pytest.raises(TypeError, match="wait_lost"):
                lease.on_lost(told.put)
            eventually(lambda: client.get_lease(name).status == "expired")
            with pytest.raises(FencedError, match="max_hold"):
                lease.ensure_live()
        assert await told.get() is lease.lost

    run(scenario)


def test_closing_the_client_releases_its_leases_and_ends_its_tasks(client, name, eventually):
    run(lambda other: other.lease_all([name, f"{name}-2"], ttl=600))
    eventually(lambda: [each.status for each in client.list_leases(name)] == ["released"] * 2)


def test_a_client_refuses_a_second_event_loop(client, name):
    other = AsyncClient()
    asyncio.run(other.close())
    with pytest.raises(ConfigError, match="one event loop"):
        asyncio.run(other.lease(name))
