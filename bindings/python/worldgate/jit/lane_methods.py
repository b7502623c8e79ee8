"""What blocks and bundles share: moving values between columns and lanes."""

from functools import wraps
from typing import Any

import numba
import numpy as np
from numba.core import types

from .abi import Function, address_of, local
from .lanes import LANES_OF, load, splat, store
from .overloads import overload_method

# For each name, the named tuples that have such a method.
_METHODS: dict[str, dict[type, Function]] = {}


def method_of(kind: type, name: str, body: Function) -> None:
    """All bodies of one name must have the same parameters, since Numba takes only one overload."""

    @wraps(body)
    def choose(*arguments: Any) -> Any:
        return _METHODS[name].get(arguments[0].instance_class)

    if name not in _METHODS:
        overload_method(types.BaseNamedTuple, name, forceinline=True)(choose)
    _METHODS.setdefault(name, {})[kind] = body


def scratch_for(real: Any) -> Any:
    """A record with room for the lanes of a NumPy type."""
    width = LANES_OF[numba.from_dtype(real)].width
    return numba.from_dtype(np.dtype([("lanes", real, width)]))


def add_column_methods(kind: type, real: Any) -> None:
    """Gives `zero`, `load` and `store` to a named tuple with `first` and `count`."""
    lanes_type, room = LANES_OF[numba.from_dtype(real)], scratch_for(real)
    width, zero = lanes_type.width, real(0)

    def load_column(self: Any, column: Any) -> Any:
        if len(column) < self.first + self.count:
            raise IndexError("the column is shorter than the cell")
        scratch = local(room)
        if self.count == width:
            for lane in range(width):
                scratch.lanes[lane] = column[np.uintp(self.first + lane)]
        else:
            for lane in range(width):
                row = self.first + min(lane, self.count - 1)
                scratch.lanes[lane] = column[np.uintp(row)]
        return load(address_of(scratch), real)

    def store_column(self: Any, column: Any, lanes: Any) -> None:
        if len(column) < self.first + self.count:
            raise IndexError("the column is shorter than the cell")
        scratch = local(room)
        # Subtracting 0 changes no value, and refuses lanes of the other type.
        store(address_of(scratch), lanes - splat(zero, real))
        if self.count == width:
            for lane in range(width):
                column[np.uintp(self.first + lane)] = scratch.lanes[lane]
        else:
            for lane in range(self.count):
                column[np.uintp(self.first + lane)] = scratch.lanes[lane]

    method_of(kind, "zero", lambda self: splat(zero, real))
    method_of(kind, "load", load_column)
    method_of(kind, "store", store_column)
