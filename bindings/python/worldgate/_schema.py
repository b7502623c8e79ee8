"""What a space's entities and messages are made of."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._c import Array, Dtype, ffi, lib, pointer
from ._values import column, convert, plain


class Field(NamedTuple):
    name: str
    dtype: Dtype
    shared: bool

    def scalars(self) -> tuple[int, int]:
        """Its `wg_scalar` and their count. Any other type is stored as bytes."""
        base = self.dtype.base
        scalar = getattr(lib, f"WG_{base.kind.upper()}{8 * base.itemsize}", None)
        if scalar is None or base.kind not in "iuf":
            return lib.WG_U8, self.dtype.itemsize
        return scalar, self.dtype.itemsize // base.itemsize


class Values(NamedTuple):
    """The `positions` and `fields` arguments of the C functions, and their memory."""

    positions: Any
    fields: Any
    arrays: list[Array]


@dataclass(frozen=True)
class Schema:
    dimensions: int
    fields: tuple[Field, ...]
    message: Dtype | None

    @staticmethod
    def declare(
        fields: Mapping[str, DTypeLike], shared: Collection[str]
    ) -> tuple[Field, ...]:
        shared = [shared] if isinstance(shared, str) else shared
        if unknown := set(shared) - set(fields):
            raise ValueError(f"{min(unknown)!r} is shared, but is not among the fields")
        return tuple(
            Field(name, plain(dtype, f"field {name!r}"), name in shared)
            for name, dtype in fields.items()
        )

    def __repr__(self) -> str:
        """Numba names a cell's type by it, in every error."""
        fields = (f"{'shared ' * f.shared}{f.name}: {f.dtype}" for f in self.fields)
        return f"{self.dimensions}D, {', '.join(fields)}; message: {self.message}"

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {field.name: number for number, field in enumerate(self.fields)}

    def number(self, name: str, of_ghosts: bool = False) -> int:
        if name not in self.numbers:
            raise KeyError(f"there is no field {name!r}, only {list(self.numbers)}")
        if of_ghosts and not self.fields[self.numbers[name]].shared:
            raise KeyError(f"ghosts lack the field {name!r}, because it is not shared")
        return self.numbers[name]

    def points(self, positions: ArrayLike, name: str = "positions") -> Array:
        """One row for each entity."""
        points = np.atleast_2d(convert(positions, np.float64, name))
        if points.size and points.shape[1:] != (self.dimensions,):
            raise ValueError(
                f"{name} must have shape (n, {self.dimensions}), not {points.shape}"
            )
        return points if points.size else np.empty((0, self.dimensions))

    def values(
        self, count: int, positions: ArrayLike | None, fields: Mapping[str, ArrayLike]
    ) -> Values:
        arrays, table, points = [], ffi.new("void*[]", len(self.fields)), ffi.NULL
        if positions is not None:
            point = np.dtype((np.float64, self.dimensions))
            arrays.append(column(self.points(positions), point, count, "positions"))
            points = pointer(arrays[-1])
        for name, given in fields.items():
            number = self.number(name)
            arrays.append(column(given, self.fields[number].dtype, count, name))
            table[number] = pointer(arrays[-1])
        return Values(points, table, arrays)
