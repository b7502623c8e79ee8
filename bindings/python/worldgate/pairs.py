"""Neighbour lists as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, ffi, lib, pointer
from ._values import refuse_masked
from .errors import OutOfResources, check

# The arrays of a batch this long stay in the cache.
BATCH_PAIRS = 1 << 15
# Beyond this, each array of a whole cell's pairs would take over half a gigabyte.
MOST_PAIRS = 1 << 26


class Pairs:
    """The neighbours of the rows in `span`, with one element for each pair.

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
        self, cell: Any, first: int, offsets: NDArray[np.intp], slots: NDArray[np.intp]
    ) -> None:
        self._span = slice(first, first + len(offsets) - 1)
        self._sizes = cell.count, cell.ghost_count
        self._offsets, self._slots = offsets, slots
        self._counts: NDArray[np.intp] = offsets[1:] - offsets[:-1]
        self._known_places: NDArray[np.intp] | None = None
        self._known_rows: NDArray[np.intp] | None = None

    @property
    def span(self) -> slice:
        return self._span

    @property
    def offsets(self) -> NDArray[np.intp]:
        return self._offsets

    @property
    def slots(self) -> NDArray[np.intp]:
        return self._slots

    @property
    def counts(self) -> NDArray[np.intp]:
        return self._counts

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def rows(self) -> NDArray[np.intp]:
        """The entity's row, for each pair."""
        if self._known_rows is None:
            self._known_rows = self._places + self.span.start
        return self._known_rows

    @property
    def _places(self) -> NDArray[np.intp]:
        if self._known_places is None:
            self._known_places = np.arange(len(self.counts)).repeat(self.counts)
        return self._known_places

    def own(self, column: Array) -> Array:
        """The entity's value in one of the cell's columns, for each pair."""
        _check_length(column, self._sizes[0], "own needs a value for each row")
        return column[self.span].take(self._places, axis=0)

    def theirs(self, ghost_column: Array) -> Array:
        """The neighbour's value in one of the ghosts' columns, for each pair."""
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
        # As in `numpy.sum`, booleans and small integers are added as wide ones.
        sums = np.zeros(len(self.counts), terms[:0].sum().dtype)
        np.add.at(sums, self._places, terms.astype(sums.dtype, copy=False))
        return sums


def _check_length(column: Array, wanted: int, rule: str) -> None:
    """A column of the other kind would silently give the values of other entities."""
    if len(column) != wanted:
        raise ValueError(f"{rule}: that is {wanted} values, and not {len(column)}")


def batch_from(cell: Any, first: int, limit: int) -> Pairs:
    """As many whole rows as have `limit` pairs together, and at least one."""
    offsets = np.zeros(min(cell.count - first, limit) + 1, np.intp)
    slots, rows = np.empty(limit, np.uint32), ffi.new("size_t*", len(offsets) - 1)
    ends = pointer(offsets[1:])
    check(lib.wg_cell_neighbour_lists(cell, first, rows, ends, pointer(slots), limit))
    if not rows[0]:
        return batch_from(cell, first, int(offsets[1]))
    return Pairs(
        cell, first, offsets[: rows[0] + 1], slots[: offsets[rows[0]]].astype(np.intp)
    )


def join(cell: Any, batches: Iterator[Pairs]) -> Pairs:
    offsets, slots, total = [np.zeros(1, np.intp)], [np.zeros(0, np.intp)], 0
    for batch in batches:
        offsets.append(batch.offsets[1:] + total)
        slots.append(batch.slots)
        total += len(batch)
        if total > MOST_PAIRS:
            raise OutOfResources(
                f"the cell has over {MOST_PAIRS} pairs: use pair_batches"
            )
    return Pairs(cell, 0, np.concatenate(offsets), np.concatenate(slots))
