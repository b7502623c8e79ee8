"""Random streams in compiled code."""

from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from ..distributions import KINDS, Choice, Exponential, Integer, Normal, Poisson
from .abi import Function, at, check, external, spill, type_of
from .overloads import internal, overload, overload_method

DISTRIBUTION = type_of("wg_distribution")
PAIR, DOUBLE_POINTER = types.UniTuple(types.float64, 2), types.CPointer(types.float64)
INTEGER, NORMAL, EXPONENTIAL, POISSON, CHOICE = (
    KINDS[each][0] for each in (Integer, Normal, Exponential, Poisson, Choice)
)
_random_bits, _random_uniform, _random_draw = map(
    external, ("wg_random_bits", "wg_random_uniform", "wg_random_draw")
)


class Stream(NamedTuple):
    state: Any


@internal
def stream(first: int, second: int) -> Stream:
    state = np.empty(2, np.uint64)
    state[0], state[1] = first, second
    return Stream(state)


def _stream_method(body: Function) -> Function:
    """Makes a function a method of streams, and of no other named tuple."""

    @overload_method(types.BaseNamedTuple, body.__name__)
    @wraps(body)
    def choose(random: Any, *_: Any, **__: Any) -> Any:
        return body if random.instance_class is Stream else None

    return body


@_stream_method
def bits(random: Any) -> Any:
    return _random_bits(random.state.ctypes.data)


@_stream_method
def uniform(random: Any) -> Any:
    return _random_uniform(random.state.ctypes.data)


@_stream_method
def integer(random: Any, low: int, high: int) -> Any:
    return np.int64(_draw(random, INTEGER, 2, spill((low, high), PAIR)))


@_stream_method
def normal(random: Any, mean: float = 0.0, deviation: float = 1.0) -> Any:
    return _draw(random, NORMAL, 2, spill((mean, deviation), PAIR))


@_stream_method
def exponential(random: Any, rate: float = 1.0) -> Any:
    return _draw(random, EXPONENTIAL, 1, spill(rate, types.float64))


@_stream_method
def poisson(random: Any, mean: float) -> Any:
    return np.int64(_draw(random, POISSON, 1, spill(mean, types.float64)))


@_stream_method
def choice(random: Any, weights: Any) -> Any:
    return np.int64(_choose(random, _doubles(weights)))


@internal
def _draw(random: Any, kind: int, count: int, parameters: int) -> Any:
    distribution = spill((kind, 0, count, parameters), DISTRIBUTION)
    value = spill(0.0, types.float64)
    check(_random_draw(random.state.ctypes.data, distribution, value))
    return at(value, DOUBLE_POINTER)[0]


@internal
def _choose(random: Any, weights: Any) -> Any:
    """The weights are an argument, which keeps them alive while the library reads them."""
    if weights.ndim != 1:
        raise ValueError("weights needs shape (n,)")
    return _draw(random, CHOICE, len(weights), weights.ctypes.data)


@internal
def _doubles(values: Any) -> Any:
    return np.ascontiguousarray(np.asarray(values, np.float64))


def _fill(column: Any, parameter: Any) -> None:
    """It is `column[:] = parameter`, which takes Numba seconds to compile."""
    raise NotImplementedError("it exists only in compiled code")


@overload(_fill)
def _compile_fill(column: Any, parameter: Any) -> Any:
    def from_number(column: Any, parameter: Any) -> None:
        column.fill(parameter)

    def from_array(column: Any, parameter: Any) -> None:
        if len(parameter) != len(column):
            raise ValueError("a parameter needs one number, or one for each row")
        for row in range(len(column)):
            column[row] = parameter[row]

    return from_number if isinstance(parameter, types.Number) else from_array


def parameter_table(distribution: Any, rows: int) -> Any:
    """The parameters of all rows as `[parameter]`, or of each as `[row, parameter]`."""
    raise NotImplementedError("it exists only in compiled code")


@overload(parameter_table)
def _parameter_table(distribution: Any, rows: Any) -> Any:
    count = len(distribution)

    def weights(distribution: Any, rows: Any) -> Any:
        table = _doubles(distribution.weights)
        if table.ndim > 2 or (table.ndim == 2 and len(table) != rows):
            raise ValueError("weights needs shape (n,) or (rows, n)")
        return table

    def for_all(distribution: Any, rows: Any) -> Any:
        return np.array(distribution[:], np.float64)

    def for_each(distribution: Any, rows: Any) -> Any:
        table = np.empty((rows, count))
        # There are one or two parameters.
        _fill(table[:, 0], distribution[0])
        _fill(table[:, -1], distribution[-1])
        return table

    if distribution.instance_class is Choice:
        return weights
    is_shared = all(isinstance(each, types.Number) for each in distribution)
    return for_all if is_shared else for_each
