"""The event engine, and its agents between revisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._c import Array, c_text, column, ffi, integers, lib, numbers_of, plain, pointer
from ._callbacks import Callbacks, Function, is_compiled
from ._progress import showing
from ._schema import stored_name
from .errors import check, read, read_sized
from .event import (
    FREE,
    SLEEP,
    Adapter,
    AgentType,
    Births,
    When,
    each_time,
)
from .messages import declared, each_value
from .world import Outcome, Revision, World, revision_of


@dataclass(frozen=True)
class AgentInfo:
    agent_type: AgentType
    callback: int
    next: Revision


class Events:
    """An event engine on a World. `message` is the NumPy type of every message."""

    def __init__(
        self, world: World, seed: int = 0, *, message: DTypeLike | None = None
    ) -> None:
        self.world = world
        self._message = None if message is None else plain(message, "a message")
        self._types: dict[int, AgentType] = {}
        self._callbacks: list[Callbacks] = []
        self._handle = read("wg_events*", lib.wg_events_create, world._handle, seed)
        world._parts.append(self.close)

    def define(
        self,
        name: str,
        dtype: DTypeLike,
        *callbacks: Function,
        receive: Function | None = None,
        args: Sequence[object] = (),
    ) -> AgentType:
        """Adds a type whose agents each hold one record of a structured `dtype`.

        `callback(record, event)` returns the agent's next time, or None to sleep.
        `receive(record, contents, sender, event)` returns None to keep its time.
        """
        if not callbacks:
            raise TypeError(f"type {name} needs a callback")
        if len(callbacks) > 1 and any(map(is_compiled, callbacks)):
            raise TypeError("a compiled callback must be its type's only one")
        adapter = self._adapter(name, dtype, args)
        each = partial(adapter.each, callbacks)
        return self._define(name, adapter, callbacks[0], each, len(callbacks), receive)

    def define_batch(
        self,
        name: str,
        dtype: DTypeLike,
        callback: Function,
        *,
        callback_count: int = 1,
        receive: Function | None = None,
        args: Sequence[object] = (),
    ) -> AgentType:
        """As `define`, but `callback(records, batch)` takes all due agents of a block."""
        if is_compiled(callback):
            raise TypeError("a compiled callback takes one agent: use define")
        adapter = self._adapter(name, dtype, args)
        return self._define(
            name,
            adapter,
            callback,
            partial(adapter.all, callback),
            callback_count,
            receive,
        )

    def allocate(
        self, kind: AgentType, first: When = SLEEP, data: Any = None, callback: int = 0
    ) -> Any:
        """Makes an agent and gives its handle, or an array of them if either is an array."""
        births = Births(kind, first, data, callback)
        agents = np.empty(births.count, np.uint64)
        check(
            lib.wg_events_allocate_all(
                self._handle, births.count, births.array, pointer(agents)
            )
        )
        return agents if births.shape else int(agents[0])

    def reschedule(self, agents: ArrayLike, when: When) -> None:
        chosen = _handles(agents)
        for agent, time in zip(chosen, each_time(when, len(chosen))):
            check(lib.wg_events_reschedule(self._handle, agent, time))

    def free(self, agents: ArrayLike) -> None:
        self.reschedule(agents, FREE)

    def swap_callback(self, agents: ArrayLike, callback: int) -> None:
        for agent in _handles(agents):
            check(lib.wg_events_swap_callback(self._handle, agent, callback))

    def post(self, to: ArrayLike, contents: Any) -> None:
        """Sends from agent 0. It arrives in the first revision that has not run."""
        chosen, dtype = _handles(to), declared(self._message)
        for agent, data in zip(
            chosen, each_value(contents, dtype, len(chosen), "contents")
        ):
            check(lib.wg_events_post(self._handle, agent, data, dtype.itemsize))

    def list(self, kind: AgentType) -> NDArray[np.uint64]:
        """The handles of a type's agents."""
        handle, number = self._handle, kind.number
        room = read("size_t", lib.wg_events_list, handle, number, ffi.NULL, 0)
        agents = np.empty(room, np.uint64)
        return agents[
            : read("size_t", lib.wg_events_list, handle, number, pointer(agents), room)
        ]

    def info(self, agent: int) -> AgentInfo:
        found = read("wg_agent_info", lib.wg_events_info, self._handle, agent)
        return AgentInfo(
            self._types[found.agent_type], found.callback, revision_of(found.next)
        )

    def __getitem__(self, agent: int) -> np.void:
        """A read-only copy of an agent's record."""
        records = self.get(self.info(agent).agent_type, agent)
        records.setflags(write=False)
        record: np.void = records[0]
        return record

    def __setitem__(self, agent: int, record: Any) -> None:
        found = read("wg_agent_info", lib.wg_events_info, self._handle, agent)
        value = column(record, self._types[found.agent_type].dtype, 1, "the record")
        ffi.memmove(found.data, pointer(value), value.nbytes)

    def get(self, kind: AgentType, agents: ArrayLike | None = None) -> Array:
        """A copy of the records of some agents of a type, or of all that `list` gives."""
        chosen = integers(
            self.list(kind) if agents is None else agents, np.uint64, "agents"
        )
        records = np.zeros(len(chosen), kind.dtype)
        arguments = (len(chosen), pointer(chosen), pointer(records), records.nbytes)
        check(lib.wg_events_get(self._handle, kind.number, *arguments))
        return records

    def run(self, until: int = SLEEP, *, progress: bool = False) -> Outcome:
        """Runs everything before the iteration `until`, or else until nothing is due."""
        total = None if until == SLEEP else until - self.world.revision.iteration
        with showing(progress, lambda: self.world.revision.iteration, total, "it"):
            return self.world._run(lib.wg_events_run, self._handle, until)

    def step(self) -> Outcome:
        """Runs the next revision at which anything is due."""
        return self.world._run(lib.wg_events_step, self._handle)

    def statistics(self) -> SimpleNamespace:
        """The members of `wg_events_counts`."""
        return numbers_of(
            read_sized("wg_events_counts", lib.wg_events_statistics, self._handle)
        )

    def close(self) -> None:
        """Destroys the engine and its agents."""
        if self.close in self.world._parts:
            check(lib.wg_events_destroy(self._handle))
            self.world._parts.remove(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adapter(self, name: str, dtype: DTypeLike, args: Sequence[object]) -> Adapter:
        record = plain(dtype, f"the data of type {name}")
        if not record.names:
            raise TypeError(
                f"type {name} needs a structured dtype, such as [('x', float)]"
            )
        return Adapter(record, self._message, tuple(args))

    def _define(
        self,
        name: str,
        adapter: Adapter,
        callback: Function,
        adapted: Function,
        callback_count: int,
        receive: Function | None,
    ) -> AgentType:
        made, detail = (
            Callbacks(self.world._fail, adapter.args),
            (adapter.dtype, self._message),
        )
        table = ffi.new("wg_agent_type*", {"size": ffi.sizeof("wg_agent_type")})
        table.name = kept_name = c_text(stored_name(name, adapter.dtype))
        table.data_size, table.callback_count = adapter.dtype.itemsize, callback_count
        table.flags = lib.WG_TYPE_DIVISIBLE if is_compiled(callback) else 0
        table.batch = made.either("event", callback, adapted, *detail)
        if receive is not None:
            table.message_size = declared(self._message).itemsize
            take = partial(adapter.receive, receive)
            table.receive = made.either("receive", receive, take, *detail)
        table.user = made.user
        number = read("uint32_t", lib.wg_events_define, self._handle, table)
        del kept_name
        self._callbacks.append(made)
        self._types[number] = AgentType(name, number, adapter.dtype)
        return self._types[number]


def _handles(agents: ArrayLike) -> Sequence[int]:
    handles: Sequence[int] = integers(agents, np.uint64, "agents").tolist()
    return handles
