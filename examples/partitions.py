"""Workers share partitions. One is frozen and woken, and still each record is counted once."""

import os
import signal
import subprocess
import sys
import threading
import uuid

from fencepost import Client, FencedError, Lease, share_partitions

PARTITIONS = 8
RECORDS = 5


def work(job: str, name: str) -> None:
    def consume(number: int, lease: Lease, stop: threading.Event) -> None:
        stored = lease.get("progress")
        offset, total = stored.value if stored else (0, 0)
        while offset < RECORDS and not stop.is_set():
            offset, total = offset + 1, total + offset + 1  # A record is read and counted here.
            if (name, number, offset) == ("sleepy", 0, 3):
                signal.raise_signal(signal.SIGSTOP)
            try:
                # The result and the offset are one fenced write, which the last time also finishes.
                progress = {"progress": [offset, total]}
                lease.write(progress, then="complete" if offset == RECORDS else None)
            except FencedError:
                if (name, number) == ("sleepy", 0):
                    print("sleepy wakes and is fenced")
                return

    with Client(holder=name) as client:
        share_partitions(client, job, PARTITIONS, consume, ttl=8)


def main() -> None:
    job = f"examples/job-{uuid.uuid4()}/"

    def start(name: str) -> "subprocess.Popen[bytes]":
        return subprocess.Popen([sys.executable, __file__, job, name])

    sleepy = start("sleepy")
    os.waitpid(sleepy.pid, os.WUNTRACED)
    print("sleepy is frozen halfway through partition 0", flush=True)
    for worker in [start("busy-1"), start("busy-2")]:
        worker.wait()
    sleepy.send_signal(signal.SIGCONT)
    sleepy.wait()

    with Client() as client:
        for number in range(PARTITIONS):
            for entry in client.entries(f"{job}{number}"):
                print("partition {} has {} records that add up to {}".format(number, *entry.value))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        work(sys.argv[1], sys.argv[2])
    else:
        main()
