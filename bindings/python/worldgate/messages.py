"""Messages between entities."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, Dtype, borrow, gather, layout, lib, pointer
from ._schema import Schema
from ._values import column, count_of, fill, integers


class Ball(NamedTuple):
    """Addresses everything at most `radius` from `centre`. Arrays make several balls."""

    centre: ArrayLike
    """This is one point, or an array with one row for each ball."""
    radius: ArrayLike
    """This is one distance, or one for each ball."""


class Box(NamedTuple):
    """Addresses everything from `low` up to but not including `high`, as `Ball` does."""

    low: ArrayLike
    """This is the lowest corner, which is inside."""
    high: ArrayLike
    """This is the highest corner, which is outside."""


class Messages(NamedTuple):
    """Lists a cell's messages: by row, then the host's, then by source and sequence."""

    rows: NDArray[np.uint32]
    """These rows receive them."""
    sources: NDArray[np.uint64]
    """These are the ids of the senders."""
    from_host: NDArray[np.bool_]
    """It is true where the host is the sender."""
    contents: Array
    """Each has the type that the space declares as `message`."""


# A region, or the ids of the receivers.
Address = Ball | Box | ArrayLike


def declared(dtype: Dtype | None) -> Dtype:
    if dtype is None:
        raise TypeError("messages need a type: pass message=DTYPE to the constructor")
    return dtype


def addresses_of(schema: Schema, to: Address, count: int | None = None) -> Array:
    """An array of `wg_address`. By default `to` sets the count."""
    if isinstance(to, Ball):
        kind, radius = lib.WG_TO_BALL, np.atleast_1d(to.radius)
        parts = {"point": schema.points(to.centre, "centre"), "radius": radius}
    elif isinstance(to, Box):
        kind, high = lib.WG_TO_BOX, schema.points(to.high, "high")
        parts = {"point": schema.points(to.low, "low"), "corner": high}
    else:
        kind, parts = lib.WG_TO_ENTITY, {"id": integers(to, np.uint64, "to")}
    if count is None:
        count = count_of(*map(len, parts.values()))
    addresses = np.zeros(count, layout("wg_address"))
    addresses["kind"] = kind
    for name, part in parts.items():
        member = addresses[name]
        fill(member[:, : schema.dimensions] if member.ndim > 1 else member, part, "to")
    return addresses


def outgoing(
    schema: Schema, to: Address, contents: Any, count: int | None = None
) -> tuple[int, Any, Any, int]:
    """The count, addresses, data and size of messages. By default `to` sets the count."""
    dtype, addresses = declared(schema.message), addresses_of(schema, to, count)
    data = column(contents, dtype, len(addresses), "contents")
    return len(addresses), pointer(addresses), pointer(data), dtype.itemsize


def incoming(cell: Any, dtype: Dtype | None) -> Messages:
    dtype = declared(dtype)
    heads = borrow(cell.messages, cell.message_count, layout("wg_message"))
    if (heads["size"] != dtype.itemsize).any():
        raise TypeError(f"a message does not have the size of {dtype}")
    return Messages(
        heads["row"].copy(),
        heads["source"].copy(),
        heads["from_host"] != 0,
        gather(heads["data"], dtype),
    )
