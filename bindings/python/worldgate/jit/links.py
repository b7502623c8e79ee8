"""Links in compiled code."""

import operator
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr
from numba.extending import lower_builtin

from .._c import lib
from .._schema import LinkTypeOfSchema, Schema
from ..link_types import Daughter
from .abi import (
    TABLE,
    Function,
    address_of,
    at,
    attribute,
    check,
    external,
    local,
    method,
    spill,
    type_of,
    viewer,
)
from .casts import as_index, as_uint64, refuse_condition
from .cell import (
    CellType,
    WithSchema,
    constant_name,
    plain_field,
    refusing_unknown_names,
    slots_at,
)
from .field_keywords import signature_with_fields, table_of_fields
from .overloads import overload, overload_attribute, overload_method
from .structs import Struct

LISTS, DAUGHTERS = type_of("wg_links"), lib.WG_LINK_DAUGHTERS
_links, _link_column, _partner_column, _link_offsets, _link, _unlink = (
    external(f"wg_cell_{name}")
    for name in (
        "links",
        "link_column",
        "partner_column",
        "link_offsets",
        "link",
        "unlink",
    )
)


class LinkedCell(WithSchema):
    """A cell whose detail also has the number of one type of link."""


class LinksType(Struct):
    MEMBERS = ("cell", "starts", "slots")

    @property
    def link_type(self) -> LinkTypeOfSchema:
        schema, number = self.members["cell"].detail
        link_type: LinkTypeOfSchema = schema.link_types[number]
        return link_type

    @property
    def schema(self) -> Schema:
        schema: Schema = self.members["cell"].schema
        return schema


class PartnersType(Struct):
    MEMBERS = ("links",)


class PartnerColumn(Struct):
    """It is indexed by link, and reads the partner's value in place, with no copy."""

    MEMBERS = ("values", "slots")


_make_links, _make_partners = LinksType.maker(), PartnersType.maker()
_make_column = PartnerColumn.maker()


@numba.njit(inline="always")
def _lists(cell: Any, link_type: int) -> Any:
    """What it says of the partners is the same for every type."""
    lists = local(LISTS)
    check(_links(address_of(cell), link_type, address_of(lists)))
    return lists


@overload_method(CellType, "links", prefer_literal=True)
def _links_of(cell: Any, name: Any) -> Function:
    with refusing_unknown_names():
        number = cell.schema.link_type(constant_name(name)).number
    kind = LinkedCell(cell.schema, number)

    def links(cell: Any, name: str) -> Any:
        lists = _lists(cell, number)
        starts = slots_at(lists.starts, len(cell) + 1)
        slots = slots_at(lists.slots, lists["count"])
        return _make_links((at(address_of(cell), kind), starts, slots))

    return links


@overload(len)
def _length(links: Any) -> Any:
    if isinstance(links, LinksType | PartnerColumn):
        return lambda links: len(links._slots)


@method(LinksType, "of")
def of(links: Any, row: int) -> range:
    chosen = as_index(row)
    if chosen >= np.uint64(len(links._starts) - 1):
        raise IndexError("there is no such row")
    starts = links._starts
    return range(np.intp(starts[chosen]), np.intp(starts[chosen + np.uint64(1)]))


attribute(LinksType, "counts", lambda links: np.diff(links._starts.astype(np.intp)))
attribute(LinksType, "partners", lambda links: _make_partners((links,)))


@overload_method(LinksType, "offsets")
def _offsets(links: Any) -> Function:
    number = links.link_type.number
    axes = links.schema.axes()

    def offsets(links: Any) -> Any:
        ways = np.empty((axes, len(links)))
        check(_link_offsets(address_of(links._cell), number, ways.ctypes.data))
        return ways

    return offsets


@overload(operator.getitem, prefer_literal=True)
def _column(links: Any, name: Any) -> Any:
    if isinstance(links, PartnerColumn) and isinstance(name, types.Integer):
        return _value_of_partner
    if isinstance(links, LinksType):
        return _link_field(links.link_type, constant_name(name))
    if isinstance(links, PartnersType):
        return _partner_field(links.members["links"].schema, constant_name(name))


def _value_of_partner(links: Any, name: int) -> Any:
    link, slots = np.uintp(name), links._slots
    if link >= np.uintp(len(slots)):
        raise IndexError("there is no such link")
    return links._values[slots[link]]


def _link_field(link_type: LinkTypeOfSchema, field: str) -> Function:
    with refusing_unknown_names():
        type_number, number = link_type.number, link_type.field_number(field)
    view = viewer(link_type.fields[number].dtype)

    def column(links: Any, name: str) -> Any:
        start = spill(None, types.uintp)
        check(_link_column(address_of(links._cell), type_number, number, start))
        return view(at(start, TABLE)[0], len(links))

    return column


def _partner_field(schema: Schema, field: str) -> Function:
    number = plain_field(schema.of_kind(None), field, of_ghosts=True)
    view = viewer(schema.fields[number].dtype, True)

    def column(links: Any, name: str) -> Any:
        start = spill(None, types.uintp)
        check(_partner_column(address_of(links._links._cell), number, start))
        values = view(at(start, TABLE)[0], _lists(links._links._cell, 0).partner_count)
        return _make_column((values, links._links._slots))

    return column


def _add_partner_column(name: str, dtype: Any) -> None:
    view, member = viewer(np.dtype(dtype), True), f"partner_{name}"

    def column(partners: Any) -> Any:
        lists = _lists(partners._links._cell, 0)
        values = view(lists[member], lists.partner_count)
        return _make_column((values, partners._links._slots))

    attribute(PartnersType, name, column)


_add_partner_column("ids", np.uint64)
_add_partner_column("kinds", np.uint8)


@overload_attribute(PartnersType, "position")
def _position(partners: Any) -> Function:
    kind, view = partners.members["links"], viewer(np.dtype(np.float64), True)
    axes = kind.schema.axes()

    def position(partners: Any) -> Any:
        links, lists = partners._links, _lists(partners._links._cell, 0)
        starts, count = lists.partner_position, lists.partner_count
        return (
            _make_column((view(starts[0], count), links._slots)),
            _make_column((view(starts[1], count), links._slots)),
            _make_column((view(starts[2], count), links._slots)),
        )[:axes]

    return position


def _partner(given: Any) -> Any:
    """Its number, and the flag that says whether that is a daughter's."""
    raise NotImplementedError("it exists only in compiled code")


@overload(_partner)
def _compile_partner(given: Any) -> Function:
    if getattr(given, "instance_class", None) is Daughter:
        return lambda given: (as_uint64(given.number), DAUGHTERS)
    return lambda given: (as_uint64(given), 0)


def _type_making(links: LinksType, args: Any, given: Any) -> Any:
    """The signature `(row, partner, *fields)`. A field that is left out has type None."""
    if len(args) != 2:
        raise numba.TypingError("a link takes a row, a partner, and fields by name")
    refuse_condition(args[0])
    with refusing_unknown_names():
        fields = {links.link_type.field_number(n): (n, given[n]) for n in given}
    first = {"_row": args[0], "_partner": args[1]}
    return signature_with_fields(first, len(links.link_type.fields), fields)


@infer_getattr
class _Making(AttributeTemplate):
    key = LinksType

    @bound_function("worldgate.link")
    def resolve_link(self, links: LinksType, args: Any, given: Any) -> Any:
        return _type_making(links, args, given)

    @bound_function("worldgate.link_from")
    def resolve_link_from(self, links: LinksType, args: Any, given: Any) -> Any:
        return _type_making(links, args, given)


def _add_changes(suffix: str, direction: int) -> None:
    def make(links: Any, number: int, row: int, given: Any, fields: int) -> None:
        partner, flags = _partner(given)
        ends = spill(row, types.uint32), spill(partner, types.uint64)
        cell = address_of(links._cell)
        check(_link(cell, number, 1, ends[0], ends[1], flags | direction, fields))

    @lower_builtin(f"worldgate.link{suffix}", LinksType, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        links, row, partner, *given = signature.args
        fields = links.link_type.fields
        table = table_of_fields(context, builder, values[3:], given, fields)
        number = cgutils.intp_t(links.link_type.number)
        inner = types.none(links, types.intp, row, partner, types.uintp)
        arguments = [values[0], number, values[1], values[2], table]
        return context.compile_internal(builder, make, inner, arguments)

    @overload_method(LinksType, f"unlink{suffix}")
    def choose(links: Any, row: Any, given: Any) -> Function:
        refuse_condition(row)
        number = links.link_type.number

        def unlink(links: Any, row: int, given: Any) -> None:
            partner, flags = _partner(given)
            ends = spill(row, types.uint32), spill(partner, types.uint64)
            cell = address_of(links._cell)
            check(_unlink(cell, number, 1, ends[0], ends[1], flags | direction))

        return unlink


_add_changes("", 0)
_add_changes("_from", lib.WG_LINK_REVERSED)
