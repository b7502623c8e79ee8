"""Vectors with one lane for each entity of a block or a bundle.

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


class MaskType(types.Type):
    def __init__(self, width: int) -> None:
        self.vector = ir.VectorType(ir.IntType(1), width)
        super().__init__(f"worldgate.Mask({width})")


class LanesType(types.Type):
    def __init__(self, real: Any, width: int) -> None:
        element = ir.FloatType() if real == types.float32 else ir.DoubleType()
        self.real, self.width, self.mask = real, width, MaskType(width)
        self.vector = ir.VectorType(element, width)
        super().__init__(f"worldgate.Lanes({real})")


# A block has the lanes of a bundle of float64.
LANES_OF = {
    types.float32: LanesType(types.float32, lib.WG_LANES_F32),
    types.float64: LanesType(types.float64, WIDTH),
}
for each in LanesType, MaskType:
    register_model(each)(
        lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector)
    )


def _is_number(kind: Any) -> bool:
    return isinstance(kind, types.Float | types.Integer)


def _lanes_among(*kinds: Any) -> Any:
    """The one type of lanes among some operands, if all others are numbers."""
    others = [*{kind for kind in kinds if not _is_number(kind)}]
    return others[0] if len(others) == 1 and isinstance(others[0], LanesType) else None


def _widen(context: Any, builder: Any, lanes: Any, kinds: Any, values: Any) -> Any:
    """A number stands for itself in every lane, rounded to the type of those."""

    def widen(kind: Any, value: Any) -> Any:
        if isinstance(kind, LanesType | MaskType):
            return value
        number = context.cast(builder, value, kind, lanes.real)
        first = builder.insert_element(lanes.vector(None), number, cgutils.int32_t(0))
        zeros = ir.VectorType(cgutils.int32_t, lanes.width)(None)
        return builder.shuffle_vector(first, first, zeros)

    return [*map(widen, kinds, values)]


def _lower(function: Function, operands: list[tuple[Any, ...]], emit: Function) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args
        return emit(
            builder, *_widen(context, builder, _lanes_among(*kinds), kinds, values)
        )

    for kinds in operands:
        lower_builtin(function, *kinds)(generate)


def _binary(function: Function, emit: Function, compares: bool = False) -> None:
    def typer(left: Any, right: Any) -> Any:
        lanes = _lanes_among(left, right)
        return lanes.mask if lanes and compares else lanes

    type_callable(function)(lambda _: typer)
    mixed = [(LanesType, types.Number), (types.Number, LanesType)]
    _lower(function, [(LanesType, LanesType), *mixed], emit)


def _logical(function: Function, emit: Function) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, MaskType) and left == right else None

    type_callable(function)(lambda _: typer)
    _lower(function, [(MaskType, MaskType)], emit)


def _unary(function: Function, kind: type, emit: Function) -> None:
    type_callable(function)(
        lambda _: lambda value: value if isinstance(value, kind) else None
    )
    _lower(function, [(kind,)], emit)


def _llvm(name: str) -> Function:
    def emit(builder: Any, *values: Any) -> Any:
        real = values[0].type
        if isinstance(real, ir.VectorType):
            suffix = f"v{real.count}{real.element.intrinsic_name}"
        else:
            suffix = real.intrinsic_name
        kind = ir.FunctionType(real, [real] * len(values))
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.{name}.{suffix}"
        )
        return builder.call(function, values)

    return emit


def _comparison(sign: str) -> Function:
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, left, right: compare(builder, sign, left, right)


for name, instruction in ARITHMETIC.items():
    for prefix in ("", "i"):
        _binary(getattr(operator, prefix + name), getattr(ir.IRBuilder, instruction))
for name, sign in COMPARISONS.items():
    _binary(getattr(operator, name), _comparison(sign), compares=True)
_logical(operator.and_, ir.IRBuilder.and_)
_logical(operator.or_, ir.IRBuilder.or_)
_unary(
    operator.invert,
    MaskType,
    lambda builder, mask: builder.xor(mask, mask.type([1] * mask.type.count)),
)
_unary(operator.neg, LanesType, ir.IRBuilder.fneg)
_unary(abs, LanesType, _llvm("fabs"))
_unary(math.sqrt, LanesType, _llvm("sqrt"))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Gives `chosen` in the lanes where `mask` is true, and `other` in the rest.

    It stands in place of a branch, and also takes a boolean and two numbers.
    """
    lanes = next((lanes for lanes in LANES_OF.values() if lanes.mask == mask), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if lanes:
            values = _widen(context, builder, lanes, signature.args, values)
        return builder.select(*values)

    if lanes and _lanes_among(lanes, chosen, other):
        return lanes(mask, chosen, other), generate
    return types.float64(types.boolean, types.float64, types.float64), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Gives `a * b + c`, rounded once on every processor, for lanes or for numbers."""
    lanes = _lanes_among(a, b, c)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if lanes:
            values = _widen(context, builder, lanes, signature.args, values)
        return _llvm("fma")(builder, *values)

    if lanes:
        return lanes(a, b, c), generate
    real = types.float32 if a == b == c == types.float32 else types.float64
    return real(real, real, real), generate


@intrinsic
def splat(_: Any, number: Any, real: Any) -> Any:
    """Lanes of the type `real` that all hold the number."""
    lanes = LANES_OF[real.dtype]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widen(context, builder, lanes, [number], values[:1])[0]

    return lanes(number, real), generate


@intrinsic
def load(_: Any, place: Any, real: Any) -> Any:
    lanes = LANES_OF[real.dtype]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], lanes.vector.as_pointer())
        return builder.load(pointer, align=4)

    return lanes(types.uintp, real), generate


@intrinsic
def store(_: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], lanes.vector.as_pointer())
        builder.store(values[1], pointer, align=4)

    return types.void(types.uintp, lanes), generate
