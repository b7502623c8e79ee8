"""Births, deaths and messages in compiled code."""

from inspect import Parameter, Signature
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr
from numba.extending import lower_builtin, overload_method

from .._c import layout, lib
from ..messages import Ball, Box, Messages, declared
from .abi import (
    Function,
    address_of,
    check,
    external,
    method,
    on_stack,
    spill,
    type_of,
    value_type,
    viewer,
)
from .casts import refuse_condition, unsigned
from .cell import CellType, raw

ADDRESS, NOWHERE = type_of("wg_address"), (0.0, 0.0, 0.0)
TO_ENTITY, TO_BALL, TO_BOX = lib.WG_TO_ENTITY, lib.WG_TO_BALL, lib.WG_TO_BOX
_remove, _spawn, _send = (
    external(f"wg_cell_{verb}") for verb in ("remove", "spawn", "send")
)

method(CellType, "remove")(
    lambda cell, row: check(_remove(address_of(cell), unsigned(row)))
)


def _check_points(cell: CellType, *points: Any) -> None:
    dimensions = cell.schema.dimensions
    for point in points:
        if not isinstance(point, types.BaseTuple) or len(point) != dimensions:
            raise numba.TypingError(
                f"a position is a tuple of {dimensions} numbers, and not {point}"
            )


@infer_getattr
class _Spawn(AttributeTemplate):
    """An ordinary overload cannot take its keywords from the schema."""

    key = CellType

    @bound_function("worldgate.spawn")
    def resolve_spawn(self, cell: CellType, args: Any, given: Any) -> Any:
        if len(args) != 2:
            raise numba.TypingError("spawn takes a row, a position, and fields by name")
        refuse_condition(args[0])
        _check_points(cell, args[1])
        fields = cell.schema.fields
        if unknown := given.keys() - cell.schema.numbers.keys():
            raise numba.TypingError(f"there is no field {min(unknown)!r}")
        # A field that is left out need not have a name that Python allows.
        names = [f.name if f.name in given else f"_{n}" for n, f in enumerate(fields)]
        parameters = [
            Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None)
            for name in ("_row", "_position", *names)
        ]
        kinds = [given.get(field.name, types.none) for field in fields]
        return types.none(*args, *kinds).replace(pysig=Signature(parameters))


def _spawn_one(cell: Any, row: int, position: int, fields: int) -> None:
    check(_spawn(address_of(cell), 1, row, position, fields))


@lower_builtin("worldgate.spawn", CellType, types.VarArg(types.Any))
def _lower_spawn(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cell, *sources = signature.args
    targets = [types.uint32, types.UniTuple(types.float64, cell.schema.dimensions)]
    targets += [value_type(field.dtype) for field in cell.schema.fields]
    row, position, *fields = (
        on_stack(context, builder, *each) for each in zip(values[1:], sources, targets)
    )
    table = cgutils.alloca_once_value(
        builder, cgutils.pack_array(builder, fields, cgutils.intp_t)
    )
    arguments = [values[0], row, position, builder.ptrtoint(table, cgutils.intp_t)]
    inner = types.none(cell, types.uintp, types.uintp, types.uintp)
    return context.compile_internal(builder, _spawn_one, inner, arguments)


def _members(cell: CellType, to: Any) -> Function:
    """Makes the function that gives the members of a `wg_address`."""
    region = getattr(to, "instance_class", None)
    if region is Ball:
        _check_points(cell, to[0])
        return lambda to: (TO_BALL, 0, (to.centre + NOWHERE)[:3], NOWHERE, to.radius)
    if region is Box:
        _check_points(cell, *to)
        return lambda to: (
            TO_BOX,
            0,
            (to.low + NOWHERE)[:3],
            (to.high + NOWHERE)[:3],
            0.0,
        )
    if not isinstance(to, types.Integer):
        raise numba.TypingError(f"a message goes to an id, a Ball or a Box, not {to}")
    return lambda to: (TO_ENTITY, to, NOWHERE, NOWHERE, 0.0)


@overload_method(CellType, "send", strict=False)
def _send_one(cell: Any, row: Any, to: Any, contents: Any) -> Any:
    dtype, members = declared(cell.schema.message), numba.njit(_members(cell, to))
    kind, size = value_type(dtype), dtype.itemsize

    def send(cell: Any, row: int, to: Any, contents: Any) -> None:
        address = spill(members(to), ADDRESS)
        check(
            _send(address_of(cell), unsigned(row), address, spill(contents, kind), size)
        )

    return send


@overload_method(CellType, "messages", strict=False)
def _messages(cell: Any) -> Any:
    dtype = declared(cell.schema.message)
    heads_at, contents_at = viewer(layout("wg_message"), True), viewer(dtype)
    base, shape, size = dtype.base, dtype.shape, dtype.itemsize

    def messages(cell: Any) -> Messages:
        heads = heads_at(raw(cell).messages, raw(cell).message_count)
        contents = np.empty((len(heads),) + shape, base)
        for index, head in enumerate(heads):
            if head["size"] != size:
                raise TypeError("a message does not have the size of its type")
            contents[index] = contents_at(head.data, 1)[0]
        return Messages(
            heads["row"], heads["source"], heads["from_host"] != 0, contents
        )

    return messages
