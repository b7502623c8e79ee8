"""Queries and lists of neighbours in compiled code."""

from typing import Any

from numba.core import types

from .._c import lib
from .abi import (
    TABLE,
    Function,
    address_of,
    at,
    check,
    external,
    is_omitted,
    local,
    method,
    spill,
    type_of,
)
from .casts import as_index, as_uint64
from .cell import CELL, SLOTS, CellType, NeighboursType, schema_of_kind, slots_at
from .overloads import internal, overload_method
from .read_only import frozen

# A method whose name begins so gives the library's own list of slots. See `copy_elision`.
BORROWED = "_borrowed_"
QUERY, NEAREST, PLACES = type_of("wg_query"), lib.WG_NEAREST, type_of("wg_places")
_occupants = external("wg_cell_occupants")
_query, _neighbours, _around, _nearest = (
    external(f"wg_cell_{name}") for name in ("query", "neighbours", "around", "nearest")
)


@internal
def _view_of(cell: int, kind: int, rule: int, count: int, within: float) -> Any:
    """A negative kind stands for the cell's own."""
    query, view = local(QUERY), spill(None, types.uintp)
    query.kind = at(cell, CELL).kind if kind < 0 else kind
    query.rule, query.count, query.within = rule, count, within
    check(_query(cell, address_of(query), view))
    return at(view, TABLE)[0]


def _kind_of_query(cell: CellType, kind: Any) -> tuple[int, NeighboursType]:
    """Its number for `_view_of`, and the type of the view."""
    if is_omitted(kind):
        return -1, NeighboursType(cell.schema)
    schema = schema_of_kind(cell, kind)
    return schema.chosen[0], NeighboursType(schema)


def _add_query(name: str, rule: int) -> None:
    @overload_method(CellType, name, prefer_literal=True)
    def choose(cell: Any, kind: Any = None) -> Function:
        number, result = _kind_of_query(cell, kind)
        return lambda cell, kind=None: at(
            _view_of(address_of(cell), number, rule, as_uint64(0), 0.0), result
        )


_add_query("query", lib.WG_WITHIN_RADIUS)
_add_query("within_reach", lib.WG_WITHIN_REACH)
_add_query("touching", lib.WG_TOUCHING)


@overload_method(CellType, "nearest", prefer_literal=True)
def _query_nearest(cell: Any, count: Any, kind: Any = None, within: Any = None) -> Any:
    number, result = _kind_of_query(cell, kind)

    def in_radius(cell: Any, count: Any, kind: Any = None, within: Any = None) -> Any:
        view = _view_of(
            address_of(cell), number, NEAREST, as_uint64(count), cell.radius
        )
        return at(view, result)

    def nearer(cell: Any, count: Any, kind: Any = None, within: Any = None) -> Any:
        view = _view_of(
            address_of(cell), number, NEAREST, as_uint64(count), float(within)
        )
        return at(view, result)

    return in_radius if is_omitted(within) else nearer


@method(NeighboursType, "neighbours")
def neighbours(cell: Any, row: int) -> Any:
    return frozen(cell._borrowed_neighbours(row).copy())


@method(NeighboursType, BORROWED + "neighbours")
def _borrow_neighbours(cell: Any, row: int) -> Any:
    found = local(SLOTS)
    check(_neighbours(address_of(cell), as_index(row), address_of(found)))
    return slots_at(found.slots, found.count)


@method(NeighboursType, "around")
def around(cell: Any, point: Any, radius: float) -> Any:
    centre, slots = cell._borrowed_around(point, radius)
    return centre, frozen(slots.copy())


@overload_method(NeighboursType, BORROWED + "around")
def _around_point(cell: Any, point: Any, radius: Any) -> Any:
    kind = types.UniTuple(types.float64, cell.schema.dimensions)
    pointer = types.CPointer(kind)

    def around(cell: Any, point: Any, radius: float) -> Any:
        centre, found = spill(point, kind), local(SLOTS)
        check(_around(address_of(cell), centre, radius, address_of(found)))
        return at(centre, pointer)[0], slots_at(found.slots, found.count)

    return around


@method(NeighboursType, "nearest_to")
def nearest_to(cell: Any, point: Any, count: int, within: float) -> Any:
    centre, slots = cell._borrowed_nearest_to(point, count, within)
    return centre, frozen(slots.copy())


@overload_method(NeighboursType, BORROWED + "nearest_to")
def _nearest_to_point(cell: Any, point: Any, count: Any, within: Any) -> Any:
    kind = types.UniTuple(types.float64, cell.schema.dimensions)
    pointer = types.CPointer(kind)

    def nearest_to(cell: Any, point: Any, count: int, within: float) -> Any:
        centre, found, most = spill(point, kind), local(SLOTS), as_uint64(count)
        check(_nearest(address_of(cell), centre, most, within, address_of(found)))
        return at(centre, pointer)[0], slots_at(found.slots, found.count)

    return nearest_to


@method(NeighboursType, "occupants")
def occupants(cell: Any, row: int, point: Any = None) -> Any:
    return frozen(cell._borrowed_occupants(row, point).copy())


@overload_method(NeighboursType, BORROWED + "occupants")
def _occupants_of_site(cell: Any, row: Any, point: Any = None) -> Any:
    kind = types.UniTuple(types.float64, cell.schema.dimensions)
    has_point = not is_omitted(point)

    def occupants(cell: Any, row: int, point: Any = None) -> Any:
        rows, found = spill(as_index(row), types.uint32), local(SLOTS)
        place = spill((1, rows, spill(point, kind) if has_point else 0), PLACES)
        check(_occupants(address_of(cell), place, address_of(found)))
        return slots_at(found.slots, found.count)

    return occupants
