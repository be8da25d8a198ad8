"""Runs plans with asyncio."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import anyio
import httpx

from ._errors import ConfigError
from ._plan import Doze, Pages, Plan, Sleep, Step
from ._settings import Settings, misconfigured

P = ParamSpec("P")
T = TypeVar("T")
Carry = Callable[[httpx.Request], Awaitable[httpx.Response | None]]
"""May get a request's answer by other means. If it gives none, the request is sent."""


class LoopRunner:
    def __init__(self, settings: Settings) -> None:
        transport = httpx.AsyncHTTPTransport(**settings.transport_options())
        self._http = httpx.AsyncClient(transport=transport)
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None

    def bind(self) -> None:
        """Connections and callbacks belong to the first loop that used them."""
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise misconfigured("An AsyncClient serves one event loop. Make another for this one.")

    async def run(self, plan: Plan[T], carry: Carry | None = None) -> T:
        self.bind()
        cancelled = False
        try:
            step = next(plan)
            while True:
                try:
                    # The steps that follow a cancellation are the plan's clean-up.
                    result = await (
                        shielded(self._do(step)) if cancelled else self._do(step, carry)
                    )
                except BaseException as error:
                    cancelled |= isinstance(error, asyncio.CancelledError)
                    step = plan.throw(error)
                else:
                    step = plan.send(result)
        except StopIteration as end:
            return cast(T, end.value)

    def spawn(self, plan: Plan[None]) -> None:
        def start() -> None:
            task = asyncio.create_task(self.run(plan), name="fencepost")
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        self.soon(start)

    def soon(self, callback: Callable[[], object]) -> None:
        """Calls back on the event loop, unless that has ended. Any thread may ask."""
        with suppress(RuntimeError):
            (self._loop or asyncio.get_running_loop()).call_soon_threadsafe(callback)

    async def close(self) -> None:
        # Callbacks for a loss get their turn before what is left is cancelled.
        for _ in range(2):
            await asyncio.sleep(0)
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)
        await self._http.aclose()

    async def _do(self, step: Step, carry: Carry | None = None) -> httpx.Response | None:
        if isinstance(step, Sleep | Doze):
            await asyncio.sleep(step.seconds)
        elif self._http.is_closed:
            raise ConfigError("client_closed", "This client is closed. Make another.")
        elif carry and (carried := await carry(step)):
            return carried
        else:
            return await self._http.send(step)
        return None


async def shielded(work: Coroutine[Any, Any, T]) -> T:
    """Sees brief clean-up through, and only then lets a cancellation go on.

    An anyio scope cancels every await inside it, and asyncio may cancel a task more than once.
    """
    task = asyncio.ensure_future(work)
    cancellation = None
    with anyio.CancelScope(shield=True):
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancellation = error
    try:
        return task.result()
    finally:
        if cancellation:
            raise cancellation


async def wait_for(event: asyncio.Event, timeout: float | None) -> None:
    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(event.wait(), timeout)


def awaiting(
    plan: Callable[Concatenate[Any, P], Plan[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """Makes a method, with the plan's signature and docstring, that runs it on `self._subject`."""

    @wraps(plan)
    async def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return cast(T, await self._run(plan(self._subject, *args, **kwargs)))

    return method


def streaming(
    pages: Callable[Concatenate[Any, P], Pages[T]],
) -> Callable[Concatenate[Any, P], AsyncIterator[T]]:
    """As `awaiting`, for a list that comes in pages."""

    @wraps(pages)
    async def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        for page in pages(self._subject, *args, **kwargs):
            for item in await self._run(page):
                yield item

    return method
