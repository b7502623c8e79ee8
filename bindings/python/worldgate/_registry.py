"""A World's hold on its spaces and engines, which ends when the user drops them.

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

Check = Callable[[int], None]


class PartHandle:
    """The handle of one part. It is None once the part is closed."""

    def __init__(
        self,
        part: object,
        handle: Any,
        shut_down: Callable[[Any], int] | None,
        destroy: Callable[[Any], int],
    ) -> None:
        self.part, self.handle = weakref.ref(part), handle
        self._shut_down, self._destroy = shut_down, destroy
        self._remains: object = None

    def keep(self, callbacks: object) -> None:
        """Takes over the callbacks of a dropped part, which closing it still calls."""
        self._remains = callbacks

    def close(self, check_callbacks: Check) -> None:
        if self.handle is None:
            return
        try:
            if self._shut_down:
                check_callbacks(self._shut_down(self.handle))
        finally:
            check(self._destroy(self.handle))
            self.handle = self._remains = None


class CallbackKeeper:
    """Belongs to a part, and hands its callbacks to its tie when the part goes."""

    def __init__(self, tie: PartHandle, callbacks: object) -> None:
        self._tie, self._callbacks = tie, callbacks

    def __del__(self) -> None:
        if self._tie.handle is not None:
            self._tie.keep(self._callbacks)


class PartRegistry:
    """Those of one World. They are closed in the same order on every rank."""

    def __init__(self) -> None:
        self.all: list[PartHandle] = []
        self._search = ReachabilitySearch()

    def add(self, tie: PartHandle) -> None:
        self.all[:] = [*self._open(), tie]

    def close_all(self, check_callbacks: Check) -> None:
        _close(self._open(), check_callbacks)

    def close_dropped(self, check_callbacks: Check, spared: PartHandle | None) -> None:
        """Closes every part that the program cannot reach, except `spared`."""
        while ties := [t for t in self.all if t is not spared and t.handle]:
            alive = {id(tie.part()) for tie in ties} - {id(None)}
            if alive and not self._search.reaches(alive):
                gc.collect()
            dropped = [tie for tie in ties if tie.part() is None]
            if not dropped:
                return
            # Their callbacks may have held the last reference to another part.
            _close(dropped, check_callbacks)

    def _open(self) -> list[PartHandle]:
        return [tie for tie in self.all if tie.handle]


def _close(ties: list[PartHandle], check_callbacks: Check) -> None:
    """Closes the newest first, and all of them even if one raises."""
    errors = []
    for tie in reversed(ties):
        try:
            tie.close(check_callbacks)
        except BaseException as error:  # noqa: BLE001 - it is raised below
            errors.append(error)
    if errors:
        raise errors[0]
