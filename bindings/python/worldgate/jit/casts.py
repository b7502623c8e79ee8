"""Casts that refuse to change an integer, as the package does in Python."""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

Limits = tuple[int, int]


def _limits(kind: Any) -> Limits:
    return (0, 1) if kind == types.boolean else (kind.minval, kind.maxval)


def _integer_fits(builder: Any, value: Any, source: Any, limits: Limits) -> Any:
    compare = builder.icmp_signed if source.signed else builder.icmp_unsigned
    low, high = max(limits[0], source.minval), min(limits[1], source.maxval)
    return builder.and_(
        compare(">=", value, value.type(low)), compare("<=", value, value.type(high))
    )


def _float_fits(
    context: Any, builder: Any, value: Any, source: Any, wanted: Any
) -> Any:
    low, high = _limits(wanted)
    if wanted == types.uint64:
        # It is the type of ids, and a larger float stands for several of them.
        high = 2 ** (np.finfo(str(source)).nmant + 1) - 1
    in_range = builder.and_(
        builder.fcmp_ordered(">=", value, value.type(low)),
        builder.fcmp_ordered("<", value, value.type(high + 1)),
    )
    # The cast of a float that is out of range has no defined result.
    safe = builder.select(in_range, value, value.type(0))
    whole = context.cast(builder, safe, source, wanted)
    return builder.fcmp_ordered(
        "==", context.cast(builder, whole, wanted, source), value
    )


def cast(context: Any, builder: Any, value: Any, source: Any, wanted: Any) -> Any:
    """Generates a cast that raises ValueError if an integer or a boolean cannot hold `value`."""
    if (
        isinstance(wanted, types.UniTuple)
        and isinstance(source, types.BaseTuple)
        and len(source) == len(wanted)
    ):
        parts = zip(cgutils.unpack_tuple(builder, value, len(source)), source)
        return context.make_tuple(
            builder, wanted, [cast(context, builder, *p, wanted.dtype) for p in parts]
        )
    if isinstance(wanted, types.Integer | types.Boolean):
        plain = _plain(source)
        value, source = context.cast(builder, value, source, plain), plain
        fits = cgutils.true_bit
        if isinstance(source, types.Integer):
            fits = _integer_fits(builder, value, source, _limits(wanted))
        elif isinstance(source, types.Float):
            fits = _float_fits(context, builder, value, source, wanted)
        with cgutils.if_unlikely(builder, builder.not_(fits)):
            message = f"{wanted} cannot hold a value of type {source} exactly"
            context.call_conv.return_user_exc(builder, ValueError, (message,))
    return context.cast(builder, value, source, wanted)


def _plain(kind: Any) -> Any:
    kind = types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)
    return kind.dtype if isinstance(kind, types.IntEnumMember) else kind


def refuse_condition(kind: Any) -> None:
    """A condition would count as 0 or 1, where NumPy takes it for a mask."""
    if isinstance(_plain(kind), types.Boolean):
        raise numba.TypingError(
            "a row, an id, an agent or a time is an integer, and not a condition"
        )


def exact(wanted: Any, checks_integers: bool = True) -> Any:
    """Makes a conversion to an integer type, which refuses a value that would change."""

    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if checks_integers or isinstance(_plain(value), types.Float):
                return cast(context, builder, values[0], value, wanted)
            return context.cast(builder, values[0], value, wanted)

        refuse_condition(value)
        if isinstance(_plain(value), types.Number):
            return wanted(value), generate

    return convert


as_uint32, as_uint64, as_int64 = map(exact, (types.uint32, types.uint64, types.int64))
# It is for rows and the like. A negative one becomes huge, and is refused as out of range.
as_index = exact(types.uint64, checks_integers=False)
