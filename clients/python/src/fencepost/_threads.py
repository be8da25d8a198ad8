"""Runs plans with blocking calls and threads."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import httpx

from ._errors import ConfigError
from ._plan import Doze, Pages, Plan, Sleep, Step
from ._settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


class ThreadRunner:
    def __init__(self, settings: Settings) -> None:
        self.http = httpx.Client(transport=httpx.HTTPTransport(**settings.transport_options()))
        self._alarm = threading.Event()

    def run(self, plan: Plan[T]) -> T:
        try:
            step = next(plan)
            while True:
                try:
                    result = self._do(step)
                except BaseException as error:
                    step = plan.throw(error)
                else:
                    step = plan.send(result)
        except StopIteration as end:
            return cast(T, end.value)

    def spawn(self, plan: Plan[None]) -> None:
        threading.Thread(target=self.run, args=(plan,), name="fencepost", daemon=True).start()

    def wake(self) -> None:
        """Ends the current or next `Doze`."""
        self._alarm.set()

    def close(self) -> None:
        self.wake()
        self.http.close()

    def _do(self, step: Step) -> httpx.Response | None:
        if isinstance(step, Sleep):
            time.sleep(step.seconds)
        elif isinstance(step, Doze):
            self._alarm.wait(step.seconds)
            self._alarm.clear()
        elif self.http.is_closed:
            raise ConfigError("client_closed", "This client is closed. Make another.")
        else:
            return self.http.send(step)
        return None


def blocking(plan: Callable[Concatenate[Any, P], Plan[T]]) -> Callable[Concatenate[Any, P], T]:
    """Makes a method, with the plan's signature and docstring, that runs it on `self._subject`."""

    @wraps(plan)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return cast(T, self._run(plan(self._subject, *args, **kwargs)))

    return method


def paging(
    pages: Callable[Concatenate[Any, P], Pages[T]],
) -> Callable[Concatenate[Any, P], Iterator[T]]:
    """As `blocking`, for a list that comes in pages."""

    @wraps(pages)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        for page in pages(self._subject, *args, **kwargs):
            yield from self._run(page)

    return method
