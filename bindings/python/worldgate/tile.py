"""What a grid pass is given."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._c import Array, Dtype, ffi, lib, pointer
from ._schema import Schema
from ._values import natural, one_integer
from .errors import WrongState, check
from .grid import array_of_sites, unwritten
from .totals import Total, add_to_total, read_total

_STEP = "a step"


@lru_cache(1024)
def _shifted_part(
    shape: tuple[int, ...], reach: int, steps: tuple[int, ...]
) -> tuple[slice, ...]:
    """The index of a tile's sites, moved by `steps`, in an array that has their halo."""
    if max(map(abs, steps)) > reach or any(steps[len(shape) :]):
        raise IndexError(f"the step {[*steps]} is beyond the grid's reach of {reach}")
    return tuple(slice(reach + a, reach + a + sites) for a, sites in zip(steps, shape))


class Tile:
    """Holds some sites for a grid pass. Its arrays are `[x, y]` or `[x, y, z]`.

    How the grid is cut into tiles follows the threads and ranks, so a site's new value
    must not depend on its tile.
    """

    __slots__ = ("_new", "_old", "_open_tile", "_schema", "_shape", "_strides")

    def __init__(self, tile: Any, schema: Schema) -> None:
        self._open_tile, self._schema = tile, schema
        axes = schema.dimensions
        self._shape: tuple[int, ...] = tuple(tile.size)[:axes]
        self._strides: tuple[int, ...] = tuple(tile.strides)[:axes]
        # These are copies by layer, so that an array that the user keeps stays valid.
        self._old: dict[str, Array] = {}
        self._new: dict[str, Array] = {}

    @property
    def tick(self) -> int:
        """Gives the number of this tick, from 0."""
        return int(self._tile.tick)

    @property
    def turn(self) -> int:
        """Gives how many turns the pass's innermost group has had before this one."""
        return int(self._tile.turn)

    @property
    def low(self) -> tuple[int, ...]:
        """Gives the place in the grid of its site `[0, 0]`."""
        return tuple(self._tile.low)[: self._schema.dimensions]

    @property
    def shape(self) -> tuple[int, ...]:
        """Gives the number of its sites along each axis."""
        return self._shape

    def old(self, layer: str, dx: int = 0, dy: int = 0, dz: int = 0) -> Array:
        """Gives for each site the value before this pass of the site that far from it."""
        reach, tile = self._schema.grid_reach, self._tile
        steps = (one_integer(dx, _STEP), one_integer(dy, _STEP), one_integer(dz, _STEP))
        part = _shifted_part(self._shape, reach, steps)
        if layer not in self._old:
            number, dtype = self._schema.layer(layer)
            old = self._view(tile.old_values[number], dtype, reach).copy("F")
            old.setflags(write=False)
            self._old[layer] = old
        return self._old[layer][part]

    def new(self, layer: str) -> Array:
        """Gives a layer that the pass writes. It begins with the old values."""
        tile = self._tile
        if layer not in self._new:
            number, dtype = self._schema.layer(layer)
            if not tile.new_values[number]:
                raise KeyError(unwritten(layer))
            self._new[layer] = self._view(tile.new_values[number], dtype).copy("F")
        return self._new[layer]

    def random_columns(self, draws: int) -> Array:
        """Gives uniform numbers as `[draw, x, y]`. Asking again gives the same numbers."""
        values = np.empty((natural(draws, "draws"), *self.shape[::-1]))
        check(lib.wg_tile_random_columns(self._tile, draws, pointer(values)))
        return values.transpose(0, *range(values.ndim - 1, 0, -1))

    def add_to_total(self, total: int | str, values: ArrayLike) -> None:
        """Adds values to one of this tick's totals, exactly."""
        number = self._schema.total_number(total)
        add_to_total(lib.wg_tile_add_to_total, self._tile, number, values)

    def total(self, total: int | str) -> Total:
        """Gives what this tick's passes have added so far, each in its latest run."""
        number = self._schema.total_number(total)
        return read_total(lib.wg_tile_total, self._tile, number)

    def last_total(self, total: int | str) -> Total:
        """Gives all that the tick before has added."""
        number = self._schema.total_number(total)
        return read_total(lib.wg_tile_last_total, self._tile, number)

    @property
    def _tile(self) -> Any:
        if self._open_tile is None:
            raise WrongState("a Tile can be used only during its pass")
        return self._open_tile

    def _view(self, start: Any, dtype: Dtype, halo: int = 0) -> Array:
        shape, strides = [sites + 2 * halo for sites in self._shape], self._strides
        first = ffi.cast("char*", start) - halo * sum(strides) * dtype.itemsize
        return array_of_sites(first, shape, strides, dtype)

    def _end(self) -> None:
        """Ends the call, and gives the grid its new values."""
        for layer, values in self._new.items():
            number, dtype = self._schema.layer(layer)
            self._view(self._tile.new_values[number], dtype)[...] = values
            values.setflags(write=False)
        self._open_tile = None
