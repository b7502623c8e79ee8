"""The user's Python functions as the callbacks of an agent type.

They work on a copy of their agents' data, which is written back when they return. So
whatever they keep is their own.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._c import Array, Dtype, borrow, ffi, layout, lib
from ._callbacks import Function
from .agents import AgentType, one_time, set_times
from .errors import check
from .event import Batch, Event, InCallback
from .messages import declared


def _read_only(array: Array) -> Array:
    array.setflags(write=False)
    return array


@contextmanager
def _lend(requests: InCallback) -> Iterator[tuple[Array, Array]]:
    """Gives the batch's events, and the copy of their agents' data."""
    batch, dtype = requests._handle, requests._dtype
    events = borrow(batch.events, batch.count, layout("wg_event"))
    places: Any = events["index"]
    first, end = int(places[0]), int(places[-1]) + 1
    # NumPy copies whole records faster when it does not know their members.
    block = borrow(batch.data, end, np.dtype((np.void, dtype.itemsize)))
    places = slice(first, end) if end - first == len(events) else places
    data = block[places].copy()
    records = data.view(dtype)
    try:
        yield events, records
    finally:
        block[places], requests._open = data, None
        # If the callback has kept them, writing to them would reach no agent.
        _read_only(records)


def _answer(turn: Any, when: Any) -> None:
    if time := one_time(when):
        turn.next = time
    elif when is not None:
        raise TypeError(f"a time is an integer, a Revision or None, and not {when!r}")


@dataclass(frozen=True)
class Behaviour:
    dtype: Dtype
    message: Dtype | None
    types: Mapping[int, AgentType]
    args: Sequence[object]

    def each(self, callbacks: Sequence[Function], batch: Any) -> None:
        event = Event(batch, self.dtype, self.message, self.types)
        with _lend(event) as (_, agents):
            for data, turn in zip(agents, batch.events[0 : batch.count]):
                event._agent, event._index = turn.agent, turn.index
                _answer(turn, callbacks[turn.callback](data, event, *self.args))

    def all(self, callback: Function, raw: Any) -> None:
        batch = Batch(raw, self.dtype, self.message, self.types)
        with _lend(batch) as (events, data):
            batch._agents = _read_only(events["agent"].copy())
            batch._callbacks = _read_only(events["callback"].copy())
            when = callback(data, batch, *self.args)
            if when is not None:
                set_times(events["next"], when)

    def receive(
        self,
        callback: Function,
        batch: Any,
        turn: Any,
        data: Any,
        sender: int,
        message: Any,
    ) -> None:
        event = Event(batch, self.dtype, self.message, self.types)
        event._agent, event._index = turn.agent, turn.index
        contents = borrow(message, 1, declared(self.message)).copy()[0]
        copy = bytearray(ffi.buffer(data, self.dtype.itemsize))
        record = np.frombuffer(copy, self.dtype)
        try:
            pending = turn.next.iteration
            when = callback(record[0], contents, sender, event, *self.args)
            _answer(turn, when)
            # The library cannot see an answer that equals the pending time.
            if when is not None and turn.next.iteration == pending:
                check(lib.wg_batch_answer(batch, turn.next))
        finally:
            event._open = None
            ffi.memmove(data, copy, len(copy))
