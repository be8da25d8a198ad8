"""Documents go through a model that has limits, with sub-tasks, an approval and a final merge.

One worker is killed and one is frozen on the way: documents.py [DOCUMENTS].
"""

import os
import signal
import subprocess
import sys
import time
import uuid
from typing import Any

import httpx
from fencepost import Client, Task
from stand_in_model import A_SECOND, AT_ONCE, Model

WORKERS = 8


def work(queue: str, model_url: str) -> None:
    """One worker process. Each handler starts again from its top after it has suspended."""
    client, model = Client(), httpx.Client(verify=False, trust_env=False, timeout=60)

    def ask(prompt: str) -> str:
        return model.post(model_url, content=prompt).raise_for_status().text

    def document(task: Task) -> Any:
        texts = task.step("split", lambda: ask(f"split {task.payload['text']}").splitlines())
        if task.attempt == 1 and (strike := task.payload["strike"]):
            signal.raise_signal(signal.Signals[strike])
        parts = {f"part-{task.id}-{place}": text for place, text in enumerate(texts)}
        if not client.get_task(queue, min(parts)):
            tasks = [{"id": name, "payload": text} for name, text in parts.items()]
            until = [queue + name for name in parts]
            return task.suspend(enqueue={"queue": queue, "tasks": tasks}, until=until)
        return sum(client.wait_result(queue, name) for name in parts)

    def part(task: Task) -> Any:
        return task.step("count", lambda: int(ask(f"count {task.payload}")))

    def merge(task: Task) -> Any:
        if not (approval := client.get(task.payload, "by")):
            return task.suspend(until=[task.payload])
        words = sum(each.value for each in client.results(queue) if each.id.startswith("document"))
        return f"{words} words, approved by {approval.value}"

    def handle(task: Task) -> Any:
        try:
            return {"document": document, "part": part, "merge": merge}[task.id.split("-")[0]](task)
        except httpx.HTTPStatusError as error:
            if error.response.status_code != 429:
                raise
            return task.suspend(delay=float(error.response.headers["retry-after"]))

    client.work(queue, handle, ttl=10)


def task_for(number: int) -> dict[str, Any]:
    text = " ".join(f"word{place}-{number}" for place in range(2 + number % 9))
    strike = {1: "SIGKILL", 2: "SIGSTOP"}.get(number)
    return {"id": f"document-{number}", "payload": {"text": text, "strike": strike}}


def approve(client: Client, queue: str, approval: str) -> None:
    """A person answers once the merge has asked, with a key that can write nothing else."""
    while (merge := client.get_task(queue, "merge")) and not merge.started_at:
        time.sleep(0.5)
    key = client.create_key(f"editor-{uuid.uuid4()}", "write", [approval], ttl=3600)
    with Client(key=key.key) as editor, editor.lease(approval) as lease:
        lease.write({"by": "the editor"}, then="complete")
    client.delete_key(key.id)


def main(count: int) -> None:
    job, model = f"examples/documents-{uuid.uuid4()}", Model()
    queue, approval = f"{job}/tasks/", f"{job}/approval"
    documents = [task_for(number) for number in range(count)]
    merge = {"id": "merge", "payload": approval, "after": [each["id"] for each in documents]}
    with Client() as client:
        # A task makes one call each time it starts. Those already running count towards a second.
        client.set_queue(queue, concurrency=AT_ONCE, rate=A_SECOND - AT_ONCE, per=1, keep=5)
        client.enqueue(queue, [*documents, merge])
        command = [sys.executable, __file__, "--work", queue, model.url]
        workers = [subprocess.Popen(command) for _ in range(WORKERS)]
        try:
            for _ in range(2):
                _, status = os.waitpid(-1, os.WUNTRACED)
                print("a worker is", "frozen" if os.WIFSTOPPED(status) else "killed", flush=True)
            approve(client, queue, approval)
            print(client.wait_result(queue, "merge"))
        finally:
            for worker in workers:
                worker.send_signal(signal.SIGCONT)
                worker.terminate()
            for worker in workers:
                worker.wait()

        print(f"the model answered {model.answered.total()} calls for {len(model.answered)} steps")
        print(f"it refused {model.refused.total()} at will and {model.over_limit} over its limits")
        while any(client.list_tasks(queue)):
            time.sleep(1)  # Clean-up runs once a minute.
        print("the queue has emptied itself")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(*sys.argv[2:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 500)
