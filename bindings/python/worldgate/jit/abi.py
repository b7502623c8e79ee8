"""The C ABI in compiled code. Layouts and signatures come from the header."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from .._c import Dtype, address, ffi, layout, lib
from ..errors import (
    BadPosition,
    Error,
    GaveUp,
    InvalidArgument,
    NotFound,
    OutOfResources,
    WrongState,
)
from .casts import cast
from .overloads import internal, overload_attribute, overload_method
from .read_only import ReadOnlyRecord

Function = Callable[..., Any]
GAVE_UP, NOT_FOUND = lib.WG_GAVE_UP, lib.WG_NOT_FOUND
BAD_POSITION, INVALID_ARGUMENT = lib.WG_BAD_POSITION, lib.WG_INVALID_ARGUMENT
WRONG_STATE, OUT_OF_RESOURCES = lib.WG_WRONG_STATE, lib.WG_OUT_OF_RESOURCES
TABLE = types.CPointer(types.uintp)
# The name of every `Handle` begins with this.
TYPE_PREFIX = "worldgate."


@cache
def type_of(ctype: Any) -> Any:
    """A struct is a record, and a pointer is an integer."""
    return numba.from_dtype(layout(ctype))


def signature_of(ctype: Any) -> Any:
    """The structs that go by value are two words, which travel in registers."""

    def words(ctype: Any) -> list[Any]:
        if ctype.kind != "struct":
            return [type_of(ctype)]
        assert ffi.sizeof(ctype) == 16
        return [types.int64] * 2

    result = words(ctype.result)
    arguments = [word for argument in ctype.args for word in words(argument)]
    return (result[0] if len(result) == 1 else types.Tuple(result))(*arguments)


@cache
def external(name: str) -> Any:
    function = getattr(lib, name)
    llvmlite.binding.add_symbol(name, address(function))
    return types.ExternalFunction(name, signature_of(ffi.typeof(function)))


@internal
def refuse(status: int) -> None:
    if status == GAVE_UP:
        raise GaveUp()
    if status == NOT_FOUND:
        raise NotFound()
    if status == BAD_POSITION:
        raise BadPosition()
    if status == INVALID_ARGUMENT:
        raise InvalidArgument()
    if status == WRONG_STATE:
        raise WrongState()
    if status == OUT_OF_RESOURCES:
        raise OutOfResources()
    raise Error()


@internal
def check(status: int) -> None:
    if status:
        refuse(status)


@intrinsic
def at(_: Any, place: Any, kind: Any) -> Any:
    """The record, pointer or handle of that kind at an address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind.instance_type))

    return kind.instance_type(types.uintp, kind), generate


@intrinsic
def address_of(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(values[0], cgutils.intp_t)

    return types.uintp(value), generate


def reader(record: Any) -> Any:
    """Makes the function that gives the record to which a handle points."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(record))

    return intrinsic(lambda _, handle: (record(handle), generate))


def stack_space(builder: Any, size: int) -> Any:
    """It lasts until the function that is being compiled returns."""
    return cgutils.alloca_once(builder, ir.ArrayType(cgutils.intp_t, -(-size // 8)))


@intrinsic
def local(_: Any, kind: Any) -> Any:
    """A record on the stack."""
    record = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(
            stack_space(builder, record.size), context.get_value_type(record)
        )

    return record(kind), generate


def value_type(dtype: Dtype) -> Any:
    """The type of one value. An array of a fixed length is a tuple."""
    kind = numba.from_dtype(dtype.base)
    for length in reversed(dtype.shape):
        kind = types.UniTuple(kind, length)
    return kind


def _store(
    context: Any, builder: Any, given: Any, source: Any, wanted: Any, place: Any
) -> None:
    if isinstance(source, ReadOnlyRecord):
        source = source.record
    if isinstance(wanted, types.NestedArray):
        wanted = value_type(np.dtype((str(wanted.dtype), wanted.shape)))
    if isinstance(wanted, types.Record) and source != wanted:
        if not isinstance(source, types.BaseTuple) or len(source) != len(wanted):
            raise numba.TypingError(
                f"{wanted} needs one value for each member, not {source}"
            )
        for part, part_type, (name, member) in zip(
            cgutils.unpack_tuple(builder, given), source, wanted.members
        ):
            inner = cgutils.pointer_add(builder, place, wanted.offset(name))
            _store(context, builder, part, part_type, member, inner)
    else:
        place = builder.bitcast(place, context.get_data_type(wanted).as_pointer())
        converted = cast(context, builder, given, source, wanted)
        context.pack_value(builder, wanted, converted, place, align=1)


def on_stack(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Generates `spill`."""
    place = stack_space(builder, context.get_abi_sizeof(context.get_data_type(target)))
    builder.store(place.type.pointee(None), place)
    if source != types.none:
        _store(context, builder, value, source, target, place)
    return builder.ptrtoint(place, cgutils.intp_t)


@intrinsic
def spill(_: Any, value: Any, kind: Any) -> Any:
    """The address of a value of that kind. A tuple can stand for a record, and None for 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return on_stack(context, builder, values[0], value, kind.instance_type)

    return types.uintp(value, kind), generate


@cache
def viewer(dtype: Dtype, readonly: bool = False) -> Any:
    """Makes `view(address, count)`. Its arrays own nothing, so they cost nothing."""
    dtype = np.dtype(dtype)
    kind = types.Array(
        numba.from_dtype(dtype.base), 1 + dtype.ndim, "C", readonly=readonly
    )
    strides = (dtype.itemsize, *np.empty(dtype.shape, dtype.base).strides)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=builder.inttoptr(values[0], array.data.type),
            shape=[values[1], *map(cgutils.intp_t, dtype.shape)],
            strides=[*map(cgutils.intp_t, strides)],
            itemsize=dtype.base.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    @intrinsic
    def view(_: Any, place: Any, count: Any) -> Any:
        return kind(types.uintp, types.intp), generate

    return view


class Handle(types.Type):
    """An address, whose type carries what is known when the code is compiled."""

    def __init__(self, *detail: Any) -> None:
        self.detail = detail
        details = ", ".join(map(repr, detail))
        super().__init__(name=f"{TYPE_PREFIX}{type(self).__name__}({details})")

    def __init_subclass__(cls) -> None:
        register_model(cls)(models.OpaqueModel)


@unbox(Handle)
def _unbox(kind: Any, value: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(value, "_address")
    result = cgutils.alloca_once_value(c.builder, cgutils.voidptr_t(None))
    with c.builder.if_then(cgutils.is_not_null(c.builder, number)):
        c.builder.store(c.pyapi.long_as_voidptr(number), result)
        c.pyapi.decref(number)
    return NativeValue(c.builder.load(result), is_error=c.pyapi.c_api_error())


def is_omitted(kind: Any) -> bool:
    """Whether the type of an optional argument says that it was left out, or is None."""
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def attribute(kind: Any, name: str, getter: Function) -> None:
    """An attribute that is the same for every detail of the type."""
    overload_attribute(kind, name)(lambda value: getter)


def method(kind: Any, name: str) -> Callable[[Function], Function]:
    """A method that is the same for every type of its arguments."""

    def register(body: Function) -> Function:
        overload_method(kind, name)(wraps(body)(lambda *_, **__: body))
        return body

    return register
