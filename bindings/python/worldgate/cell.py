"""What `cell_tick` or a pass is given, and what it can do."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import is_
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import claims
from ._c import Array, borrow, ffi, lib, pointer
from ._records import record_type
from ._values import (
    column,
    fill,
    is_partial,
    natural,
    one_integer,
    refuse_masked,
    rows_of,
)
from .distributions import Distribution, draw_columns
from .errors import check, read
from .links import Links
from .messages import Address, Messages, incoming, outgoing
from .neighbours import Neighbours
from .objects import Objects
from .random import Random
from .sites import Sites
from .totals import Total, add_to_total, read_total

Floats = NDArray[np.float64]
_F64, _U64, _U32 = np.dtype(np.float64), np.dtype(np.uint64), np.dtype(np.uint32)


@dataclass(frozen=True)
class CellInfo:
    """Describes a cell's area, from `min` up to but not including `max`.

    Its entities can be up to `margin` outside, which is half the skin.
    """

    min: tuple[float, ...]
    """This is the lowest corner, which is inside."""
    max: tuple[float, ...]
    """This is the highest corner, which is outside."""
    depth: int
    """A largest cell was halved this many times to make this one."""
    requested_tick: int
    """The change that made this cell began at this tick."""
    margin: float
    """Its entities can be this far outside."""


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
    """The axes are written in turn, so a value that is part of an earlier one is copied."""
    if np.isscalar(values) or len(values) != len(axes):
        raise ValueError(f"position needs a value or a column for {len(axes)} axes")
    refuse_masked(values, "position")
    values = [*values]
    for place, value in enumerate(values):
        for earlier in axes[:place]:
            if np.may_share_memory(earlier, value):
                values[place] = np.array(value)
    return zip(axes, values)


class Cell(Neighbours):
    """Holds the entities of one kind in one cell, for one pass.

    `cell["name"]` is a field's column, and each entity is a row of every column. A
    column is a view, so writing to it changes the entities. One that is kept past the
    pass stays as the pass left it, and is read-only from then on.
    """

    __slots__ = ()

    def __len__(self) -> int:
        return int(self._scope.cell.count)

    @property
    def info(self) -> CellInfo:
        """Gives the cell's area."""
        return info_of(self._scope.cell.info, self._schema.dimensions)

    @property
    def tick(self) -> int:
        """Gives the number of this tick, from 0."""
        return int(self._scope.cell.tick)

    @property
    def iterations(self) -> int:
        """Gives how far the World's clock has moved since the tick before."""
        return int(self._scope.cell.iterations)

    @property
    def kind(self) -> str:
        """Gives the name of the kind that its entities are."""
        return self._schema.name

    @property
    def turn(self) -> int:
        """Gives how many turns the pass's innermost group has had before this one."""
        return int(self._scope.cell.turn)

    @property
    def radius(self) -> float:
        """Gives the space's radius, within which entities are neighbours."""
        return float(self._scope.cell.radius)

    @property
    def ids(self) -> NDArray[np.uint64]:
        """Gives the id of each entity, as a read-only column."""
        return self._scope.view(self._scope.cell.ids, len(self), _U64, False)

    @property
    def position(self) -> Axes:
        """Gives one column for each axis. Writing to them moves the entities."""
        scope = self._scope
        axes, count = scope.cell.position[0 : self._schema.axes()], scope.cell.count
        return Axes([scope.view(axis, count, _F64, True) for axis in axes])

    @position.setter
    def position(self, values: Any) -> None:
        if not (isinstance(values, Axes) and all(map(is_, values, self.position))):
            for axis, new in _pair_with_axes(self.position, values):
                fill(axis, new, "position")

    def positions(self, rows: ArrayLike | None = None) -> Floats:
        """Gives a copy with one row for each entity, as `spawn`, `Ball` and `Box` take them."""
        chosen = slice(None) if rows is None else rows_of(rows, len(self))
        points = np.stack([axis[chosen] for axis in self.position], axis=1)
        return points if rows is None or np.ndim(rows) else points[0]

    def __getitem__(self, field: str) -> Any:
        """An array, or `Objects` for a field of objects."""
        cell, number = self._scope.cell, self._schema.number(field)
        dtype = self._schema.fields[number].dtype
        if dtype.hasobject:
            return Objects(self._scope, number, field)
        # The library puts a large field in order only when it is asked for.
        start = cell.fields[number] or read("void*", lib.wg_cell_column, cell, number)
        return self._scope.view(start, cell.count, dtype, True)

    def __setitem__(self, field: str, values: Any) -> None:
        own = self[field]
        if isinstance(own, Objects):
            own[:] = values
        elif values is not own:  # As it is in `cell[field] += steps`.
            fill(own, values, field)

    @property
    def slots(self) -> NDArray[np.uint32]:
        """Gives each entity's own slot among the ghosts. It is empty without a radius."""
        count = len(self) if self.radius else 0
        return self._scope.view(self._scope.cell.slots, count, _U32, False)

    def acting(self) -> NDArray[np.intp]:
        """Gives the rows whose round it is, if there are rounds, and that are not removed."""
        rows = ffi.new("uint32_t**")
        count = read("size_t", lib.wg_cell_acting, self._scope.cell, rows)
        return borrow(rows[0], count, _U32).astype(np.intp)

    def query(self, kind: str | None = None) -> Neighbours:
        """Gives the neighbours of a kind, by default the cell's own, within the radius."""
        return self._query(kind, lib.WG_WITHIN_RADIUS)

    def within_reach(self, kind: str | None = None) -> Neighbours:
        """Gives the neighbours of a kind that are within each entity's own reach."""
        return self._query(kind, lib.WG_WITHIN_REACH)

    def touching(self, kind: str | None = None) -> Neighbours:
        """Gives the neighbours of a kind that are within the sum of both reaches."""
        return self._query(kind, lib.WG_TOUCHING)

    def nearest(
        self, count: int, kind: str | None = None, within: float | None = None
    ) -> Neighbours:
        """Gives up to `count` neighbours of a kind: the nearest first, and then by id.

        `within` is their greatest distance. It is at most the radius, as it is by
        default.
        """
        within = self.radius if within is None else within
        return self._query(kind, lib.WG_NEAREST, natural(count, "count"), within)

    def _query(self, kind: str | None, *rule: float) -> Neighbours:
        schema = self._schema if kind is None else self._schema.of_kind(kind)
        query = ffi.new("wg_query*", schema.chosen + rule)
        view = read("wg_cell*", lib.wg_cell_query, self._scope.cell, query)
        return Neighbours(self._scope.of_query(view), schema)

    def links(self, name: str) -> Links:
        """Gives the links of one type that the entities have."""
        return Links(self._scope, self._schema, name)

    def sites(
        self, rows: ArrayLike | None = None, points: ArrayLike | None = None
    ) -> Sites:
        """Gives the sites where all rows or some are, or the site of a point for each."""
        chosen = None if rows is None else rows_of(rows, len(self))
        given = None
        if points is not None:
            point = np.dtype((np.float64, self._schema.dimensions))
            count = len(self if chosen is None else chosen)
            given = column(
                self._schema.points(points, "points"), point, count, "points"
            )
        is_single = rows is not None and np.ndim(rows) == 0
        return Sites(self._scope, self._schema, chosen, given, is_single)

    def empty_sites(
        self, rows: ArrayLike | None, layer: str, uniform: ArrayLike
    ) -> Sites:
        """Draws for each row one of the sites where a layer is 0, anywhere in the grid.

        A uniform random number for each chooses among them with equal chances. Two rows
        can draw the same site, so let them `claim` it.
        """
        count = len(self) if rows is None else len(rows_of(rows, len(self)))
        chances = column(uniform, np.float64, count, "uniform")
        points = np.empty((count, self._schema.dimensions))
        number, cell = self._schema.layer(layer)[0], self._scope.cell
        arrays = pointer(chances), pointer(points)
        check(lib.wg_cell_empty_sites(cell, number, count, *arrays))
        return self.sites(rows, points)

    def won_sites(self) -> Sites:
        """Gives the sites that have been won. It takes every key for the number of a site."""
        found = self.outcomes()
        is_site = found.won & ~found.is_entity
        numbers, cell = found.targets[is_site], self._scope.cell
        points = np.empty((len(numbers), self._schema.dimensions))
        arrays = pointer(numbers), pointer(points)
        check(lib.wg_cell_site_centres(cell, len(numbers), *arrays))
        return Sites(self._scope, self._schema, found.rows[is_site], points, False)

    def random(self, row: int) -> Random:
        """Gives a stream of the entity's. Each call in a pass gives new numbers."""
        row = one_integer(row, "a row")
        return Random._from_state(
            read("wg_random", lib.wg_cell_random, self._scope.cell, row)
        )

    def random_columns(
        self, draws: int, stream: int = 0, distribution: Distribution | None = None
    ) -> Array:
        """Gives the first numbers of every entity's stream, as `[draw, row]`.

        They are uniform unless a distribution is given. Each `stream` can be drawn once
        in a pass, and 0 is that of `random(row)`.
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
        """Removes the entities in `rows`, or in a mask.

        They go when the tick ends, or before the next pass with fresh neighbours.
        """
        chosen = rows_of(rows, len(self))
        check(lib.wg_cell_remove_all(self._scope.cell, len(chosen), pointer(chosen)))

    def spawn(
        self,
        parents: ArrayLike,
        positions: ArrayLike | None = None,
        kind: str | None = None,
        /,
        **fields: Any,
    ) -> None:
        """Adds an entity for each of the rows `parents`, by default of their kind.

        They come when removed ones go.
        """
        self._schema.check_is_placed(positions)
        self._give_birth(lib.wg_cell_spawn_kind, parents, positions, kind, fields)

    def spawn_copies(
        self,
        parents: ArrayLike,
        positions: ArrayLike | None = None,
        kind: str | None = None,
        /,
        **fields: Any,
    ) -> None:
        """Works as `spawn`, but copies whatever is left out from each parent as it is now."""
        for name, given in fields.items():
            number = self._schema.of_kind(kind or self.kind).number(name)
            is_inherited = number in self._schema.kinds[self._scope.cell.kind].fields
            if is_inherited and is_partial(given, self._schema.fields[number].dtype):
                fields[name] = records = self[name][rows_of(parents, len(self))]
                fill(records, given, name)
        self._give_birth(lib.wg_cell_spawn_copies, parents, positions, kind, fields)

    def _give_birth(
        self,
        function: Callable[..., int],
        parents: ArrayLike,
        positions: ArrayLike | None,
        kind: str | None,
        fields: Mapping[str, ArrayLike],
    ) -> None:
        schema = self._schema if kind is None else self._schema.of_kind(kind)
        cell = self._scope.cell
        rows = rows_of(parents, cell.count)
        values = schema.values(len(rows), positions, fields, np.ndim(parents) == 0)
        arguments = (*schema.chosen, len(rows), pointer(rows), *values[:2])
        self._scope.store.hand_over(values, lambda: check(function(cell, *arguments)))

    def claim(
        self,
        rows: ArrayLike,
        ids: ArrayLike,
        priority: ArrayLike = 0,
        capacity: ArrayLike = 1,
    ) -> None:
        """Claims an entity for each of `rows`, or many for one row.

        Claims are granted as if one by one: higher priorities first, and equal ones in
        a random order. Both parties learn the outcome in their next pass.
        """
        target_type = lib.WG_TARGET_ENTITY
        claims.claim_each(self._scope.cell, rows, target_type, ids, priority, capacity)

    def claim_key(
        self,
        rows: ArrayLike,
        keys: ArrayLike,
        priority: ArrayLike = 0,
        capacity: ArrayLike = 1,
    ) -> None:
        """Works as `claim`, for numbers that the model gives a meaning to, such as seats."""
        target_type = lib.WG_TARGET_KEY
        claims.claim_each(self._scope.cell, rows, target_type, keys, priority, capacity)

    def claim_together(
        self,
        rows: ArrayLike,
        ids: ArrayLike = (),
        keys: ArrayLike = (),
        priority: ArrayLike = 0,
        capacity: ArrayLike = 1,
    ) -> None:
        """Makes claims of which each row wins all targets or none.

        The targets are given as `[row, place]`.
        """
        claims.claim_together(self._scope.cell, rows, ids, keys, priority, capacity)

    def won(self, rows: ArrayLike | None = None) -> Any:
        """Gives a mask of the entities that have won a claim of their last pass."""
        return claims.mask_of(self._scope.cell, lib.wg_cell_won, rows)

    def claimed(self, rows: ArrayLike | None = None) -> Any:
        """Gives a mask of the entities that others have won since their last pass."""
        return claims.mask_of(self._scope.cell, lib.wg_cell_claimed, rows)

    def outcomes(self) -> claims.Outcomes:
        """Gives what has become of the claims that the entities made in their last pass."""
        return claims.outcomes_of(self._scope.cell)

    def claimants(self) -> claims.Claimants:
        """Gives the entities that others have won since their last pass, and the winners."""
        return claims.claimants_of(self._scope.cell)

    def taken(self, field: str, kind: str | None = None) -> Array:
        """Gives for each outcome a shared field of the entity that was won, or else 0.

        `kind` is needed only if the field's type differs among kinds.
        """
        schema = self._schema.of_kind(kind)
        number = schema.number(field, of_ghosts=True)
        return claims.taken_of(self._scope.cell, number, schema.fields[number].dtype)

    def send(self, rows: ArrayLike, to: Address, contents: Any) -> None:
        """Sends from each of `rows`, or from one to many. It arrives in the next tick."""
        senders = rows_of(rows, len(self))
        wanted = len(senders) if np.ndim(rows) else None
        count, *mail = outgoing(self._schema, to, contents, wanted)
        senders = senders if np.ndim(rows) else senders.repeat(count)
        check(lib.wg_cell_send_all(self._scope.cell, count, pointer(senders), *mail))

    def messages(self) -> Messages:
        """Gives the messages that have arrived for the entities."""
        return incoming(self._scope.cell, self._schema.message)

    def emit(self, name: str, rows: ArrayLike, contents: Any = None) -> None:
        """Emits a record for each of `rows`, or many for one, if the space is recorded."""
        chosen = record_type(self._schema.record_types, name)
        emitters = rows_of(rows, len(self))
        records = chosen.outgoing(emitters, np.ndim(rows) == 0, contents)
        check(lib.wg_cell_emit(self._scope.cell, *records))

    def add_to_total(self, total: int | str, values: ArrayLike) -> None:
        """Adds values to one of this tick's totals, exactly."""
        number = self._schema.total_number(total)
        add_to_total(lib.wg_cell_add_to_total, self._scope.cell, number, values)

    def total(self, total: int | str) -> Total:
        """Gives what this tick's passes have added so far, each in its latest run."""
        number = self._schema.total_number(total)
        return read_total(lib.wg_cell_total, self._scope.cell, number)

    def last_total(self, total: int | str) -> Total:
        """Gives all that the tick before has added."""
        number = self._schema.total_number(total)
        return read_total(lib.wg_cell_last_total, self._scope.cell, number)

    @property
    def _numba_type_(self) -> object:
        from .jit.cell import CellType

        return CellType(self._schema)
