"""The host's access to the links of one type."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, ffi, lib, pointer
from ._schema import LinkTypeOfSchema
from ._values import integers, side_by_side
from .errors import check

Ids = NDArray[np.uint64]


class SpaceLinks:
    """Reads and changes links of one type between ticks. `CellSpace.links` gives it."""

    __slots__ = ("_all_ids", "_handle", "_type")

    def __init__(
        self,
        link_type: LinkTypeOfSchema,
        handle_of_space: Callable[[], Any],
        all_ids: Callable[[bool], Ids],
    ) -> None:
        self._type, self._handle, self._all_ids = link_type, handle_of_space, all_ids

    def link(self, ids: ArrayLike, to: ArrayLike, /, **fields: Any) -> None:
        """Links each of `ids` to the same place in `to`. Either can be one id for all.

        A link that exists gets the new values. On ranks, one rank makes the call.
        """
        count, *ends = self._ends(ids, to)
        values = self._type.values(count, fields)
        arguments = (self._type.number, count, *ends, values.fields)
        check(lib.wg_space_link(self._handle(), *arguments))

    def unlink(self, ids: ArrayLike, to: ArrayLike, /) -> None:
        """Breaks the links that `link` would make. One that does not exist is left so."""
        ends = self._ends(ids, to)
        check(lib.wg_space_unlink(self._handle(), self._type.number, *ends))

    def pairs(
        self, ids: ArrayLike | None = None, *, local: bool = False
    ) -> tuple[Ids, Ids]:
        """Gives the entity and the partner of each link that some ids have, or that all have.

        On ranks, reading all needs `gather` first, or `local` for those of this rank.
        """
        chosen, starts = self._find(ids, local)
        partners = np.empty(starts[-1], np.uint64)
        self._read(chosen, len(partners), pointer(partners), ffi.NULL)
        return chosen.repeat(np.diff(starts)), partners

    def get(
        self, field: str, ids: ArrayLike | None = None, *, local: bool = False
    ) -> Array:
        """Gives a copy of a field, for the links that `pairs` gives."""
        number = self._type.field_number(field)
        chosen, starts = self._find(ids, local)
        values = np.empty(starts[-1], self._type.fields[number].dtype)
        table = ffi.new("void*[]", len(self._type.fields))
        table[number] = pointer(values)
        self._read(chosen, len(values), ffi.NULL, table)
        return values

    @staticmethod
    def _ends(ids: ArrayLike, to: ArrayLike) -> tuple[int, Any, Any]:
        owners, partners = side_by_side(
            (integers(ids, np.uint64, "ids"), np.ndim(ids) == 0),
            (integers(to, np.uint64, "partners"), np.ndim(to) == 0),
        )
        return len(owners), pointer(owners), pointer(partners)

    def _find(self, ids: ArrayLike | None, local: bool) -> tuple[Ids, Array]:
        """The ids, and where the links of each begin."""
        chosen = (
            self._all_ids(local) if ids is None else integers(ids, np.uint64, "ids")
        )
        return chosen, self._read(chosen, 0, ffi.NULL, ffi.NULL)

    def _read(self, ids: Ids, room: int, partners: Any, fields: Any) -> Array:
        starts = np.empty(len(ids) + 1, np.intp)
        arguments = (len(ids), pointer(ids), pointer(starts), room, partners, fields)
        check(lib.wg_space_links(self._handle(), self._type.number, *arguments))
        return starts
