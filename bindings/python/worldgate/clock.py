"""Simulated time, and how a run ends."""

import enum
from dataclasses import dataclass
from typing import Any

from ._c import lib


class Outcome(enum.IntEnum):
    """Why a run returned."""

    FINISHED = lib.WG_FINISHED
    STOPPED = lib.WG_STOPPED
    STEPPED = lib.WG_STEPPED


@dataclass(order=True, slots=True)
class Revision:
    """A moment of simulated time."""

    iteration: int
    sub_iteration: int = 0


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
    return Revision(value.iteration, value.sub_iteration)
