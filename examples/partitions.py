"""Workers drain partitions, each finished exactly once, though one is frozen and woken."""

import os
import signal
import subprocess
import sys
import uuid

from fencepost import Client, CompletedError, FencedError


def partitions(job: str) -> list[str]:
    return [f"{job}/{number}" for number in range(8)]


def work(job: str, name: str) -> None:
    with Client(holder=name) as client:
        while True:
            try:
                with client.claim(partitions(job), ttl=8) as lease:
                    if name == "sleepy":
                        os.kill(os.getpid(), signal.SIGSTOP)
                    # The result and the end of the task are one transaction.
                    lease.write({"done_by": name}, then="complete")
            except FencedError as error:
                print(f"{name} wakes and is fenced: {error.code}")
            except CompletedError:
                return


def main() -> None:
    job = f"examples/job-{uuid.uuid4()}"

    def start(name: str) -> "subprocess.Popen[bytes]":
        return subprocess.Popen([sys.executable, __file__, job, name])

    sleepy = start("sleepy")
    os.waitpid(sleepy.pid, os.WUNTRACED)
    print("sleepy is frozen while it holds a partition", flush=True)
    for worker in [start("busy-1"), start("busy-2")]:
        worker.wait()
    sleepy.send_signal(signal.SIGCONT)
    sleepy.wait()

    with Client() as client:
        for number, partition in enumerate(partitions(job)):
            for entry in client.entries(partition):
                print(f"partition {number} was finished by {entry.value}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        work(sys.argv[1], sys.argv[2])
    else:
        main()
