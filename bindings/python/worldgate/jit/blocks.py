"""Neighbours in blocks: several entities share one list of candidates."""

from typing import Any, NamedTuple

import numba
import numpy as np

from .abi import (
    address_of,
    check,
    external,
    local,
    method,
    type_of,
)
from .casts import as_index
from .cell import NeighboursType, raw, slots_at
from .lane_methods import add_column_methods, method_of
from .lanes import WIDTH, load, splat, where
from .neighbours import BORROWED
from .read_only import frozen


class Block(NamedTuple):
    """`count` entities from the row `first` on. Each has a lane."""

    first: int
    count: int  # type: ignore[assignment]
    candidates: Any
    slots: Any
    position: Any
    ghost_position: Any
    squared_radius: float


class Pair(NamedTuple):
    """The offsets from each lane to one candidate."""

    dx: Any
    dy: Any
    dz: Any
    squared_distance: Any
    is_neighbour: Any


BLOCK = type_of("wg_block")
SCRATCH = numba.from_dtype(np.dtype([("lanes", np.float64, WIDTH), ("count", np.intp)]))
_block, _block_count = external("wg_cell_block"), external("wg_cell_block_count")


@method(NeighboursType, "block_count")
def block_count(cell: Any) -> Any:
    scratch = local(SCRATCH)
    check(_block_count(address_of(cell), address_of(scratch) + np.uintp(8 * WIDTH)))
    return scratch.count


@method(NeighboursType, "block")
def block(cell: Any, index: int) -> Block:
    borrowed = cell._borrowed_block(index)
    return Block(
        borrowed.first,
        borrowed.count,
        frozen(borrowed.candidates.copy()),
        borrowed.slots,
        borrowed.position,
        borrowed.ghost_position,
        borrowed.squared_radius,
    )


@method(NeighboursType, BORROWED + "block")
def _borrow_block(cell: Any, index: int) -> Block:
    found, scratch = local(BLOCK), local(SCRATCH)
    check(_block(address_of(cell), as_index(index), address_of(found)))
    for lane in range(WIDTH):
        scratch.lanes[lane] = found.slots[lane]
    axes = found.position
    return Block(
        np.intp(found.first),  # type: ignore[arg-type]
        np.intp(found.count),  # type: ignore[arg-type]
        slots_at(found.candidates.slots, found.candidates.count),
        load(address_of(scratch), np.float64),
        (
            load(axes[0].ctypes.data, np.float64),
            load(axes[1].ctypes.data, np.float64),
            load(axes[2].ctypes.data, np.float64),
        ),
        cell.ghosts.position,
        raw(cell).radius * raw(cell).radius,
    )


def _pair(self: Any, index: int) -> Pair:
    block, slot = self, index
    theirs, own = block.ghost_position, block.position
    dx, dy, dz = (
        theirs[0][slot] - own[0],
        theirs[1][slot] - own[1],
        splat(0, np.float64),
    )
    squared = dx * dx + dy * dy
    if len(theirs) == 3:
        dz = theirs[-1][slot] - own[2]
        squared += dz * dz
    return Pair(
        dx, dy, dz, squared, (squared <= block.squared_radius) & (block.slots != slot)
    )


add_column_methods(Block, np.float64)
method_of(Block, "pair", _pair)
method_of(Pair, "if_neighbour", lambda self, lanes: where(self.is_neighbour, lanes, 0))
