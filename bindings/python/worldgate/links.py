"""The links of a cell's entities."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, borrow, lib, pointer
from ._cell_scope import CellScope
from ._schema import Schema
from ._values import fill, integers, one_integer, rows_of, side_by_side
from .errors import check, read
from .link_types import Daughter
from .pairs import Pairs

_F64, _U64 = np.dtype(np.float64), np.dtype(np.uint64)
_U32, _U8 = np.dtype(np.uint32), np.dtype(np.uint8)


class Partners:
    """Holds the entities that links lead to, as they were before this pass.

    `partners["name"]` is a shared field, and each column has a value for each link.
    """

    __slots__ = ("_lists", "_schema", "_scope", "_slots")

    def __init__(
        self, scope: CellScope, schema: Schema, lists: Any, slots: Array
    ) -> None:
        self._scope, self._schema = scope, schema
        self._lists, self._slots = lists, slots

    @property
    def ids(self) -> NDArray[np.uint64]:
        """Gives the id of each partner."""
        return self._gather(self._lists.partner_ids, _U64)

    @property
    def kinds(self) -> NDArray[np.uint8]:
        """Gives the place of each one's kind among the space's `kinds`."""
        return self._gather(self._lists.partner_kinds, _U8)

    @property
    def position(self) -> tuple[NDArray[np.float64], ...]:
        """Gives the partners' positions, with one column for each axis."""
        axes = self._lists.partner_position[0 : self._schema.axes()]
        return tuple(self._gather(axis, _F64) for axis in axes)

    def __getitem__(self, field: str) -> Array:
        """A shared field. A partner whose kind lacks it has 0."""
        schema = self._schema.of_kind(None)
        number = schema.number(field, of_ghosts=True)
        start = read("void*", lib.wg_cell_partner_column, self._scope.cell, number)
        return self._gather(start, schema.fields[number].dtype)

    def _gather(self, start: Any, dtype: Any) -> Array:
        self._scope.check_is_open()
        count = self._lists.partner_count if len(self._slots) else 0
        values: Array = borrow(start, count, dtype).take(self._slots, axis=0)
        values.setflags(write=False)
        return values


class Links:
    """Holds the links of one type that a cell's entities had when the pass began.

    A column has a value for each link: row after row, and within a row in order of the
    partners' ids.
    """

    __slots__ = ("_lists", "_pairs", "_schema", "_scope", "_type")

    def __init__(self, scope: CellScope, schema: Schema, name: str) -> None:
        self._scope, self._schema, self._type = scope, schema, schema.link_type(name)
        cell = scope.cell
        self._lists = lists = read(
            "wg_links", lib.wg_cell_links, cell, self._type.number
        )
        starts = borrow(lists.starts, cell.count + 1, _U32).astype(np.intp)
        slots = borrow(lists.slots, lists.count, _U32).astype(np.intp)
        self._pairs = Pairs(cell, slice(0, cell.count), starts, slots)

    def __len__(self) -> int:
        return len(self._pairs)

    @property
    def rows(self) -> NDArray[np.intp]:
        """Gives the entity's row, for each link."""
        return self._pairs.rows

    @property
    def counts(self) -> NDArray[np.intp]:
        """Gives the number of links, for each row."""
        return self._pairs.counts

    def of(self, row: int) -> range:
        """Gives the places of one row's links in the columns."""
        row, starts = one_integer(row, "a row"), self._pairs.offsets
        if not 0 <= row < len(starts) - 1:
            raise IndexError(f"there is no row {row}, only {len(starts) - 1} rows")
        return range(starts[row], starts[row + 1])

    @property
    def partners(self) -> Partners:
        """Gives the entities that the links lead to."""
        return Partners(self._scope, self._schema, self._lists, self._pairs.slots)

    def __getitem__(self, field: str) -> Array:
        """One of the links' own fields. Writing to it changes the links."""
        number, cell = self._type.field_number(field), self._scope.cell
        start = read("void*", lib.wg_cell_link_column, cell, self._type.number, number)
        return self._scope.copy(start, len(self), self._type.fields[number].dtype)

    def __setitem__(self, field: str, values: Any) -> None:
        fill(self[field], values, field)

    def offsets(self) -> NDArray[np.float64]:
        """Gives the way to the nearest image of each partner, as `[axis, link]`."""
        ways, cell = np.empty((self._schema.axes(), len(self))), self._scope.cell
        check(lib.wg_cell_link_offsets(cell, self._type.number, pointer(ways)))
        return ways

    def own(self, column: Array) -> Array:
        """Gives the entity's value in one of the cell's columns, for each link."""
        return self._pairs.own(column)

    def sum(self, values: ArrayLike) -> Array:
        """Adds up each row's links in order, so the bits do not depend on the cells."""
        return self._pairs.sum(values)

    def link(self, rows: ArrayLike, to: Any, /, **fields: Any) -> None:
        """Links each of `rows` to an id or a `Daughter`, or one row to many.

        The links show from the next pass on. One that exists gets the new values.
        """
        self._change(lib.wg_cell_link, rows, to, 0, fields)

    def link_from(self, rows: ArrayLike, partners: Any, /, **fields: Any) -> None:
        """Works as `link`, for one-way links that lead from the partners to the rows."""
        self._change(lib.wg_cell_link, rows, partners, lib.WG_LINK_REVERSED, fields)

    def unlink(self, rows: ArrayLike, to: Any, /) -> None:
        """Breaks the links that `link` would make. One that does not exist is left so."""
        self._change(lib.wg_cell_unlink, rows, to, 0, None)

    def unlink_from(self, rows: ArrayLike, partners: Any, /) -> None:
        """Breaks the links that `link_from` would make."""
        self._change(lib.wg_cell_unlink, rows, partners, lib.WG_LINK_REVERSED, None)

    def _change(
        self,
        function: Callable[..., int],
        rows: ArrayLike,
        partners: Any,
        flags: int,
        fields: Mapping[str, Any] | None,
    ) -> None:
        cell = self._scope.cell
        if isinstance(partners, Daughter):
            partners, flags = partners.number, flags | lib.WG_LINK_DAUGHTERS
        owners, others = side_by_side(
            (rows_of(rows, cell.count), np.ndim(rows) == 0),
            (integers(partners, np.uint64, "partners"), np.ndim(partners) == 0),
        )
        arguments = [len(owners), pointer(owners), pointer(others), flags]
        if fields is not None:
            values = self._type.values(len(owners), fields)
            arguments.append(values.fields)
        check(function(cell, self._type.number, *arguments))
