"""Random streams in compiled code."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types
from numba.extending import overload_method

from .abi import Function, external


class Stream(NamedTuple):
    state: Any


@numba.njit
def stream(first: int, second: int) -> Stream:
    state = np.empty(2, np.uint64)
    state[0], state[1] = first, second
    return Stream(state)


def _draws(name: str, draw: Function) -> None:
    @overload_method(types.BaseNamedTuple, name, strict=False)
    def _(random: Any) -> Any:
        if random.instance_class is Stream:
            return lambda random: draw(random.state.ctypes.data)


_draws("bits", external("wg_random_bits"))
_draws("uniform", external("wg_random_uniform"))
