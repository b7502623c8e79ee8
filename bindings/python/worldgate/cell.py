"""What `cell_tick` is given, and what it can do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, address, borrow, ffi, integers, lib, pointer
from ._loan import Loan
from ._schema import Schema
from .errors import check, read
from .messages import Address, Messages, incoming, outgoing
from .pairs import BATCH_PAIRS, Pairs, batch_from, join
from .random import Random

Floats = NDArray[np.float64]
_F64, _U64, _U32 = np.dtype(np.float64), np.dtype(np.uint64), np.dtype(np.uint32)


@dataclass(frozen=True)
class CellInfo:
    """A cell's area, from `min` up to but not including `max`."""

    min: tuple[float, ...]
    max: tuple[float, ...]
    depth: int
    requested_tick: int


class Total(NamedTuple):
    """All values that one tick added to one total. The sum is exact."""

    sum: float
    min: float
    max: float
    count: int  # type: ignore[assignment]


def info_of(info: Any, dimensions: int) -> CellInfo:
    low, high = tuple(info.min[0:dimensions]), tuple(info.max[0:dimensions])
    return CellInfo(low, high, info.depth, info.requested_tick)


def total_of(total: Any) -> Total:
    return Total(total.sum, total.min, total.max, total.count)


class Axes(tuple[Floats, ...]):
    """One column for each axis. Assigning to one writes into the column."""

    def __setitem__(self, axis: int, values: ArrayLike) -> None:
        self[axis][...] = values


class Ghosts:
    """Every entity as it was before this tick. Each column is indexed by slot."""

    def __init__(self, loan: Loan, schema: Schema) -> None:
        self._loan, self._schema = loan, schema

    def __len__(self) -> int:
        return int(self._loan.cell.ghost_count)

    @property
    def ids(self) -> NDArray[np.uint64]:
        return self._loan.view(self._loan.cell.ghost_ids, len(self), _U64, False)

    @property
    def position(self) -> tuple[Floats, ...]:
        axes = self._loan.cell.ghost_position[0 : self._schema.dimensions]
        return tuple(self._loan.view(axis, len(self), _F64, False) for axis in axes)

    def __getitem__(self, field: str) -> Array:
        number = self._schema.number(field, of_ghosts=True)
        start, dtype = (
            self._loan.cell.ghost_fields[number],
            self._schema.fields[number].dtype,
        )
        return self._loan.view(start, len(self), dtype, False)


class Cell:
    """One cell in one tick. Entity `i` is row `i` of every column.

    A column is a view, so writing to it changes the entities. One that is kept past
    the tick stays as the tick left it, and no longer changes them.
    """

    __slots__ = ("_loan", "_schema")

    def __init__(self, loan: Loan, schema: Schema) -> None:
        self._loan, self._schema = loan, schema

    def __len__(self) -> int:
        return int(self._loan.cell.count)

    @property
    def info(self) -> CellInfo:
        return info_of(self._loan.cell.info, self._schema.dimensions)

    @property
    def tick(self) -> int:
        """The number of this tick, from 0."""
        return int(self._loan.cell.tick)

    @property
    def iterations(self) -> int:
        """How far the World's clock has moved since the tick before."""
        return int(self._loan.cell.iterations)

    @property
    def radius(self) -> float:
        return float(self._loan.cell.radius)

    @property
    def ids(self) -> NDArray[np.uint64]:
        return self._loan.view(self._loan.cell.ids, len(self), _U64, False)

    @property
    def position(self) -> Axes:
        axes, count = self._loan.cell.position[0 : self._schema.dimensions], len(self)
        return Axes(self._loan.view(axis, count, _F64, True) for axis in axes)

    def __getitem__(self, field: str) -> Array:
        number = self._schema.number(field)
        start, dtype = self._loan.cell.fields[number], self._schema.fields[number].dtype
        return self._loan.view(start, len(self), dtype, True)

    def __setitem__(self, field: str, values: ArrayLike) -> None:
        np.copyto(self[field], values)

    @property
    def ghosts(self) -> Ghosts:
        return Ghosts(self._loan, self._schema)

    @property
    def slots(self) -> NDArray[np.uint32]:
        """Each entity's own slot among the ghosts. It is empty without a radius."""
        count = len(self) if self.radius else 0
        return self._loan.view(self._loan.cell.slots, count, _U32, False)

    def pairs(self) -> Pairs:
        """Every entity's neighbours at once. A dense clump needs `pair_batches`."""
        return join(self.pair_batches())

    def pair_batches(self, limit: int = BATCH_PAIRS) -> Iterator[Pairs]:
        """The same in runs of whole rows, each of about `limit` pairs."""
        if limit < 1:
            raise ValueError(f"limit is {limit}, but must be at least 1")
        first = 0
        while first < len(self):
            batch = batch_from(self._loan.cell, first, limit)
            first = batch.span.stop
            yield batch

    def neighbours(self, row: int) -> NDArray[np.uint32]:
        """The slots of the other entities within the radius of one."""
        found = read("wg_slots", lib.wg_cell_neighbours, self._loan.cell, row)
        return borrow(found.slots, found.count, _U32).copy()

    def around(
        self, point: Sequence[float], radius: float
    ) -> tuple[tuple[float, ...], NDArray[np.uint32]]:
        """The point wrapped into the periodic box, and the slots within `radius` of it."""
        centre = ffi.new("double[]", self._schema.points(point)[0].tolist())
        found = read("wg_slots", lib.wg_cell_around, self._loan.cell, centre, radius)
        return tuple(centre), borrow(found.slots, found.count, _U32).copy()

    def random(self, row: int) -> Random:
        """The entity's stream for this tick. Asking again starts it again."""
        return Random._of(read("wg_random", lib.wg_cell_random, self._loan.cell, row))

    def random_columns(self, draws: int) -> Floats:
        """The first uniform numbers of every entity's stream, as `[draw, row]`."""
        values = np.empty((draws, len(self)))
        check(lib.wg_cell_random_columns(self._loan.cell, draws, pointer(values)))
        return values

    def remove(self, rows: ArrayLike) -> None:
        """Removes the entities in `rows`, or in a mask, when the tick ends."""
        for row in self._rows(rows).tolist():
            check(lib.wg_cell_remove(self._loan.cell, row))

    def spawn(
        self, parents: ArrayLike, positions: ArrayLike, /, **fields: ArrayLike
    ) -> None:
        """Adds one entity for each of the rows `parents` when the tick ends."""
        rows = self._rows(parents)
        values = self._schema.values(len(rows), positions, fields)
        check(lib.wg_cell_spawn(self._loan.cell, len(rows), pointer(rows), *values[:2]))

    def send(self, rows: ArrayLike, to: Address, contents: Any) -> None:
        """Sends one message from each of `rows`. They arrive in the next tick."""
        senders = self._rows(rows).tolist()
        messages = outgoing(to, contents, self._schema.message, len(senders))
        for row, message in zip(senders, messages):
            check(lib.wg_cell_send(self._loan.cell, row, *message))

    def messages(self) -> Messages:
        return incoming(self._loan.cell, self._schema.message)

    def add_to_total(self, number: int, values: ArrayLike) -> None:
        """Adds values to one of this tick's totals, exactly."""
        terms = np.ascontiguousarray(values, np.float64)
        check(
            lib.wg_cell_add_to_total(
                self._loan.cell, number, pointer(terms), terms.size
            )
        )

    def last_total(self, number: int) -> Total:
        return total_of(
            read("wg_total", lib.wg_cell_last_total, self._loan.cell, number)
        )

    def _rows(self, rows: ArrayLike) -> Array:
        given = np.asarray(rows)
        if given.dtype == bool:
            if given.shape != (len(self),):
                raise ValueError(
                    f"a mask needs shape ({len(self)},), not {given.shape}"
                )
            given = np.flatnonzero(given)
        return integers(given, np.uint32, "rows")

    @property
    def _address(self) -> int:
        return address(self._loan.cell)

    @property
    def _numba_type_(self) -> object:
        from .jit.cell import CellType

        return CellType(self._schema)
