"""What `cell_tick` is given, and what it can do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import is_
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, address, borrow, ffi, lib, pointer
from ._cell_scope import CellScope
from ._schema import Schema
from ._values import fill, natural, one_integer, refuse_masked, rows_of
from .distributions import Distribution, draw_columns
from .errors import check, read
from .messages import Address, Messages, incoming, outgoing
from .pairs import BATCH_PAIRS, Pairs, batch_from, join
from .random import Random
from .totals import Total, total_of

Floats = NDArray[np.float64]
_F64, _U64, _U32 = np.dtype(np.float64), np.dtype(np.uint64), np.dtype(np.uint32)


@dataclass(frozen=True)
class CellInfo:
    """A cell's area, from `min` up to but not including `max`.

    Its entities can be up to `margin` outside, which is half the skin.
    """

    min: tuple[float, ...]
    max: tuple[float, ...]
    depth: int
    requested_tick: int
    margin: float


def info_of(info: Any, dimensions: int) -> CellInfo:
    low, high = tuple(info.min[0:dimensions]), tuple(info.max[0:dimensions])
    margin = read("double", lib.wg_space_margin, info.space)
    return CellInfo(low, high, info.depth, info.requested_tick, margin)


class Axes(tuple[Floats, ...]):
    """One column for each axis. Assigning to one writes into the column."""

    __slots__ = ()

    def __setitem__(self, axis: int, values: ArrayLike) -> None:
        fill(self[axis], values, "position")

    def __iadd__(self, steps: Any) -> Self:  # type: ignore[misc]
        for axis, step in _pair_with_axes(self, steps):
            axis += step
        return self

    def __isub__(self, steps: Any) -> Self:
        for axis, step in _pair_with_axes(self, steps):
            axis -= step
        return self


def _pair_with_axes(axes: Axes, values: Any) -> Iterator[tuple[Floats, Any]]:
    if np.isscalar(values) or len(values) != len(axes):
        raise ValueError(f"position needs a value or a column for {len(axes)} axes")
    refuse_masked(values, "position")
    return zip(axes, values)


class Ghosts:
    """Every entity as it was before this tick. Each column is indexed by slot."""

    __slots__ = ("_schema", "_scope")

    def __init__(self, scope: CellScope, schema: Schema) -> None:
        self._scope, self._schema = scope, schema

    def __len__(self) -> int:
        return int(self._scope.cell.ghost_count)

    @property
    def ids(self) -> NDArray[np.uint64]:
        return self._scope.view(self._scope.cell.ghost_ids, len(self), _U64, False)

    @property
    def position(self) -> tuple[Floats, ...]:
        axes = self._scope.cell.ghost_position[0 : self._schema.dimensions]
        return tuple(self._scope.view(axis, len(self), _F64, False) for axis in axes)

    def __getitem__(self, field: str) -> Array:
        number = self._schema.number(field, of_ghosts=True)
        start, dtype = (
            self._scope.cell.ghost_fields[number],
            self._schema.fields[number].dtype,
        )
        return self._scope.view(start, len(self), dtype, False)


class Cell:
    """One cell in one tick. Entity `i` is row `i` of every column.

    A column is a view, so writing to it changes the entities. One that is kept past
    the tick stays as the tick left it, and is read-only from then on.
    """

    __slots__ = ("_schema", "_scope")

    def __init__(self, scope: CellScope, schema: Schema) -> None:
        self._scope, self._schema = scope, schema

    def __len__(self) -> int:
        return int(self._scope.cell.count)

    @property
    def info(self) -> CellInfo:
        return info_of(self._scope.cell.info, self._schema.dimensions)

    @property
    def tick(self) -> int:
        """The number of this tick, from 0."""
        return int(self._scope.cell.tick)

    @property
    def iterations(self) -> int:
        """How far the World's clock has moved since the tick before."""
        return int(self._scope.cell.iterations)

    @property
    def radius(self) -> float:
        return float(self._scope.cell.radius)

    @property
    def ids(self) -> NDArray[np.uint64]:
        return self._scope.view(self._scope.cell.ids, len(self), _U64, False)

    @property
    def position(self) -> Axes:
        axes, count = self._scope.cell.position[0 : self._schema.dimensions], len(self)
        return Axes(self._scope.view(axis, count, _F64, True) for axis in axes)

    @position.setter
    def position(self, values: Any) -> None:
        if not (isinstance(values, Axes) and all(map(is_, values, self.position))):
            # The values may be the axes themselves, in another order.
            moves = [
                (axis, np.array(new))
                for axis, new in _pair_with_axes(self.position, values)
            ]
            for axis, new in moves:
                fill(axis, new, "position")

    def positions(self, rows: ArrayLike | None = None) -> Floats:
        """A copy with one row for each entity, as `spawn`, `Ball` and `Box` take them."""
        chosen = slice(None) if rows is None else rows_of(rows, len(self))
        points = np.stack([axis[chosen] for axis in self.position], axis=1)
        return points if rows is None or np.ndim(rows) else points[0]

    def __getitem__(self, field: str) -> Array:
        number = self._schema.number(field)
        start, dtype = (
            self._scope.cell.fields[number],
            self._schema.fields[number].dtype,
        )
        return self._scope.view(start, len(self), dtype, True)

    def __setitem__(self, field: str, values: ArrayLike) -> None:
        fill(self[field], values, field)

    @property
    def ghosts(self) -> Ghosts:
        return Ghosts(self._scope, self._schema)

    @property
    def slots(self) -> NDArray[np.uint32]:
        """Each entity's own slot among the ghosts. It is empty without a radius."""
        count = len(self) if self.radius else 0
        return self._scope.view(self._scope.cell.slots, count, _U32, False)

    def pairs(self) -> Pairs:
        """Every entity's neighbours at once. A dense clump needs `pair_batches`."""
        return join(self._scope.cell, self.pair_batches())

    def pair_batches(self, limit: int = BATCH_PAIRS) -> Iterator[Pairs]:
        """The same in runs of whole rows, each of about `limit` pairs."""
        if limit < 1:
            raise ValueError(f"limit is {limit}, but must be at least 1")
        first = 0
        while first < len(self):
            batch = batch_from(self._scope.cell, first, limit)
            first = batch.span.stop
            yield batch

    def neighbours(self, row: int) -> NDArray[np.uint32]:
        """The slots of the other entities within the radius of one."""
        row = one_integer(row, "a row")
        found = read("wg_slots", lib.wg_cell_neighbours, self._scope.cell, row)
        return borrow(found.slots, found.count, _U32).copy()

    def around(
        self, point: Sequence[float], radius: float
    ) -> tuple[tuple[float, ...], NDArray[np.uint32]]:
        """The point wrapped into the periodic box, and the slots within `radius` of it."""
        points = self._schema.points(point, "point")
        if len(points) != 1:
            raise ValueError(f"around takes one point, and not {len(points)}")
        centre = ffi.new("double[]", points[0].tolist())
        found = read("wg_slots", lib.wg_cell_around, self._scope.cell, centre, radius)
        return tuple(centre), borrow(found.slots, found.count, _U32).copy()

    def random(self, row: int) -> Random:
        """A stream of the entity's. Each call in a tick gives new numbers."""
        row = one_integer(row, "a row")
        return Random._from_state(
            read("wg_random", lib.wg_cell_random, self._scope.cell, row)
        )

    def random_columns(
        self, draws: int, stream: int = 0, distribution: Distribution | None = None
    ) -> Array:
        """The first numbers of every entity's stream, as `[draw, row]`.

        They are uniform unless a distribution is given. Each `stream` can be drawn once
        in a tick, and 0 is that of `random(row)`.
        """
        cell, stream = self._scope.cell, natural(stream, "stream")
        if distribution is not None:

            def request(*arguments: object) -> None:
                check(lib.wg_cell_random_columns_from(cell, stream, *arguments))

            return draw_columns(distribution, draws, len(self), request)
        values = np.empty((draws, len(self)))
        check(lib.wg_cell_random_columns_of(cell, stream, draws, pointer(values)))
        return values

    def remove(self, rows: ArrayLike) -> None:
        """Removes the entities in `rows`, or in a mask, when the tick ends."""
        chosen = rows_of(rows, len(self))
        check(lib.wg_cell_remove_all(self._scope.cell, len(chosen), pointer(chosen)))

    def spawn(
        self, parents: ArrayLike, positions: ArrayLike, /, **fields: ArrayLike
    ) -> None:
        """Adds one entity for each of the rows `parents` when the tick ends."""
        rows = rows_of(parents, len(self))
        values = self._schema.values(len(rows), positions, fields)
        check(
            lib.wg_cell_spawn(self._scope.cell, len(rows), pointer(rows), *values[:2])
        )

    def send(self, rows: ArrayLike, to: Address, contents: Any) -> None:
        """Sends from each of `rows`, or from one to many. It arrives in the next tick."""
        senders = rows_of(rows, len(self))
        wanted = len(senders) if np.ndim(rows) else None
        count, *mail = outgoing(self._schema, to, contents, wanted)
        senders = senders if np.ndim(rows) else senders.repeat(count)
        check(lib.wg_cell_send_all(self._scope.cell, count, pointer(senders), *mail))

    def messages(self) -> Messages:
        return incoming(self._scope.cell, self._schema.message)

    def add_to_total(self, number: int, values: ArrayLike) -> None:
        """Adds values to one of this tick's totals, exactly."""
        number = one_integer(number, "the number of a total")
        refuse_masked(values, "the terms of a total")
        terms = np.ascontiguousarray(values, np.float64)
        check(
            lib.wg_cell_add_to_total(
                self._scope.cell, number, pointer(terms), terms.size
            )
        )

    def last_total(self, number: int) -> Total:
        number = one_integer(number, "the number of a total")
        return total_of(
            read("wg_total", lib.wg_cell_last_total, self._scope.cell, number)
        )

    @property
    def _address(self) -> int:
        return address(self._scope.cell)

    @property
    def _numba_type_(self) -> object:
        from .jit.cell import CellType

        return CellType(self._schema)
