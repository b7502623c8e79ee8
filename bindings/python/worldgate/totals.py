"""Sums, minima and maxima over all entities."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._c import pointer
from ._values import convert, flat
from .errors import check, read


class Total(NamedTuple):
    """Sums up all values that one tick has added to one total."""

    sum: float
    """This is the exact sum, rounded once."""
    min: float
    """This is the least value, or infinity if there were none."""
    max: float
    """This is the greatest value, or minus infinity if there were none."""
    count: int  # type: ignore[assignment]
    """There were this many values."""


def read_total(function: Callable[..., int], owner: Any, number: int) -> Total:
    """`owner` is the space, the cell or the tile that `function` takes."""
    total = read("wg_total", function, owner, number)
    return Total(total.sum, total.min, total.max, total.count)


def add_to_total(
    function: Callable[..., int], owner: Any, number: int, values: ArrayLike
) -> None:
    terms = flat(convert(values, np.float64, "the terms of a total"))
    check(function(owner, number, pointer(terms), terms.size))
