"""Distributions for `random_columns`.

A parameter is one number for all rows, or an array with one for each. `Random` has a
method of the same name for each distribution, which gives the same numbers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._c import Array, ffi, lib, pointer
from ._values import convert, natural

# The parameters have no defaults, because Numba would leave them out of the tuple.


class Integer(NamedTuple):
    """Draws from `low` up to but not including `high`, each with the same chance."""

    low: ArrayLike
    """This is the least number that can be drawn."""
    high: ArrayLike
    """Every number that is drawn is below this one."""


class Normal(NamedTuple):
    """Draws from a normal distribution."""

    mean: ArrayLike
    """The draws have this mean."""
    deviation: ArrayLike
    """The draws have this standard deviation."""


class Exponential(NamedTuple):
    """Draws from an exponential distribution."""

    rate: ArrayLike
    """The mean is `1 / rate`. A rate of 0 gives infinity."""


class Poisson(NamedTuple):
    """Draws a count from a Poisson distribution."""

    mean: ArrayLike
    """The counts have this mean."""


class Choice(NamedTuple):
    """Draws an index, with a chance in proportion to its weight."""

    weights: ArrayLike
    """They are `[index]` for all rows, or `[row, index]` for each."""


Distribution = Integer | Normal | Exponential | Poisson | Choice

# Each distribution's kind in the library, and the type of its draws.
KINDS: dict[type, tuple[int, Any]] = {
    Integer: (lib.WG_DISTRIBUTION_INTEGER, np.int64),
    Normal: (lib.WG_DISTRIBUTION_NORMAL, np.float64),
    Exponential: (lib.WG_DISTRIBUTION_EXPONENTIAL, np.float64),
    Poisson: (lib.WG_DISTRIBUTION_POISSON, np.int64),
    Choice: (lib.WG_DISTRIBUTION_CHOICE, np.int64),
}


def _parameters(distribution: Distribution, rows: int) -> Array:
    """The parameters of all rows as `[parameter]`, or of each as `[row, parameter]`."""
    if isinstance(distribution, Choice):
        weights = convert(distribution.weights, np.float64, "weights")
        if weights.ndim == 0 or weights.shape[:-1] not in ((), (rows,)):
            raise ValueError(
                f"weights needs shape (n,) or ({rows}, n), not {weights.shape}"
            )
        return weights
    columns = []
    for name, given in distribution._asdict().items():
        column = convert(given, np.float64, name)
        if column.shape not in ((), (rows,)):
            raise ValueError(f"{name} needs shape () or ({rows},), not {column.shape}")
        columns.append(column)
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def draw_columns(
    distribution: Distribution, draws: int, rows: int, fill: Callable[..., None]
) -> Array:
    """The array `[draw, row]` that `fill(distribution, draws, values)` makes in C."""
    if type(distribution) not in KINDS:
        names = ", ".join(known.__name__ for known in KINDS)
        raise TypeError(f"a distribution is one of {names}, and not {distribution!r}")
    kind, dtype = KINDS[type(distribution)]
    table = np.require(_parameters(distribution, rows), requirements=["C", "A"])
    described = (kind, table.ndim == 2, table.shape[-1], pointer(table))
    values = np.empty((natural(draws, "draws"), rows))
    fill(ffi.new("wg_distribution*", described), draws, pointer(values))
    return values.astype(dtype, copy=False)
