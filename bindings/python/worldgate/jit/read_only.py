"""Records and arrays that compiled code can read, and cannot change."""

from typing import Any

import numba
from numba.core import types
from numba.core.datamodel import models
from numba.core.imputils import impl_ret_borrowed, lower_setattr_generic
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, register_model


class ReadOnlyRecord(types.Record):
    """It is laid out as `record`, and can be read wherever that can."""

    def __init__(self, record: Any) -> None:
        self.record = record
        members = [
            (name, {"type": read_only(kind), "offset": record.offset(name)})
            for name, kind in record.members
        ]
        super().__init__(members, record.size, record.aligned)

    def unify(self, _: Any, other: Any) -> Any:
        return self if other == self.record else None

    def can_convert_to(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == self.record else None


class ReadOnlyMember(types.NestedArray):
    """An array inside such a record."""

    mutable = False


register_model(ReadOnlyRecord)(models.RecordModel)
register_model(ReadOnlyMember)(models.NestedArrayModel)


def read_only(kind: Any) -> Any:
    """The type with which to show a value that lies in the library's memory."""
    if isinstance(kind, types.Record):
        return ReadOnlyRecord(kind)
    if isinstance(kind, types.NestedArray):
        return ReadOnlyMember(read_only(kind.dtype), kind.shape)
    return kind


@lower_cast(ReadOnlyRecord, types.Record)
@lower_cast(types.Record, ReadOnlyRecord)
def _same_address(
    context: Any, builder: Any, source: Any, wanted: Any, value: Any
) -> Any:
    return value


@lower_setattr_generic(ReadOnlyRecord)
def _refuse(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    raise numba.TypingError(f"{name} cannot be assigned: the record is read-only")


@lower_builtin("static_getitem", types.Optional, types.StringLiteral)
def _member(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Numba itself reads only `found.name`, and not `found["name"]`, if it may be None."""
    maybe, name = signature.args[0], values[1]
    if not isinstance(maybe.type, ReadOnlyRecord):
        raise NotImplementedError
    return context.get_getattr(maybe, name)(context, builder, maybe, values[0], name)


@intrinsic
def frozen(_: Any, array: Any) -> Any:
    """The same array, read-only."""
    kind = array.copy(readonly=True)
    return kind(array), lambda context, builder, _, values: impl_ret_borrowed(
        context, builder, kind, values[0]
    )
