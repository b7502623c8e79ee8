"""Neighbours in bundles: each lane goes through a list of its own."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types

from .abi import Function, address_of, check, external, local, type_of, viewer
from .casts import as_index
from .cell import NeighboursType, raw
from .lane_methods import add_column_methods, method_of, scratch_for
from .lanes import LANES_OF, load, where
from .neighbours import BORROWED
from .overloads import overload_method
from .read_only import frozen

# For each type of number, the bodies of a cell's methods by name.
_BODIES: dict[Any, dict[str, Function]] = {}


def _add_precision(real: Any, suffix: str) -> None:
    """Each precision has classes of its own, by which their methods are chosen."""

    class Bundle(NamedTuple):
        """`count` entities from the row `first` on. Each has a lane."""

        first: int
        count: int  # type: ignore[assignment]
        entries: int
        slots: Any
        pairs: Any
        limit: float

    class BundlePair(NamedTuple):
        """The offsets from each lane to one of its own candidates."""

        dx: Any
        dy: Any
        dz: Any
        squared_distance: Any
        is_neighbour: Any
        slots: Any

    number, room = numba.from_dtype(real), scratch_for(real)
    width = LANES_OF[number].width
    record, read = type_of(f"wg_bundle_{suffix}"), external(f"wg_cell_bundle_{suffix}")
    slots_at = viewer(np.dtype((np.uint32, width)), True)
    pairs_at = viewer(np.dtype((real, (4, width))), True)
    row_bytes = np.uintp(width * np.dtype(real).itemsize)

    def count(cell: Any, dtype: Any) -> Any:
        return (np.intp(raw(cell).count) + width - 1) // width

    def borrow(cell: Any, index: int, dtype: Any) -> Bundle:
        found, first = local(record), np.intp(index) * width
        check(read(address_of(cell), as_index(first), address_of(found)))
        entries: Any = np.intp(found.entries)
        slots, pairs = slots_at(found.slots, entries), pairs_at(found.pairs, entries)
        return Bundle(first, np.intp(found.count), entries, slots, pairs, found.limit)  # type: ignore[arg-type]

    def copy(cell: Any, index: int, dtype: Any) -> Bundle:
        lent = cell._borrowed_bundle(index, dtype)
        slots, pairs = frozen(lent.slots.copy()), frozen(lent.pairs.copy())
        return Bundle(lent.first, lent.count, lent.entries, slots, pairs, lent.limit)

    def pair(self: Any, index: int) -> BundlePair:
        if not 0 <= index < self.entries:
            raise IndexError("the bundle has no such entry")
        entry = np.uintp(index)
        dx = self.pairs.ctypes.data + entry * np.uintp(4) * row_bytes
        dy, dz = dx + row_bytes, dx + row_bytes + row_bytes
        squared = load(dz + row_bytes, real)
        return BundlePair(
            load(dx, real),
            load(dy, real),
            load(dz, real),
            squared,
            squared <= self.limit,
            self.slots[entry],
        )

    def load_ghosts(self: Any, column: Any) -> Any:
        scratch = local(room)
        for lane in range(width):
            scratch.lanes[lane] = column[self.slots[lane]]
        return load(address_of(scratch), real)

    _BODIES[number] = {
        "bundle_count": count,
        "bundle": copy,
        BORROWED + "bundle": borrow,
    }
    add_column_methods(Bundle, real)
    method_of(Bundle, "pair", pair)
    method_of(BundlePair, "load", load_ghosts)
    method_of(
        BundlePair,
        "if_neighbour",
        lambda self, lanes: where(self.is_neighbour, lanes, 0),
    )


def _body(name: str, dtype: Any) -> Function:
    if not (isinstance(dtype, types.DTypeSpec) and dtype.dtype in _BODIES):
        raise numba.TypingError(f"a bundle has np.float32 or np.float64, not {dtype}")
    return _BODIES[dtype.dtype][name]


@overload_method(NeighboursType, "bundle_count")
def _bundle_count(cell: Any, dtype: Any) -> Function:
    return _body("bundle_count", dtype)


@overload_method(NeighboursType, "bundle")
def _bundle(cell: Any, index: Any, dtype: Any) -> Function:
    return _body("bundle", dtype)


@overload_method(NeighboursType, BORROWED + "bundle")
def _borrow_bundle(cell: Any, index: Any, dtype: Any) -> Function:
    return _body(BORROWED + "bundle", dtype)


_add_precision(np.float32, "f32")
_add_precision(np.float64, "f64")
