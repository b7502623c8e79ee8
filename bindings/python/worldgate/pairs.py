"""Neighbour lists as arrays."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, Dtype, ffi, lib, pointer
from ._values import refuse_masked
from .errors import OutOfResources, check

# The arrays of a batch this long stay in the cache.
BATCH_PAIRS = 1 << 15
# Beyond this, each array of a whole cell's pairs would take over half a gigabyte.
MOST_PAIRS = 1 << 26

_SIZE_POINTER = ffi.typeof("size_t*")

Span = slice | NDArray[np.intp]


class Pairs:
    """Lists the neighbours of the rows in `span`, with one element for each pair.

    The neighbours of the `i`th of these rows are `slots[offsets[i]:offsets[i + 1]]`.
    """

    __slots__ = (
        "_counts",
        "_known_places",
        "_known_rows",
        "_offsets",
        "_sizes",
        "_slots",
        "_span",
    )

    def __init__(
        self, cell: Any, span: Span, offsets: NDArray[np.intp], slots: NDArray[np.intp]
    ) -> None:
        self._span = span
        self._sizes = cell.count, cell.ghost_count
        self._offsets, self._slots = offsets, slots
        self._counts: NDArray[np.intp] = offsets[1:] - offsets[:-1]
        self._known_places: NDArray[np.intp] | None = None
        self._known_rows: NDArray[np.intp] | None = None

    @property
    def span(self) -> Span:
        """Gives a slice, or the numbers of the rows that were asked for."""
        return self._span

    @property
    def offsets(self) -> NDArray[np.intp]:
        """Gives the place where each row's pairs begin, and then their number."""
        return self._offsets

    @property
    def slots(self) -> NDArray[np.intp]:
        """Gives the neighbour's slot among the ghosts, for each pair."""
        return self._slots

    @property
    def counts(self) -> NDArray[np.intp]:
        """Gives the number of pairs, for each row."""
        return self._counts

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def rows(self) -> NDArray[np.intp]:
        """Gives the entity's row, for each pair."""
        if self._known_rows is None:
            span = self._span
            rows = np.arange(span.start, span.stop) if isinstance(span, slice) else span
            self._known_rows = rows.repeat(self._counts)
        return self._known_rows

    @property
    def _places(self) -> NDArray[np.intp]:
        if self._known_places is None:
            self._known_places = np.arange(len(self.counts)).repeat(self.counts)
        return self._known_places

    def own(self, column: Array) -> Array:
        """Gives the entity's value in one of the cell's columns, for each pair."""
        _check_length(column, self._sizes[0], "own needs a value for each row")
        return column[self.span].take(self._places, axis=0)

    def theirs(self, ghost_column: Array) -> Array:
        """Gives the neighbour's value in one of the ghosts' columns, for each pair."""
        _check_length(
            ghost_column, self._sizes[1], "theirs needs a value for each ghost"
        )
        return ghost_column.take(self.slots, axis=0)

    def sum(self, values: ArrayLike) -> Array:
        """Adds up each entity's pairs in order, so the bits do not depend on the cells."""
        refuse_masked(values, "the terms of a sum")
        terms = np.asarray(values)
        if terms.ndim > 1:
            return np.stack([self.sum(part) for part in terms.swapaxes(0, 1)], axis=1)
        sums = np.zeros(len(self._counts), _type_of_sum(terms.dtype))
        np.add.at(sums, self._places, terms.astype(sums.dtype, copy=False))
        return sums


@cache
def _type_of_sum(terms: Dtype) -> Any:
    """As in `numpy.sum`, booleans and small integers are added as wide ones."""
    return np.empty(0, terms).sum(keepdims=True).dtype


def _check_length(column: Array, wanted: int, rule: str) -> None:
    """A column of the other kind would silently give the values of other entities."""
    if len(column) != wanted:
        raise ValueError(f"{rule}: that is {wanted} values, and not {len(column)}")


def batch_from(cell: Any, rows: Array | None, done: int, limit: int) -> Pairs:
    """As many whole rows as have `limit` pairs together, and at least one.

    They are those after the first `done` of `rows`, or of the whole cell.
    """
    left = (cell.count if rows is None else len(rows)) - done
    offsets = np.zeros(min(left, limit) + 1, np.intp)
    slots, taken = np.empty(limit, np.uint32), ffi.new(_SIZE_POINTER, len(offsets) - 1)
    results = taken, pointer(offsets[1:]), pointer(slots), limit
    span: Span
    if rows is None:
        check(lib.wg_cell_neighbour_lists(cell, done, *results))
        span = slice(done, done + taken[0])
    else:
        check(lib.wg_cell_neighbour_lists_of(cell, pointer(rows[done:]), *results))
        span = rows[done : done + taken[0]].astype(np.intp)
    count = taken[0]
    if left and not count:
        return batch_from(cell, rows, done, int(offsets[1]))
    found = slots[: offsets[count]].astype(np.intp)
    return Pairs(cell, span, offsets[: count + 1], found)


def join(cell: Any, rows: Array | None) -> Pairs:
    """All the pairs of `rows`, or of the whole cell."""
    count = cell.count if rows is None else len(rows)
    batch = batch_from(cell, rows, 0, BATCH_PAIRS)
    done, total = len(batch.counts), len(batch)
    offsets, slots = [batch.offsets], [batch.slots]
    while done < count and total <= MOST_PAIRS:
        batch = batch_from(cell, rows, done, BATCH_PAIRS)
        offsets.append(batch.offsets[1:] + total)
        slots.append(batch.slots)
        done, total = done + len(batch.counts), total + len(batch)
    if total > MOST_PAIRS:
        raise OutOfResources(f"the cell has over {MOST_PAIRS} pairs: use pair_batches")
    if len(slots) == 1:
        return batch
    span = slice(0, count) if rows is None else rows.astype(np.intp)
    return Pairs(cell, span, np.concatenate(offsets), np.concatenate(slots))
