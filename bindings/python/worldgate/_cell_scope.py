"""Views of a cell's columns, which stay valid however long the user keeps them."""

import weakref
from typing import Any

import numpy as np

from ._c import Array, Dtype, borrow, ffi, lib
from ._object_store import ObjectStore
from .errors import WrongState, read


class CellScope:
    """The cell of one call of a pass, and the columns that the call has looked at."""

    __slots__ = ("_buffers", "_cell", "_copies", "_lent", "_queries", "_views", "store")

    def __init__(self, cell: Any, store: ObjectStore) -> None:
        self._cell, self.store = cell, store
        self._views: dict[Any, Array] = {}
        # NumPy keeps a buffer alive for as long as any array derived from it lives.
        self._buffers: list[tuple[Any, weakref.ref[Any]]] = []
        self._queries: list[CellScope] = []
        self._copies: dict[Any, tuple[Array, Array]] = {}
        # The originals of the copies, each with the bytes that compiled code was given.
        self._lent: list[tuple[Array, bytes]] = []

    @property
    def cell(self) -> Any:
        if self._cell is None:
            raise WrongState("a Cell can be used only during its cell_tick or pass")
        return self._cell

    def check_is_open(self) -> None:
        _ = self.cell

    def of_query(self, view: Any) -> "CellScope":
        """The scope of the cell as a query sees it, which ends with this one."""
        self._queries.append(CellScope(view, self.store))
        return self._queries[-1]

    def view(self, start: Any, count: int, dtype: Dtype, writeable: bool) -> Array:
        if not count:
            return np.empty(0, dtype)
        view = self._views.get(start)
        if view is None:
            buffer = ffi.buffer(start, count * dtype.itemsize)
            self._buffers.append((start, weakref.ref(buffer)))
            self._views[start] = view = np.frombuffer(buffer, dtype)
            if not writeable:
                view.setflags(write=False)
        return view

    def copy(self, start: Any, count: int, dtype: Dtype) -> Array:
        """For a column that the library cannot share: a copy that `end` writes back."""
        if not count:
            return np.empty(0, dtype)
        if start not in self._copies:
            original = borrow(start, count, dtype)
            self._copies[start] = original, original.copy()
        return self._copies[start][1]

    def lend(self) -> Any:
        """The cell for compiled code, which sees the originals and not the copies."""
        if self._copies:
            self._check_originals()
            for original, copy in self._copies.values():
                original[...] = copy
                self._lent.append((original, original.tobytes()))
        return self.cell

    def _check_originals(self) -> None:
        """Writing the copies back would undo what compiled code has written."""
        lent, self._lent = self._lent, []
        if any(original.tobytes() != before for original, before in lent):
            raise WrongState(
                "compiled code has written to a field of links that Python code had "
                "already read in this pass: give it that column as an argument"
            )

    def end(self) -> None:
        """Ends the call. A view that the user has kept then shares its column's memory."""
        try:
            if self._lent:
                self._check_originals()
        finally:
            self._release()

    def _release(self) -> None:
        for query in self._queries:
            query.end()
        cell, self._cell = self._cell, None
        while self._copies:
            original, copy = self._copies.popitem()[1]
            original[...] = copy
            copy.setflags(write=False)
        while self._views:
            # If the user has kept it, writing to it would reach no entity.
            self._views.popitem()[1].setflags(write=False)
        for start, reference in self._buffers:
            if (buffer := reference()) is not None:
                share = read("wg_payload", lib.wg_cell_share, cell, start)
                weakref.finalize(buffer, share.destroy, share.object).atexit = False
