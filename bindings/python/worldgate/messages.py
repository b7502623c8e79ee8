"""Messages between entities."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, Dtype, borrow, column, ffi, layout, lib, pointer


class Ball(NamedTuple):
    """Addresses everything at most `radius` from `centre`."""

    centre: Sequence[float]
    radius: float


class Box(NamedTuple):
    """Addresses everything from `low` up to but not including `high`."""

    low: Sequence[float]
    high: Sequence[float]


class Messages(NamedTuple):
    """A cell's messages: by row, then the host's, then by source and sequence."""

    rows: NDArray[np.uint32]
    sources: NDArray[np.uint64]
    from_host: NDArray[np.bool_]
    contents: Array


# A region, or the ids of the receivers.
Address = Ball | Box | ArrayLike


def declared(dtype: Dtype | None) -> Dtype:
    if dtype is None:
        raise TypeError("messages need a type: pass message=DTYPE to the constructor")
    return dtype


def each_value(values: Any, dtype: Dtype, count: int, name: str) -> Iterator[Any]:
    """A pointer to each of `count` values, valid until the iterator ends."""
    array = column(values, dtype, count, name)
    start = ffi.cast("char*", pointer(array))
    for index in range(count):
        yield start + index * dtype.itemsize


def outgoing(
    to: Address, contents: Any, dtype: Dtype | None, count: int
) -> Iterator[tuple[Any, Any, int]]:
    """The address, data and size of each of `count` messages."""
    dtype, address = declared(dtype), ffi.new("wg_address*")
    ids = [0] * count
    if isinstance(to, Ball):
        address.kind, address.point, address.radius = (
            lib.WG_TO_BALL,
            [*to.centre],
            to.radius,
        )
    elif isinstance(to, Box):
        address.kind, address.point, address.corner = (
            lib.WG_TO_BOX,
            [*to.low],
            [*to.high],
        )
    else:
        address.kind = lib.WG_TO_ENTITY
        ids = column(to, np.dtype(np.uint64), count, "to").tolist()
    for address.id, data in zip(ids, each_value(contents, dtype, count, "contents")):
        yield address, data, dtype.itemsize


def incoming(cell: Any, dtype: Dtype | None) -> Messages:
    dtype, count = declared(dtype), cell.message_count
    heads = borrow(cell.messages, count, layout("wg_message"))
    contents = bytearray().join(
        ffi.buffer(m.data, m.size) for m in cell.messages[0:count]
    )
    if np.any(heads["size"] != dtype.itemsize):
        raise TypeError(f"a message does not have the size of {dtype}")
    return Messages(
        heads["row"].copy(),
        heads["source"].copy(),
        heads["from_host"] != 0,
        np.frombuffer(contents, dtype),
    )
