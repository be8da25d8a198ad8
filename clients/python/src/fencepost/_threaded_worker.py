"""A worker whose handlers block. Each gets a thread of its own, which the process need not join."""

import asyncio
import threading
from collections.abc import Callable
from concurrent import futures
from contextvars import Context, copy_context
from typing import Any, TypeVar

from ._event_loop import LoopRunner
from ._hold import Hold
from ._termination import before_termination
from ._worker import Handling, Terms, Worked, Worker

T = TypeVar("T")


def work_on_threads(
    terms: Terms, take: Callable[[Hold], Callable[[], Any]], is_stopped: Callable[[], bool]
) -> Worked:
    """If this is interrupted, the running handlers finish first."""
    interrupted, callers = threading.Event(), copy_context()

    def take_on_thread(hold: Hold) -> Handling:
        handle = take(hold)
        return lambda: asyncio.wrap_future(on_thread(callers, handle))

    async def run(is_terminated: Callable[[], bool]) -> Worked:
        def should_stop() -> bool:
            return interrupted.is_set() or is_terminated() or is_stopped()

        runner = LoopRunner(terms.settings)
        try:
            return await Worker(terms, runner, take_on_thread, should_stop).run()
        finally:
            await runner.close()

    with before_termination() as is_terminated:
        working = on_thread(callers, lambda: asyncio.run(run(is_terminated)))
        try:
            # A signal that reaches another thread is handled only when this one wakes.
            while not working.done():
                futures.wait([working], timeout=0.1)
            return working.result()
        finally:
            interrupted.set()
            futures.wait([working])


def on_thread(context: Context, call: Callable[[], T]) -> futures.Future[T]:
    """Calls in a copy of `context`, so that what one call sets is not seen by the next."""
    future: futures.Future[T] = futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(context.copy().run(call))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="fencepost", daemon=True).start()
    return future
