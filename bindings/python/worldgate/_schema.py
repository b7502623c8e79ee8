"""What a space's entities and messages are made of."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._c import Array, Dtype, c_text, c_texts, ffi, lib, pointer
from ._records import RecordTypes, declare_records
from ._types import is_number, name_with_type, scalar_code
from ._values import column, convert, names_of, objects_of, one_integer, plain
from .grid import Grid, layers_of
from .link_types import LinkType

Fields = Mapping[str, DTypeLike]
# The kinds by name, each with the fields that it has beside those of all.
Kinds = Mapping[str, Fields] | Sequence[str]
# The library's name for the only kind of a space that declares none.
DEFAULT_KIND = "entity"


class Field(NamedTuple):
    name: str
    dtype: Dtype
    shared: bool

    @staticmethod
    def declare(name: str, dtype: DTypeLike, shared: bool) -> "Field":
        if np.dtype(dtype) != object:
            return Field(name, plain(dtype, f"field {name!r}"), shared)
        if shared:
            raise TypeError(f"field {name!r} holds objects, and so cannot be shared")
        return Field(name, np.dtype(object), False)

    @property
    def holds_objects(self) -> bool:
        return self.dtype.kind == "O"

    def scalars(self) -> tuple[int, int]:
        """Its `wg_scalar` and their count. Any other type is stored as bytes."""
        if self.holds_objects:
            return lib.WG_OBJECT, 1
        base = self.dtype.base
        if not is_number(base):
            return lib.WG_U8, self.dtype.itemsize
        return scalar_code(base), self.dtype.itemsize // base.itemsize

    def describe(self) -> tuple[Any, ...]:
        """The members of its `wg_field`."""
        name = c_text(name_with_type(self.name, self.dtype))
        return name, *self.scalars(), self.shared


class KindOfSchema(NamedTuple):
    name: str
    # The numbers of its fields.
    fields: tuple[int, ...]
    # The greatest reach of its entities, or 0, and the field that holds each one's.
    max_reach: float
    reach_field: int


class Values(NamedTuple):
    """The `positions` and `fields` arguments of the C functions, and their memory."""

    positions: Any
    fields: Any
    arrays: list[Array]
    # By field. `ObjectStore.hand_over` enters them in `fields`.
    objects: dict[int, Sequence[Any]]


class LinkTypeOfSchema(NamedTuple):
    name: str
    number: int
    fields: tuple[Field, ...]

    @staticmethod
    def declare(name: str, number: int, given: LinkType) -> "LinkTypeOfSchema":
        if not isinstance(given, LinkType):
            raise TypeError(
                f"links {name!r} need OneWay(), TwoWay() or Contact(), not {given!r}"
            )
        fields = (
            Field(field, plain(dtype, f"field {field!r} of links {name!r}"), False)
            for field, dtype in given.fields.items()
        )
        return LinkTypeOfSchema(name, number, tuple(fields))

    def field_number(self, name: str) -> int:
        names = [field.name for field in self.fields]
        if name not in names:
            raise KeyError(f"links {self.name!r} have no field {name!r}, only {names}")
        return names.index(name)

    def values(self, count: int, fields: Mapping[str, Any]) -> Values:
        arrays, table = [], ffi.new("void*[]", len(self.fields))
        for name, given in fields.items():
            number = self.field_number(name)
            arrays.append(column(given, self.fields[number].dtype, count, name))
            table[number] = pointer(arrays[-1])
        return Values(ffi.NULL, table, arrays, {})


def _by_name(kinds: Kinds | None) -> Mapping[str, Fields]:
    if kinds is None:
        return {DEFAULT_KIND: {}}
    if isinstance(kinds, str):
        raise TypeError(f"kinds is a list of names or a dict of them, not {kinds!r}")
    names = names_of(kinds, "kinds")
    if not names or len(set(names)) < len(names):
        raise ValueError(f"kinds needs one or more distinct names, not {kinds!r}")
    own = kinds if isinstance(kinds, Mapping) else {name: {} for name in names}
    for name, fields in own.items():
        if not isinstance(fields, Mapping):
            raise TypeError(f"kind {name!r} needs a dict of fields, not {fields!r}")
    return own


def _reach_of(
    kind: str, fields: Mapping[str, int], reach: Mapping[str, float]
) -> tuple[float, int]:
    names = [name for name in reach if name in fields]
    if len(names) > 1:
        raise ValueError(f"kind {kind!r} can have one reach, but has {names}")
    if names and not reach[names[0]] > 0:
        raise ValueError(f"the most of the reach {names[0]!r} must be above 0")
    return (float(reach[names[0]]), fields[names[0]]) if names else (0.0, 0)


@dataclass(frozen=True)
class Schema:
    """A space's fields and kinds. Names of fields are looked up in the `chosen` kinds."""

    dimensions: int
    fields: tuple[Field, ...]
    kinds: tuple[KindOfSchema, ...]
    message: Dtype | None
    chosen: tuple[int, ...]
    has_positions: bool = True
    link_types: tuple[LinkTypeOfSchema, ...] = ()
    # The name and the type of each layer of the grid, and that grid's reach and spacing.
    layers: tuple[tuple[str, Dtype], ...] = ()
    grid_reach: int = 0
    spacing: float = 0
    # The names of the first totals.
    totals: tuple[str, ...] = ()
    record_types: RecordTypes = ()

    @staticmethod
    def declare(
        dimensions: int,
        common: Fields,
        kinds: Kinds | None,
        shared: Collection[str],
        reach: Mapping[str, float],
        message: DTypeLike | None,
    ) -> "Schema":
        """Kinds share a field that has the same name and type."""
        shared = [shared] if isinstance(shared, str) else shared
        if not isinstance(reach, Mapping):
            raise TypeError(
                f"reach maps a field's name to its most, and is not {reach!r}"
            )
        shared = [*shared, *reach]
        numbers: dict[Field, int] = {}
        declared = []
        for kind, own in _by_name(kinds).items():
            if twice := own.keys() & common.keys():
                raise ValueError(
                    f"kind {kind!r} declares the field {min(twice)!r}, "
                    "which is already among the fields of all kinds"
                )
            fields = (
                Field.declare(name, dtype, name in shared)
                for name, dtype in {**common, **own}.items()
            )
            places = {f.name: numbers.setdefault(f, len(numbers)) for f in fields}
            own_reach = _reach_of(kind, places, reach)
            declared.append(KindOfSchema(kind, tuple(places.values()), *own_reach))
        if unknown := set(shared) - {field.name for field in numbers}:
            role = "a reach" if min(unknown) in reach else "shared"
            raise ValueError(f"{min(unknown)!r} is {role}, but is not among the fields")
        return Schema(
            dimensions,
            tuple(numbers),
            tuple(declared),
            None if message is None else plain(message, "a message"),
            tuple(range(len(declared))),
        )

    def with_grid(self, grid: Grid) -> "Schema":
        layers = tuple((name, each.dtype) for name, each in layers_of(grid).items())
        reach, spacing = int(grid.reach), float(grid.spacing)
        return replace(self, layers=layers, grid_reach=reach, spacing=spacing)

    def with_links(self, links: Mapping[str, LinkType], positions: bool) -> "Schema":
        if not isinstance(links, Mapping):
            raise TypeError(f"links maps names to types of link, and is not {links!r}")
        link_types = tuple(
            LinkTypeOfSchema.declare(name, number, given)
            for number, (name, given) in enumerate(links.items())
        )
        return replace(self, link_types=link_types, has_positions=bool(positions))

    def with_results(
        self, totals: Sequence[str], records: Mapping[str, DTypeLike] | None
    ) -> "Schema":
        names = names_of(totals, "totals")
        return replace(self, totals=names, record_types=declare_records(records))

    def describe(
        self, links: Mapping[str, LinkType], kept: list[object]
    ) -> dict[str, Any]:
        """Its members of `wg_schema`. What they point to is added to `kept`."""
        fields = [field.describe() for field in self.fields]
        link_types = []
        for name, _, own in self.link_types:
            kept.append(described := [field.describe() for field in own])
            link_types.append(
                links[name]._describe(self.kind_number)
                | {"name": c_text(name), "field_count": len(own)}
                | {"fields": ffi.new("wg_field[]", described)}
            )
        kinds = [
            (c_text(name), ffi.new("uint32_t[]", numbers), len(numbers), *reach)
            for name, numbers, *reach in self.kinds
        ]
        record_types = [each.describe() for each in self.record_types]
        kept += fields, kinds, link_types, record_types
        no_positions = 0 if self.has_positions else lib.WG_NO_POSITIONS
        return {
            "fields": ffi.new("wg_field[]", fields),
            "field_count": len(fields),
            "kinds": ffi.new("wg_kind[]", kinds),
            "kind_count": len(kinds),
            "link_types": ffi.new("wg_link_type[]", link_types),
            "link_type_count": len(link_types),
            "total_names": c_texts(self.totals, kept),
            "total_name_count": len(self.totals),
            "record_types": ffi.new("wg_record_type[]", record_types),
            "record_type_count": len(record_types),
            "flags": lib.WG_ASKS_FOR_COLUMNS | no_positions,
        }

    def __repr__(self) -> str:
        """Numba tells the types of cells apart by it, and shows it in every error."""
        fields = (f"{'shared ' * f.shared}{f.name}: {f.dtype}" for f in self.fields)
        text = f"{self.dimensions}D, {', '.join(fields)}; message: {self.message}"
        if not self.has_positions:
            text += "; no positions"
        if self.grid_reach:
            layers = ", ".join(f"{name}: {dtype}" for name, dtype in self.layers)
            text += f"; layers {layers} within {self.grid_reach} of {self.spacing}"
        for name, _, own in self.link_types:
            text += f"; links {name} { {f.name: str(f.dtype) for f in own} }"
        if self.totals:
            text += f"; totals {self.totals}"
        for name, _, dtype in self.record_types:
            text += f"; records {name}: {dtype}"
        if [kind.name for kind in self.kinds] == [DEFAULT_KIND]:
            return text
        kinds = {kind.name: kind.fields for kind in self.kinds}
        return f"{text}; {self.name} of {kinds}"

    # Kinds.

    @cached_property
    def name(self) -> str:
        """That of the chosen kind, or of several."""
        return " or ".join(self.kinds[kind].name for kind in self.chosen)

    @cached_property
    def has_all_kinds(self) -> bool:
        return len(self.chosen) == len(self.kinds)

    @cached_property
    def _by_kind(self) -> dict[str | None, "Schema"]:
        """It fills as kinds are asked for."""
        return {}

    def kind_number(self, name: str) -> int:
        names = [kind.name for kind in self.kinds]
        if not isinstance(name, str) or name not in names:
            raise KeyError(f"there is no kind {name!r}, only {names}")
        return names.index(name)

    def of_kinds(self, names: Iterable[str]) -> "Schema":
        """The same with these kinds chosen. No name at all stands for every kind."""
        chosen = sorted({*map(self.kind_number, names)}) or range(len(self.kinds))
        return _choosing(self, tuple(chosen))

    def mask_of(self, names: Iterable[str] = ()) -> int:
        """A bit for each of these kinds, or else for each kind."""
        # The library refuses a space that has more kinds than this has bits.
        kinds = {*map(self.kind_number, names)} or range(len(self.kinds))
        return sum(1 << kind for kind in kinds) % 2**64

    def of_kind(self, name: str | None) -> "Schema":
        """The same with one kind chosen, or with all for None."""
        try:
            return self._by_kind[name]
        except (KeyError, TypeError):
            pass
        return self._by_kind.setdefault(
            name, self.of_kinds([] if name is None else [name])
        )

    # Fields.

    @cached_property
    def _candidates(self) -> dict[str, set[int]]:
        """The fields of the chosen kinds, by name."""
        found: dict[str, set[int]] = {}
        for kind in self.chosen:
            for number in self.kinds[kind].fields:
                found.setdefault(self.fields[number].name, set()).add(number)
        return found

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {
            name: min(each) for name, each in self._candidates.items() if len(each) == 1
        }

    def number(self, name: str, of_ghosts: bool = False) -> int:
        number = self._numbers.get(name)
        if number is None:
            if name in self._candidates:
                raise KeyError(
                    f"the type of the field {name!r} depends on whether an entity is "
                    f"{self.name}: take one kind at a time"
                )
            where = "" if self.has_all_kinds else f" in kind {self.name}"
            known = list(self._candidates)
            raise KeyError(f"there is no field {name!r}{where}, only {known}")
        if of_ghosts and not self.fields[number].shared:
            raise KeyError(f"ghosts lack the field {name!r}, because it is not shared")
        return number

    def field(self, name: str) -> Field:
        return self.fields[self.number(name)]

    def kinds_without(self, field: int) -> list[int]:
        """Those of the chosen kinds that lack a field."""
        return [kind for kind in self.chosen if field not in self.kinds[kind].fields]

    # The grid and the links.

    @cached_property
    def _layers_by_name(self) -> dict[str, tuple[int, Dtype]]:
        return {name: (n, dtype) for n, (name, dtype) in enumerate(self.layers)}

    def layer(self, name: str) -> tuple[int, Dtype]:
        """Its number and its type."""
        try:
            return self._layers_by_name[name]
        except (KeyError, TypeError):
            names = [*self._layers_by_name]
            raise KeyError(f"there is no layer {name!r}, only {names}") from None

    def link_type(self, name: str) -> LinkTypeOfSchema:
        for link_type in self.link_types:
            if link_type.name == name:
                return link_type
        names = [link_type.name for link_type in self.link_types]
        raise KeyError(f"there are no links {name!r}, only {names}")

    # Totals.

    def total_number(self, total: int | str) -> int:
        """A total is given by its name or by its number."""
        if not isinstance(total, str):
            return one_integer(total, "the number of a total")
        if total not in self.totals:
            raise KeyError(f"there is no total {total!r}, only {[*self.totals]}")
        return self.totals.index(total)

    # Values.

    def axes(self) -> int:
        """The dimensions, for a call that needs positions."""
        if not self.has_positions:
            raise TypeError("the space has no positions")
        return self.dimensions

    def check_is_placed(self, positions: object) -> None:
        if positions is None and self.has_positions:
            raise TypeError("a new entity needs a position")

    def points(self, positions: ArrayLike, name: str = "positions") -> Array:
        """One row for each entity."""
        axes, points = self.axes(), np.atleast_2d(convert(positions, np.float64, name))
        if points.size and points.shape[1:] != (axes,):
            raise ValueError(
                f"{name} must have shape (n, {self.dimensions}), not {points.shape}"
            )
        return points if points.size else np.empty((0, self.dimensions))

    def one_point(self, point: ArrayLike) -> Any:
        """Its coordinates as a C array."""
        points = self.points(point, "point")
        if len(points) != 1:
            raise ValueError(f"a search takes one point, and not {len(points)}")
        return ffi.new("double[]", points[0].tolist())

    def values(
        self,
        count: int,
        positions: ArrayLike | None,
        fields: Mapping[str, Any],
        is_single: bool,
    ) -> Values:
        """For a single entity, as opposed to a list of one, an object is not in a list."""
        arrays, table, points = [], ffi.new("void*[]", len(self.fields)), ffi.NULL
        objects = {}
        if positions is not None:
            point = np.dtype((np.float64, self.dimensions))
            arrays.append(column(self.points(positions), point, count, "positions"))
            points = pointer(arrays[-1])
        for name, given in fields.items():
            number = self.number(name)
            if self.fields[number].holds_objects:
                listed = [given] if is_single else given
                objects[number] = objects_of(listed, count, name)
            else:
                arrays.append(column(given, self.fields[number].dtype, count, name))
                table[number] = pointer(arrays[-1])
        return Values(points, table, arrays, objects)


@lru_cache(256)
def _choosing(schema: Schema, kinds: tuple[int, ...]) -> Schema:
    """The replicates of a model get the same objects, and so what those have worked out."""
    return replace(schema, chosen=kinds)
