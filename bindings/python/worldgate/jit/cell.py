"""A cell in compiled code."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba.core import types

from .._c import layout
from .._schema import Schema
from ..distributions import KINDS
from ..totals import Total
from .abi import (
    TABLE,
    Handle,
    address_of,
    at,
    attribute,
    check,
    external,
    is_omitted,
    local,
    method,
    reader,
    spill,
    type_of,
    viewer,
)
from .casts import as_index, as_uint64
from .overloads import internal, overload, overload_attribute, overload_method
from .random import DISTRIBUTION, parameter_table, stream
from .read_only import read_only
from .structs import keep, pointer_to

# A private field of this size has no column until `wg_cell_column` asks for it.
WIDE_BYTES = 256


class WithSchema(Handle):
    """Its detail is the schema."""

    @property
    def schema(self) -> Schema:
        schema: Schema = self.detail[0]
        return schema


class Columns(WithSchema):
    pass


class NeighboursType(WithSchema):
    """Its schema has the kind of the ghosts chosen."""


class CellType(Columns, NeighboursType):
    """Its schema has the kinds chosen that its pass runs for."""


class GhostsType(Columns):
    pass


class KindType(WithSchema):
    """The kind of a cell. It compares with names, and costs less than a text would."""


def constant_name(name: Any) -> str:
    if not isinstance(name, types.StringLiteral):
        raise numba.TypingError(f"a name is given as a constant, and not as {name}")
    return str(name.literal_value)


@contextmanager
def refusing_unknown_names() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise numba.TypingError(error.args[0]) from None


def schema_of_kind(cell: WithSchema, name: Any) -> Schema:
    with refusing_unknown_names():
        return cell.schema.of_kind(constant_name(name))


CELL, SLOTS, TOTAL, RANDOM = map(
    type_of, ("wg_cell", "wg_slots", "wg_total", "wg_random")
)
ids_at, slots_at = viewer(np.dtype(np.uint64), True), viewer(np.dtype(np.uint32), True)
_random, _random_columns = (
    external("wg_cell_random"),
    external("wg_cell_random_columns_of"),
)
_random_columns_from = external("wg_cell_random_columns_from")
_acting = external("wg_cell_acting")
_column = external("wg_cell_column")


raw = reader(CELL)


attribute(CellType, "tick", lambda cell: np.int64(raw(cell).tick))
attribute(CellType, "iterations", lambda cell: np.int64(raw(cell).iterations))
attribute(CellType, "turn", lambda cell: np.int64(raw(cell).turn))
attribute(CellType, "radius", lambda cell: raw(cell).radius)
attribute(CellType, "ids", lambda cell: ids_at(raw(cell).ids, raw(cell).count))
attribute(
    CellType,
    "slots",
    lambda cell: slots_at(raw(cell).slots, len(cell) if cell.radius else 0),
)
attribute(
    GhostsType, "ids", lambda cell: ids_at(raw(cell).ghost_ids, raw(cell).ghost_count)
)


@overload_attribute(CellType, "info")
def _info(cell: Any) -> Any:
    whole, offset = layout("wg_cell_info"), np.uintp(CELL.offset("info"))
    members: Any = dict(whole.fields or {})
    for corner in "min", "max":
        point = np.dtype((np.float64, (cell.schema.dimensions,)))
        members[corner] = point, members[corner][1]
    kind = read_only(numba.from_dtype(np.dtype(members, align=True)))
    return lambda cell: at(address_of(cell) + offset, kind)


@overload_attribute(CellType, "kind")
def _kind(cell: Any) -> Any:
    kind = KindType(cell.schema)
    return lambda cell: at(address_of(cell), kind)


@overload(operator.eq, prefer_literal=True)
def _is_kind(kind: Any, name: Any) -> Any:
    if isinstance(name, KindType) and not isinstance(kind, KindType):
        text = constant_name(kind)
        return lambda kind, name: name == text
    if isinstance(kind, KindType):
        (number,) = schema_of_kind(kind, name).chosen
        return lambda kind, name: raw(kind).kind == number


@overload(operator.ne, prefer_literal=True)
def _is_not_kind(kind: Any, name: Any) -> Any:
    if isinstance(kind, KindType) or isinstance(name, KindType):
        return lambda kind, name: not kind == name  # noqa: SIM201 - this defines `!=`


@method(CellType, "acting")
def acting(cell: Any) -> Any:
    found = local(SLOTS)
    place = address_of(found)
    check(_acting(address_of(cell), place, place + np.uintp(8)))
    return slots_at(found.slots, found.count)


@overload_attribute(NeighboursType, "ghosts")
def _ghosts(cell: Any) -> Any:
    kind = GhostsType(cell.schema)
    return lambda cell: at(address_of(cell), kind)


def _members(columns: Columns) -> list[str]:
    prefix = "ghost_" if isinstance(columns, GhostsType) else ""
    return [prefix + name for name in ("count", "position", "fields")]


@overload(len)
def _length(cell: Any) -> Any:
    if isinstance(cell, Columns):
        count, _, _ = _members(cell)
        return lambda cell: np.intp(raw(cell)[count])


@overload_attribute(Columns, "position")
def _position(cell: Any) -> Any:
    (count, position, _), dimensions = _members(cell), cell.schema.axes()
    view = viewer(np.dtype(np.float64), isinstance(cell, GhostsType))

    def axes(cell: Any) -> Any:
        starts, rows = raw(cell)[position], raw(cell)[count]
        return (view(starts[0], rows), view(starts[1], rows), view(starts[2], rows))[
            :dimensions
        ]

    return axes


@overload_method(CellType, "positions")
def _point(cell: Any, row: Any) -> Any:
    dimensions = cell.schema.dimensions

    def point(cell: Any, row: int) -> Any:
        chosen = as_index(row)
        if chosen >= raw(cell).count:
            raise IndexError("there is no such row")
        axes = cell.position
        return (axes[0][chosen], axes[1][chosen], axes[-1][chosen])[:dimensions]

    return point


def plain_field(schema: Schema, name: str, of_ghosts: bool = False) -> int:
    """The number of a field that compiled code can use."""
    with refusing_unknown_names():
        number = schema.number(name, of_ghosts)
    if schema.fields[number].holds_objects:
        raise numba.TypingError(
            f"field {name!r} holds Python objects: use it in a pass that is not compiled"
        )
    return number


@internal
def _ask_for_column(cell: int, number: int) -> Any:
    start = spill(None, types.uintp)
    check(_column(cell, number, start))
    return at(start, TABLE)[0]


@overload(operator.getitem, prefer_literal=True)
def _field(cell: Any, name: Any) -> Any:
    if not (isinstance(cell, Columns) and isinstance(name, types.StringLiteral)):
        return None
    (count, _, fields), of_ghosts = _members(cell), isinstance(cell, GhostsType)
    schema = cell.schema
    number = plain_field(schema, name.literal_value, of_ghosts)
    field, lacking = schema.fields[number], schema.kinds_without(number)
    view = viewer(field.dtype, of_ghosts)
    is_wide = not field.shared and field.dtype.itemsize >= WIDE_BYTES
    mask = np.uint64(sum(1 << kind for kind in lacking))
    names = " or ".join(schema.kinds[kind].name for kind in lacking)
    refusal = f"there is no field {field.name!r} in kind {names}"

    def at_hand(cell: Any, name: str) -> Any:
        return view(at(raw(cell)[fields], TABLE)[number], raw(cell)[count])

    def checked(cell: Any, name: str) -> Any:
        if mask >> np.uint64(raw(cell).kind) & np.uint64(1):
            raise KeyError(refusal)
        start = at(raw(cell)[fields], TABLE)[number]
        if is_wide and not start:
            start = _ask_for_column(address_of(cell), number)
        return view(start, raw(cell)[count])

    return checked if lacking or is_wide else at_hand


@overload(operator.setitem, prefer_literal=True)
def _set_field(cell: Any, name: Any, values: Any) -> Any:
    """It lets `cell["age"] += 1` work as it does in Python."""
    if not (isinstance(cell, CellType) and isinstance(name, types.StringLiteral)):
        return None
    field = name.literal_value
    dtype = cell.schema.fields[plain_field(cell.schema, field)].dtype
    wanted = numba.from_dtype(dtype.base)
    given = types.unliteral(getattr(values, "dtype", values))
    may_change = isinstance(wanted, types.Integer | types.Boolean) and given != wanted

    is_number = isinstance(values, types.Number | types.Boolean)
    is_column = isinstance(values, types.Array) and values.ndim == 1
    # Such an array is the column itself, or else lies apart from it.
    is_like_column = is_column and values.layout == "C" and given == wanted

    def from_number(cell: Any, name: str, values: Any) -> None:
        if may_change:
            spill(values, wanted)  # It raises if the type cannot hold the value.
        cell[field].fill(values)

    def from_column(cell: Any, name: str, values: Any) -> None:
        column, source = cell[field], values if is_like_column else values.copy()
        if len(source) != len(column) and len(source) != 1:
            raise ValueError("a field needs one value, or one for each row")
        if may_change:
            for value in source:
                spill(value, wanted)
        if len(source) == 1:
            column.fill(source[0])
        else:
            for row in range(len(column)):
                column[row] = source[row]

    # Numba takes seconds to compile the assignment of an array to a slice.
    def from_any(cell: Any, name: str, values: Any) -> None:
        if may_change:
            for value in np.asarray(values).flat:
                spill(value, wanted)
        cell[field][:] = values

    if dtype.kind not in "biuf" or not (is_number or is_column):
        return from_any
    return from_number if is_number else from_column


@method(CellType, "random")
def random(cell: Any, row: int) -> Any:
    start = local(RANDOM)
    check(_random(address_of(cell), as_index(row), address_of(start)))
    return stream(start.state[0], start.state[1])


@internal
def _draw_columns(cell: Any, draws: int, stream: int, kind: int, table: Any) -> Any:
    """The table is an argument, which keeps it alive while the library reads it."""
    described = (kind, table.ndim - 1, table.shape[-1], table.ctypes.data)
    distribution = spill(described, DISTRIBUTION)
    values = np.empty((draws, len(cell)))
    check(
        _random_columns_from(
            address_of(cell), stream, distribution, draws, values.ctypes.data
        )
    )
    return values


@overload_method(CellType, "random_columns")
def _columns(cell: Any, draws: Any, stream: Any = 0, distribution: Any = None) -> Any:
    def uniform(
        cell: Any, draws: Any, stream: Any = 0, distribution: Any = None
    ) -> Any:
        values = np.empty((draws, len(cell)))
        place = values.ctypes.data
        check(_random_columns(address_of(cell), as_uint64(stream), draws, place))
        return values

    if is_omitted(distribution):
        return uniform
    if getattr(distribution, "instance_class", None) not in KINDS:
        raise numba.TypingError(f"{distribution} is not a distribution")
    kind, dtype = KINDS[distribution.instance_class]

    def drawn(cell: Any, draws: Any, stream: Any = 0, distribution: Any = None) -> Any:
        table = parameter_table(distribution, len(cell))
        values = _draw_columns(cell, draws, as_uint64(stream), kind, table)
        return np.asarray(values, dtype)

    return drawn


def _named_total(owner: WithSchema, total: Any) -> int | None:
    """The number of a total that is given by its name."""
    if types.unliteral(total) != types.unicode_type:
        return None
    with refusing_unknown_names():
        return owner.schema.total_number(constant_name(total))


def add_totals(kind: type, prefix: str) -> None:
    """Gives a cell or a tile its methods for totals."""
    add = external(f"{prefix}_add_to_total")

    @overload_method(kind, "add_to_total")
    def choose(owner: Any, total: Any, values: Any) -> Any:
        def one(owner: Any, total: Any, values: Any) -> None:
            term = spill(values, types.float64)
            check(add(address_of(owner), as_index(total), term, 1))

        def column(owner: Any, total: Any, values: Any) -> None:
            terms = values.ctypes.data
            check(add(address_of(owner), as_index(total), terms, values.size))

        def converted(owner: Any, total: Any, values: Any) -> None:
            terms, place = np.empty(values.size), 0
            for value in values.flat:
                terms[place], place = value, place + 1
            check(add(address_of(owner), as_index(total), pointer_to(terms), place))
            keep(terms)

        if (number := _named_total(owner, total)) is not None:
            return lambda owner, total, values: owner.add_to_total(number, values)
        if not isinstance(values, types.Array):
            return one
        is_ready = values.dtype == types.float64 and values.layout == "C"
        return column if is_ready else converted

    def add_reader(name: str) -> None:
        read = external(f"{prefix}_{name}")

        @internal
        def by_number(owner: Any, total: int) -> Total:
            found = local(TOTAL)
            check(read(address_of(owner), as_index(total), address_of(found)))
            return Total(found.sum, found.min, found.max, np.int64(found.count))  # type: ignore[arg-type]

        @overload_method(kind, name)
        def choose_reader(owner: Any, total: Any) -> Any:
            if (number := _named_total(owner, total)) is None:
                return by_number.py_func
            return lambda owner, total: by_number(owner, number)

    add_reader("total")
    add_reader("last_total")


add_totals(CellType, "wg_cell")
