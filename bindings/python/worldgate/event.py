"""What the callback of an agent can see and do."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, Dtype, address, borrow, ffi, gather, layout, lib, pointer
from ._records import RecordTypes, record_type
from ._sealed import NonCopyable
from ._types import handle_offset
from ._values import column, integers, is_integer, natural, one_integer, rows_of
from .agents import (
    AgentType,
    Births,
    Requests,
    When,
    check_defined,
    handles,
    one_time,
    times_of,
)
from .clock import Revision, revision_of
from .distributions import Distribution, draw_columns
from .errors import WrongState, error_for
from .messages import declared
from .random import Random


class Found(NamedTuple):
    """Holds copies of the records of several agents."""

    records: Array
    """An agent that is not alive has zeros here."""
    alive: NDArray[np.bool_]
    """It is true for each agent that is alive."""


@dataclass(slots=True)
class _EndedEvent:
    """A copy of the members of a `wg_event` that an `Event` reads."""

    agent: int
    index: int


class InCallback(NonCopyable, Requests):
    """Each request takes effect when the revision ends."""

    __slots__ = (
        "_batch",
        "_dtype",
        "_message",
        "_now",
        "_record_types",
        "_types",
        "_worker",
    )

    _PREFIX = "wg_batch"

    def __init__(
        self,
        batch: Any,
        dtype: Dtype,
        message: Dtype | None,
        record_types: RecordTypes,
        types: Mapping[int, AgentType],
    ) -> None:
        self._batch = batch
        self._dtype = dtype
        self._message = message
        self._record_types = record_types
        self._types = types
        self._now = revision_of(batch.now)
        self._worker: int = batch.worker

    @property
    def now(self) -> Revision:
        """Gives the revision that is running."""
        return self._now

    @property
    def worker(self) -> int:
        """Gives the number of the worker that runs this callback."""
        return self._worker

    @property
    def _handle(self) -> Any:
        if self._batch is None:
            raise WrongState("an Event or a Batch can be used only during its callback")
        return self._batch

    def _end(self) -> None:
        """The callback has returned, and the library's batch is about to go."""
        self._batch = None

    def _random(self, agent: int) -> Random:
        stream = lib.wg_batch_random(self._handle, agent)
        if not any(stream.state):
            raise error_for(lib.WG_INVALID_ARGUMENT)
        return Random._from_state(stream)

    def allocate(
        self, kind: AgentType, first: When, data: Any = None, callback: ArrayLike = 0
    ) -> None:
        """Makes an agent, or one for each of several times or records."""
        if isinstance(first, tuple) and len(first) == 2:
            raise TypeError(
                f"{first} is one time in compiled code, and would be two here: "
                "give a Revision, or a list of iterations"
            )
        births = self._births(kind, first, data, callback)
        nowhere = ffi.new("wg_agent*[]", births.count)
        self._request("allocate_all", births.count, births.array, nowhere)

    def find(self, kind: AgentType, agents: ArrayLike) -> Any:
        """Gives a copy of an agent's record, or None if it is not alive.

        Several give `Found`. No callback of this revision may write to those agents.
        """
        check_defined(self._types, kind)
        chosen = handles(agents)
        places = np.empty(len(chosen), np.uintp)
        arguments = (len(chosen), pointer(chosen), pointer(places))
        self._request("find_all", kind.number, *arguments)
        found = Found(np.zeros(len(chosen), kind.dtype), places != 0)
        found.records[found.alive] = gather(places[found.alive], kind.dtype)
        found.records.setflags(write=False)
        if np.ndim(agents):
            return found
        return found.records[0] if found.alive[0] else None

    def _allocate_into(self, indices: Array, member: str, births: Births) -> None:
        start = address(self._handle.data) + handle_offset(self._dtype, member)
        places = pointer(start + indices.astype(np.uintp) * self._dtype.itemsize)
        self._request("allocate_all", births.count, births.array, places)

    def _emit(self, name: str, agents: ArrayLike, contents: Any) -> None:
        chosen, is_single = record_type(self._record_types, name), np.ndim(agents) == 0
        self._request("emit", *chosen.outgoing(handles(agents), is_single, contents))

    def _post(
        self, senders: ArrayLike, to: ArrayLike, arrival: When | None, contents: Any
    ) -> None:
        dtype = declared(self._message)
        name, time = "post" if arrival is None else "post_at", one_time(arrival)
        if is_integer(senders) and is_integer(to) and (time or arrival is None):
            message = ffi.from_buffer(column(contents, dtype, 1, "contents"))
            when = [time] if time else []
            return self._request(name, senders, to, *when, message, dtype.itemsize)
        count = np.size(senders if np.ndim(senders) else to)
        columns = [
            column(integers(agents, np.uint64, end), np.uint64, count, end)
            for end, agents in (("senders", senders), ("to", to))
        ]
        if arrival is not None:
            columns.append(times_of(arrival, count))
        columns.append(column(contents, dtype, count, "contents"))
        self._request(f"{name}_all", count, *map(pointer, columns), dtype.itemsize)


class Event(InCallback):
    """Lets the callback of one agent see its event, and make requests.

    Each request takes effect when the revision ends.
    """

    __slots__ = ("_event",)

    _event: Any

    def _begin(self, event: Any) -> None:
        """Moves on to a `wg_event` of the batch."""
        self._event = event

    def _end(self) -> None:
        super()._end()
        # A kept Event still knows its agent, but must not read the library's memory.
        if hasattr(self, "_event"):
            self._event = _EndedEvent(self._event.agent, self._event.index)

    @property
    def agent(self) -> int:
        """Gives the agent's handle."""
        agent: int = self._event.agent
        return agent

    def post(self, to: ArrayLike, contents: Any) -> None:
        """Sends a message, which arrives in the next sub-iteration."""
        self._post(self._event.agent, to, None, contents)

    def post_at(self, to: ArrayLike, arrival: When, contents: Any) -> None:
        """Sends a message, which arrives at a later time."""
        self._post(self._event.agent, to, arrival, contents)

    def allocate_into(
        self,
        member: str,
        kind: AgentType,
        first: When,
        data: Any = None,
        callback: int = 0,
    ) -> None:
        """Makes an agent, and then stores its handle in a member of this one."""
        births = self._births(kind, first, data, callback, 1)
        self._allocate_into(np.array([self._event.index]), member, births)

    def emit(self, name: str, contents: Any = None) -> None:
        """Emits a record, or an array of them, if the engine is recorded."""
        self._emit(name, self._event.agent, contents)

    def random(self) -> Random:
        """Gives a stream of the agent's. Each call gives new numbers."""
        return self._random(self._event.agent)


class Batch(InCallback):
    """Holds the due agents of one block, in the order of their handles.

    Each request takes effect when the revision ends.
    """

    __slots__ = ("_agents", "_callbacks")

    def __init__(
        self,
        batch: Any,
        dtype: Dtype,
        message: Dtype | None,
        record_types: RecordTypes,
        types: Mapping[int, AgentType],
        events: Array,
    ) -> None:
        """`events` is the batch's array of `wg_event`."""
        super().__init__(batch, dtype, message, record_types, types)
        self._agents: NDArray[np.uint64] = events["agent"].copy()
        self._callbacks: NDArray[np.uint32] = events["callback"].copy()
        self._agents.setflags(write=False)
        self._callbacks.setflags(write=False)

    @property
    def agents(self) -> NDArray[np.uint64]:
        """Gives the handle of each agent."""
        return self._agents

    @property
    def callbacks(self) -> NDArray[np.uint32]:
        """Gives the number of each agent's callback."""
        return self._callbacks

    def __len__(self) -> int:
        return len(self.agents)

    def post(self, senders: ArrayLike, to: ArrayLike, contents: Any) -> None:
        """Sends messages, which arrive in the next sub-iteration."""
        self._post(senders, to, None, contents)

    def post_at(
        self, senders: ArrayLike, to: ArrayLike, arrival: When, contents: Any
    ) -> None:
        """Sends messages, which arrive at later times."""
        self._post(senders, to, arrival, contents)

    def allocate_into(
        self,
        rows: ArrayLike,
        member: str,
        kind: AgentType,
        first: When,
        data: Any = None,
        callback: ArrayLike = 0,
    ) -> None:
        """Makes an agent for each of `rows`, and then stores its handle in that row."""
        events = borrow(self._handle.events, self._handle.count, layout("wg_event"))
        indices = events["index"][rows_of(rows, len(events))]
        births = self._births(kind, first, data, callback, len(indices))
        self._allocate_into(indices, member, births)

    def emit(self, name: str, agents: ArrayLike, contents: Any = None) -> None:
        """Emits a record for each of some of its agents, or many for one."""
        self._emit(name, agents, contents)

    def random(self, agent: int) -> Random:
        """Gives a stream of one of its agents. Each call gives new numbers."""
        return self._random(one_integer(agent, "an agent"))

    def random_columns(
        self, draws: int, distribution: Distribution | None = None
    ) -> Array:
        """Gives numbers from a new stream of every agent's, as `[draw, row]`.

        They are uniform unless a distribution is given.
        """
        agents = handles(self.agents)
        if distribution is not None:
            request = partial(
                self._request, "random_columns_from", len(agents), pointer(agents)
            )
            return draw_columns(distribution, draws, len(agents), request)
        values = np.empty((natural(draws, "draws"), len(agents)))
        arguments = (len(agents), pointer(agents), draws, pointer(values))
        self._request("random_columns", *arguments)
        return values
