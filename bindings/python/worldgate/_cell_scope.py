"""Views of a cell's columns, which stay valid however long the user keeps them."""

import weakref
from typing import Any

import numpy as np

from ._c import Array, Dtype, ffi, lib
from .errors import WrongState, read


class CellScope:
    """The cell of one call of `cell_tick`, and the columns that the call has looked at."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell
        self._views: dict[Any, Array] = {}
        # NumPy keeps a buffer alive for as long as any array derived from it lives.
        self._buffers: list[tuple[Any, weakref.ref[Any]]] = []

    @property
    def cell(self) -> Any:
        if self._cell is None:
            raise WrongState("a Cell can be used only during its cell_tick")
        return self._cell

    def view(self, start: Any, count: int, dtype: Dtype, writeable: bool) -> Array:
        if not count:
            return np.empty(0, dtype)
        if start not in self._views:
            buffer = ffi.buffer(start, count * dtype.itemsize)
            self._buffers.append((start, weakref.ref(buffer)))
            self._views[start] = np.frombuffer(buffer, dtype)
            self._views[start].setflags(write=writeable)
        return self._views[start]

    def end(self) -> None:
        """Ends the call. A view that the user has kept then shares its column's memory."""
        cell, self._cell = self._cell, None
        while self._views:
            # If the user has kept it, writing to it would reach no entity.
            self._views.popitem()[1].setflags(write=False)
        for start, reference in self._buffers:
            if (buffer := reference()) is not None:
                share = read("wg_payload", lib.wg_cell_share, cell, start)
                weakref.finalize(buffer, share.destroy, share.object).atexit = False
