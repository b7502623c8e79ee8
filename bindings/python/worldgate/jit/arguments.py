"""The `args` of a compiled callback, on their way through the `user` pointer.

That points to a word for `wg_step_in_turn`, then the Python function that fails the
World, and then the arguments, laid out as Numba's value of their tuple.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from .._c import Dtype, address, ffi
from .abi import Handle

FAIL_AT, ARGUMENTS_AT = 8, 16
PLAIN = types.Array, types.Number, types.Boolean, types.Record, Handle
_NO_ARGS = types.Tuple(())


def _is_plain(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind.types))
    return isinstance(kind, PLAIN) and getattr(kind, "dtype", None) != types.pyobject


def type_of_args(value: object, name: str = "args") -> Any:
    """Numba's type for it. An error names the innermost part that has none."""
    if type(value) is tuple and not value:
        return _NO_ARGS
    with suppress(ValueError, numba.NumbaError):
        if _is_plain(kind := numba.typeof(value)):
            return kind
    for number, part in enumerate(value if isinstance(value, tuple) else ()):
        type_of_args(part, f"{name}[{number}]")
    raise TypeError(
        f"{name} has type {type(value).__name__}, but the args of a compiled callback "
        "must be arrays, numbers, NumPy records, locks, gates, agent types, or tuples "
        "of them. Give named values as a namedtuple or a record"
    )


@cache
def _layout(kind: Any) -> Dtype:
    """The NumPy type that is laid out as Numba's values of `kind` are."""
    if isinstance(kind, types.BaseTuple):
        return np.dtype([("", _layout(part)) for part in kind], align=True)
    if isinstance(kind, types.Array):
        return np.dtype((np.intp, 5 + 2 * kind.ndim))
    is_number = isinstance(kind, types.Number | types.Boolean)
    return np.dtype(as_dtype(kind) if is_number else np.uintp)


def _members(value: Any, kind: Any) -> Any:
    """An array or a record is stored as a pointer, so writes reach the user's own."""
    if isinstance(kind, types.BaseTuple):
        return tuple(map(_members, value, kind))
    if isinstance(kind, types.Array):
        # The first two words would be its owners.
        sizes = value.size, value.itemsize
        return (0, 0, *sizes, value.ctypes.data, *value.shape, *value.strides)
    if isinstance(kind, types.Record):
        return address(ffi.from_buffer(value))
    return value._address if isinstance(kind, Handle) else value


def pack(
    fail: Callable[[BaseException], int], args: tuple[object, ...], kind: Any
) -> Any:
    """The `user` pointer. The caller keeps `fail` and `args` alive."""
    values = np.array(_members(args, kind), _layout(kind)).tobytes() if args else b""
    user = ffi.new("char[]", bytes(ARGUMENTS_AT) + values)
    ffi.cast("uintptr_t*", user + FAIL_AT)[0] = id(fail)
    return user


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Python keeps the arrays alive, so workers need not contend for their counts."""
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)))
        return context.make_tuple(
            builder, kind, [_borrowed(context, builder, *p) for p in parts]
        )
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
        return array._getvalue()
    return value


@intrinsic
def load(_: Any, user: Any, kind: Any) -> Any:
    """The arguments that `pack` has stored."""
    args = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = context.get_value_type(args)
        assert context.get_abi_sizeof(stored) == _layout(args).itemsize
        place = builder.add(values[0], values[0].type(ARGUMENTS_AT))
        value = builder.load(builder.inttoptr(place, stored.as_pointer()))
        return _borrowed(context, builder, args, value)

    return args(types.uintp, kind), generate
