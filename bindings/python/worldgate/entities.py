"""The host's access to the entities of a space, or to those of one kind."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, ffi, lib, pointer
from ._object_store import ObjectStore
from ._schema import Schema
from ._values import column, fill, integers, is_partial, natural, one_integer
from .errors import NotFound, check, read
from .messages import Ball, Box, addresses_of

# A search is made again if it finds more ids than this.
_FIRST_ROOM = 1 << 14


class Entities:
    """What a `CellSpace` and a `Kind` have in common. It all works between ticks."""

    __slots__ = ()

    # A `Kind` has the schema of its one kind.
    _schema: Schema
    _store: ObjectStore

    def spawn(
        self, ids: ArrayLike, positions: ArrayLike | None = None, /, **fields: Any
    ) -> None:
        """Adds entities. A field takes a value for each or one for all, or else is 0."""
        self._schema.check_is_placed(positions)
        kind, chosen = self._only_kind("spawn"), integers(ids, np.uint64, "ids")
        values = self._schema.values(len(chosen), positions, fields, np.ndim(ids) == 0)
        arguments = (self._handle, kind, len(chosen), pointer(chosen), *values[:2])
        self._store.hand_over(
            values, lambda: check(lib.wg_space_spawn_kind(*arguments))
        )

    def spawn_fresh(self, positions: ArrayLike, /, **fields: Any) -> NDArray[np.uint64]:
        """Adds entities with the ids above all that were ever used, and gives those.

        A space without positions takes their number instead.
        """
        kind, points, is_single = self._only_kind("spawn_fresh"), None, False
        if self._schema.has_positions:
            points = self._schema.points(positions)
            count, is_single = len(points), len(points) == 1 and np.ndim(positions) == 1
        else:
            count = natural(positions, "the number of entities")
        values = self._schema.values(count, points, fields, is_single)
        arguments = (self._handle, kind, count, *values[:2])
        first = self._store.hand_over(
            values, lambda: read("uint64_t", lib.wg_space_spawn_fresh_kind, *arguments)
        )
        return np.arange(count, dtype=np.uint64) + np.uint64(first)

    def move(self, ids: ArrayLike, positions: ArrayLike) -> None:
        """Gives new positions to some entities."""
        self._write(self._own(ids), positions, {}, False)

    def set(self, ids: ArrayLike, /, **fields: Any) -> None:
        """Changes fields. A member that a record leaves out keeps its value."""
        chosen = self._own(ids)
        for name, given in fields.items():
            if is_partial(given, self._schema.field(name).dtype):
                fields[name] = records = self._read(chosen, name)
                fill(records, given, name)
        self._write(chosen, None, fields, np.ndim(ids) == 0)

    def remove(self, ids: ArrayLike) -> None:
        """Removes the entities that have these ids."""
        chosen = self._own(ids)
        check(lib.wg_space_remove(self._handle, len(chosen), pointer(chosen)))

    def set_restore_default(self, field: str, value: Any) -> None:
        """Lets a restore take a checkpoint that lacks a field, and give it this value."""
        declared, place, size = self._schema.field(field), ffi.NULL, 0
        if not declared.holds_objects:
            default = column(value, declared.dtype, 1, field)
            place, size = pointer(default), default.nbytes
        elif value is not None:
            raise ValueError(f"field {field!r} holds objects, so its default is None")
        number = self._schema.number(field)
        check(lib.wg_space_set_restore_default(self._handle, number, place, size))

    def __len__(self) -> int:
        return self._list_ids(ffi.NULL, 0)

    def __contains__(self, id: int) -> bool:
        ids, kind = [one_integer(id, "an id")], ffi.new("uint32_t*")
        status = lib.wg_space_kinds_of(self._handle, 1, ids, kind)
        if status != lib.WG_NOT_FOUND:
            check(status)
        return bool(status == lib.WG_OK and kind[0] in self._schema.chosen)

    def ids(self) -> NDArray[np.uint64]:
        """Gives the id of every entity on this rank, ascending."""
        ids = np.empty(len(self), np.uint64)
        return ids[: self._list_ids(pointer(ids), len(ids))]

    def positions(
        self, ids: ArrayLike | None = None, *, local: bool = False
    ) -> NDArray[np.float64]:
        """Gives a copy of the positions of one id, of several, or of all in order of id.

        On ranks, reading all needs `gather` first, or `local` for those of this rank.
        """
        return self._read_some_or_all(ids, None, local)

    def get(
        self, field: str, ids: ArrayLike | None = None, *, local: bool = False
    ) -> Array:
        """Gives a copy of a field, for entities as in `positions`. Objects are not copied."""
        return self._read_some_or_all(ids, field, local)

    def ids_in(self, region: Ball | Box, *, local: bool = False) -> NDArray[np.uint64]:
        """Gives the ids of those that a message to one ball or box would reach, ascending.

        On ranks it needs `gather` first, or `local` for those of this rank.
        """
        if not isinstance(region, Ball | Box):
            raise TypeError(f"a region is a Ball or a Box, and not {region!r}")
        addresses = addresses_of(self._schema, region)
        if len(addresses) != 1:
            raise ValueError(f"ids_in takes one region, and not {len(addresses)}")
        if not local:
            self._check_gathered()
        found = [self._ids_in(kind, addresses) for kind in self._schema.chosen]
        return found[0] if len(found) == 1 else np.sort(np.concatenate(found))

    def nearest(
        self,
        point: ArrayLike,
        count: int = 1,
        within: float = math.inf,
        *,
        local: bool = False,
    ) -> NDArray[np.uint64]:
        """Gives the ids of up to `count` entities: the nearest first, and then by id."""
        kind, centre = self._only_kind("nearest"), self._schema.one_point(point)
        if not local:
            self._check_gathered()
        count = natural(count, "count")
        ids = np.empty(
            count if count <= _FIRST_ROOM else min(count, len(self)), np.uint64
        )
        arguments = (self._handle, kind, centre, within, pointer(ids), len(ids))
        return ids[: read("size_t", lib.wg_space_nearest, *arguments)]

    def _ids_in(self, kind: int, region: Array, room: int = _FIRST_ROOM) -> Array:
        ids = np.empty(room, np.uint64)
        arguments = (self._handle, kind, pointer(region), pointer(ids), room)
        count = read("size_t", lib.wg_space_ids_in, *arguments)
        return (
            ids[:count].copy() if count <= room else self._ids_in(kind, region, count)
        )

    @property
    def _handle(self) -> Any:
        raise NotImplementedError

    def _check_gathered(self) -> None:
        """Raises if other ranks hold some of the entities."""
        raise NotImplementedError

    def _list_ids(self, place: Any, capacity: int) -> int:
        if self._schema.has_all_kinds:
            return int(read("size_t", lib.wg_space_ids, self._handle, place, capacity))
        arguments = (self._handle, *self._schema.chosen, place, capacity)
        return int(read("size_t", lib.wg_space_ids_of_kind, *arguments))

    def _only_kind(self, method: str) -> int:
        if len(self._schema.chosen) > 1:
            raise TypeError(
                f"the space has several kinds, and {method} takes one at a time: "
                f"call it as space.kind({self._schema.kinds[0].name!r}).{method}"
            )
        return self._schema.chosen[0]

    def _kinds_of(self, ids: Array) -> Array:
        kinds = np.empty(len(ids), np.uint32)
        check(
            lib.wg_space_kinds_of(self._handle, len(ids), pointer(ids), pointer(kinds))
        )
        return kinds

    def _own(self, ids: ArrayLike) -> Array:
        """The ids as an array. A `Kind` refuses those of other kinds."""
        chosen, schema = integers(ids, np.uint64, "ids"), self._schema
        if not schema.has_all_kinds:
            kinds = self._kinds_of(chosen)
            for place in np.flatnonzero(kinds != schema.chosen[0]):
                raise NotFound(
                    f"entity {chosen[place]} is of kind "
                    f"{schema.kinds[kinds[place]].name!r}, and not {schema.name!r}"
                )
        return chosen

    def _write(
        self,
        ids: Array,
        positions: ArrayLike | None,
        fields: Mapping[str, Any],
        is_single: bool,
    ) -> None:
        values = self._schema.values(len(ids), positions, fields, is_single)
        arguments = (self._handle, len(ids), pointer(ids), *values[:2])
        self._store.hand_over(values, lambda: check(lib.wg_space_set(*arguments)))

    def _read_some_or_all(
        self, ids: ArrayLike | None, field: str | None, local: bool
    ) -> Array:
        if ids is not None:
            result = self._read(self._own(ids), field)
            return result if np.ndim(ids) else result[0]
        return self._read(self._all_ids(local), field)

    def _all_ids(self, local: bool) -> NDArray[np.uint64]:
        if not local:
            self._check_gathered()
        return self.ids()

    def _read(self, ids: Array, field: str | None) -> Array:
        positions, table = ffi.NULL, ffi.new("void*[]", len(self._schema.fields))
        result: Array
        holds_objects = field is not None and self._schema.field(field).holds_objects
        if field is None:
            result = np.empty((len(ids), self._schema.axes()))
            positions = pointer(result)
        else:
            dtype = np.uintp if holds_objects else self._schema.field(field).dtype
            result = np.empty(len(ids), dtype)
            table[self._schema.number(field)] = pointer(result)
        check(lib.wg_space_get(self._handle, len(ids), pointer(ids), positions, table))
        return self._store.get_all(result) if holds_objects else result


class Kind(Entities):
    """Reads and changes the entities of one kind. `CellSpace.kind` gives it."""

    __slots__ = ("_check_space_gathered", "_handle_of_space", "_schema", "_store")

    def __init__(
        self,
        schema: Schema,
        store: ObjectStore,
        handle_of_space: Callable[[], Any],
        check_space_gathered: Callable[[], None],
    ) -> None:
        self._schema, self._store = schema, store
        self._handle_of_space = handle_of_space
        self._check_space_gathered = check_space_gathered

    @property
    def name(self) -> str:
        """Gives the name of the kind."""
        return self._schema.name

    @property
    def _handle(self) -> Any:
        return self._handle_of_space()

    def _check_gathered(self) -> None:
        self._check_space_gathered()
