"""Vectors with one lane for each entity of a block.

Each lane rounds as a scalar does, so the bits do not depend on the processor.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from .._c import lib
from .abi import Function

ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
WIDTH: int = lib.WG_LANES
VECTOR, BITS = (
    ir.VectorType(ir.DoubleType(), WIDTH),
    ir.VectorType(ir.IntType(1), WIDTH),
)


class LanesType(types.Type):
    pass


class MaskType(types.Type):
    pass


LANES, MASK = LanesType("worldgate.Lanes"), MaskType("worldgate.Mask")
register_model(LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR)
)
register_model(MaskType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, BITS)
)


def _widen(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number stands for itself in every lane."""
    if kind in (LANES, MASK):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(VECTOR(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(
        first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None)
    )


def _is_real(kind: Any) -> bool:
    return kind == LANES or isinstance(kind, types.Float | types.Integer)


def _lower(function: Function, operands: list[tuple[Any, ...]], emit: Function) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder,
            *(_widen(context, builder, *v) for v in zip(signature.args, values)),
        )

    for kinds in operands:
        lower_builtin(function, *kinds)(generate)


def _binary(function: Function, result: Any, emit: Function) -> None:
    def typer(left: Any, right: Any) -> Any:
        if LANES in (left, right) and _is_real(left) and _is_real(right):
            return result

    type_callable(function)(lambda _: typer)
    mixed = [(LanesType, types.Number), (types.Number, LanesType)]
    _lower(function, [(LanesType, LanesType), *mixed], emit)


def _logical(function: Function, emit: Function) -> None:
    type_callable(function)(
        lambda _: lambda left, right: MASK if left == right == MASK else None
    )
    _lower(function, [(MaskType, MaskType)], emit)


def _unary(function: Function, kind: Any, emit: Function) -> None:
    type_callable(function)(lambda _: lambda value: kind if value == kind else None)
    _lower(function, [(type(kind),)], emit)


def _llvm(name: str) -> Function:
    def emit(builder: Any, value: Any) -> Any:
        kind, full_name = ir.FunctionType(VECTOR, [VECTOR]), f"llvm.{name}.v{WIDTH}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, full_name), [value]
        )

    return emit


def _comparison(sign: str) -> Function:
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, left, right: compare(builder, sign, left, right)


for name, instruction in ARITHMETIC.items():
    for prefix in ("", "i"):
        _binary(
            getattr(operator, prefix + name), LANES, getattr(ir.IRBuilder, instruction)
        )
for name, sign in COMPARISONS.items():
    _binary(getattr(operator, name), MASK, _comparison(sign))
_logical(operator.and_, ir.IRBuilder.and_)
_logical(operator.or_, ir.IRBuilder.or_)
_unary(
    operator.invert, MASK, lambda builder, mask: builder.xor(mask, BITS([1] * WIDTH))
)
_unary(operator.neg, LANES, ir.IRBuilder.fneg)
_unary(abs, LANES, _llvm("fabs"))
_unary(math.sqrt, LANES, _llvm("sqrt"))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """In place of a branch. It also takes a boolean and two numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if mask == MASK:
            values = [
                _widen(context, builder, *pair) for pair in zip(signature.args, values)
            ]
        return builder.select(*values)

    if mask == MASK and _is_real(chosen) and _is_real(other):
        return LANES(mask, chosen, other), generate
    return types.float64(types.boolean, types.float64, types.float64), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return LANES(number), lambda context, builder, _, v: _widen(
        context, builder, number, v[0]
    )


@intrinsic
def load(_: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], VECTOR.as_pointer()), align=8)

    return LANES(types.uintp), generate


@intrinsic
def store(_: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            values[1], builder.inttoptr(values[0], VECTOR.as_pointer()), align=8
        )

    return types.void(types.uintp, LANES), generate
