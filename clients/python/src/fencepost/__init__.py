"""Client for Fencepost: leases with fencing tokens.

with Client() as client, client.lease("board") as lease:
    lease.write({"plan": ["a", "b"]})
"""

from ._answers import (
    BatchResult,
    Check,
    Entry,
    Event,
    EventPage,
    Health,
    Identity,
    Key,
    LeaseInfo,
    NewKey,
    Previous,
    Recovered,
    Stats,
    Waiter,
    Written,
)
from ._async import AsyncClient, AsyncLease, AsyncLeaseSet
from ._errors import (
    CompletedError,
    ConfigError,
    FencedError,
    FencepostError,
    HeldError,
    RefusedError,
    UnavailableError,
)
from ._json import RawJson
from ._sync import Client, Lease, LeaseSet

__all__ = [
    "AsyncClient",
    "AsyncLease",
    "AsyncLeaseSet",
    "BatchResult",
    "Check",
    "Client",
    "CompletedError",
    "ConfigError",
    "Entry",
    "Event",
    "EventPage",
    "FencedError",
    "FencepostError",
    "Health",
    "HeldError",
    "Identity",
    "Key",
    "Lease",
    "LeaseInfo",
    "LeaseSet",
    "NewKey",
    "Previous",
    "RawJson",
    "Recovered",
    "RefusedError",
    "Stats",
    "UnavailableError",
    "Waiter",
    "Written",
]
