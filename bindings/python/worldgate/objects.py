"""A field of Python objects, as a pass sees it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._c import Array, borrow, ffi, lib
from ._cell_scope import CellScope
from ._values import is_integer, objects_of, rows_of
from .errors import error_for

_KEY = np.dtype(np.uintp)


class Objects:
    """Holds one object or None for each row. It is indexed by rows, a slice or a mask.

    Reading gives the entities' own objects, so changing those changes the entities.
    """

    __slots__ = ("_name", "_number", "_scope")

    def __init__(self, scope: CellScope, number: int, name: str) -> None:
        self._scope, self._number, self._name = scope, number, name

    def __len__(self) -> int:
        return int(self._scope.cell.count)

    def __iter__(self) -> Iterator[Any]:
        return iter([*self[:]])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an array of a field's objects is always a copy")
        return np.asarray(self[:], dtype)

    def __getitem__(self, rows: Any) -> Any:
        cell, store = self._scope.cell, self._scope.store
        start = cell.fields[self._number]
        if is_integer(rows):
            return store.get(ffi.cast("uintptr_t*", start)[range(cell.count)[rows]])
        return store.get_all(borrow(start, cell.count, _KEY)[self._rows(rows)])

    def __setitem__(self, rows: Any, values: Any) -> None:
        if is_integer(rows):
            self._replace(range(len(self))[rows], values)
            return
        chosen = self._rows(rows).tolist()
        for row, value in zip(chosen, objects_of(values, len(chosen), self._name)):
            self._replace(row, value)

    def _rows(self, rows: Any) -> Array:
        count = len(self)
        return np.arange(count)[rows] if type(rows) is slice else rows_of(rows, count)

    def _replace(self, row: int, value: object) -> None:
        cell, store = self._scope.cell, self._scope.store
        key = store.add(value)
        as_pointer = ffi.cast("void*", key)
        if status := lib.wg_cell_set_object(cell, row, self._number, as_pointer):
            error = error_for(status)
            store.discard(key)
            raise error
