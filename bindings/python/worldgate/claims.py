"""Claims of entities and keys, and what has become of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._c import Array, borrow, ffi, layout, lib, pointer
from ._values import column, fill, integers, rows_of
from .errors import check, read

_U32 = np.dtype(np.uint32)


class Outcomes(NamedTuple):
    """Lists each target of each claim: by row, then in the order of the claims."""

    rows: NDArray[np.uint32]
    """These rows made the claims."""
    targets: NDArray[np.uint64]
    """Each target is an id or a key."""
    is_entity: NDArray[np.bool_]
    """It is true where the target is an id."""
    won: NDArray[np.bool_]
    """It is true where the claim has won."""


class Claimants(NamedTuple):
    """Lists the rows that have been won, and their winners: by row, then by id."""

    rows: NDArray[np.uint32]
    """These rows have been won."""
    ids: NDArray[np.uint64]
    """These are the ids of the winners."""


def _unless_default(
    values: Any, default: int, dtype: Any, count: int, name: str
) -> Any:
    if type(values) is int and values == default:
        return ffi.NULL
    return pointer(column(values, dtype, count, name))


def claim_each(
    cell: Any,
    rows: ArrayLike,
    target_type: int,
    targets: ArrayLike,
    priority: ArrayLike,
    capacity: ArrayLike,
) -> None:
    """Each row claims one target, or a single row claims each of many."""
    name = "ids" if target_type == lib.WG_TARGET_ENTITY else "keys"
    claimants, keys = rows_of(rows, cell.count), integers(targets, np.uint64, name)
    if len(claimants) != len(keys):
        if np.ndim(rows):
            keys = column(keys, np.uint64, len(claimants), name)
        else:
            claimants = claimants.repeat(len(keys))
    count = len(keys)
    priorities = _unless_default(priority, 0, np.float64, count, "priority")
    capacities = _unless_default(capacity, 1, np.uint32, count, "capacity")
    arguments = (pointer(claimants), target_type, pointer(keys), priorities, capacities)
    check(lib.wg_cell_claim_all(cell, count, *arguments))


def _table_of_targets(given: ArrayLike, count: int, name: str) -> Array:
    """The targets as `[claim, place]`."""
    targets: Array = integers(given, np.uint64, name).reshape(np.shape(given))
    if targets.ndim == 0 or targets.shape[:-1] not in ((), (count,)):
        raise ValueError(
            f"{name} needs shape (n,) or ({count}, n), not {targets.shape}"
        )
    return np.broadcast_to(targets, (count, targets.shape[-1]))


def claim_together(
    cell: Any,
    rows: ArrayLike,
    ids: ArrayLike,
    keys: ArrayLike,
    priority: ArrayLike,
    capacity: ArrayLike,
) -> None:
    claimants = rows_of(rows, cell.count)
    count = len(claimants)
    entities = _table_of_targets(ids, count, "ids")
    both = np.hstack([entities, _table_of_targets(keys, count, "keys")])
    targets = np.empty(both.shape, layout("wg_target"))
    targets["key"], targets["target_type"] = both, lib.WG_TARGET_KEY
    targets["target_type"][:, : entities.shape[1]] = lib.WG_TARGET_ENTITY
    fill(targets["capacity"], capacity, "capacity")
    priorities = _unless_default(priority, 0, np.float64, count, "priority")
    arguments = (pointer(claimants), both.shape[1], pointer(targets), priorities)
    check(lib.wg_cell_claim_together(cell, count, *arguments))


def outcomes_of(cell: Any) -> Outcomes:
    lists = read("wg_claim_outcomes", lib.wg_cell_outcomes, cell)
    found = borrow(lists.outcomes, lists.outcome_count, layout("wg_claim_outcome"))
    is_entity = found["target_type"] == lib.WG_TARGET_ENTITY
    return Outcomes(
        found["row"].copy(), found["key"].copy(), is_entity, found["won"] != 0
    )


def claimants_of(cell: Any) -> Claimants:
    lists = read("wg_claim_outcomes", lib.wg_cell_outcomes, cell)
    found = borrow(lists.claimants, lists.claimant_count, layout("wg_claimant"))
    return Claimants(found["row"].copy(), found["id"].copy())


def mask_of(cell: Any, count_rows: Any, rows: ArrayLike | None) -> Any:
    """Whether `wg_cell_won` or `wg_cell_claimed` counts any. Counts would pass for rows."""
    counts = borrow(read("uint32_t*", count_rows, cell), cell.count, _U32)
    if rows is None:
        return counts.astype(bool)
    mask = counts[rows_of(rows, cell.count)].astype(bool)
    return mask if np.ndim(rows) else mask[0]


def taken_of(cell: Any, field: int, dtype: Any) -> Array:
    count = read("wg_claim_outcomes", lib.wg_cell_outcomes, cell).outcome_count
    values: Array = np.empty(count, dtype)
    check(lib.wg_cell_taken(cell, field, 0, count, pointer(values)))
    return values
