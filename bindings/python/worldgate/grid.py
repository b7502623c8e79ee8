"""The declaration of a space's grid, and its layers as arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._c import Array, Dtype, c_text, ffi, lib
from ._types import is_number, scalar_code
from ._values import natural


class Layer:
    """Declares one number for each site of a grid, which is 0 at first.

    Beyond a wall it has the value `beyond`, or with "nearest" that of the nearest site.
    With `lists_empty_sites`, entities can draw one of the sites where it is 0.
    """

    __slots__ = ("_beyond", "_dtype", "_lists_empty_sites")

    def __init__(
        self,
        dtype: DTypeLike,
        *,
        beyond: float | Literal["nearest"] = 0,
        lists_empty_sites: bool = False,
    ) -> None:
        self._dtype: Dtype = np.dtype(dtype)
        if not (is_number(self._dtype) and self._dtype.isnative):
            raise TypeError(
                f"a layer holds integers or floats, such as uint8, and not {self._dtype}"
            )
        if isinstance(beyond, str) and beyond != "nearest":
            raise ValueError(f'beyond is a number or "nearest", and not {beyond!r}')
        self._beyond, self._lists_empty_sites = beyond, lists_empty_sites

    @property
    def dtype(self) -> Dtype:
        """Gives the NumPy type of its numbers."""
        return self._dtype

    def _describe(self, mask_of: Callable[[Sequence[str]], int]) -> dict[str, Any]:
        """The members of its `wg_layer`, but for the name."""
        is_nearest = self._beyond == "nearest"
        flags = lib.WG_LAYER_NEAREST_BEYOND if is_nearest else 0
        flags |= lib.WG_LAYER_LISTS_EMPTY_SITES if self._lists_empty_sites else 0
        beyond = 0 if is_nearest else self._beyond
        return {"scalar": scalar_code(self._dtype), "flags": flags, "beyond": beyond}


class Count(Layer):
    """Declares a layer that counts the entities of these kinds, or else of all kinds.

    The library counts them whenever there are fresh neighbours.
    """

    __slots__ = ("_kinds",)

    def __init__(
        self, *kinds: str, dtype: DTypeLike = np.uint16, lists_empty_sites: bool = False
    ) -> None:
        super().__init__(dtype, lists_empty_sites=lists_empty_sites)
        self._kinds = kinds

    def _describe(self, mask_of: Callable[[Sequence[str]], int]) -> dict[str, Any]:
        return super()._describe(mask_of) | {"counted_kinds": mask_of(self._kinds)}


@dataclass(frozen=True)
class Grid:
    """Declares a lattice of sites, on which layers of numbers lie."""

    shape: Sequence[int]
    """It has this many sites along each of its 2 or 3 axes."""
    layers: Mapping[str, DTypeLike | Layer]
    """This maps each layer's name to a NumPy type, a `Layer` or a `Count`."""
    spacing: float = 1
    """Each site has sides of this length."""
    origin: ArrayLike = 0
    """This is its lowest corner."""
    reach: int = 1
    """An entity or a site may read this many sites away from its own."""

    def __post_init__(self) -> None:
        if np.ndim(self.shape) != 1 or len(self.shape) not in (2, 3):
            raise ValueError(f"a grid has 2 or 3 axes, and not shape {self.shape!r}")
        if np.shape(self.origin) not in ((), (len(self.shape),)):
            raise ValueError(f"origin needs {len(self.shape)} values: {self.origin!r}")
        if not isinstance(self.layers, Mapping):
            raise TypeError(f"layers maps names to types, and is not {self.layers!r}")
        if natural(self.reach, "reach") == 0:
            raise ValueError("the reach of a grid must be at least 1")

    def centres(self) -> NDArray[np.float64]:
        """Gives the centre of every site as `[site, axis]`, with x running fastest.

        `rng.choice(grid.centres(), count, replace=False)` draws homes that all differ.
        """
        sites = np.indices(self.shape).reshape(len(self.shape), -1, order="F").T
        return np.asarray(self.origin, np.float64) + (sites + 0.5) * self.spacing


def layers_of(grid: Grid) -> dict[str, Layer]:
    return {
        name: given if isinstance(given, Layer) else Layer(given)
        for name, given in grid.layers.items()
    }


def describe_grid(
    grid: Grid, mask_of: Callable[[Sequence[str]], int], kept: list[object]
) -> Any:
    """Its `wg_grid`. What that points to is added to `kept`."""
    layers = [
        {"name": c_text(name), **layer._describe(mask_of)}
        for name, layer in layers_of(grid).items()
    ]
    members = {
        "sites": [natural(sites, "a grid's shape") for sites in grid.shape],
        "spacing": grid.spacing,
        "origin": np.full(len(grid.shape), grid.origin, float).tolist(),
        "reach": grid.reach,
        "layers": ffi.new("wg_layer[]", layers),
        "layer_count": len(layers),
    }
    kept += layers, members
    return ffi.new("wg_grid*", members)


def array_of_sites(
    start: Any, shape: Sequence[int], strides: Sequence[int], dtype: Dtype
) -> Array:
    """A view of the library's memory as `[x, y]` or `[x, y, z]`. Its base is a buffer."""
    steps = [stride * dtype.itemsize for stride in strides]
    last = sum((sites - 1) * step for sites, step in zip(shape, steps))
    memory = ffi.buffer(start, last + dtype.itemsize)
    return np.ndarray(shape, dtype, memory, 0, steps)


def unwritten(layer: str) -> str:
    return f"the pass does not write layer {layer!r}: name it in the GridPass"
