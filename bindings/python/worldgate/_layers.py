"""The host's access to the layers of a space's grid."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._c import Array, ffi, lib, pointer
from ._runtime import Runtime
from ._schema import Schema
from ._values import convert
from .errors import read
from .grid import Count, Grid, array_of_sites


class Layers:
    """The methods of a `CellSpace` that have to do with its grid."""

    __slots__ = ()

    _grid: Grid | None
    _runtime: Runtime
    _schema: Schema

    def layer(self, name: str) -> Array:
        """Gives the layer's own array as `[x, y]` or `[x, y, z]`, to use between ticks.

        On ranks it has only the sites of `own_sites`. That of a `Count` is read-only.
        """
        number, dtype = self._schema.layer(name)
        view = read("wg_layer_view", lib.wg_space_layer, self._handle, number)
        axes = self._schema.dimensions
        shape, strides = [*view.size][:axes], [*view.strides][:axes]
        if 0 in shape:
            return np.empty(shape, dtype)
        sites = array_of_sites(view.values, shape, strides, dtype)
        share = read("wg_payload", lib.wg_space_share_layer, self._handle, number)
        weakref.finalize(sites.base, share.destroy, share.object).atexit = False
        sites.setflags(write=not isinstance(self._declared.layers[name], Count))
        return sites

    @property
    def own_sites(self) -> tuple[slice, ...]:
        """Gives the sites of this rank, as an index into an array of all sites."""
        view = read("wg_layer_view", lib.wg_space_layer, self._handle, 0)
        axes = range(self._schema.dimensions)
        return tuple(slice(view.low[a], view.low[a] + view.size[a]) for a in axes)

    def set_layer(self, name: str, values: ArrayLike) -> None:
        """Takes this rank's sites from a value for each site, or from one for all."""
        sites, shape = self.layer(name), tuple(self._declared.shape)
        if not sites.flags.writeable:
            raise ValueError(f"layer {name!r} counts entities, and cannot be written")
        given = convert(values, sites.dtype, name)
        if given.shape not in ((), shape):
            raise ValueError(f"{name} needs shape {shape}, not {given.shape}")
        sites[...] = given[self.own_sites] if given.ndim else given

    def gather_layer(self, name: str) -> Array | None:
        """Gives a copy of the whole layer on rank 0, and None on the others.

        All ranks must call it.
        """
        number, dtype = self._schema.layer(name)
        sites, place, size = None, ffi.NULL, 0
        if self.rank == 0:
            sites = np.empty(self._declared.shape, dtype, order="F")
            place, size = pointer(sites.T), sites.nbytes
        self._runtime.check(
            lib.wg_space_gather_layer(self._handle, number, place, size)
        )
        return sites

    @property
    def _declared(self) -> Grid:
        assert self._grid, "only a space with a grid has layers"
        return self._grid

    @property
    def rank(self) -> int:
        raise NotImplementedError

    @property
    def _handle(self) -> Any:
        raise NotImplementedError
