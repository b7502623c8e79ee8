"""The records that compiled passes and events emit."""

from typing import Any

from numba.core import types

from .._records import RecordTypes, record_type
from .abi import (
    Function,
    address_of,
    check,
    external,
    is_omitted,
    spill,
    value_type,
)
from .casts import refuse_condition
from .cell import CellType, constant_name, refusing_unknown_names
from .events import EventType, frame_of
from .overloads import overload_method

_cell_emit, _batch_emit = external("wg_cell_emit"), external("wg_batch_emit")


def _describe(declared: RecordTypes, name: Any, contents: Any) -> tuple[int, Any, int]:
    """The number of a type of record, Numba's type for one, and its size."""
    with refusing_unknown_names():
        found = record_type(declared, constant_name(name))
    found.check_is_given(not is_omitted(contents))
    return found.number, value_type(found.dtype), found.dtype.itemsize


@overload_method(CellType, "emit", prefer_literal=True)
def _emit_for_row(cell: Any, name: Any, row: Any, contents: Any = None) -> Function:
    number, kind, size = _describe(cell.schema.record_types, name, contents)
    refuse_condition(row)
    if isinstance(row, types.Array):
        raise TypeError("compiled code emits for one row at a time")

    def emit(cell: Any, name: str, row: int, contents: Any = None) -> None:
        emitter, record = spill(row, types.uint32), spill(contents, kind)
        check(_cell_emit(address_of(cell), number, 1, emitter, record, size))

    return emit


@overload_method(EventType, "emit", prefer_literal=True)
def _emit_for_agent(event: Any, name: Any, contents: Any = None) -> Function:
    number, kind, size = _describe(event.detail[2], name, contents)

    def emit(event: Any, name: str, contents: Any = None) -> None:
        emitter, record = spill(event.agent, types.uint64), spill(contents, kind)
        check(_batch_emit(frame_of(event).batch, number, 1, emitter, record, size))

    return emit
