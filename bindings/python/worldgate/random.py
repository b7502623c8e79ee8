"""Random numbers that depend only on a seed, on who draws them, and on when."""

from typing import Any, Self

from ._c import ffi, lib
from ._values import one_integer


class Random:
    """The stream of `owner` at `time`. It has the same bits in every language."""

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
        """The next 64 random bits."""
        return int(lib.wg_random_bits(self._state))

    def uniform(self) -> float:
        """The next number from 0 up to but not including 1."""
        return float(lib.wg_random_uniform(self._state))
