"""Numba's decorators, for functions that only compiled code calls.

Numba would also give each a wrapper for C, and compile the whole function again in it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba import extending

NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _declare(
    decorator: Any, *target: object, forceinline: bool = False, **options: object
) -> Any:
    jit_options = NO_WRAPPERS | ({"forceinline": True} if forceinline else {})
    return decorator(*target, strict=False, jit_options=jit_options, **options)


internal: Callable[..., Any] = numba.njit(**NO_WRAPPERS)
overload = partial(_declare, extending.overload)
overload_attribute = partial(_declare, extending.overload_attribute)
overload_method = partial(_declare, extending.overload_method)
