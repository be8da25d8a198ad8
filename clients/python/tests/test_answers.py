import inspect
from concurrent.futures import ThreadPoolExecutor

import fencepost
import pytest
from fencepost import Blocker, Counts, Holder, Waiter, Waiting, Write, Written

# What the release f3ba112 built each answer from, in order. Programs do so in their own tests.
RELEASED = {
    "BatchResult": "status body may_have_applied",
    "Check": "holder remaining_ms",
    "Entry": "key value raw token seq holder written_at cursor",
    "Event": "at type lease token holder principal cursor expires_at seq keys deleted reason"
    " reserved_for reserved_until",
    "EventPage": "events next more",
    "Health": "status version",
    "Identity": "name role prefixes root expires_at",
    "Key": "id name role prefixes created_at expires_at created_by",
    "LeaseInfo": "lease status holder principal token ttl_ms acquired_at expires_at remaining_ms"
    " meta reserved_for reserved_until waiters queue cursor",
    "NewKey": "id name role prefixes created_at expires_at created_by key",
    "Previous": "holder token ended",
    "Recovered": "revoked token_floor",
    "Stats": "now leases_held leases_overdue longest_hold_ms waiters longest_wait_ms writes_fenced"
    " service",
    "Waiter": "holder principal since",
    "Written": "token seq next_seq replayed live remaining_ms",
}


@pytest.mark.parametrize("kind", RELEASED)
def test_an_answer_is_built_from_the_arguments_of_the_release(kind):
    names = RELEASED[kind].split()
    bound = inspect.signature(getattr(fencepost, kind)).bind(*names)
    assert list(bound.arguments) == names


def test_the_objects_inside_an_answer_are_typed(client, name, eventually):
    queue = f"{name}/"
    client.enqueue(queue, [{"id": 1}, {"id": 2, "after": [1]}])
    assert client.get_task(queue, 2).blocked_by == [Blocker("1", "ready")]
    assert next(client.list_queues(queue)).counts == Counts(1, 0, 1, 0, 0, 0, 0)

    lease = client.lease(name)
    assert type(client.commit([Write(lease, {"k": 1})]).results[0]) is Written
    with ThreadPoolExecutor() as pool, lease:
        pool.submit(client.lease, name)
        eventually(lambda: client.holders(name).waiting)
        found = client.holders(name)
        parts = [*found.holders, *found.waiting, *client.get_lease(name).queue]
        assert [type(part) for part in parts] == [Holder, Waiting, Waiter]
