"""Eight workers drain a backlog, while some are killed and one is frozen: backlog.py [TASKS]."""

import os
import signal
import sys
import uuid
from typing import Any

from fencepost import Client, Task

WORKERS = 8


def work(queue: str) -> None:
    """One worker process."""

    def square(task: Task) -> int:
        if task.attempt <= task.payload.get("unlucky_attempts", 0):
            signal.raise_signal(signal.Signals[task.payload["signal"]])
            return -1  # Only a frozen worker gets here, and too late for this to be stored.
        number: int = task.payload["number"]
        return number**2

    with Client() as client:
        worked = client.work(queue, square, ttl=5, until_drained=True)
    if worked.lost:
        print(f"a worker lost {worked.lost} of its tasks", flush=True)


def task_for(number: int) -> dict[str, Any]:
    payload: dict[str, Any] = {"number": number}
    task = {"id": number, "payload": payload}
    if number % 10 == 5:
        task |= {"priority": 1}
    if number % 10 == 9:
        task |= {"priority": 2, "after": [number - 1]}
    if strike := {11: "SIGKILL", 22: "SIGKILL", 33: "SIGSTOP"}.get(number):
        payload |= {"signal": strike, "unlucky_attempts": 1}
    return task


def start(queue: str) -> int:
    return os.posix_spawn(sys.executable, [sys.executable, __file__, "--work", queue], os.environ)


def supervise(queue: str, workers: set[int]) -> None:
    """Replaces each worker that is killed, and wakes a frozen one once the others have ended."""
    frozen = []
    while workers:
        pid, status = os.waitpid(-1, os.WUNTRACED)
        workers.remove(pid)
        if os.WIFSTOPPED(status):
            print("a worker is frozen", flush=True)
            frozen.append(pid)
        elif os.WIFSIGNALED(status):
            print("a worker is killed", flush=True)
            workers.add(start(queue))
    for pid in frozen:
        os.kill(pid, signal.SIGCONT)
        os.waitpid(pid, 0)


def main(count: int) -> None:
    queue, early = f"examples/backlog-{uuid.uuid4()}/", count * 4 // 5
    poison = {"signal": "SIGKILL", "unlucky_attempts": 1000}
    with Client() as client:
        # Adding the work is a task too, so that the queue is not drained before all has arrived.
        client.enqueue(queue, [{"id": "producer"}])
        with client.claim_task(queue) as producer:
            client.enqueue(queue, [{"id": "poison", "payload": poison, "max_attempts": 2}])
            client.enqueue(queue, map(task_for, range(early)))
            workers = {start(queue) for _ in range(WORKERS)}
            next(filter(None, client.follow(f"{queue}0", "result")))
            late = client.enqueue(queue, map(task_for, range(early, count)))
            print(f"{late.added} tasks arrive late", flush=True)
            producer.complete()
        supervise(queue, workers)

        squares = [task.value for task in client.results(queue) if task.id != "producer"]
        print(f"{len(squares)} results add up to {sum(squares)}")
        for task in client.list_tasks(queue, status="failed"):
            print(f"{task.id} failed after {task.attempt} attempts")
        print(f"{client.purge_tasks(queue)} tasks are purged")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(sys.argv[2])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 5000)
