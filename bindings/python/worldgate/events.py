"""The event engine, and its agents between revisions."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._behaviour import Behaviour
from ._c import (
    Array,
    Path,
    c_path,
    c_text,
    ffi,
    layout,
    lib,
    numbers_of,
    pointer,
    scattered,
)
from ._callbacks import Callbacks, Function, is_compiled
from ._part import Part
from ._progress import progress_bar
from ._records import declare_records
from ._types import describe, name_with_type
from ._values import (
    column,
    fill,
    is_partial,
    natural,
    one_integer,
    plain,
    plain_or_empty,
)
from .agents import AgentType, Requests, When, check_defined, handles, times_of
from .clock import SLEEP, Outcome, Revision, revision_of
from .errors import InvalidArgument, check, read, read_sized
from .messages import declared
from .world import World, runtime_of


@dataclass(frozen=True)
class AgentInfo:
    """Describes one agent, as `Events.info` gives it."""

    agent_type: AgentType
    """The agent is of this type."""
    callback: int
    """This is the number of its callback."""
    next: Revision
    """Its pending event is at this revision, or at the iteration `SLEEP`."""


def _call(hook: Function, reference: "weakref.ref[Events]", revision: Any) -> None:
    """The reference is weak, so that an engine that is dropped needs no collection."""
    hook(reference(), revision_of(revision))


def _end_recording(handle: Any) -> int:
    """Destroying the engine would end its recording too, but only log a lost write."""
    status = lib.wg_events_end_recording(handle)
    return int(status if status == lib.WG_IO_ERROR else lib.WG_OK)


class Events(Part, Requests):
    """Runs agents on a World, each when its event is due.

    `message` is the NumPy type of every message. `records` maps names to the NumPy
    types of what callbacks can emit.
    """

    __slots__ = ("_callbacks", "_message", "_record_types", "_types")

    _PREFIX = "wg_events"
    _PART_MEMBER = "events"

    def __init__(
        self,
        world: World,
        seed: int | None = None,
        *,
        message: DTypeLike | None = None,
        records: Mapping[str, DTypeLike] | None = None,
    ) -> None:
        self._message = None if message is None else plain(message, "a message")
        self._record_types = declare_records(records)
        self._types: dict[int, AgentType] = {}
        # Those of the hook, and then those of each type.
        self._callbacks: list[Callbacks | None] = [None]
        has_seed = seed is not None
        arguments = (runtime_of(world).handle, seed if has_seed else 0)
        handle = read("wg_events*", lib.wg_events_create, *arguments)
        super().__init__(
            world,
            handle,
            self._callbacks,
            has_seed=has_seed,
            destroy=lib.wg_events_destroy,
            shut_down=_end_recording if self._record_types else None,
        )
        for described in [each.describe() for each in self._record_types]:
            self._request(
                "define_record", ffi.new("wg_record_type*", described), ffi.NULL
            )

    def define(
        self,
        name: str,
        dtype: DTypeLike,
        *callbacks: Function,
        receive: Function | None = None,
        args: Sequence[object] = (),
    ) -> AgentType:
        """Adds a type whose agents each hold one record of a structured `dtype`, or [].

        `callback(record, event)` returns the agent's next time, or None to sleep.
        `receive(record, contents, sender, event)` returns None to keep its time.
        """
        if not callbacks:
            raise TypeError(f"type {name} needs a callback")
        if len(callbacks) > 1 and any(map(is_compiled, callbacks)):
            raise TypeError("a compiled callback must be its type's only one")
        behaviour = self._behaviour(name, dtype, args)
        each = partial(behaviour.each, callbacks)
        return self._define(
            name, behaviour, callbacks[0], each, len(callbacks), receive
        )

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
        """Works as `define`, but `callback(records, batch)` takes a block's due agents."""
        if is_compiled(callback):
            raise TypeError("a compiled callback takes one agent: use define")
        behaviour = self._behaviour(name, dtype, args)
        return self._define(
            name,
            behaviour,
            callback,
            partial(behaviour.all, callback),
            callback_count,
            receive,
        )

    def allocate(
        self,
        kind: AgentType,
        first: When = SLEEP,
        data: Any = None,
        callback: ArrayLike = 0,
    ) -> Any:
        """Makes an agent and gives its handle, or an array of them if either is an array."""
        births = self._births(kind, first, data, callback)
        agents = np.zeros(births.count, np.uint64)
        self._request("allocate_all", births.count, births.array, pointer(agents))
        return int(agents[0]) if births.is_one else agents

    def post(self, to: ArrayLike, contents: Any) -> None:
        """Sends from agent 0. It arrives in the first revision that has not run."""
        chosen, dtype = handles(to), declared(self._message)
        data = pointer(column(contents, dtype, len(chosen), "contents"))
        self._request("post_all", len(chosen), pointer(chosen), data, dtype.itemsize)

    def post_at(self, to: ArrayLike, arrival: When, contents: Any) -> None:
        """Sends from agent 0. It arrives at a time that has not run."""
        chosen, dtype = handles(to), declared(self._message)
        data = column(contents, dtype, len(chosen), "contents")
        columns = map(pointer, (chosen, times_of(arrival, len(chosen)), data))
        self._request("post_at_all", len(chosen), *columns, dtype.itemsize)

    def list(self, kind: AgentType) -> NDArray[np.uint64]:
        """Gives the handles of a type's agents."""
        check_defined(self._types, kind)
        handle, number = self._handle, kind.number
        room = read("size_t", lib.wg_events_list, handle, number, ffi.NULL, 0)
        agents = np.empty(room, np.uint64)
        return agents[
            : read("size_t", lib.wg_events_list, handle, number, pointer(agents), room)
        ]

    def info(self, agent: int) -> AgentInfo:
        """Gives an agent's type, its callback and its next time."""
        agent = one_integer(agent, "an agent")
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
        self.set(self.info(agent).agent_type, agent, record)

    def get(self, kind: AgentType, agents: ArrayLike | None = None) -> Array:
        """Gives a copy of the records of some agents of a type, or of all that `list` gives."""
        check_defined(self._types, kind)
        chosen = handles(self.list(kind) if agents is None else agents)
        records = np.zeros(len(chosen), kind.dtype)
        arguments = (len(chosen), pointer(chosen), pointer(records), records.nbytes)
        check(lib.wg_events_get(self._handle, kind.number, *arguments))
        return records

    def set(self, kind: AgentType, agents: ArrayLike, records: Any) -> None:
        """Changes some agents of a type. A member that is left out keeps its value."""
        check_defined(self._types, kind)
        chosen = handles(agents)
        if is_partial(records, kind.dtype):
            values = self.get(kind, chosen)
            fill(values, records, "records")
        else:
            values = column(records, kind.dtype, len(chosen), "records")
        found = np.empty(len(chosen), layout("wg_agent_info"))
        self._request("info_all", len(chosen), pointer(chosen), pointer(found))
        if np.any(found["agent_type"] != kind.number):
            raise InvalidArgument(f"an agent is not of type {kind.name}")
        memory, index = scattered(found["data"], kind.dtype)
        memory[index] = values.view(memory.dtype)

    def run(self, until: int = SLEEP, *, progress: bool = False) -> Outcome:
        """Runs everything before the iteration `until`, or else until nothing is due."""
        until = natural(until, "until")
        total = None if until == SLEEP else until - self.world.revision.iteration
        with progress_bar(progress, lambda: self.world.revision.iteration, total, "it"):
            return self._run(lib.wg_events_run, until)

    def step(self) -> Outcome:
        """Runs the next revision at which anything is due."""
        return self._run(lib.wg_events_step)

    def next_revision(self) -> Revision | None:
        """Gives the revision that would run next, or None if nothing is due."""
        found = read("wg_revision", lib.wg_events_next_revision, self._handle)
        return None if found.iteration == SLEEP else revision_of(found)

    def before_revision(self, hook: Callable[[Self, Revision], object] | None) -> None:
        """Has `hook(events, revision)` called once before each revision, or none."""
        made = self._runtime.make_callbacks(())
        entry = ffi.NULL
        if hook is not None:
            if not callable(hook):
                raise TypeError(f"the hook is {hook!r}, which cannot be called")
            entry = made.python_function(
                "wg_revision_fn", partial(_call, hook, weakref.ref(self))
            )
        self._request("before_revision", entry, ffi.NULL)
        self._callbacks[0] = made

    def record(self, path: Path) -> None:
        """Writes what callbacks emit from now on, beside a `path` that ends in `.parquet`."""
        self._request("record", c_path(path))

    def end_recording(self) -> None:
        """Waits until the files are whole. So does closing."""
        self._request("end_recording")

    def statistics(self) -> SimpleNamespace:
        """Gives the members of `wg_events_counts`."""
        return numbers_of(
            read_sized("wg_events_counts", lib.wg_events_statistics, self._handle)
        )

    def _behaviour(
        self, name: str, dtype: DTypeLike, args: Sequence[object]
    ) -> Behaviour:
        record = plain_or_empty(dtype, f"the data of type {name}")
        if record.names is None:
            raise TypeError(
                f"type {name} needs a structured dtype, such as [('x', float)]"
            )
        check_defined(self._types, *args)
        return Behaviour(
            record, self._message, self._record_types, self._types, tuple(args)
        )

    def _define(
        self,
        name: str,
        behaviour: Behaviour,
        callback: Function,
        adapted: Function,
        callback_count: int,
        receive: Function | None,
    ) -> AgentType:
        made = self._runtime.make_callbacks(behaviour.args)
        detail = (behaviour.dtype, self._message, self._record_types)
        table = ffi.new("wg_agent_type*", {"size": ffi.sizeof("wg_agent_type")})
        table.name = kept_name = c_text(name_with_type(name, behaviour.dtype))
        table.data_size, table.callback_count = behaviour.dtype.itemsize, callback_count
        table.flags = lib.WG_TYPE_DIVISIBLE if is_compiled(callback) else 0
        table.batch = made.any_function("event", callback, adapted, *detail)
        # Without one, the library would look for the type of the messages in the name.
        table.message_type = kept_type = c_text("{}")
        if receive is not None:
            table.message_size = declared(self._message).itemsize
            table.message_type = kept_type = c_text(describe(declared(self._message)))
            take = partial(behaviour.receive, receive)
            table.receive = made.any_function("receive", receive, take, *detail)
        table.user = made.user
        number = read("uint32_t", lib.wg_events_define, self._handle, table)
        del kept_name, kept_type
        self._callbacks.append(made)
        self._types[number] = AgentType(name, number, behaviour.dtype)
        return self._types[number]
