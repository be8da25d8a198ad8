"""While a queue has a backlog, a worker's endings travel with its next claim, in one batch.

The batch is tried once, and only its successes count. Every other request in it is then sent
alone, unchanged, so the usual rules of resending and waiting apply. A worker has one claim out at
a time, whose secret it keeps until that is granted, so no copy of a batch strands a task.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from . import _wire
from ._call import attempt, request
from ._errors import FencepostError
from ._event_loop import LoopRunner, shielded
from ._hold import Hold
from ._json import raw_items, raw_member
from ._settings import Settings

_RIDERS = _wire.OPS_PER_BATCH - 1
_BYTES = 768 * 1024


@dataclass(frozen=True)
class _Rider:
    outgoing: httpx.Request
    hold: Hold
    answer: asyncio.Future[httpx.Response | None]


class Carrier:
    def __init__(self, settings: Settings, runner: LoopRunner, wake: Callable[[], None]) -> None:
        """`wake` is called when an ending starts to wait for the next claim."""
        self.aboard: set[Hold] = set()
        """Whose endings wait for the next claim, or have been carried out. They need no slot."""
        self._settings, self._runner, self._wake = settings, runner, wake
        self._riders: list[_Rider] = []
        self._is_open = False

    def open(self) -> None:
        """The caller promises to claim as soon as it is woken, or else to close."""
        self._is_open = True

    def close(self) -> None:
        """From now on every request goes alone, and so do those that wait."""
        self._is_open = False
        while self._riders:
            self._set_down(self._riders.pop(0), None)

    async def ending(self, hold: Hold, outgoing: httpx.Request) -> httpx.Response | None:
        size = len(outgoing.content) + sum(len(each.outgoing.content) for each in self._riders)
        if not self._is_open or len(self._riders) == _RIDERS or size > _BYTES:
            return None
        self._riders.append(rider := _Rider(outgoing, hold, asyncio.Future()))
        self.aboard.add(hold)
        self._wake()
        return await rider.answer

    async def claim(self, outgoing: httpx.Request) -> httpx.Response | None:
        if _op(outgoing) != "claim":
            self.close()
        # A batch that was cut short could land after its claim had been withdrawn.
        return await shielded(self._carry(outgoing)) if self._is_open else None

    async def _carry(self, claim: httpx.Request) -> httpx.Response | None:
        riders, self._riders = self._riders, []
        answers: list[httpx.Response | None] = [None] * (len(riders) + 1)
        try:
            answers = await self._send([*(each.outgoing for each in riders), claim])
        except FencepostError:
            pass
        finally:
            for rider, answer in zip(riders, answers, strict=False):
                self._set_down(rider, answer)
        if None in answers:
            self.close()
        return answers[-1]

    def _set_down(self, rider: _Rider, answer: httpx.Response | None) -> None:
        if answer is None:
            self.aboard.discard(rider.hold)
        if not rider.answer.cancelled():
            rider.answer.set_result(answer)

    async def _send(self, requests: list[httpx.Request]) -> list[httpx.Response | None]:
        ops = [{"op": _op(each), **each.extensions["fields"]} for each in requests]
        del ops[-1]["wait_ms"]
        batch = request(self._settings, _wire.Batch(ops=ops))
        answer = await self._runner.run(attempt(self._settings, batch))
        texts = raw_items(raw_member(answer.text, "results"))
        return [
            httpx.Response(200, text=raw_member(text, "body")) if result["status"] == 200 else None
            for result, text in zip(answer.body["results"], texts, strict=True)
        ]


def _op(outgoing: httpx.Request) -> str:
    return outgoing.url.path.rpartition("/")[2]
