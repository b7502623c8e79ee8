"""Random numbers that depend only on a seed, on who draws them, and on when."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._c import ffi, lib
from ._values import convert, one_integer
from .errors import read


class Random:
    """Draws the stream of `owner` at `time`, which has the same bits in every language."""

    __slots__ = ("_state",)

    def __init__(self, seed: int, owner: int = 0, time: int = 0) -> None:
        owner = one_integer(owner, "the owner")
        self._state = ffi.new("wg_random*", lib.wg_random_stream(seed, owner, time))

    @classmethod
    def _from_state(cls, state: Any) -> Self:
        stream = cls.__new__(cls)
        stream._state = ffi.new("wg_random*", state)  # noqa: SLF001 - its own class
        return stream

    def __copy__(self) -> Self:
        """A stream that goes on from the same place, and does not move this one."""
        return self._from_state(self._state[0])

    def bits(self) -> int:
        """Gives the next 64 random bits."""
        return int(lib.wg_random_bits(self._state))

    def uniform(self) -> float:
        """Gives the next number from 0 up to but not including 1."""
        return float(lib.wg_random_uniform(self._state))

    def integer(self, low: int, high: int) -> int:
        """Draws from `low` up to but not including `high`, each with the same chance."""
        return int(self._draw(lib.WG_DISTRIBUTION_INTEGER, [low, high]))

    def normal(self, mean: float = 0.0, deviation: float = 1.0) -> float:
        """Gives a normal number with this mean and standard deviation."""
        return self._draw(lib.WG_DISTRIBUTION_NORMAL, [mean, deviation])

    def exponential(self, rate: float = 1.0) -> float:
        """Gives an exponential number with mean `1 / rate`. A rate of 0 gives infinity."""
        return self._draw(lib.WG_DISTRIBUTION_EXPONENTIAL, [rate])

    def poisson(self, mean: float) -> int:
        """Gives a Poisson count with this mean."""
        return int(self._draw(lib.WG_DISTRIBUTION_POISSON, [mean]))

    def choice(self, weights: ArrayLike) -> int:
        """Gives an index into `weights`, with a chance in proportion to its weight."""
        given = convert(weights, np.float64, "weights")
        if given.ndim != 1:
            raise ValueError(f"weights needs shape (n,), not {given.shape}")
        return int(self._draw(lib.WG_DISTRIBUTION_CHOICE, given.tolist()))

    def _draw(self, kind: int, parameters: list[float]) -> float:
        numbers = ffi.new("double[]", parameters)
        distribution = ffi.new("wg_distribution*", (kind, 0, len(numbers), numbers))
        return float(read("double", lib.wg_random_draw, self._state, distribution))
