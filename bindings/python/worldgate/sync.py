"""Locks and gates. They work on any thread, with or without a World."""

import threading
import time
from collections.abc import Callable
from typing import Any

from ._c import address, ffi, lib
from ._interrupt import check_overdue
from ._sealed import NonCopyable
from ._values import natural, one_integer
from .errors import check, read

_try_acquire, _release = lib.wg_lock_try_acquire, lib.wg_lock_release


def _wait(function: Callable[..., int], word: Any, timeout: float | None) -> bool:
    """Waits without the GIL. Polling lets Python run its signal handlers."""
    start, raised = time.monotonic(), []

    def poll(_: object) -> bool:
        check_overdue()
        return timeout is not None and time.monotonic() - start >= timeout

    def keep(_: object, error: BaseException, traceback: Any) -> None:
        raised.append(error.with_traceback(traceback))

    status = function(word, ffi.callback("wg_poll_fn", poll, True, keep), ffi.NULL)
    if raised:
        raise raised.pop()
    if status == lib.WG_FAILED:
        return False
    check(status)
    return True


def _check_timeout(blocking: bool, timeout: float) -> None:
    if not blocking:
        raise ValueError("a call that does not block cannot have a timeout")
    if not timeout >= 0:
        raise ValueError(f"timeout is {timeout}, but must be -1 or at least 0")
    if timeout > threading.TIMEOUT_MAX:
        raise OverflowError(f"timeout is {timeout}, which is too large")


class _Words(NonCopyable):
    """Memory that compiled code can be given."""

    __slots__ = ("_word",)

    _word: Any

    @property
    def _address(self) -> int:
        return address(self._word)


class Lock(_Words):
    """Works like `threading.Lock`, in one word. It has no owner and is not re-entrant."""

    __slots__ = ("_locks",)

    _locks: "Locks"

    def __init__(self) -> None:
        self._word = ffi.new("wg_lock*")

    @classmethod
    def _within(cls, locks: "Locks", word: Any) -> "Lock":
        """One of `locks`, which it keeps alive."""
        lock = cls.__new__(cls)
        lock._locks, lock._word = locks, word  # noqa: SLF001 - its own class
        return lock

    def acquire(self, blocking: bool = True, timeout: float | None = -1) -> bool:
        """Takes the lock, and says whether it did.

        A failed World's worker gets `GaveUp`. A `timeout` of -1 or None waits for ever.
        """
        if timeout != -1 and timeout is not None:
            _check_timeout(blocking, timeout)
        if not _try_acquire(self._word):
            return True
        if not blocking or timeout == 0:
            return False
        limit = None if timeout == -1 else timeout
        return _wait(lib.wg_lock_acquire_polling, self._word, limit)

    def release(self) -> None:
        """Releases the lock, from any thread. It raises if the lock is free."""
        if not self._word[0]:
            raise RuntimeError("release unlocked lock")
        _release(self._word)

    def locked(self) -> bool:
        """Says whether anyone holds the lock."""
        return bool(self._word[0])

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def _numba_type_(self) -> object:
        from .jit.sync import LockType

        return LockType()


class Locks(_Words):
    """Holds many locks side by side, at four bytes each. `locks[index]` is a `Lock`."""

    __slots__ = ("_memory",)

    def __init__(self, count: int) -> None:
        count = natural(count, "count")
        # Compiled code finds the count in front of the locks.
        self._memory = ffi.new("intptr_t[]", 2 + count // 2)
        self._memory[0] = count
        self._word = ffi.cast("wg_lock*", self._memory + 1)

    def __len__(self) -> int:
        return int(self._memory[0])

    def __getitem__(self, index: int) -> Lock:
        index = one_integer(index, "the number of a lock")
        return Lock._within(self, self._word + range(len(self))[index])

    @property
    def _numba_type_(self) -> object:
        from .jit.sync import LocksType

        return LocksType()


class Gate(_Words):
    """Makes threads wait until it is opened. It is closed at first.

    Whoever waits when it opens passes, even if it closes again.
    """

    __slots__ = ()

    def __init__(self) -> None:
        self._word = ffi.new("wg_gate*")

    def open(self) -> None:
        """Lets everyone pass, until the gate is closed."""
        check(lib.wg_gate_open(self._word))

    def close(self) -> None:
        """Makes those who come from now on wait."""
        check(lib.wg_gate_close(self._word))

    def is_open(self) -> bool:
        """Says whether the gate is open."""
        return bool(read("bool", lib.wg_gate_is_open, self._word))

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until the gate opens, and gives False if the time runs out first.

        A worker of a failed World gets `GaveUp`.
        """
        return _wait(lib.wg_gate_wait_polling, self._word, timeout)

    @property
    def _numba_type_(self) -> object:
        from .jit.sync import GateType

        return GateType()
