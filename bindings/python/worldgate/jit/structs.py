"""Values with members of any type, and the arrays that the library's calls take."""

from typing import Any, ClassVar

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, make_attribute_wrapper, models, register_model

from .abi import on_stack
from .casts import exact
from .overloads import overload


class Struct(types.Type):
    """Compiled code reads its `MEMBERS` as attributes that begin with an underscore."""

    MEMBERS: ClassVar[tuple[str, ...]]

    def __init__(self, *members: Any) -> None:
        self.members = dict(zip(self.MEMBERS, members, strict=True))
        super().__init__(name=f"{type(self).__name__}({', '.join(map(str, members))})")

    def __init_subclass__(cls) -> None:
        register_model(cls)(
            lambda manager, kind: models.StructModel(
                manager, kind, [*kind.members.items()]
            )
        )
        for member in cls.MEMBERS:
            make_attribute_wrapper(cls, member, f"_{member}")

    @classmethod
    def maker(cls) -> Any:
        """Makes the function that turns a tuple of the members into such a value."""

        @intrinsic
        def make(_: Any, members: Any) -> Any:
            kind = cls(*members)

            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                struct = cgutils.create_struct_proxy(kind)(context, builder)
                for name, value in zip(
                    cls.MEMBERS, cgutils.unpack_tuple(builder, values[0])
                ):
                    setattr(struct, name, value)
                return impl_ret_borrowed(context, builder, kind, struct._getvalue())

            return kind(members), generate

        return make


@intrinsic
def pointer_to(_: Any, value: Any) -> Any:
    """Null for None, the data of an array, or else a copy on the stack.

    Numba frees an array after its last use, so follow the library's call with `keep`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if value == types.none:
            return cgutils.intp_t(0)
        if isinstance(value, types.Array):
            array = context.make_array(value)(context, builder, values[0])
            return builder.ptrtoint(array.data, cgutils.intp_t)
        return on_stack(context, builder, values[0], value, value)

    return types.uintp(value), generate


@intrinsic
def keep(_: Any, value: Any) -> Any:
    """Uses a value, so that it lives up to here."""
    return types.void(value), lambda context, *_: context.get_dummy_value()


def column_of(values: Any, count: int, kind: Any) -> Any:
    """`count` numbers of a type side by side, from that many or from one for all."""
    raise NotImplementedError("it exists only in compiled code")


@overload(column_of)
def _column_of(values: Any, count: Any, kind: Any) -> Any:
    wanted = kind.instance_type
    convert = exact(wanted) if isinstance(wanted, types.Integer) else wanted
    is_array = isinstance(values, types.Array)
    if not (values.ndim == 1 if is_array else isinstance(values, NUMBERS)):
        raise numba.TypingError(f"{values} is not a number or a column of numbers")
    is_ready = is_array and values.dtype == wanted and values.layout == "C"

    def from_number(values: Any, count: int, kind: Any) -> Any:
        column = np.empty(count, kind)
        column.fill(convert(values))
        return column

    def from_array(values: Any, count: int, kind: Any) -> Any:
        if len(values) != count:
            raise ValueError("an argument needs one number, or one for each row")
        if is_ready:
            return values
        column = np.empty(count, kind)
        for place in range(count):
            column[place] = convert(values[place])
        return column

    return from_array if is_array else from_number


NUMBERS = types.Number, types.Boolean


def rows_of(rows: Any, count: int) -> Any:
    """The numbers of some of `count` rows, from an array of numbers or from a mask."""
    raise NotImplementedError("it exists only in compiled code")


@overload(rows_of)
def _rows_of(rows: Any, count: Any) -> Any:
    def from_mask(rows: Any, count: int) -> Any:
        if len(rows) != count:
            raise ValueError("a mask needs one value for each row")
        chosen, end = np.empty(count, np.uint32), np.uintp(0)
        # It does not branch on the mask, since such a branch would be unpredictable.
        for row in range(count):
            chosen[end] = row
            end += np.uintp(rows[row])
        return chosen[:end]

    if not isinstance(rows, types.Array) or rows.ndim != 1:
        raise numba.TypingError(f"rows are an array of numbers or a mask, not {rows}")
    if rows.dtype == types.boolean:
        return from_mask
    return lambda rows, count: column_of(rows, len(rows), np.uint32)
