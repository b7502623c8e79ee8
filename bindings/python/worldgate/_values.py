"""The user's values as arrays that the library can read, or a refusal that says why."""

import operator
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._c import Array, Dtype

# From here on, several integers round to the same `float`.
EXACT_FLOATS = 2**53
# NumPy refuses lists that are nested more deeply.
MOST_AXES = 64
_INDEX = np.dtype(np.intp)
# NumPy has no arrays of records without bytes.
_NO_DATA = np.dtype({"names": [], "formats": [], "itemsize": 1})


def plain(dtype: DTypeLike, name: str) -> Dtype:
    """A type whose values the library can copy as bytes."""
    found: Dtype = np.dtype(dtype)
    if found.hasobject or not found.base.isnative or not found.itemsize:
        raise TypeError(f"{name} must be plain data of a fixed size, and not {found}")
    return found


def plain_or_empty(dtype: DTypeLike, name: str) -> Dtype:
    """As `plain`, but [] stands for a record without members."""
    return plain(_NO_DATA if np.dtype(dtype).names == () else dtype, name)


def names_of(names: Iterable[str], what: str) -> tuple[str, ...]:
    """One name, or several in an order that is the same in every process."""
    if isinstance(names, str):
        return (names,)
    if isinstance(names, Iterable) and not isinstance(names, set | frozenset):
        listed = tuple(names)
        if all(isinstance(name, str) for name in listed):
            return listed
    raise TypeError(f"{what} is a list of names, and not {names!r}")


def one_integer(value: Any, name: str) -> int:
    """A row, an id or an agent. A condition would count as 0 or 1."""
    if type(value) is int:
        return value
    refuse_masked(value, name)
    if not isinstance(value, bool | np.bool_):
        with suppress(TypeError):
            return operator.index(value)
    raise TypeError(f"{name} must be an integer, and not {value!r}")


def natural(value: Any, name: str) -> int:
    """A count or an iteration."""
    number = one_integer(value, name)
    if number < 0:
        raise ValueError(f"{name} is {number}, but cannot be negative")
    return number


def is_integer(value: object) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def refuse_masked(values: Any, name: str) -> None:
    """NumPy's conversions drop a mask, and give whatever numbers lie under it."""
    # NumPy loads this module only when it is used.
    masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)
    if masked is None or not isinstance(values, (masked, list, tuple)):
        return
    level = values if isinstance(values, (list, tuple)) else [values]
    for _ in range(MOST_AXES):
        if (kinds := set(map(type, level))) <= {int, float}:
            return
        if any(issubclass(kind, masked) for kind in kinds):
            masks = (np.ma.getmask(each) for each in level)
            if any(map(any, (np.asarray(mask).tobytes() for mask in masks))):
                raise ValueError(
                    f"{name}: some values are masked. Leave them out, or use filled()"
                )
        level = [*chain.from_iterable(v for v in level if isinstance(v, (list, tuple)))]


def _refuse_vague_ids(values: Any, ids: Array) -> None:
    """A float that is too large for its precision may have been another integer."""
    given = np.asarray(values).dtype
    if given.kind in "fO":
        precision = np.finfo(given if given.kind == "f" else float).nmant + 1
        # A list of integers of several types also counts as floats, but is exact.
        large = ids > np.uint64(min(2**precision, 2**64) - 1)
        for value in np.asarray(values, object)[large] if large.any() else ():
            if isinstance(value, float | np.floating):
                raise TypeError(
                    f"the float {value!r} stands for several integers: "
                    "keep ids and agents as uint64"
                )


def convert(values: Any, dtype: DTypeLike, name: str) -> Array:
    """Converts, but never changes an integer or a boolean, or cuts a text short."""
    if type(values) is np.ndarray and values.dtype == dtype:
        return values
    if type(values) is bool and np.dtype(dtype).kind in "biuf":
        return np.asarray(values, dtype)
    refuse_masked(values, name)
    if isinstance(values, (np.ndarray, np.generic)) and values.dtype == dtype:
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
        if type(values) is float and wanted == np.float64:
            return np.asarray(values)
        if isinstance(values, np.ndarray) and np.can_cast(values.dtype, wanted):
            return np.asarray(values, wanted)
        with np.errstate(invalid="ignore"):
            converted: Array = np.asarray(values, wanted)
        whole = np.asarray(values, wanted.kind) if wanted.kind in "SU" else values
        if wanted.kind in "iubSU" and not (converted == whole).all():
            raise ValueError(f"{wanted} cannot hold every value exactly")
        if wanted == np.uint64:
            _refuse_vague_ids(values, converted)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None
    return converted


def _may_be_vague(value: object) -> bool:
    if isinstance(value, float):
        return value >= EXACT_FLOATS
    return isinstance(value, (np.floating, tuple))


def _records(values: Any, dtype: Dtype) -> Array:
    """NumPy alone would match members by their order, and cut values to fit."""
    if type(values) is tuple and not any(map(_may_be_vague, values)):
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


def flat(values: Array) -> Array:
    """The values side by side, at an address that suits their type."""
    values = values.ravel()
    # A member of a single packed record counts as contiguous, wherever it lies.
    return values if values.flags.aligned else values.copy()


def integers(values: Any, dtype: DTypeLike, name: str) -> Array:
    """One integer or several, side by side. A mask would count as 0s and 1s."""
    if type(values) is np.ndarray and values.dtype == dtype:
        return flat(values)
    given = np.asarray(values)
    if given.size and given.dtype == bool:
        raise TypeError(f"{name} must be integers, and not a mask")
    return flat(convert(values, dtype, name))


def rows_of(rows: Any, count: int) -> Array:
    """The numbers of some of `count` rows, from numbers or from a mask."""
    if type(rows) is np.ndarray and rows.ndim == 1 and rows.dtype == _INDEX:
        # NumPy's own indices need only their range checked. A negative one is huge here.
        unsigned = rows.view(np.uintp)
        if not len(rows) or unsigned[unsigned.argmax()] < count:
            return rows.astype(np.uint32)
    refuse_masked(rows, "rows")
    given = np.asarray(rows)
    if given.dtype == bool:
        if given.shape != (count,):
            raise ValueError(f"a mask needs shape ({count},), not {given.shape}")
        return given.nonzero()[0].astype(np.uint32)
    chosen = integers(given, np.uint32, "rows")
    if len(chosen) and chosen.max() >= count:
        raise IndexError(f"there is no row {chosen.max()}, only {count} rows")
    return chosen


def objects_of(values: Any, count: int, name: str) -> Sequence[Any]:
    """One object for each of `count` entities. None stands for None in all."""
    if values is None:
        return [None] * count
    is_listed = hasattr(values, "__array__") or isinstance(values, list | tuple | range)
    if not is_listed or getattr(values, "ndim", 1) == 0 or len(values) != count:
        raise ValueError(f"{name} needs a list of {count} objects, one for each entity")
    objects = [*values]
    changeable = [id(each) for each in objects if type(each).__hash__ is None]
    if len(set(changeable)) < len(changeable):
        raise ValueError(
            f"{name} gives several entities the same object, and ranks or a checkpoint "
            "would part them: give each a copy"
        )
    return objects


def count_of(*lengths: int) -> int:
    """How many things some arrays describe, where a single value serves for all."""
    return max((length for length in lengths if length != 1), default=1)


def _members_of(records: Any) -> Collection[str]:
    """The members that some records name. A tuple names none."""
    if isinstance(records, np.ndarray | np.void):
        return records.dtype.names or ()
    return records if isinstance(records, dict) else ()


def is_partial(records: Any, dtype: Dtype) -> bool:
    """Whether they name only some of the members of `dtype`."""
    given, names = _members_of(records), dtype.base.names or ()
    return bool(given) and any(
        name not in given or is_partial(records[name], dtype.base[name])
        for name in names
    )


def fill(target: Array, values: Any, name: str) -> None:
    """Writes a value for each element of `target`, or one for all.

    A member that the values leave out stays as it is.
    """
    given = convert(values, target.dtype, name)
    if target.dtype.names and is_partial(values, target.dtype):
        # The members may be views of one another, and a refusal must change nothing.
        changed = target.copy()
        for member in _members_of(values):
            fill(changed[member], values[member], f"{name}: {member}")
        for member in _members_of(values):
            target[member] = changed[member]
        return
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


def side_by_side(*ends: tuple[Array, bool]) -> list[Array]:
    """The two ends of some links. One that is marked as single serves for all."""
    lengths = {len(values) for values, is_single in ends if not is_single}
    if len(lengths) > 1:
        raise ValueError(f"links need as many partners as entities: {sorted(lengths)}")
    count = lengths.pop() if lengths else 1
    return [values.repeat(count) if is_single else values for values, is_single in ends]
