"""Signals during a run.

Python runs a signal's handler only when the main thread runs Python code, which a
compiled model never does. So a thread watches the signals' wake-up descriptor, and has
the library call into Python on the main thread before the next step.

Unless the program has its own handler for Ctrl-C, the first one stops the run before
its next step, so the World can go on later. The second fails the World, for a step that
does not end.
"""

import os
import selectors
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from ._c import ffi, lib

# After Ctrl-C, how long a step may go on waiting for a lock or a gate.
GRACE_SECONDS = 1.0


# Python 3.11 takes the `repr` of a signal's handler whenever it gives one out.
@dataclass(repr=False)
class Run:
    """One call that runs callbacks, and the signals that have come during it."""

    world: Any
    fail: Callable[[BaseException], object]
    takes_ctrl_c: bool = False
    interrupted_at: float | None = None
    seen_by_watcher: int = 0
    seen_by_handler: int = 0
    # What a handler has raised between two steps.
    raised: BaseException | None = None

    def interrupt(self) -> None:
        self.interrupted_at = self.interrupted_at or time.monotonic()
        lib.wg_world_request_stop(self.world)

    def handle(self, *_: object) -> None:
        self.seen_by_handler += 1
        self.interrupt()
        if self.seen_by_handler > 1:
            raise KeyboardInterrupt

    def watch_ctrl_c(self) -> None:
        self.seen_by_watcher += 1
        self.interrupt()
        if self.seen_by_watcher == 2:
            self.fail(KeyboardInterrupt())

    def cancel_late_stop(self) -> None:
        """A stop that a signal requested too late for this run would end the next one."""
        if self.interrupted_at or self.raised:
            lib.wg_world_cancel_stop(self.world)

    def raise_interruption(self) -> None:
        """After the run: raises what a signal has stopped it for."""
        if self.raised:
            raise self.raised
        if self.interrupted_at:
            raise KeyboardInterrupt


# Those of the main thread. Each but the first was called by a callback of the one before.
_runs: list[Run] = []


def _keep(_: object, error: BaseException, traceback: Any) -> None:
    run = _runs[-1]
    run.raised = error.with_traceback(traceback)
    lib.wg_world_request_stop(run.world)


# Python runs the handlers that are due when it enters any function.
_run_handlers = ffi.callback("void(void*)", lambda _: None, onerror=_keep)


class Watcher:
    def __init__(self) -> None:
        self.signals, self._writer = socket.socketpair()
        self.signals.setblocking(False)
        self._writer.setblocking(False)
        self.wake_up = self._writer.fileno()
        self.lock = threading.Lock()
        self.displaced = -1
        threading.Thread(target=self.watch, name="wg-interrupt", daemon=True).start()

    def watch(self) -> None:
        selector = selectors.DefaultSelector()
        selector.register(self.signals, selectors.EVENT_READ)
        while True:
            selector.select()
            with self.lock:
                self.take_signals()

    def take_signals(self) -> None:
        with suppress(BlockingIOError):
            for number in self.signals.recv(4096):
                self.take_signal(number)

    def take_signal(self, number: int) -> None:
        for run in _runs.copy():
            if number == signal.SIGINT and run.takes_ctrl_c:
                return run.watch_ctrl_c()
            lib.wg_world_interject(run.world, _run_handlers, ffi.NULL)
        if self.displaced != -1:
            # An event loop was listening.
            with suppress(OSError):
                os.write(self.displaced, bytes([number]))


@cache
def _watcher(process: int) -> Watcher:
    """A forked child has none of its parent's threads, and so needs its own."""
    return Watcher()


@contextmanager
def interrupting(run: Run) -> Iterator[None]:
    """Attends to signals during `run`, if this is the thread that handles them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    watcher, earlier = _watcher(os.getpid()), -1
    run.takes_ctrl_c = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if run.takes_ctrl_c:
        signal.signal(signal.SIGINT, run.handle)
    try:
        _runs.append(run)
        earlier = signal.set_wakeup_fd(watcher.wake_up)
        if earlier != watcher.wake_up:
            watcher.displaced = earlier
        yield
    finally:
        try:
            signal.set_wakeup_fd(earlier)
            with watcher.lock:
                watcher.take_signals()
        finally:
            # The watcher must not stop a World whose run is over.
            with watcher.lock:
                _runs.pop()
            # A callback or a handler may have set a handler of its own meanwhile.
            if run.takes_ctrl_c and signal.getsignal(signal.SIGINT) == run.handle:
                signal.signal(signal.SIGINT, signal.default_int_handler)


def check_overdue() -> None:
    """Ends a wait that keeps an interrupted run from reaching its next step."""
    for run in _runs.copy():
        if run.interrupted_at and time.monotonic() - run.interrupted_at > GRACE_SECONDS:
            raise KeyboardInterrupt
