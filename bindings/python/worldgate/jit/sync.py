"""Locks, gates and a World's barrier in compiled code."""

import ctypes
import operator
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .._c import LIBRARY
from .abi import Handle, address_of, at, check, external, method
from .overloads import overload

CLAIMS, CLAIM_SLOTS, CACHE_LINE = "wg_lock_claims", 64, 64
llvmlite.binding.add_symbol(
    CLAIMS, ctypes.addressof(ctypes.c_uint64.in_dll(ctypes.CDLL(LIBRARY), CLAIMS))
)


class LockType(Handle):
    pass


class GateType(Handle):
    pass


class WorldType(Handle):
    pass


class LocksType(Handle):
    """It points to the first lock, and the word before that holds their number."""


LOCK, COUNT = LockType(), types.CPointer(types.intp)
_contended, _try = (
    external("wg_lock_acquire_contended"),
    external("wg_lock_try_acquire"),
)
_barrier = external("wg_world_barrier")
_open, _close, _wait = (
    external(f"wg_gate_{verb}") for verb in ("open", "close", "wait")
)


@intrinsic
def _take(_: Any, lock: Any) -> Any:
    """The uncontended path, as in worldgate/lock_inline.h."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, long = cgutils.int32_t, ir.IntType(64)
        claims = builder.module.globals.get(CLAIMS) or ir.GlobalVariable(
            builder.module, ir.ArrayType(long, CLAIM_SLOTS), CLAIMS
        )
        line = builder.udiv(builder.ptrtoint(values[0], long), long(CACHE_LINE))
        claim = builder.gep(claims, [long(0), builder.urem(line, long(CLAIM_SLOTS))])
        unclaimed = builder.icmp_unsigned(
            "==", builder.load_atomic(claim, "monotonic", 8), long(0)
        )
        before = cgutils.alloca_once_value(builder, word(1))
        with cgutils.if_likely(builder, unclaimed):
            place = builder.bitcast(values[0], word.as_pointer())
            builder.store(builder.atomic_rmw("xchg", place, word(1), "acquire"), before)
        return builder.icmp_unsigned("==", builder.load(before), word(0))

    return types.boolean(lock), generate


@intrinsic
def _free(_: Any, lock: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = builder.bitcast(values[0], cgutils.int32_t.as_pointer())
        builder.store_atomic(cgutils.int32_t(0), place, "release", 4)

    return types.void(lock), generate


@intrinsic
def _is_held(_: Any, lock: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.bitcast(values[0], cgutils.int32_t.as_pointer())
        return cgutils.is_not_null(builder, builder.load_atomic(place, "monotonic", 4))

    return types.boolean(lock), generate


@method(LockType, "acquire")
def _acquire(lock: Any, blocking: bool = True) -> bool:
    if not blocking:
        return not _try(address_of(lock))
    if not _take(lock):
        check(_contended(address_of(lock), 0, 0))
    return True


@method(GateType, "wait")
def _pass(gate: Any) -> bool:
    check(_wait(address_of(gate)))
    return True


method(LockType, "release")(lambda lock: _free(lock))
method(LockType, "locked")(lambda lock: _is_held(lock))
method(WorldType, "barrier")(lambda world: check(_barrier(address_of(world))))
method(GateType, "open")(lambda gate: check(_open(address_of(gate))))
method(GateType, "close")(lambda gate: check(_close(address_of(gate))))


@overload(len)
def _length(locks: Any) -> Any:
    if isinstance(locks, LocksType):
        return lambda locks: at(address_of(locks), COUNT)[-1]


@overload(operator.getitem)
def _item(locks: Any, index: Any) -> Any:
    def item(locks: Any, index: int) -> Any:
        if numba.uintp(index) >= numba.uintp(len(locks)):
            raise IndexError("there is no such lock")
        return at(address_of(locks) + numba.uintp(4 * index), LOCK)

    if isinstance(locks, LocksType) and isinstance(index, types.Integer):
        return item
