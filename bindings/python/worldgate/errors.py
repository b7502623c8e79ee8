"""The library's statuses as exceptions."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ._c import ffi, lib, text


class Error(RuntimeError):
    """The library has refused a call, or has failed. Its other errors derive from this.

    The default message is this thread's last error.
    """

    def __init__(self, message: str | None = None) -> None:
        super().__init__(text(lib.wg_last_error()) if message is None else message)


class InvalidArgument(Error, ValueError):
    """An argument or a setting is wrong. Nothing has changed."""


class WrongState(Error):
    """The call is not allowed at this moment, on this thread or in this process."""


class OutOfResources(Error):
    """The system refused memory or a thread, or a limit was reached."""


class GaveUp(Error):
    """A worker of a failed World stopped waiting for a lock or a gate."""


class NotFound(Error, LookupError):
    """There is no such entity, agent or checkpoint."""


class PoolExhausted(Error):
    """A change of cells needs a cell worker, and the flags do not let it wait."""


class BadPosition(Error):
    """An entity's position is not finite, or is out of range."""


class CheckFailed(Error):
    """The checking mode found a broken invariant."""


class IoError(Error, OSError):
    """The system could not read or write a file."""


class BadCheckpoint(Error):
    """A checkpoint is cut short, damaged, of a later version or of another model."""


class NotNeeded(Error, SystemExit):  # type: ignore[misc, unused-ignore]
    """The run that started this process has ended. Uncaught, it exits with status 0."""

    code = 0
    """The process exits with this status."""


_BY_STATUS: dict[int, type[Error]] = {
    lib.WG_INVALID_ARGUMENT: InvalidArgument,
    lib.WG_WRONG_STATE: WrongState,
    lib.WG_OUT_OF_RESOURCES: OutOfResources,
    lib.WG_GAVE_UP: GaveUp,
    lib.WG_NOT_FOUND: NotFound,
    lib.WG_POOL_EXHAUSTED: PoolExhausted,
    lib.WG_BAD_POSITION: BadPosition,
    lib.WG_CHECK_FAILED: CheckFailed,
    lib.WG_IO_ERROR: IoError,
    lib.WG_BAD_CHECKPOINT: BadCheckpoint,
    lib.WG_NOT_NEEDED: NotNeeded,
}


def error_for(status: int, message: str | None = None) -> Error:
    return _BY_STATUS.get(status, Error)(message)


def check(status: int) -> None:
    if status:
        raise error_for(status)


@cache
def _pointer_to(ctype: str) -> Any:
    return ffi.typeof(f"{ctype}*")


def read(ctype: str, function: Callable[..., int], *arguments: object) -> Any:
    """Calls a function whose last parameter is the place for its result."""
    result = ffi.new(_pointer_to(ctype))
    if status := function(*arguments, result):
        raise error_for(status)
    return result[0]


def read_sized(ctype: str, function: Callable[..., int], *arguments: object) -> Any:
    """Calls a function whose last parameters are a struct to fill and its size."""
    result = ffi.new(f"{ctype}*")
    check(function(*arguments, result, ffi.sizeof(ctype)))
    return result
