"""Agents' types and times, and the requests that the host and a callback can both make."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._c import Array, Dtype, ffi, layout, lib, pointer
from ._values import column, convert, count_of, fill, integers, is_integer
from .clock import FREE, Revision
from .errors import InvalidArgument, check

# An iteration or a revision. Either may hold an array, with a time for each agent.
When = Revision | ArrayLike


@dataclass(frozen=True)
class AgentType:
    """Stands for a type of agent, as `Events.define` gives it."""

    name: str
    """The type was defined with this name."""
    number: int
    """Its engine knows it by this number."""
    dtype: Dtype
    """Each agent's record has this NumPy type."""

    @property
    def _address(self) -> int:
        return self.number

    @property
    def _numba_type_(self) -> object:
        from .jit.events import AgentTypeType

        return AgentTypeType(self.dtype)


def check_defined(types: Mapping[int, AgentType], *values: object) -> None:
    """The library knows a type by its number, which another engine also gives out."""
    for value in values:
        if isinstance(value, tuple):
            check_defined(types, *value)
        elif isinstance(value, AgentType) and types.get(value.number) != value:
            raise InvalidArgument(f"type {value.name} belongs to another engine")


def handles(agents: ArrayLike) -> Array:
    return integers(agents, np.uint64, "agents")


def one_time(when: Any) -> tuple[int, int] | None:
    """A `wg_revision`, unless it takes an array. Those are slow to make for one agent."""
    if is_integer(when):
        return when, 0
    if (
        isinstance(when, Revision)
        and is_integer(when.iteration)
        and is_integer(when.sub_iteration)
    ):
        return when.iteration, when.sub_iteration
    return None


def set_times(revisions: Array, when: When) -> None:
    """Fills an array of `wg_revision`."""
    time = when if isinstance(when, Revision) else Revision(when)  # type: ignore[arg-type]
    if np.asarray(time.iteration).dtype == bool:
        raise TypeError("a time is an integer, and not a condition")
    fill(revisions["iteration"], time.iteration, "the time")
    fill(revisions["sub_iteration"], time.sub_iteration, "the sub-iteration")


def times_of(when: When, count: int) -> Array:
    """An array of `wg_revision`."""
    times = np.empty(count, layout("wg_revision"))
    set_times(times, when)
    return times


class Births:
    """An array of `wg_birth`. By default the times and the data set its length."""

    def __init__(
        self,
        kind: AgentType,
        first: When,
        data: Any,
        callback: ArrayLike,
        count: int | None = None,
    ) -> None:
        data = np.zeros((), kind.dtype) if data is None else data
        data = convert(data, kind.dtype, "data")
        time = one_time(first)
        if time and not data.shape and is_integer(callback) and count in (None, 1):
            self.is_one, self.count = True, 1
            self._records = column(data, kind.dtype, 1, "data")
            record = ffi.from_buffer(self._records)
            self.array = ffi.new(
                "wg_birth*", (kind.number, callback, time, record, len(record))
            )
            return
        times = np.shape(first.iteration if isinstance(first, Revision) else first)
        self.is_one = not (times or data.shape)
        self.count = count_of(*times[:1], *data.shape[:1]) if count is None else count
        self._records = column(data, kind.dtype, self.count, "data")

        births, size = np.empty(self.count, layout("wg_birth")), kind.dtype.itemsize
        births["agent_type"], births["argument_size"] = kind.number, size
        births["argument"] = self._records.ctypes.data + size * np.arange(self.count)
        fill(births["callback"], callback, "callback")
        set_times(births["first"], first)
        self.array = pointer(births)


class Requests(ABC):
    """Each takes one agent or an array of them."""

    __slots__ = ()

    # How the names of the C functions begin.
    _PREFIX: str
    _types: Mapping[int, AgentType]

    @property
    @abstractmethod
    def _handle(self) -> Any:
        """Their first argument."""

    def _request(self, name: str, *arguments: object) -> None:
        check(getattr(lib, f"{self._PREFIX}_{name}")(self._handle, *arguments))

    def _births(self, kind: AgentType, *description: Any) -> Births:
        check_defined(self._types, kind)
        return Births(kind, *description)

    def reschedule(self, agents: ArrayLike, when: When) -> None:
        """Replaces the pending event. Of several times in a revision the earliest wins."""
        if is_integer(agents) and (time := one_time(when)):
            return self._request("reschedule", agents, time)
        chosen = handles(agents)
        times = times_of(when, len(chosen))
        self._request("reschedule_all", len(chosen), pointer(chosen), pointer(times))

    def free(self, agents: ArrayLike) -> None:
        """Frees one agent, or an array of them."""
        self.reschedule(agents, FREE)

    def swap_callback(self, agents: ArrayLike, callback: ArrayLike) -> None:
        """Chooses among the type's callbacks, by number."""
        chosen = handles(agents)
        numbers = pointer(column(callback, np.uint32, len(chosen), "callback"))
        self._request("swap_callback_all", len(chosen), pointer(chosen), numbers)
