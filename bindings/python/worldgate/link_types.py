"""The types of link that a space declares, and the partners that have no id yet."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from numpy.typing import ArrayLike, DTypeLike

from ._c import lib
from ._values import names_of


class LinkType:
    """Links that have the same fields, which map names to NumPy types."""

    __slots__ = ("_fields",)

    _LINKING: int

    def __init__(self, fields: Mapping[str, DTypeLike] | None = None) -> None:
        if not isinstance(fields, Mapping | None):
            raise TypeError(f"the fields of links are a dict, and not {fields!r}")
        self._fields = dict(fields or {})

    @property
    def fields(self) -> Mapping[str, DTypeLike]:
        """Gives the NumPy type of each of the links' fields, by name."""
        return self._fields

    def _describe(self, kind_number: Callable[[str], int]) -> dict[str, object]:
        """The members of its `wg_link_type`, but for the name and the fields."""
        return {"linking": self._LINKING}


class OneWay(LinkType):
    """Declares links that only the entity from which they come has."""

    __slots__ = ()

    _LINKING = lib.WG_LINKS_ONE_WAY


class TwoWay(LinkType):
    """Declares links that both entities have, each with its own copy of the fields."""

    __slots__ = ()

    _LINKING = lib.WG_LINKS_TWO_WAY


class Contact(LinkType):
    """Declares two-way links, which the library keeps between the entities that touch.

    `between` names two kinds, and can be left out in a space that has only one.
    """

    __slots__ = ("_between",)

    _LINKING = lib.WG_LINKS_OF_CONTACT

    def __init__(
        self,
        fields: Mapping[str, DTypeLike] | None = None,
        *,
        between: tuple[str, str] = ("entity", "entity"),
    ) -> None:
        super().__init__(fields)
        self._between = names_of(between, "between")
        if len(self._between) != 2:
            raise ValueError(f"between names two kinds, and is not {between!r}")

    def _describe(self, kind_number: Callable[[str], int]) -> dict[str, object]:
        kinds = [*map(kind_number, self._between)]
        return super()._describe(kind_number) | {"kinds": kinds}


class Daughter(NamedTuple):
    """Stands in place of an id for an entity that the row spawns in this pass.

    A row's daughters are numbered from 0, in order of their kinds and then of the
    calls.
    """

    number: ArrayLike
    """This says which of the row's daughters it is."""
