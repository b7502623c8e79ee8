"""Simulated time, and how a run ends."""

import enum
from dataclasses import dataclass
from functools import total_ordering
from typing import Any, NoReturn

from ._c import lib

SLEEP: int = lib.WG_SLEEP
"""As a time, it gives an agent no event until it is rescheduled."""
FREE: int = lib.WG_FREE
"""As a time, it frees the agent."""


class Outcome(enum.IntEnum):
    """Says why a run has returned."""

    FINISHED = lib.WG_FINISHED
    """The run has reached its end."""
    STOPPED = lib.WG_STOPPED
    """A stop was requested. The World can run again."""
    STEPPED = lib.WG_STEPPED
    """One step is done, and the run has not reached its end."""


@total_ordering
@dataclass(eq=False, slots=True)
class Revision:
    """Names a moment of simulated time. Revisions compare in order of time."""

    iteration: int
    """This is the number of the iteration."""
    sub_iteration: int = 0
    """This orders the revisions within one iteration."""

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
    """Holds what the serial phase decides."""

    next: Revision
    """The next step runs at this revision. It comes preset to the next iteration."""
    finished: bool = False
    """Set this to end the run."""


@dataclass(frozen=True)
class Failure:
    """Describes one failure of a World."""

    exception: BaseException
    """A callback has raised this, or the library has made it."""
    origin: int
    """This is the worker's number, or is negative for another thread."""
    revision: Revision
    """The World's clock stood here."""
    message: str
    """This text says what went wrong."""


def revision_of(value: Any) -> Revision:
    return _Reading(value.iteration, value.sub_iteration)
