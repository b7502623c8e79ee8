"""An agent's event in compiled code."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .._c import Dtype, layout
from .._records import RecordTypes
from .._types import handle_offset
from ..clock import FREE, SLEEP
from ..messages import declared
from .abi import (
    TABLE,
    Function,
    Handle,
    address_of,
    at,
    attribute,
    check,
    external,
    local,
    method,
    reader,
    spill,
    type_of,
    value_type,
    viewer,
)
from .casts import as_int64, as_uint64
from .overloads import internal, overload, overload_method
from .random import stream
from .read_only import read_only


class EventType(Handle):
    """It points to a `FRAME`, and its detail is the types of messages, data and records."""


FRAME = numba.from_dtype(
    np.dtype(
        [
            ("batch", np.uintp),
            ("agent", np.uint64),
            ("data", np.uintp),
            ("now", layout("wg_revision")),
        ]
    )
)
BATCH, EVENT, BIRTH = type_of("wg_batch"), type_of("wg_event"), type_of("wg_birth")
NOW, NOW_AT = read_only(type_of("wg_revision")), np.uintp(FRAME.offset("now"))
_events_at = viewer(layout("wg_event"))
_reschedule, _post = external("wg_batch_reschedule"), external("wg_batch_post")
_allocate, _find = external("wg_batch_allocate"), external("wg_batch_find_all")
_post_at = external("wg_batch_post_at")
_insist = external("wg_batch_answer")
RANDOM = external("wg_batch_random").symbol


@intrinsic
def _random(_: Any, batch: Any, agent: Any) -> Any:
    """Numba's own calls cannot take a struct back."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = [value.type for value in values]
        kind = ir.FunctionType(ir.LiteralStructType(words), words)
        function = cgutils.get_or_insert_function(builder.module, kind, RANDOM)
        state = cgutils.unpack_tuple(builder, builder.call(function, values), 2)
        return context.make_tuple(builder, signature.return_type, state)

    return types.UniTuple(types.uint64, 2)(types.uintp, types.uint64), generate


frame_of = reader(FRAME)


def _revision(when: Any) -> Any:
    """An iteration, or a pair of an iteration and a sub-iteration, as a pair."""


@overload(_revision)
def _(when: Any) -> Any:
    if isinstance(when, types.BaseTuple) and len(when) == 2:
        return lambda when: (as_int64(when[0]), as_int64(when[1]))
    if isinstance(when, types.Integer):
        return lambda when: (as_int64(when), 0)
    raise numba.TypingError(f"a time is an integer or a pair of them, and not {when}")


@intrinsic
def _given(_: Any, value: Any) -> Any:
    """A value that is known not to be None."""
    kind = value.type if isinstance(value, types.Optional) else value
    return kind(kind), lambda context, builder, signature, values: values[0]


@internal
def _answer(due: Any, when: Any) -> None:
    if when is not None:
        due.next.iteration, due.next.sub_iteration = _revision(_given(when))


@internal
def _answer_message(batch: int, due: Any, when: Any) -> None:
    """The library cannot see an answer that equals the pending time, unless it is told."""
    if when is not None:
        iteration, sub_iteration = _revision(_given(when))
        if iteration == due.next.iteration and iteration != SLEEP:
            check(_insist(batch, iteration, sub_iteration))
        due.next.iteration, due.next.sub_iteration = iteration, sub_iteration


attribute(EventType, "agent", lambda event: frame_of(event).agent)
attribute(EventType, "now", lambda event: at(address_of(event) + NOW_AT, NOW))
attribute(
    EventType, "worker", lambda event: np.intp(at(frame_of(event).batch, BATCH).worker)
)
method(EventType, "free")(lambda event, agent: event.reschedule(agent, FREE))
method(EventType, "random")(
    lambda event: stream(*_random(frame_of(event).batch, event.agent))
)


@method(EventType, "reschedule")
def reschedule(event: Any, agent: int, when: Any) -> None:
    iteration, sub_iteration = _revision(when)
    check(
        _reschedule(frame_of(event).batch, as_uint64(agent), iteration, sub_iteration)
    )


@overload_method(EventType, "post")
def _post_one(event: Any, to: Any, contents: Any) -> Any:
    dtype = declared(event.detail[0])
    kind, size = value_type(dtype), dtype.itemsize
    return lambda event, to, contents: check(
        _post(
            frame_of(event).batch,
            event.agent,
            as_uint64(to),
            spill(contents, kind),
            size,
        )
    )


@overload_method(EventType, "post_at")
def _post_one_at(event: Any, to: Any, arrival: Any, contents: Any) -> Any:
    dtype = declared(event.detail[0])
    kind, size = value_type(dtype), dtype.itemsize

    def post_at(event: Any, to: int, arrival: Any, contents: Any) -> None:
        batch, sender, receiver = frame_of(event).batch, event.agent, as_uint64(to)
        iteration, sub_iteration = _revision(arrival)
        message = spill(contents, kind)
        check(
            _post_at(batch, sender, receiver, iteration, sub_iteration, message, size)
        )

    return post_at


class AgentTypeType(Handle):
    """It stands for the type's number, and its detail is the type of its records."""


def _allocator(kind: AgentTypeType) -> Any:
    record = numba.from_dtype(kind.detail[0])
    size = record.size

    def allocate(event: Any, kind: Any, first: Any, data: Any, place: int) -> None:
        birth = local(BIRTH)
        birth.agent_type, birth.callback = address_of(kind), 0
        birth.first.iteration, birth.first.sub_iteration = _revision(first)
        birth.argument, birth.argument_size = spill(data, record), size
        check(_allocate(frame_of(event).batch, address_of(birth), place))

    return internal(allocate)


@overload_method(EventType, "allocate")
def _allocate_one(event: Any, kind: Any, first: Any, data: Any = None) -> Any:
    allocate = _allocator(kind)
    return lambda event, kind, first, data=None: allocate(event, kind, first, data, 0)


@overload_method(EventType, "allocate_into", prefer_literal=True)
def _allocate_into(
    event: Any, member: Any, kind: Any, first: Any, data: Any = None
) -> Any:
    if isinstance(member, types.StringLiteral):
        offset = np.uintp(handle_offset(event.detail[1], member.literal_value))
        allocate = _allocator(kind)
        return lambda event, member, kind, first, data=None: allocate(
            event, kind, first, data, frame_of(event).data + offset
        )


@overload_method(EventType, "find")
def _find_one(event: Any, kind: Any, agent: Any) -> Any:
    record = read_only(numba.from_dtype(kind.detail[0]))

    def find(event: Any, kind: Any, agent: int) -> Any:
        handle, place = spill(as_uint64(agent), types.uint64), spill(None, types.uintp)
        check(_find(frame_of(event).batch, address_of(kind), 1, handle, place))
        data = at(place, TABLE)[0]
        return at(data, record) if data else None

    return find


@numba.njit(inline="always")
def _open(start: int) -> Any:
    frame, now = local(FRAME), at(start, BATCH).now
    frame.batch = start
    frame.now.iteration, frame.now.sub_iteration = now.iteration, now.sub_iteration
    return frame


def runner(
    function: Function, dtype: Dtype, message: Dtype | None, records: RecordTypes
) -> Any:
    """The loop over a batch, in which `function` is inlined."""
    kind, record, stride = (
        EventType(message, dtype, records),
        numba.from_dtype(dtype),
        np.uintp(dtype.itemsize),
    )

    def run(start: int, args: Any) -> None:
        batch, frame = at(start, BATCH), _open(start)
        event, block = at(address_of(frame), kind), batch.data
        for due in _events_at(batch.events, batch.count):
            data = block + due.index * stride
            frame.agent, frame.data = due.agent, data
            _answer(due, function(at(data, record), event, *args))

    return internal(run)


def receiver(
    function: Function, dtype: Dtype, message: Dtype, records: RecordTypes
) -> Any:
    kind, record, contents_at = (
        EventType(message, dtype, records),
        numba.from_dtype(dtype),
        viewer(message, True),
    )

    def take(
        start: int, place: int, data: int, sender: int, contents: int, args: Any
    ) -> None:
        frame, due = _open(start), at(place, EVENT)
        frame.agent, frame.data = due.agent, data
        event, value = at(address_of(frame), kind), contents_at(contents, 1)[0]
        when = function(at(data, record), value, sender, event, *args)
        _answer_message(start, due, when)

    return internal(take)
