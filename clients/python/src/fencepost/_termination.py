"""SIGTERM, which would otherwise end the process with its handlers half done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._fork import this_process


@contextmanager
def before_termination() -> Iterator[Callable[[], bool]]:
    """Puts off a SIGTERM that the program does not handle, and exits at the end of the block.

    Gives a function that tells whether one has come. A second one takes effect at once.
    """
    process, received = this_process(), False

    def note(*_: object) -> None:
        nonlocal received
        received = True
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if this_process() != process:
            # A child that a handler forked has no worker to wait for.
            signal.raise_signal(signal.SIGTERM)

    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, note)
    try:
        yield lambda: received
    finally:
        if signal.getsignal(signal.SIGTERM) is note:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            raise SystemExit(128 + signal.SIGTERM)
