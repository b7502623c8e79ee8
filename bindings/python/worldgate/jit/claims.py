"""Claims in compiled code."""

from typing import Any

import numpy as np
from numba.core import types

from .._c import layout, lib
from ..claims import Claimants, Outcomes
from .abi import (
    TABLE,
    address_of,
    at,
    check,
    external,
    is_omitted,
    local,
    method,
    spill,
    type_of,
    viewer,
)
from .casts import as_index, as_uint32, as_uint64
from .cell import (
    CELL,
    CellType,
    constant_name,
    plain_field,
    raw,
    schema_of_kind,
    slots_at,
)
from .overloads import internal, overload_method

ENTITY, KEY = lib.WG_TARGET_ENTITY, lib.WG_TARGET_KEY
LISTS, TARGET = type_of("wg_claim_outcomes"), layout("wg_target")
outcomes_at = viewer(layout("wg_claim_outcome"), True)
claimants_at = viewer(layout("wg_claimant"), True)
_claim, _claim_together, _outcomes, _taken = (
    external(f"wg_cell_{name}")
    for name in ("claim", "claim_together", "outcomes", "taken")
)


@method(CellType, "claim")
def claim(cell: Any, row: int, id: int, priority: float = 0, capacity: int = 1) -> None:
    target, most = as_uint64(id), as_uint32(capacity)
    check(_claim(address_of(cell), as_index(row), ENTITY, target, priority, most))


@method(CellType, "claim_key")
def claim_key(
    cell: Any, row: int, key: int, priority: float = 0, capacity: int = 1
) -> None:
    target, most = as_uint64(key), as_uint32(capacity)
    check(_claim(address_of(cell), as_index(row), KEY, target, priority, most))


@internal
def _claim_targets(cell: int, row: int, targets: Any, priority: float) -> None:
    """The targets are an argument, which keeps them alive while the library reads them."""
    rows, priorities = spill(row, types.uint32), spill(priority, types.float64)
    check(_claim_together(cell, 1, rows, len(targets), targets.ctypes.data, priorities))


@overload_method(CellType, "claim_together")
def _together(
    cell: Any,
    row: Any,
    ids: Any = None,
    keys: Any = None,
    priority: Any = 0,
    capacity: Any = 1,
) -> Any:
    has_ids, has_keys = not is_omitted(ids), not is_omitted(keys)
    is_listed = isinstance(capacity, types.BaseTuple | types.Array)
    nothing = np.empty(0, np.uint64)
    listed_ids, listed_keys = (
        internal((lambda given: given) if has else (lambda _: nothing))
        for has in (has_ids, has_keys)
    )
    capacity_of = internal(
        (lambda given, place: given[place]) if is_listed else (lambda given, _: given)
    )
    length_of = internal(
        (lambda given, _: len(given)) if is_listed else (lambda _, count: count)
    )

    def together(
        cell: Any,
        row: Any,
        ids: Any = None,
        keys: Any = None,
        priority: Any = 0,
        capacity: Any = 1,
    ) -> None:
        entities, others = listed_ids(ids), listed_keys(keys)
        targets = np.empty(len(entities) + len(others), TARGET)
        if length_of(capacity, len(targets)) != len(targets):
            raise ValueError("capacity needs one number, or one for each target")
        for place in range(len(targets)):
            target = targets[place]
            if place < len(entities):
                target.key, target.target_type = as_uint64(entities[place]), ENTITY
            else:
                target.key = as_uint64(others[place - len(entities)])
                target.target_type = KEY
            target.capacity = as_uint32(capacity_of(capacity, place))
        _claim_targets(address_of(cell), as_index(row), targets, priority)

    return together


@method(CellType, "outcomes")
def outcomes(cell: Any) -> Outcomes:
    lists = local(LISTS)
    check(_outcomes(address_of(cell), address_of(lists)))
    found = outcomes_at(lists.outcomes, lists.outcome_count)
    is_entity, won = np.empty(len(found), np.bool_), np.empty(len(found), np.bool_)
    for place in range(len(found)):
        is_entity[place] = found[place].target_type == ENTITY
        won[place] = found[place].won != 0
    return Outcomes(found["row"], found["key"], is_entity, won)


@method(CellType, "claimants")
def claimants(cell: Any) -> Claimants:
    lists = local(LISTS)
    check(_outcomes(address_of(cell), address_of(lists)))
    found = claimants_at(lists.claimants, lists.claimant_count)
    return Claimants(found["row"], found["id"])


def _add_mask(name: str) -> None:
    count_rows = external(f"wg_cell_{name}")

    @internal
    def counts_of(cell: int) -> Any:
        start = spill(None, types.uintp)
        check(count_rows(cell, start))
        return slots_at(at(start, TABLE)[0], at(cell, CELL).count)

    def of_all(cell: Any, row: Any = None) -> Any:
        counts = counts_of(address_of(cell))
        mask = np.empty(len(counts), np.bool_)
        for each in range(len(counts)):
            mask[each] = counts[each] != 0
        return mask

    def of_one(cell: Any, row: Any = None) -> Any:
        if as_index(row) >= raw(cell).count:
            raise IndexError("there is no such row")
        return counts_of(address_of(cell))[as_index(row)] != 0

    overload_method(CellType, name)(
        lambda cell, row=None: of_all if is_omitted(row) else of_one
    )


_add_mask("won")
_add_mask("claimed")


@overload_method(CellType, "taken", prefer_literal=True)
def _taken_values(cell: Any, field: Any, kind: Any = None) -> Any:
    schema = (
        cell.schema.of_kinds([]) if is_omitted(kind) else schema_of_kind(cell, kind)
    )
    number = plain_field(schema, constant_name(field), of_ghosts=True)
    base, shape = schema.fields[number].dtype.base, schema.fields[number].dtype.shape

    def taken(cell: Any, field: Any, kind: Any = None) -> Any:
        lists = local(LISTS)
        check(_outcomes(address_of(cell), address_of(lists)))
        count = np.intp(lists.outcome_count)
        values = np.empty((count,) + shape, base)
        check(_taken(address_of(cell), number, 0, count, values.ctypes.data))
        return values

    return taken
