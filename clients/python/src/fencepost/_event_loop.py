"""Runs plans with asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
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


class LoopRunner:
    def __init__(self, settings: Settings) -> None:
        transport = httpx.AsyncHTTPTransport(**settings.transport_options())
        self._http = httpx.AsyncClient(transport=transport)
        self._alarm = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None

    async def run(self, plan: Plan[T]) -> T:
        # On a second loop, renewal would have died with the first and nothing would say so.
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise misconfigured("An AsyncClient serves one event loop. Make another for this one.")
        cancelled = False
        try:
            step = next(plan)
            while True:
                try:
                    # The steps that follow a cancellation are the plan's clean-up.
                    result = await (shielded(self._do(step)) if cancelled else self._do(step))
                except BaseException as error:
                    cancelled |= isinstance(error, asyncio.CancelledError)
                    step = plan.throw(error)
                else:
                    step = plan.send(result)
        except StopIteration as end:
            return cast(T, end.value)

    def spawn(self, plan: Plan[None]) -> None:
        task = asyncio.get_running_loop().create_task(self.run(plan), name="fencepost")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def wake(self) -> None:
        self._alarm.set()

    async def close(self) -> None:
        # Callbacks for a loss get their turn before what is left is cancelled.
        await asyncio.sleep(0)
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)
        await self._http.aclose()

    async def _do(self, step: Step) -> httpx.Response | None:
        if isinstance(step, Sleep):
            await asyncio.sleep(step.seconds)
        elif isinstance(step, Doze):
            await wait_for(self._alarm, step.seconds)
            self._alarm.clear()
        elif self._http.is_closed:
            raise ConfigError("client_closed", "This client is closed. Make another.")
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
