"""The sites of entities in compiled code.

Each method serves one row, with single values, and several rows, with arrays. Numba
drops the branch that does not apply.
"""

import operator
from typing import Any

import numba
import numpy as np
from numba.core import types

from .._c import lib
from .._schema import Schema
from .._steps import OWN, columns_of
from .abi import (
    TABLE,
    Function,
    address_of,
    at,
    check,
    external,
    is_omitted,
    local,
    spill,
    type_of,
    viewer,
)
from .casts import as_uint32, as_uint64
from .cell import CellType, KindType, constant_name, raw, refusing_unknown_names
from .claims import KEY, LISTS, outcomes_at
from .overloads import internal, overload, overload_attribute, overload_method
from .structs import Struct, column_of, keep, pointer_to, rows_of

PLACES = type_of("wg_places")
SQUARE, CROSS = lib.WG_READ_SQUARE, lib.WG_READ_CROSS
SQUARE_SUM, CROSS_SUM = lib.WG_READ_SQUARE_SUM, lib.WG_READ_CROSS_SUM
_read_grid, _site_numbers, _site_centres, _sites_beside, _empty_sites = (
    external(f"wg_cell_{name}")
    for name in (
        "read_grid",
        "site_numbers",
        "site_centres",
        "sites_beside",
        "empty_sites",
    )
)
_deposit, _claim_all, _outcomes = (
    external(f"wg_cell_{name}") for name in ("deposit", "claim_all", "outcomes")
)
doubles_at = viewer(np.dtype(np.float64))


class SitesType(Struct):
    """Its rows are None, one or an array. Its points are None, a tuple or an array."""

    MEMBERS = ("cell", "count", "rows", "points")

    @property
    def schema(self) -> Schema:
        schema: Schema = self.members["cell"].schema
        return schema

    @property
    def is_one(self) -> bool:
        return isinstance(self.members["rows"], types.Integer)

    @property
    def has_all_rows(self) -> bool:
        return bool(self.members["rows"] == types.none)


_make = SitesType.maker()


def point_type(schema: Schema) -> Any:
    return types.UniTuple(types.float64, schema.dimensions)


def _layers_by_kind(schema: Schema, layer: Any) -> tuple[int, ...]:
    """A layer's number for each kind of cell. `cell.kind` names the layer of that name."""
    with refusing_unknown_names():
        if not isinstance(layer, KindType):
            return (schema.layer(constant_name(layer))[0],) * len(schema.kinds)
        return tuple(
            schema.layer(kind.name)[0] if number in schema.chosen else 0
            for number, kind in enumerate(schema.kinds)
        )


@numba.njit(inline="always")
def _places(sites: Any) -> Any:
    rows, points = pointer_to(sites._rows), pointer_to(sites._points)
    return spill((sites._count, rows, points), PLACES)


@overload_method(CellType, "sites")
def _sites(cell: Any, rows: Any = None, points: Any = None) -> Function:
    is_all, is_one = is_omitted(rows), isinstance(rows, types.Number)
    has_points, dimensions = not is_omitted(points), cell.schema.dimensions
    point = point_type(cell.schema)
    pointer = types.CPointer(point)
    if has_points and not is_one and getattr(points, "ndim", 0) != 2:
        raise numba.TypingError(f"points are an array of [row, axis], and not {points}")

    def sites(cell: Any, rows: Any = None, points: Any = None) -> Any:
        if is_one:
            chosen, count = as_uint32(rows), np.intp(1)
        elif is_all:
            chosen, count = None, np.intp(len(cell))
        else:
            chosen = rows_of(rows, len(cell))
            count = np.intp(len(chosen))
        if not has_points:
            return _make((cell, count, chosen, None))
        if is_one:
            return _make((cell, count, chosen, at(spill(points, point), pointer)[0]))
        if points.shape != (count, dimensions):
            raise ValueError("points needs one point for each row")
        given = np.asarray(points, np.float64).copy()
        return _make((cell, count, chosen, given))

    return sites


@overload_method(CellType, "empty_sites", prefer_literal=True)
def _empty(cell: Any, rows: Any, layer: Any, uniform: Any) -> Function:
    layers, dimensions = _layers_by_kind(cell.schema, layer), cell.schema.dimensions
    point, is_one = point_type(cell.schema), isinstance(rows, types.Number)
    pointer = types.CPointer(point)

    def empty_sites(cell: Any, rows: Any, layer: Any, uniform: Any) -> Any:
        here, number = cell.sites(rows), layers[raw(cell).kind]
        if is_one:
            chance, found = spill(uniform, types.float64), spill(None, point)
            check(_empty_sites(address_of(cell), number, 1, chance, found))
            return _make((cell, here._count, here._rows, at(found, pointer)[0]))
        chances = column_of(uniform, len(here), np.float64)
        points = np.empty((len(here), dimensions))
        arrays = pointer_to(chances), pointer_to(points)
        check(_empty_sites(address_of(cell), number, len(here), *arrays))
        keep(chances)
        return _make((cell, here._count, here._rows, points))

    return empty_sites


@overload_method(CellType, "won_sites")
def _won(cell: Any) -> Function:
    dimensions = cell.schema.dimensions

    def won_sites(cell: Any) -> Any:
        lists, count = local(LISTS), 0
        check(_outcomes(address_of(cell), address_of(lists)))
        found = outcomes_at(lists.outcomes, lists.outcome_count)
        rows, keys = np.empty(len(found), np.uint32), np.empty(len(found), np.uint64)
        for outcome in found:
            rows[count], keys[count] = outcome.row, outcome.key
            count += (outcome.won != 0) & (outcome.target_type == KEY)
        points = np.empty((count, dimensions))
        arrays = pointer_to(keys), pointer_to(points)
        check(_site_centres(address_of(cell), count, *arrays))
        keep(keys)
        return _make((cell, count, rows[:count], points))

    return won_sites


@overload(len)
def _length(sites: Any) -> Any:
    if isinstance(sites, SitesType):
        return lambda sites: sites._count


@overload_attribute(SitesType, "rows")
def _rows(sites: Any) -> Function:
    if sites.has_all_rows:
        return lambda sites: np.arange(sites._count).astype(np.uint32)
    if sites.is_one:
        return lambda sites: np.full(1, sites._rows)
    return lambda sites: sites._rows


def _reader(sites: SitesType, layer: Any) -> Any:
    """Makes `read(sites, way, reach)`, for the ways that give one value for each site."""
    layers, is_one = _layers_by_kind(sites.schema, layer), sites.is_one

    def read(sites: Any, way: int, reach: int) -> Any:
        if is_one:
            values = doubles_at(spill(None, types.float64), 1)
        else:
            values = np.empty(sites._count)
        _read(sites, layers[raw(sites._cell).kind], way, reach, values)
        if is_one:
            return values[0]
        return values

    return internal(read)


@internal
def _read(sites: Any, layer: int, way: int, reach: int, values: Any) -> None:
    cell, places = address_of(sites._cell), _places(sites)
    check(_read_grid(cell, layer, way, as_uint64(reach), places, pointer_to(values), 0))


@overload(operator.getitem, prefer_literal=True)
def _values(sites: Any, layer: Any) -> Any:
    if isinstance(sites, SitesType):
        read, way = _reader(sites, layer), lib.WG_READ_SITE
        return lambda sites, layer: read(sites, way, 0)


@overload_method(SitesType, "interpolate", prefer_literal=True)
def _interpolate(sites: Any, layer: Any) -> Function:
    read, way = _reader(sites, layer), lib.WG_READ_INTERPOLATED
    return lambda sites, layer: read(sites, way, 0)


@overload_method(SitesType, "sum_around", prefer_literal=True)
def _sum_around(sites: Any, layer: Any, reach: Any = 1, cross: Any = False) -> Function:
    read = _reader(sites, layer)
    return lambda sites, layer, reach=1, cross=False: read(
        sites, CROSS_SUM if cross else SQUARE_SUM, reach
    )


@internal
def _read_around(sites: Any, layer: int, reach: int, cross: bool) -> Any:
    way, each = CROSS if cross else SQUARE, spill(None, types.uintp)
    cell, nowhere = address_of(sites._cell), spill(None, PLACES)
    check(_read_grid(cell, layer, way, as_uint64(reach), nowhere, 0, each))
    values = np.empty((sites._count, np.intp(at(each, TABLE)[0])))
    _read(sites, layer, way, reach, values)
    return values


@overload_method(SitesType, "around", prefer_literal=True)
def _around(sites: Any, layer: Any, reach: Any = 1, cross: Any = False) -> Function:
    layers, is_one = _layers_by_kind(sites.schema, layer), sites.is_one

    def around(sites: Any, layer: Any, reach: int = 1, cross: bool = False) -> Any:
        values = _read_around(sites, layers[raw(sites._cell).kind], reach, cross)
        if is_one:
            return values[0]
        return values

    return around


_columns_of = internal(columns_of)


def _check_steps(steps: Any, *shapes: int) -> None:
    """`shapes` are the numbers of axes that they may have. A tuple has one."""
    is_tuple = isinstance(steps, types.UniTuple)
    is_whole = isinstance(getattr(steps, "dtype", None), types.Integer)
    if not is_whole or (1 if is_tuple else getattr(steps, "ndim", 0)) not in shapes:
        raise numba.TypingError(f"steps are integers as [step, axis], and not {steps}")


@overload_method(SitesType, "at", prefer_literal=True)
def _at(sites: Any, layer: Any, steps: Any) -> Function:
    layers, is_one = _layers_by_kind(sites.schema, layer), sites.is_one
    axes, most, own_way = (
        sites.schema.dimensions,
        sites.schema.grid_reach,
        lib.WG_READ_SITE,
    )
    _check_steps(steps, 2)

    def at_steps(sites: Any, layer: Any, steps: Any) -> Any:
        if steps.shape[1] != axes:
            raise ValueError("a step needs one number for each axis")
        reach, is_cross, columns = _columns_of(steps, most)
        number, own = layers[raw(sites._cell).kind], np.empty(sites._count)
        _read(sites, number, np.intp(own_way), np.intp(0), own)
        around = _read_around(sites, number, reach, is_cross)
        values = np.empty((sites._count, len(columns)))
        for site in range(sites._count):
            for step in range(len(columns)):
                column = columns[step]
                values[site, step] = (
                    own[site] if column == OWN else around[site, column]
                )
        if is_one:
            return values[0]
        return values

    return at_steps


@overload_method(SitesType, "centres")
def _centres(sites: Any) -> Function:
    point, axes = point_type(sites.schema), sites.schema.dimensions
    pointer = types.CPointer(point)

    def of_one(sites: Any) -> Any:
        number, found = spill(sites.numbers(), types.uint64), spill(None, point)
        check(_site_centres(address_of(sites._cell), 1, number, found))
        return at(found, pointer)[0]

    def of_several(sites: Any) -> Any:
        numbers, points = sites.numbers(), np.empty((sites._count, axes))
        arrays = pointer_to(numbers), pointer_to(points)
        check(_site_centres(address_of(sites._cell), len(numbers), *arrays))
        keep(numbers)
        return points

    return of_one if sites.is_one else of_several


@overload_method(SitesType, "shifted")
def _shifted(sites: Any, steps: Any) -> Function:
    axes, spacing = sites.schema.dimensions, sites.schema.spacing
    _check_steps(steps, *((1,) if sites.is_one else (1, 2)))
    is_for_each = getattr(steps, "ndim", 1) == 2

    def of_one(sites: Any, steps: Any) -> Any:
        if len(steps) != axes:
            raise ValueError("a step needs one number for each axis")
        cell, count, row, old = sites._cell, sites._count, sites._rows, sites.centres()
        x, y = old[0] + steps[0] * spacing, old[1] + steps[1] * spacing
        point = (x, y, old[-1] + steps[-1] * spacing)[:axes]
        return _make((cell, count, row, _make((cell, count, row, point)).centres()))

    def of_several(sites: Any, steps: Any) -> Any:
        cell, count, rows = sites._cell, sites._count, sites._rows
        if not (steps.shape == (count, axes) if is_for_each else len(steps) == axes):
            raise ValueError("steps needs one step, or one for each site")
        points = sites.centres()
        for site in range(count):
            for axis in range(axes):
                along = steps[site, axis] if is_for_each else steps[axis]
                points[site, axis] += along * spacing
        return _make((cell, count, rows, _make((cell, count, rows, points)).centres()))

    return of_one if sites.is_one else of_several


@overload_method(SitesType, "numbers")
def _numbers(sites: Any) -> Function:
    def of_one(sites: Any) -> Any:
        number = spill(None, types.uintp)
        check(_site_numbers(address_of(sites._cell), _places(sites), number))
        return np.uint64(at(number, TABLE)[0])

    def of_several(sites: Any) -> Any:
        cell, numbers = address_of(sites._cell), np.empty(sites._count, np.uint64)
        check(_site_numbers(cell, _places(sites), pointer_to(numbers)))
        return numbers

    return of_one if sites.is_one else of_several


@overload_method(SitesType, "beside")
def _beside(sites: Any, uniform: Any, reach: Any = 1, cross: Any = False) -> Function:
    is_one, dimensions = sites.is_one, sites.schema.dimensions
    point = point_type(sites.schema)
    pointer = types.CPointer(point)

    def beside(sites: Any, uniform: Any, reach: int = 1, cross: bool = False) -> Any:
        cell, count, places = sites._cell, sites._count, _places(sites)
        around = address_of(cell), CROSS if cross else SQUARE, as_uint64(reach)
        if is_one:
            chance, found = spill(uniform, types.float64), spill(None, point)
            check(_sites_beside(*(around + (places, chance, found))))
            return _make((cell, count, sites._rows, at(found, pointer)[0]))
        chances = column_of(uniform, count, np.float64)
        points = np.empty((count, dimensions))
        check(
            _sites_beside(*(around + (places, pointer_to(chances), pointer_to(points))))
        )
        keep(chances)
        return _make((cell, count, sites._rows, points))

    return beside


@overload_method(SitesType, "move")
def _move(sites: Any) -> Function:
    is_one, is_all = sites.is_one, sites.has_all_rows

    def move(sites: Any) -> None:
        position, points = sites._cell.position, sites._points
        rows, count = sites._rows, raw(sites._cell).count
        for place in range(sites._count):
            if is_one:
                row = np.uintp(rows)
            else:
                row = np.uintp(place if is_all else rows[place])
            if row >= count:
                raise IndexError("there is no such row")
            for axis in range(len(position)):
                position[axis][row] = points[axis] if is_one else points[place, axis]

    return (lambda sites: None) if sites.members["points"] == types.none else move


@overload_method(SitesType, "claim")
def _claim(sites: Any, priority: Any = 0, capacity: Any = 1) -> Function:
    has_priority = isinstance(priority, types.Type) and not is_omitted(priority)
    has_capacity = isinstance(capacity, types.Type) and not is_omitted(capacity)

    def of_one(sites: Any, priority: Any = 0, capacity: Any = 1) -> None:
        sites._cell.claim_key(sites._rows, sites.numbers(), priority, capacity)

    def of_several(sites: Any, priority: Any = 0, capacity: Any = 1) -> None:
        count, rows, keys = sites._count, sites.rows, sites.numbers()
        priorities = column_of(priority, count, np.float64) if has_priority else None
        capacities = column_of(capacity, count, np.uint32) if has_capacity else None
        targets = address_of(sites._cell), count, pointer_to(rows), KEY
        arrays = pointer_to(keys), pointer_to(priorities), pointer_to(capacities)
        check(_claim_all(*(targets + arrays)))
        keep((rows, keys, priorities, capacities))

    return of_one if sites.is_one else of_several


def _add_deposit(name: str, way: int) -> None:
    @overload_method(SitesType, name, prefer_literal=True)
    def choose(sites: Any, layer: Any, values: Any) -> Function:
        layers, is_one = _layers_by_kind(sites.schema, layer), sites.is_one

        def deposit(sites: Any, layer: Any, values: Any) -> None:
            if is_one:
                given = float(values)
            else:
                given = column_of(values, sites._count, np.float64)
            cell, number = address_of(sites._cell), layers[raw(sites._cell).kind]
            check(_deposit(cell, number, way, _places(sites), pointer_to(given)))
            keep(given)

        return deposit


_add_deposit("set", lib.WG_DEPOSIT_SET)
_add_deposit("add", lib.WG_DEPOSIT_ADD)
_add_deposit("keep_least", lib.WG_DEPOSIT_MIN)
_add_deposit("keep_greatest", lib.WG_DEPOSIT_MAX)
