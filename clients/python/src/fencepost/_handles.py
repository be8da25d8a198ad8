"""The parts of clients, leases and sets that do no I/O, and so are the same with asyncio."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar
from unicodedata import normalize

from ._answers import Previous
from ._errors import FencedError
from ._fork import PerProcess, this_process
from ._hold import Hold
from ._keeper import Keeper
from ._plan import Background, Plan, now
from ._settings import Settings, default_holder, resolve
from ._threads import ThreadRunner

Runner = TypeVar("Runner", bound=Background)


class Session(Generic[Runner]):
    """A client's connections and renewals in one process."""

    def __init__(self, settings: Settings, runner: Runner) -> None:
        self.settings = settings
        self.runner = runner
        # Renewal has threads to itself, so that it goes on while an event loop is blocked.
        self.threads = runner if isinstance(runner, ThreadRunner) else ThreadRunner(settings)
        self.keeper = Keeper(settings, self.threads)


class BaseClient(Generic[Runner]):
    _runner_type: Callable[[Settings], Runner]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        holder: str | None = None,
        timeout: float = 15,
        retry_for: float = 30,
    ) -> None:
        """`url` and `key` default to FENCEPOST_URL and FENCEPOST_KEY.

        `holder` labels this client's grants. `timeout` bounds one attempt, and `retry_for` the
        resending that follows a first failure, both in seconds.
        """
        settings, parent = resolve(url, key, holder, timeout, retry_for), this_process()

        def start() -> Session[Runner]:
            keeps_name = holder or this_process() == parent
            own = settings if keeps_name else replace(settings, holder=default_holder())
            return Session(own, self._runner_type(own))

        self._session = PerProcess(start)
        self._session.get()

    @property
    def _subject(self) -> Settings:
        return self._session.get().settings

    @property
    def holder(self) -> str:
        return self._subject.holder


class BaseLease(Generic[Runner]):
    _turn: PerProcess[Any]
    """The lock that lets one call through at a time."""

    def __init__(self, hold: Hold, session: PerProcess[Session[Runner]]) -> None:
        def keep() -> Runner:
            session.get().keeper.keep(hold)
            return session.get().runner

        self._subject = hold
        # A forked child that uses the lease renews it too, as if it had attached.
        self._runner = PerProcess(keep)
        self._runner.get()
        self.name: str = hold.name
        self.token: int = hold.token
        self.secret: str = hold.secret
        self.holder: str = hold.holder
        self.mode: str = hold.grant.get("mode", "exclusive")
        self.previous: Previous | None = hold.previous

    @property
    def live(self) -> bool:
        return not self._subject.over()

    @property
    def lost(self) -> FencedError | None:
        """Why the lease was lost. None while it is live, and after its holder ended it."""
        return self._subject.lost()

    @property
    def remaining(self) -> float:
        """Seconds for which the lease can be counted on without another renewal."""
        return max(0, self._subject.ends - now()) if self.live else 0

    def ensure_live(self) -> None:
        """Raises FencedError unless the lease is live. Sends nothing."""
        self._subject.ensure_live()

    def on_lost(self, callback: Callable[[FencedError], object]) -> None:
        """Calls back once, on a thread or task of its own, if the lease is or gets lost."""
        if inspect.iscoroutinefunction(callback):
            raise TypeError("`callback` is async, and would never run. Await `wait_lost` instead.")
        runner = self._runner.get()

        def tell(error: FencedError) -> Plan[None]:
            callback(error)
            yield from ()

        def if_lost() -> None:
            if error := self.lost:
                runner.spawn(tell(error))

        self._subject.when_over(if_lost)

    def detach(self) -> None:
        """Stops renewing, and leaves the grant to run out or to whoever attaches to it."""
        self._subject.detach()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} token={self.token} live={self.live}>"


class BaseTask(BaseLease[Runner]):
    def __init__(self, hold: Hold, session: PerProcess[Session[Runner]]) -> None:
        super().__init__(hold, session)
        task = hold.grant["task"]
        self.id: str = task["id"]
        self.payload: Any = task["payload"]
        self.raw_payload: str = task["raw_payload"]
        """`payload`, byte for byte."""
        self.attempt: int = task["attempt"]
        """Which attempt this is, from 1."""
        self.max_attempts: int = task["max_attempts"]
        self.last_error: str | None = task["last_error"]
        self.also: list[str] = [grant["lease"] for grant in hold.grant.get("also", ())]
        """The leases of its `with`, which the service renews and ends along with it."""


Member = TypeVar("Member", bound=BaseLease[Any])


class BaseLeaseSet(Mapping[str, Member]):
    def __init__(self, leases: Sequence[Member]) -> None:
        self._subject = [lease._subject for lease in leases]
        self._leases = {lease.name: lease for lease in leases}
        self.token: int = leases[0].token

    def __getitem__(self, name: str) -> Member:
        return self._leases[normalize("NFC", name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._leases)

    def __len__(self) -> int:
        return len(self._leases)
