"""A tile of the grid in compiled code. Its arrays are views, in which x runs fastest."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from .._c import Dtype
from ..grid import unwritten
from .abi import (
    TABLE,
    Function,
    address_of,
    at,
    attribute,
    check,
    external,
    reader,
    type_of,
)
from .casts import as_int64
from .cell import WithSchema, add_totals, constant_name, refusing_unknown_names
from .overloads import overload_attribute, overload_method

TILE = type_of("wg_tile")
_random_columns = external("wg_tile_random_columns")


class TileType(WithSchema):
    pass


raw = reader(TILE)


@cache
def _viewer(dtype: Dtype, axes: int, readonly: bool) -> Any:
    """Makes `view(address, shape, strides)`. The first stride is a constant, for vectors."""
    kind = types.Array(numba.from_dtype(dtype), axes, "A", readonly=readonly)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), dtype.itemsize
        strides = cgutils.unpack_tuple(builder, values[2])[1:axes]
        context.populate_array(
            array,
            data=builder.inttoptr(values[0], array.data.type),
            shape=cgutils.unpack_tuple(builder, values[1]),
            strides=[
                cgutils.intp_t(size),
                *(builder.mul(each, each.type(size)) for each in strides),
            ],
            itemsize=size,
            meminfo=None,
        )
        return array._getvalue()

    @intrinsic
    def view(_: Any, place: Any, shape: Any, strides: Any) -> Any:
        return kind(types.uintp, shape, strides), generate

    return view


@numba.njit(inline="always")
def _along_axes(member: Any) -> Any:
    return np.intp(member[0]), np.intp(member[1]), np.intp(member[2])


attribute(TileType, "tick", lambda tile: np.int64(raw(tile).tick))
attribute(TileType, "turn", lambda tile: np.int64(raw(tile).turn))
add_totals(TileType, "wg_tile")


@overload_attribute(TileType, "low")
def _low(tile: Any) -> Function:
    axes = tile.schema.dimensions
    return lambda tile: _along_axes(raw(tile)["low"])[:axes]


@overload_attribute(TileType, "shape")
def _shape(tile: Any) -> Function:
    axes = tile.schema.dimensions
    return lambda tile: _along_axes(raw(tile)["size"])[:axes]


@overload_method(
    TileType,
    "old",
    prefer_literal=True,
    forceinline=True,
)
def _old(tile: Any, layer: Any, dx: Any = 0, dy: Any = 0, dz: Any = 0) -> Function:
    schema = tile.schema
    with refusing_unknown_names():
        number, dtype = schema.layer(constant_name(layer))
    view, size = _viewer(dtype, schema.dimensions, True), dtype.itemsize
    reach, depth = schema.grid_reach, schema.grid_reach * (schema.dimensions - 2)

    def old(tile: Any, layer: str, dx: int = 0, dy: int = 0, dz: int = 0) -> Any:
        x, y, z = as_int64(dx), as_int64(dy), as_int64(dz)
        if not (-reach <= x <= reach and -reach <= y <= reach and -depth <= z <= depth):
            raise IndexError("a step is beyond the grid's reach")
        strides = _along_axes(raw(tile)["strides"])
        offset = (x + y * strides[1] + z * strides[2]) * size
        start = at(raw(tile).old_values, TABLE)[number] + np.uintp(offset)
        return view(start, tile.shape, strides)

    return old


@overload_method(
    TileType,
    "new",
    prefer_literal=True,
    forceinline=True,
)
def _new(tile: Any, layer: Any) -> Function:
    with refusing_unknown_names():
        number, dtype = tile.schema.layer(constant_name(layer))
    view = _viewer(dtype, tile.schema.dimensions, False)
    refusal = unwritten(constant_name(layer))

    def new(tile: Any, layer: str) -> Any:
        start = at(raw(tile).new_values, TABLE)[number]
        if not start:
            raise KeyError(refusal)
        return view(start, tile.shape, _along_axes(raw(tile)["strides"]))

    return new


@overload_method(TileType, "random_columns")
def _columns(tile: Any, draws: Any) -> Function:
    axes = (0, *range(tile.schema.dimensions, 0, -1))

    def random_columns(tile: Any, draws: int) -> Any:
        values = np.empty((as_int64(draws),) + tile.shape[::-1])
        check(_random_columns(address_of(tile), draws, values.ctypes.data))
        return values.transpose(axes)

    return random_columns
