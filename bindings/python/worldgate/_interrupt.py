"""Ctrl-C during a run.

The first one stops the run before its next step, so the World can go on later. The
second fails the World, for a step that does not end.

Python runs a signal's handler only when the main thread runs Python code, which a
compiled model never does. So a thread also watches the signals' wake-up descriptor.
"""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

# After Ctrl-C, how long a step may go on waiting for a lock or a gate.
GRACE_SECONDS = 1.0


@dataclass
class Run:
    stop: Callable[[], None]
    fail: Callable[[BaseException], object]
    interrupted_at: float | None = None
    seen_by_watcher: int = 0
    seen_by_handler: int = 0

    def interrupt(self) -> None:
        self.interrupted_at = self.interrupted_at or time.monotonic()
        self.stop()

    def handle(self, *_: object) -> None:
        self.seen_by_handler += 1
        self.interrupt()
        if self.seen_by_handler > 1:
            raise KeyboardInterrupt


class Watcher:
    def __init__(self) -> None:
        self.signals, self.wake_up = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.turn = threading.Lock()
        self.run: Run | None = None
        self.displaced = -1
        threading.Thread(target=self.watch, name="wg-interrupt", daemon=True).start()

    def watch(self) -> None:
        poll = select.poll()
        poll.register(self.signals, select.POLLIN)
        while poll.poll():
            with self.turn:
                self.take_signals()

    def take_signals(self) -> None:
        with suppress(BlockingIOError):
            for number in os.read(self.signals, 4096):
                if number == signal.SIGINT and self.run:
                    self.run.seen_by_watcher += 1
                    self.run.interrupt()
                    if self.run.seen_by_watcher == 2:
                        self.run.fail(KeyboardInterrupt())
                elif self.displaced != -1:
                    # An event loop was listening.
                    os.write(self.displaced, bytes([number]))


@cache
def _watcher(process: int) -> Watcher:
    """A forked child has none of its parent's threads, and so needs its own."""
    return Watcher()


_current: Run | None = None


@contextmanager
def interrupting(run: Run) -> Iterator[None]:
    """Sends Ctrl-C to `run`, if it would otherwise raise KeyboardInterrupt here."""
    global _current
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    watcher = _watcher(os.getpid())
    signal.signal(signal.SIGINT, run.handle)
    try:
        watcher.run = _current = run
        watcher.displaced = signal.set_wakeup_fd(watcher.wake_up)
        yield
    finally:
        try:
            signal.set_wakeup_fd(watcher.displaced)
            with watcher.turn:
                watcher.take_signals()
                watcher.run = None
        finally:
            _current = None
            signal.signal(signal.SIGINT, signal.default_int_handler)


def check_overdue() -> None:
    """Ends a wait that keeps an interrupted run from reaching its next step."""
    since = _current and _current.interrupted_at
    if since and time.monotonic() - since > GRACE_SECONDS:
        raise KeyboardInterrupt
