"""A worker that stores rising offsets: `worker.py GROUP COUNT TTL NAME threads|asyncio`."""

import asyncio
import sys

from fencepost import AsyncClient, Client, share_partitions, share_partitions_async

group, count, ttl, name, style = sys.argv[1:]
count, ttl = int(count), float(ttl)


def step(lease, offset):
    return {"offset": offset, f"log/{lease.token}/{offset:06}": offset}


def consume(number, lease, stop):
    offset = stored.value if (stored := lease.get("offset")) else 0
    while not stop.is_set():
        lease.write(step(lease, offset := offset + 1))
        stop.wait(ttl / 2)
    lease.write({f"stopped/{lease.token}": offset})


async def consume_async(number, lease, stop):
    offset = stored.value if (stored := await lease.get("offset")) else 0
    stopped = asyncio.create_task(stop.wait())
    while not stop.is_set():
        await lease.write(step(lease, offset := offset + 1))
        await asyncio.wait([stopped], timeout=ttl / 2)
    await lease.write({f"stopped/{lease.token}": offset})


async def main():
    async with AsyncClient(holder=name) as client:
        await share_partitions_async(client, group, count, consume_async, ttl=ttl)


if style == "asyncio":
    asyncio.run(main())
else:
    with Client(holder=name) as client:
        share_partitions(client, group, count, consume, ttl=ttl)
