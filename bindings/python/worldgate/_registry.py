"""A World's record of its spaces and engines, which closes those that the user drops.

The World refers to each part weakly, and does not refer to its callbacks at all, since
those often lead back to the part. A part that was dropped is closed at fixed points of
the program and never by the garbage collector, whose timing must not change a result.
"""

import gc
import weakref
from collections.abc import Callable
from typing import Any

from ._reachability import ReachabilitySearch
from .errors import check

# It raises for the status of a call that may have run callbacks.
Check = Callable[[int], None]


class PartHandle:
    """The library's handle of one space or engine, which outlives the Python object."""

    def __init__(
        self,
        part: object,
        handle: Any,
        shut_down: Callable[[Any], int] | None,
        destroy: Callable[[Any], int],
    ) -> None:
        self._part = weakref.ref(part)
        self._handle = handle
        self._shut_down = shut_down
        self._destroy = destroy
        self._callbacks: object = None

    def get(self) -> Any:
        """The handle, or None once the part is closed."""
        return self._handle

    def part(self) -> object:
        """The Python object, or None once it has been dropped."""
        return self._part()

    def keep(self, callbacks: object) -> None:
        """Takes over the callbacks of a dropped part, since closing it still calls them."""
        if self._handle is not None:
            self._callbacks = callbacks

    def close(self, check_callbacks: Check) -> None:
        if self._handle is None:
            return
        try:
            if self._shut_down:
                check_callbacks(self._shut_down(self._handle))
        finally:
            check(self._destroy(self._handle))
            self._handle = self._callbacks = None


class CallbackKeeper:
    """Belongs to a part, and passes its callbacks to its handle when the part goes."""

    def __init__(self, handle: PartHandle, callbacks: object) -> None:
        self._handle = handle
        self._callbacks = callbacks

    def __del__(self) -> None:
        self._handle.keep(self._callbacks)


class PartRegistry:
    """The parts of one World. They are closed in the same order on every rank."""

    def __init__(self) -> None:
        self._handles: list[PartHandle] = []
        self._search = ReachabilitySearch()

    def add(self, handle: PartHandle) -> None:
        self._handles = [*self._open(), handle]

    def close_all(self, check_callbacks: Check) -> None:
        _close(self._open(), check_callbacks)

    def close_dropped(self, check_callbacks: Check, spared: PartHandle | None) -> None:
        """Closes every part that the program cannot reach, except `spared`."""
        # The callbacks of a closed part may have held the last reference to another.
        while dropped := self._find_dropped(spared):
            _close(dropped, check_callbacks)

    def _find_dropped(self, spared: PartHandle | None) -> list[PartHandle]:
        handles = [each for each in self._handles if each is not spared and each.get()]
        alive = {id(handle.part()) for handle in handles} - {id(None)}
        if alive and not self._search.reaches(alive):
            gc.collect()
        return [handle for handle in handles if handle.part() is None]

    def _open(self) -> list[PartHandle]:
        return [handle for handle in self._handles if handle.get()]


def _close(handles: list[PartHandle], check_callbacks: Check) -> None:
    """Closes the newest first, and all of them even if one raises."""
    errors = []
    for handle in reversed(handles):
        try:
            handle.close(check_callbacks)
        except BaseException as error:  # noqa: BLE001 - it is raised below
            errors.append(error)
    if errors:
        raise errors[0]
