"""The user's values as arrays that the library can read, or a refusal that says why."""

import operator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._c import Array, Dtype


def plain(dtype: DTypeLike, name: str) -> Dtype:
    """A type whose values the library can copy as bytes."""
    found: Dtype = np.dtype(dtype)
    if found.hasobject or not found.base.isnative or not found.itemsize:
        raise TypeError(f"{name} must be plain data of a fixed size, and not {found}")
    return found


def natural(value: Any, name: str) -> int:
    """A count or an iteration."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, and not {value!r}") from None
    if number < 0:
        raise ValueError(f"{name} is {number}, but cannot be negative")
    return number


def is_integer(value: object) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def convert(values: Any, dtype: DTypeLike, name: str) -> Array:
    """Converts, but never changes an integer or a boolean, or cuts a text short."""
    if isinstance(values, np.ndarray | np.generic) and values.dtype == dtype:
        return np.asarray(values)
    wanted: Dtype = np.dtype(dtype)
    try:
        if values is None:
            raise TypeError("None is not a value")
        if wanted.names:
            return _records(values, wanted)
        if is_integer(values) and wanted.kind != "b":
            # NumPy itself refuses a Python integer that does not fit.
            return np.asarray(int(values), wanted)
        if isinstance(values, np.ndarray) and np.can_cast(values.dtype, wanted):
            return values.astype(wanted)
        with np.errstate(invalid="ignore"):
            converted: Array = np.asarray(values, wanted)
        whole = np.asarray(values, wanted.kind) if wanted.kind in "SU" else values
        if wanted.kind in "iubSU" and not (converted == whole).all():
            raise ValueError(f"{wanted} cannot hold every value exactly")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None
    return converted


def _records(values: Any, dtype: Dtype) -> Array:
    """NumPy alone would match members by their order, and cut values to fit."""
    if type(values) is tuple:
        with (
            suppress(TypeError, ValueError, OverflowError, FloatingPointError),
            np.errstate(all="raise"),
        ):
            if (record := np.asarray(values, dtype)).tolist() == values:
                return record
    names = dtype.names or ()
    if isinstance(values, np.ndarray | np.void) and values.dtype.names:
        values = {name: values[name] for name in values.dtype.names}
    elif not isinstance(values, dict):
        first = values
        while isinstance(first, list) and first:
            first = first[0]
        if len(names) > 1 and not isinstance(first, tuple | list | np.void):
            raise TypeError(
                f"a record is a tuple of {', '.join(names)}, and not {first!r}"
            )
        loose = np.asarray(values, [(n, object, dtype[n].shape) for n in names])
        values = {name: loose[name].tolist() for name in names}
    if unknown := values.keys() - set(names):
        raise ValueError(f"there is no member {min(unknown)!r}, only {list(names)}")
    members = {name: convert(values[name], dtype[name].base, name) for name in values}
    shapes = (
        member.shape[: max(member.ndim - dtype[name].ndim, 0)]
        for name, member in members.items()
    )
    records: Array = np.zeros(np.broadcast_shapes(*shapes), dtype)
    for name, member in members.items():
        records[name] = member
    return records


def integers(values: Any, dtype: DTypeLike, name: str) -> Array:
    """One integer or several, side by side. A mask would count as 0s and 1s."""
    given = np.asarray(values)
    if given.size and given.dtype == bool:
        raise TypeError(f"{name} must be integers, and not a mask")
    return convert(values, dtype, name).ravel()


def rows_of(rows: Any, count: int) -> Array:
    """The numbers of some of `count` rows, from numbers or from a mask."""
    given = np.asarray(rows)
    if given.dtype == bool:
        if given.shape != (count,):
            raise ValueError(f"a mask needs shape ({count},), not {given.shape}")
        return given.nonzero()[0].astype(np.uint32)
    chosen = integers(given, np.uint32, "rows")
    if len(chosen) and chosen.max() >= count:
        raise IndexError(f"there is no row {chosen.max()}, only {count} rows")
    return chosen


def count_of(*lengths: int) -> int:
    """How many things some arrays describe, where a single value serves for all."""
    return max((length for length in lengths if length != 1), default=1)


def fill(target: Array, values: Any, name: str) -> None:
    """Writes a value for each element of `target`, or one for all."""
    given = convert(values, target.dtype, name)
    try:
        target[...] = given
    except ValueError:
        raise ValueError(
            f"{name} needs shape {target.shape}, not {given.shape}"
        ) from None


def column(values: Any, dtype: DTypeLike, count: int, name: str) -> Array:
    """`count` values side by side, from that many or from one for all."""
    # Padding is zeroed, since hashes and checkpoints include it.
    result: Array = np.zeros(count, dtype)
    fill(result, values, name)
    return result
