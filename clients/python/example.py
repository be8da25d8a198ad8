"""Counts its own runs under a lease. Needs FENCEPOST_URL and FENCEPOST_KEY."""

from fencepost import Client

with Client() as client, client.lease("examples/python") as lease:
    entry = lease.get("runs")
    runs = entry.value + 1 if entry else 1
    lease.write({"runs": runs})
    print(f"run {runs}, under token {lease.token}")
