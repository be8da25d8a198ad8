from concurrent.futures import ThreadPoolExecutor

from fencepost import Blocker, Counts, Holder, ServiceStats, Waiter, Waiting, Write, Written


def test_the_objects_inside_an_answer_are_typed(client, name, eventually):
    queue = f"{name}/"
    client.enqueue(queue, [{"id": 1}, {"id": 2, "after": [1]}])
    assert client.get_task(queue, 2).blocked_by == [Blocker("1", "ready")]
    assert next(client.list_queues(queue)).counts == Counts(1, 0, 1, 0, 0, 0, 0)
    assert type(client.stats().service) is ServiceStats

    lease = client.lease(name)
    assert type(client.commit([Write(lease, {"k": 1})]).results[0]) is Written
    with ThreadPoolExecutor() as pool, lease:
        pool.submit(client.lease, name)
        eventually(lambda: client.holders(name).waiting)
        found = client.holders(name)
        parts = [*found.holders, *found.waiting, *client.get_lease(name).queue]
        assert [type(part) for part in parts] == [Holder, Waiting, Waiter]
