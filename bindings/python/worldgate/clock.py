"""Simulated time, and how a run ends."""

import enum
from dataclasses import dataclass
from functools import total_ordering
from typing import Any, NoReturn

from ._c import lib

SLEEP: int = lib.WG_SLEEP
"""As a time: no event, until the agent is rescheduled."""
FREE: int = lib.WG_FREE
"""As a time: the agent is freed."""


class Outcome(enum.IntEnum):
    """Why a run returned."""

    FINISHED = lib.WG_FINISHED
    STOPPED = lib.WG_STOPPED
    STEPPED = lib.WG_STEPPED


@total_ordering
@dataclass(eq=False, slots=True)
class Revision:
    """A moment of simulated time."""

    iteration: int
    sub_iteration: int = 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Revision):
            return NotImplemented
        return self._key() == other._key()

    def __lt__(self, other: "Revision") -> bool:
        if not isinstance(other, Revision):
            return NotImplemented
        return self._key() < other._key()

    def __repr__(self) -> str:
        return "Revision(iteration={!r}, sub_iteration={!r})".format(*self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return Revision, self._key()

    def _key(self) -> tuple[int, int]:
        return self.iteration, self.sub_iteration


class _Reading(Revision):
    """A revision that was read from the library, where an assignment would not arrive."""

    __slots__ = ()

    def __init__(self, iteration: int, sub_iteration: int) -> None:
        object.__setattr__(self, "iteration", iteration)
        object.__setattr__(self, "sub_iteration", sub_iteration)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{name} cannot be assigned: make a new Revision")


@dataclass(slots=True)
class Turn:
    """What the serial phase decides. `next` comes preset to the next iteration."""

    next: Revision
    finished: bool = False


@dataclass(frozen=True)
class Failure:
    """`origin` is the worker's number, or negative for another thread."""

    exception: BaseException
    origin: int
    revision: Revision
    message: str


def revision_of(value: Any) -> Revision:
    return _Reading(value.iteration, value.sub_iteration)
