"""What the callback of an agent can see and do.

Callbacks work on a copy of their agents' data, which is written back when they
return. So whatever they keep is their own.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, Dtype, borrow, column, convert, ffi, integers, layout, lib
from ._callbacks import Function
from .errors import WrongState, check
from .messages import declared, each_value
from .random import Random
from .world import Revision, revision_of

SLEEP: int = lib.WG_SLEEP
"""As a time: no event, until the agent is rescheduled."""
FREE: int = lib.WG_FREE
"""As a time: the agent is freed."""

# A revision, an iteration, or one iteration for each agent.
When = Revision | ArrayLike

_I64, _U64 = np.dtype(np.int64), np.dtype(np.uint64)


@dataclass(frozen=True)
class AgentType:
    name: str
    number: int
    dtype: Dtype

    @property
    def _address(self) -> int:
        return self.number

    @property
    def _numba_type_(self) -> object:
        from .jit.events import AgentTypeType

        return AgentTypeType(self.dtype)


def each_time(when: When, count: int) -> list[tuple[int, int]]:
    if isinstance(when, Revision):
        return [(when.iteration, when.sub_iteration)] * count
    return [
        (iteration, 0) for iteration in column(when, _I64, count, "the time").tolist()
    ]


class Births:
    """An array of `wg_birth`. Its `shape` is () if the caller described one agent."""

    def __init__(self, kind: AgentType, first: When, data: Any, callback: int) -> None:
        first = first if isinstance(first, Revision) else Revision(first)  # type: ignore[arg-type]
        iterations = convert(first.iteration, _I64, "the time")
        data = np.zeros((), kind.dtype) if data is None else data
        data = convert(data, kind.dtype, "data")
        self.shape = np.broadcast_shapes(iterations.shape, data.shape)
        self.count = int(np.prod(self.shape))
        self._records = column(data, kind.dtype, self.count, "data")

        births, size = np.empty(self.count, layout("wg_birth")), kind.dtype.itemsize
        births["agent_type"], births["callback"] = kind.number, callback
        births["first"]["iteration"] = iterations
        births["first"]["sub_iteration"] = first.sub_iteration
        births["argument"] = self._records.ctypes.data + size * np.arange(self.count)
        births["argument_size"] = size
        self.array = ffi.from_buffer("wg_birth[]", births)


class Requests:
    """Each request takes effect when the revision ends, and takes one agent or many."""

    def __init__(self, batch: Any, message: Dtype | None) -> None:
        self._open, self._message = batch, message
        self.now = revision_of(batch.now)
        self.worker: int = batch.worker

    @property
    def _batch(self) -> Any:
        if self._open is None:
            raise WrongState("an Event or a Batch can be used only during its callback")
        return self._open

    def reschedule(self, agents: ArrayLike, when: When) -> None:
        """Of several times for an agent the earliest wins, and `FREE` beats them all."""
        chosen = integers(agents, _U64, "agents").tolist()
        for agent, time in zip(chosen, each_time(when, len(chosen))):
            check(lib.wg_batch_reschedule(self._batch, agent, time))

    def free(self, agents: ArrayLike) -> None:
        self.reschedule(agents, FREE)

    def swap_callback(self, agents: ArrayLike, callback: int) -> None:
        for agent in integers(agents, _U64, "agents").tolist():
            check(lib.wg_batch_swap_callback(self._batch, agent, callback))

    def allocate(
        self, kind: AgentType, first: When, data: Any = None, callback: int = 0
    ) -> None:
        births = Births(kind, first, data, callback)
        for index in range(births.count):
            check(lib.wg_batch_allocate(self._batch, births.array + index, ffi.NULL))

    def _post(self, senders: ArrayLike, to: ArrayLike, contents: Any) -> None:
        dtype = declared(self._message)
        ends = np.broadcast(
            integers(senders, _U64, "senders"), integers(to, _U64, "to")
        )
        for pair, data in zip(ends, each_value(contents, dtype, ends.size, "contents")):
            check(lib.wg_batch_post(self._batch, *pair, data, dtype.itemsize))


class Event(Requests):
    """One agent's turn."""

    agent: int

    def post(self, to: ArrayLike, contents: Any) -> None:
        """Sends a message, which arrives in the next sub-iteration."""
        self._post(self.agent, to, contents)

    def random(self) -> Random:
        """The agent's stream for this event or message."""
        return Random._of(lib.wg_batch_random(self._batch, self.agent))


class Batch(Requests):
    """The due agents of one block, in the order of their handles."""

    agents: NDArray[np.uint64]
    callbacks: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.agents)

    def post(self, senders: ArrayLike, to: ArrayLike, contents: Any) -> None:
        """Sends messages, which arrive in the next sub-iteration."""
        self._post(senders, to, contents)

    def random(self, agent: int) -> Random:
        """An agent's stream for this event."""
        return Random._of(lib.wg_batch_random(self._batch, agent))


@contextmanager
def _lend(requests: Requests, dtype: Dtype) -> Iterator[tuple[Array, Array]]:
    """Gives the batch's events, and the copy of their agents' data."""
    batch = requests._batch
    events = borrow(batch.events, batch.count, layout("wg_event"))
    places: Any = events["index"]
    first, end = int(places[0]), int(places[-1]) + 1
    # NumPy copies whole records faster when it does not know their members.
    block = borrow(batch.data, end, np.dtype((np.void, dtype.itemsize)))
    places = slice(first, end) if end - first == len(events) else places
    data = block[places].copy()
    try:
        yield events, data.view(dtype)
    finally:
        block[places], requests._open = data, None


def _answer(event: Any, when: Revision | int | None) -> None:
    if isinstance(when, Revision):
        event.next = (when.iteration, when.sub_iteration)
    elif when is not None:
        event.next = (when, 0)


@dataclass(frozen=True)
class Adapter:
    """Calls Python functions for the agents of one type."""

    dtype: Dtype
    message: Dtype | None
    args: Sequence[object]

    def each(self, callbacks: Sequence[Function], batch: Any) -> None:
        event = Event(batch, self.message)
        with _lend(event, self.dtype) as (_, agents):
            for data, turn in zip(agents, batch.events[0 : batch.count]):
                event.agent = turn.agent
                _answer(turn, callbacks[turn.callback](data, event, *self.args))

    def all(self, callback: Function, raw: Any) -> None:
        batch = Batch(raw, self.message)
        with _lend(batch, self.dtype) as (events, data):
            batch.agents, batch.callbacks = (
                events["agent"].copy(),
                events["callback"].copy(),
            )
            when = callback(data, batch, *self.args)
            if isinstance(when, Revision):
                events["next"]["sub_iteration"], when = (
                    when.sub_iteration,
                    when.iteration,
                )
            if when is not None:
                events["next"]["iteration"] = convert(when, _I64, "the answer")

    def receive(
        self,
        callback: Function,
        batch: Any,
        turn: Any,
        _: Any,
        sender: int,
        message: Any,
    ) -> None:
        event = Event(batch, self.message)
        event.agent = turn.agent
        contents = borrow(message, 1, declared(self.message)).copy()[0]
        with _lend(event, self.dtype) as (_, data):
            _answer(turn, callback(data[0], contents, sender, event, *self.args))
