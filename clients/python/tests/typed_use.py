"""Checked by mypy, never run. Under --strict, an `ignore` that silences nothing is an error."""

from collections.abc import Iterator

from fencepost import AsyncClient, AsyncLease, Client, Entry, Event, Lease, Task, Write, Written


def blocking(client: Client) -> None:
    with client.lease("board", ttl=30) as lease:
        _written: Written = lease.write({"k": 1}, then="complete")
        _entry: Entry | None = lease.get("k")
        _wrong: int = lease.get("k")  # type: ignore[assignment]
        lease.write({"k": 1}, then="finish")  # type: ignore[arg-type]
    with client.lease_all(["a", "b"]) as leases:
        _member: Lease = leases["a"]
    _events: Iterator[Event] = client.watch(prefix="tasks/")
    client.lease("board", ttl_ms=30)  # type: ignore[call-arg]
    with client.claim_task("jobs/") as task, client.claim_tasks("jobs/", 2) as tasks:
        _tasks: list[Task] = [task, *tasks.values()]
        client.commit([Write(task, {"k": 1}, then="complete")], holds=tasks.values())
    client.work("jobs/", lambda task: task.payload)
    client.work("jobs/", lambda task: task.paylod)  # type: ignore[attr-defined]


async def with_asyncio(client: AsyncClient) -> None:
    async with client.lease("board") as lease:
        _written: Written = await lease.write({"k": 1})
        _forgot: Written = lease.write({"k": 1})  # type: ignore[assignment]
    _claimed: AsyncLease = await client.claim(["a", "b"])
    async for event in client.watch(lease="board"):
        _token: str = event.token  # type: ignore[assignment]
    async with client.claim_task("jobs/") as task:
        _attempt: int = task.attempt
