"""Methods whose keywords are the names of fields, as in `spawn(row, place, age=3)`.

An ordinary overload cannot take its keywords from the schema.
"""

from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

from numba.core import cgutils, types

from .._c import Dtype
from .._schema import Field
from .abi import on_stack, value_type


def signature_with_fields(
    first: Mapping[str, Any], count: int, given: Mapping[int, tuple[str, Any]]
) -> Any:
    """A signature with the `first` parameters, and then one for each of `count` fields.

    `given` has the name and the type of some fields by number. The others have type None.
    """
    # A field that is left out need not have a name that Python allows.
    fields = [given.get(number, (f"_{number}", types.none)) for number in range(count)]
    names, kinds = zip(*first.items(), *fields)
    way = Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter(name, way, default=None) for name in names]
    return types.none(*kinds).replace(pysig=Signature(parameters))


def address_or_null(
    context: Any, builder: Any, value: Any, source: Any, dtype: Dtype
) -> Any:
    """Generates the address of an argument as the library takes it, or null for None."""
    if source == types.none:
        return cgutils.intp_t(0)
    return on_stack(context, builder, value, source, value_type(dtype))


def table_of_fields(
    context: Any,
    builder: Any,
    values: Sequence[Any],
    sources: Sequence[Any],
    fields: Sequence[Field],
) -> Any:
    """Generates the `fields` argument of a C function."""
    places = [
        address_or_null(context, builder, value, source, field.dtype)
        for value, source, field in zip(values, sources, fields, strict=True)
    ]
    table = cgutils.pack_array(builder, places, cgutils.intp_t)
    return builder.ptrtoint(cgutils.alloca_once_value(builder, table), cgutils.intp_t)
