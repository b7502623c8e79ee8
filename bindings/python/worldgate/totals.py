"""Sums, minima and maxima over all entities."""

from typing import Any, NamedTuple


class Total(NamedTuple):
    """All values that one tick added to one total. The sum is exact."""

    sum: float
    min: float
    max: float
    count: int  # type: ignore[assignment]


def total_of(total: Any) -> Total:
    return Total(total.sum, total.min, total.max, total.count)
