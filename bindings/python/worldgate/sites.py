"""What entities read of the grid, and write to it."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import claims
from ._c import Array, ffi, lib, pointer
from ._cell_scope import CellScope
from ._schema import Schema
from ._steps import OWN, columns_of
from ._values import column, convert, natural
from .errors import check, read

_PLACES = ffi.typeof("wg_places*")
_NO_PLACES = ffi.new(_PLACES)


def _start(array: Array | None) -> Any:
    return ffi.NULL if array is None else pointer(array)


def way_around(cross: bool) -> int:
    return int(lib.WG_READ_CROSS if cross else lib.WG_READ_SQUARE)


@lru_cache(64)
def _columns_of(steps: bytes, axes: int, most: int) -> tuple[int, bool, Array, Array]:
    """It also gives the places of the steps that stay."""
    table = np.frombuffer(steps, np.int64).reshape(-1, axes)
    reach, is_cross, columns = columns_of(table, most)
    return int(reach), is_cross, columns, np.flatnonzero(columns == OWN)


class Sites:
    """Reads and writes one site for each of some entities. `Cell.sites` gives it.

    `sites["name"]` gives a layer's value at each. Reads give floats, of the grid as it
    was before this pass. Deposits apply when the pass ends. An argument is one value
    for all, or one for each. For a single row, a result is a single value.
    """

    __slots__ = (
        "_count",
        "_is_single",
        "_places",
        "_points",
        "_rows",
        "_schema",
        "_scope",
    )

    def __init__(
        self,
        scope: CellScope,
        schema: Schema,
        rows: Array | None,
        points: Array | None,
        is_single: bool,
    ) -> None:
        """No rows stand for all, and no points for where each entity is."""
        self._scope, self._schema, self._is_single = scope, schema, is_single
        self._rows, self._points = rows, points
        self._count: int = scope.cell.count if rows is None else len(rows)
        # It points into `_rows` and `_points`.
        self._places = ffi.new(_PLACES, (self._count, _start(rows), _start(points)))

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> NDArray[np.intp]:
        """Gives the row of each site's entity."""
        rows = self._rows
        return np.arange(self._count) if rows is None else rows.astype(np.intp)

    def __getitem__(self, layer: str) -> Any:
        """Each site's value."""
        return self._read(layer, lib.WG_READ_SITE, 0)

    def interpolate(self, layer: str) -> Any:
        """Gives the value at each point, linear between the centres of the nearest sites."""
        return self._read(layer, lib.WG_READ_INTERPOLATED, 0)

    def around(self, layer: str, reach: int = 1, cross: bool = False) -> Any:
        """Gives the values around each site as `[site, neighbour]`, with x running fastest.

        They are all others within `reach` along every axis, or for a `cross` all that
        `reach` steps along the axes can come to.
        """
        way, reach = way_around(cross), natural(reach, "reach")
        arguments = (self._schema.layer(layer)[0], way, reach, _NO_PLACES)
        cell = self._scope.cell
        each = read("size_t", lib.wg_cell_read_grid, cell, *arguments, ffi.NULL)
        return self._read(layer, way, reach, each)

    def sum_around(self, layer: str, reach: int = 1, cross: bool = False) -> Any:
        """Gives the sum of what `around` gives for each site."""
        way = lib.WG_READ_CROSS_SUM if cross else lib.WG_READ_SQUARE_SUM
        return self._read(layer, way, natural(reach, "reach"))

    def at(self, layer: str, steps: ArrayLike) -> Any:
        """Gives the values at some steps from each site, as `[site, step]`.

        `steps` is an array `[step, axis]` of whole numbers of sites, up to the grid's
        reach. Beyond a wall the value is the layer's `beyond`.
        """
        given, axes = convert(steps, np.int64, "steps"), self._schema.dimensions
        if given.shape[1:] != (axes,):
            raise ValueError(f"steps must have shape (n, {axes}), not {given.shape}")
        most = self._schema.grid_reach
        reach, is_cross, columns, staying = _columns_of(given.tobytes(), axes, most)
        values = self.around(layer, reach or 1, is_cross).take(columns, axis=-1)
        if len(staying):
            values[..., staying] = self[layer][..., None]
        return values

    def shifted(self, steps: ArrayLike) -> "Sites":
        """Gives the site that lies one step from each, to read, claim or move to.

        A step is a whole number of sites along each axis. `steps` has one for each site,
        or one for all. A step across a wall is an error.
        """
        step = np.dtype((np.int64, self._schema.dimensions))
        given = convert(steps, np.int64, "steps")
        if given.shape[-1:] != step.shape:
            raise ValueError(f"a step needs {step.shape[0]} numbers, one for each axis")
        ways = column(given, step, self._count, "steps") * self._schema.spacing
        unwrapped = self._at_points(np.atleast_2d(self.centres()) + ways)
        return self._at_points(np.atleast_2d(unwrapped.centres()))

    def centres(self) -> Any:
        """Gives the centre of each site as `[site, axis]`, as `Cell.spawn` takes them."""
        points = np.empty((self._count, self._schema.dimensions))
        arrays = pointer(np.atleast_1d(self.numbers())), pointer(points)
        check(lib.wg_cell_site_centres(self._scope.cell, self._count, *arrays))
        return points[0] if self._is_single else points

    def numbers(self) -> Any:
        """Gives the number of each among all sites, with x running fastest."""
        numbers = np.empty(self._count, np.uint64)
        cell = self._scope.cell
        check(lib.wg_cell_site_numbers(cell, self._places, pointer(numbers)))
        return numbers[0] if self._is_single else numbers

    def beside(
        self, uniform: ArrayLike, reach: int = 1, cross: bool = False
    ) -> "Sites":
        """Draws for each site one of those around it that are not beyond a wall.

        A uniform random number for each chooses among them with equal chances.
        """
        chances = column(uniform, np.float64, self._count, "uniform")
        points = np.empty((self._count, self._schema.dimensions))
        around = way_around(cross), natural(reach, "reach")
        arrays = self._places, pointer(chances), pointer(points)
        check(lib.wg_cell_sites_beside(self._scope.cell, *around, *arrays))
        return self._at_points(points)

    def move(self) -> None:
        """Moves each entity to its point. That of a drawn or won site is the centre."""
        cell = self._scope.cell
        if self._points is not None:
            rows = slice(None) if self._rows is None else self._rows
            for start, along in zip(cell.position, self._points.T):
                self._scope.view(start, cell.count, along.dtype, True)[rows] = along

    def claim(self, priority: ArrayLike = 0, capacity: ArrayLike = 1) -> None:
        """Has each entity claim the number of its site as a key. See `Cell.won_sites`."""
        cell, key = self._scope.cell, lib.WG_TARGET_KEY
        claims.claim_each(cell, self.rows, key, self.numbers(), priority, capacity)

    def set(self, layer: str, values: ArrayLike) -> None:
        """Gives each site a value. Among those for one site, that of the lowest id wins."""
        self._deposit(layer, lib.WG_DEPOSIT_SET, values)

    def add(self, layer: str, values: ArrayLike) -> None:
        """Adds a value to each site."""
        self._deposit(layer, lib.WG_DEPOSIT_ADD, values)

    def keep_least(self, layer: str, values: ArrayLike) -> None:
        """Lowers each site to a value, unless it is lower already."""
        self._deposit(layer, lib.WG_DEPOSIT_MIN, values)

    def keep_greatest(self, layer: str, values: ArrayLike) -> None:
        """Raises each site to a value, unless it is higher already."""
        self._deposit(layer, lib.WG_DEPOSIT_MAX, values)

    def _at_points(self, points: Array) -> "Sites":
        return Sites(self._scope, self._schema, self._rows, points, self._is_single)

    def _read(self, layer: str, way: int, reach: int, *each: int) -> Any:
        values, number = np.empty((self._count, *each)), self._schema.layer(layer)[0]
        results, cell = pointer(values), self._scope.cell
        check(
            lib.wg_cell_read_grid(
                cell, number, way, reach, self._places, results, ffi.NULL
            )
        )
        return values[0] if self._is_single else values

    def _deposit(self, layer: str, way: int, values: ArrayLike) -> None:
        given = column(values, np.float64, self._count, layer)
        arguments = (self._schema.layer(layer)[0], way, self._places, pointer(given))
        check(lib.wg_cell_deposit(self._scope.cell, *arguments))
