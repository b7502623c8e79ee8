"""Births, deaths and messages in compiled code."""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr
from numba.extending import lower_builtin

from .._c import layout, lib
from ..messages import Ball, Box, Messages, declared
from .abi import (
    Function,
    address_of,
    check,
    external,
    spill,
    type_of,
    value_type,
    viewer,
)
from .casts import as_index, refuse_condition
from .cell import CellType, plain_field, raw, schema_of_kind
from .field_keywords import address_or_null, signature_with_fields, table_of_fields
from .overloads import internal, overload_method
from .structs import keep, pointer_to, rows_of

ADDRESS, NOWHERE = type_of("wg_address"), (0.0, 0.0, 0.0)
TO_ENTITY, TO_BALL, TO_BOX = lib.WG_TO_ENTITY, lib.WG_TO_BALL, lib.WG_TO_BOX
_remove, _send = external("wg_cell_remove"), external("wg_cell_send")
_remove_all = external("wg_cell_remove_all")


@overload_method(CellType, "remove")
def _remove_rows(cell: Any, rows: Any) -> Function:
    def several(cell: Any, rows: Any) -> None:
        chosen = rows_of(rows, len(cell))
        check(_remove_all(address_of(cell), len(chosen), pointer_to(chosen)))
        keep(chosen)

    if isinstance(rows, types.Array):
        return several
    return lambda cell, rows: check(_remove(address_of(cell), as_index(rows)))


def _check_points(cell: CellType, *points: Any) -> None:
    dimensions = cell.schema.axes()
    for point in points:
        if not isinstance(point, types.BaseTuple) or len(point) != dimensions:
            raise numba.TypingError(
                f"a position is a tuple of {dimensions} numbers, and not {point}"
            )


def _type_births(cell: CellType, args: Any, given: Any) -> Any:
    """The signature `(row, position, kind, *fields)`. What is left out has type None."""
    refuse_condition(args[0])
    row, position, kind = (*args, types.none, types.none)[:3]
    if isinstance(row, types.Array) and (position != types.none or given):
        raise numba.TypingError("a position or a field is given for one row at a time")
    if position != types.none:
        _check_points(cell, position)
    schema = cell.schema if kind == types.none else schema_of_kind(cell, kind)
    fields = {plain_field(schema, name): (name, given[name]) for name in given}
    first = {"_row": row, "_position": position, "_kind": kind}
    return signature_with_fields(first, len(schema.fields), fields)


@infer_getattr
class _Births(AttributeTemplate):
    key = CellType

    @bound_function("worldgate.spawn")
    def resolve_spawn(self, cell: CellType, args: Any, given: Any) -> Any:
        if len(args) not in (1, 2, 3):
            raise numba.TypingError(
                "spawn takes a row, a position, optionally a kind, and fields by name"
            )
        if cell.schema.has_positions:
            _check_points(cell, (*args, types.none)[1])
        return _type_births(cell, args, given)

    @bound_function("worldgate.spawn_copies")
    def resolve_spawn_copies(self, cell: CellType, args: Any, given: Any) -> Any:
        if len(args) not in (1, 2, 3):
            raise numba.TypingError(
                "spawn_copies takes a row, optionally a position and a kind, "
                "and fields by name"
            )
        return _type_births(cell, args, given)


def _lower_births(name: str, function: Any) -> None:
    def of_one(cell: Any, kind: int, row: int, position: int, fields: int) -> None:
        chosen, parent = raw(cell).kind if kind < 0 else kind, spill(row, types.uint32)
        check(function(address_of(cell), chosen, 1, parent, position, fields))

    def of_several(cell: Any, kind: int, rows: Any, position: int, fields: int) -> None:
        chosen = raw(cell).kind if kind < 0 else kind
        parents = rows_of(rows, len(cell))
        count, start = len(parents), pointer_to(parents)
        check(function(address_of(cell), chosen, count, start, position, fields))
        keep(parents)

    @lower_builtin(name, CellType, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cell, rows, position, kind, *given = signature.args
        number = -1 if kind == types.none else schema_of_kind(cell, kind).chosen[0]
        point = np.dtype((np.float64, (cell.schema.dimensions,)))
        arguments = [
            values[0],
            cgutils.intp_t(number),
            values[1],
            address_or_null(context, builder, values[2], position, point),
            table_of_fields(context, builder, values[4:], given, cell.schema.fields),
        ]
        inner = types.none(cell, types.intp, rows, types.uintp, types.uintp)
        give_birth = of_several if isinstance(rows, types.Array) else of_one
        return context.compile_internal(builder, give_birth, inner, arguments)


_lower_births("worldgate.spawn", external("wg_cell_spawn_kind"))
_lower_births("worldgate.spawn_copies", external("wg_cell_spawn_copies"))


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


@overload_method(CellType, "send")
def _send_one(cell: Any, row: Any, to: Any, contents: Any) -> Any:
    dtype, members = declared(cell.schema.message), internal(_members(cell, to))
    kind, size = value_type(dtype), dtype.itemsize

    def send(cell: Any, row: int, to: Any, contents: Any) -> None:
        address = spill(members(to), ADDRESS)
        check(
            _send(address_of(cell), as_index(row), address, spill(contents, kind), size)
        )

    return send


@overload_method(CellType, "messages")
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
