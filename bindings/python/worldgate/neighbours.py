"""The neighbours of a cell's entities, of their own kind or of another."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, address, borrow, ffi, lib
from ._cell_scope import CellScope
from ._schema import Schema
from ._values import natural, one_integer, rows_of
from .errors import read
from .pairs import BATCH_PAIRS, Pairs, batch_from, join

_F64, _U64, _U32 = np.dtype(np.float64), np.dtype(np.uint64), np.dtype(np.uint32)
# A point as it is among the ghosts, and the slots of those near it.
PointAndSlots = tuple[tuple[float, ...], NDArray[np.uint32]]


class Ghosts:
    """Holds the entities of one kind as they were before this pass.

    `ghosts["name"]` is a shared field, and each column is indexed by slot.
    """

    __slots__ = ("_schema", "_scope")

    def __init__(self, scope: CellScope, schema: Schema) -> None:
        self._scope, self._schema = scope, schema

    def __len__(self) -> int:
        return int(self._scope.cell.ghost_count)

    @property
    def ids(self) -> NDArray[np.uint64]:
        """Gives the id of each ghost."""
        cell = self._scope.cell
        return self._scope.view(cell.ghost_ids, cell.ghost_count, _U64, False)

    @property
    def position(self) -> tuple[NDArray[np.float64], ...]:
        """Gives the ghosts' positions, with one column for each axis."""
        axes = self._scope.cell.ghost_position[0 : self._schema.dimensions]
        return tuple(self._scope.view(axis, len(self), _F64, False) for axis in axes)

    def __getitem__(self, field: str) -> Array:
        cell, number = self._scope.cell, self._schema.number(field, of_ghosts=True)
        start, dtype = cell.ghost_fields[number], self._schema.fields[number].dtype
        return self._scope.view(start, cell.ghost_count, dtype, False)


class Neighbours:
    """Finds the neighbours of a cell's entities. `Cell.query` gives it.

    A `Cell` is one too, for its own kind.
    """

    __slots__ = ("_schema", "_scope")

    def __init__(self, scope: CellScope, schema: Schema) -> None:
        """The schema is that of the ghosts' kind."""
        self._scope, self._schema = scope, schema

    @property
    def ghosts(self) -> Ghosts:
        """Gives the columns that the slots of neighbours index."""
        return Ghosts(self._scope, self._schema)

    def pairs(self, rows: ArrayLike | None = None) -> Pairs:
        """Gives the neighbours of all rows or of some. A dense clump needs `pair_batches`."""
        cell = self._scope.cell
        return join(cell, None if rows is None else rows_of(rows, cell.count))

    def pair_batches(
        self, limit: int = BATCH_PAIRS, rows: ArrayLike | None = None
    ) -> Iterator[Pairs]:
        """Yields what `pairs` gives in runs of whole rows, each of about `limit` pairs."""
        if limit < 1:
            raise ValueError(f"limit is {limit}, but must be at least 1")
        done, count = 0, self._scope.cell.count
        chosen = None if rows is None else rows_of(rows, count)
        while done < (count if chosen is None else len(chosen)):
            batch = batch_from(self._scope.cell, chosen, done, limit)
            done += len(batch.counts)
            yield batch

    def neighbours(self, row: int) -> NDArray[np.uint32]:
        """Gives the slots of one entity's neighbours."""
        row = one_integer(row, "a row")
        found = read("wg_slots", lib.wg_cell_neighbours, self._scope.cell, row)
        return borrow(found.slots, found.count, _U32).copy()

    def around(self, point: Sequence[float], radius: float) -> PointAndSlots:
        """Gives the point wrapped into the periodic box, and the slots within `radius` of it."""
        return self._search_at(lib.wg_cell_around, point, radius)

    def nearest_to(
        self, point: Sequence[float], count: int, within: float
    ) -> PointAndSlots:
        """Works as `around`, for up to `count` slots: the nearest first, and then by id."""
        count = natural(count, "count")
        return self._search_at(lib.wg_cell_nearest, point, count, within)

    def occupants(
        self, row: int, point: Sequence[float] | None = None
    ) -> NDArray[np.uint32]:
        """Gives the slots of all that are at an entity's site of the grid, or at a point's.

        The space's radius must be more than half a site's diagonal.
        """
        rows = ffi.new("uint32_t*", one_integer(row, "a row"))
        centre = ffi.NULL if point is None else self._schema.one_point(point)
        place = ffi.new("wg_places*", (1, rows, centre))
        found = read("wg_slots", lib.wg_cell_occupants, self._scope.cell, place)
        return borrow(found.slots, found.count, _U32).copy()

    def _search_at(
        self, search: Callable[..., int], point: Sequence[float], *rule: float
    ) -> PointAndSlots:
        centre = self._schema.one_point(point)
        found = read("wg_slots", search, self._scope.cell, centre, *rule)
        return tuple(centre), borrow(found.slots, found.count, _U32).copy()

    @property
    def _address(self) -> int:
        return address(self._scope.lend())

    @property
    def _numba_type_(self) -> object:
        from .jit.cell import NeighboursType

        return NeighboursType(self._schema)
