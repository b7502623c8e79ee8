"""The user's functions as C callbacks."""

import inspect
import sys
from collections.abc import Callable, Sequence
from contextvars import Context, copy_context
from threading import get_ident
from typing import Any

from ._c import ffi, lib

Function = Callable[..., Any]


def is_compiled(function: object) -> bool:
    numba = sys.modules.get("numba")
    return bool(numba and numba.extending.is_jitted(function))


class CallerContext:
    """The thread that last made a call that runs callbacks, and its context variables.

    Those hold such settings as `numpy.errstate`, which every thread must see alike.
    """

    __slots__ = ("_context", "_thread")

    _context: Context
    _thread: int

    def __init__(self) -> None:
        self.capture()

    def capture(self) -> None:
        self._context, self._thread = copy_context(), get_ident()

    def adapt(self, adapter: Function, result: int | None) -> Function:
        """A C callback's body. It runs `adapter` in this context, and gives `result`."""

        def call(_user: object, *arguments: object) -> int | None:
            if self._context and self._thread != get_ident():
                # Only one thread at a time can enter a context.
                self._context.copy().run(adapter, *arguments)
            else:
                adapter(*arguments)
            return result

        return call


class Callbacks:
    """The callbacks that share one `user` pointer. They live as long as this does."""

    def __init__(
        self,
        fail: Callable[[BaseException], int],
        caller: CallerContext,
        args: Sequence[object],
    ) -> None:
        self._fail = fail
        self._caller = caller
        self._args = tuple(args)
        self._user = ffi.NULL
        # Numba's type for them, once a callback is compiled.
        self._type_of_args: object = None
        self._made: list[object] = []

    @property
    def args(self) -> tuple[object, ...]:
        return self._args

    @property
    def user(self) -> Any:
        """Read it last, since making a callback can set it."""
        return self._user

    def with_args(self, function: Function) -> Function:
        args = self._args
        return (lambda *own: function(*own + args)) if args else function

    def python_function(self, ctype: Any, adapter: Function) -> Any:
        """What `adapter` raises fails the World. What it returns is ignored."""
        ctype = ffi.typeof(ctype) if isinstance(ctype, str) else ctype
        fail = self._fail
        success = None if ctype.result.kind == "void" else lib.WG_OK
        call = self._caller.adapt(adapter, success)

        def on_error(_: object, error: BaseException, traceback: Any) -> int | None:
            status = fail(error.with_traceback(traceback))
            return None if success is None else status

        self._made.append(ffi.callback(ctype, call, onerror=on_error))
        return self._made[-1]

    def in_turn(self, step: Any) -> Any:
        """A Python step, whose workers keep out of each other's way. Call it last."""
        self._user = self._user or ffi.new("wg_worker_fn*")
        ffi.cast("wg_worker_fn*", self._user)[0] = step
        return lib.wg_step_in_turn

    def any_function(
        self,
        kind: str,
        function: Function | None,
        adapter: Function | None = None,
        *detail: object,
    ) -> Any:
        """`function` itself if Numba can compile it, and otherwise its `adapter`."""
        if function is None:
            return ffi.NULL
        if not callable(function):
            raise TypeError(
                f"the {kind} callback is {function!r}, which cannot be called"
            )
        body = function.py_func if is_compiled(function) else function  # type: ignore[attr-defined]
        if inspect.isgeneratorfunction(body) or inspect.iscoroutinefunction(body):
            raise TypeError(
                f"the {kind} callback would never run: it yields or is async"
            )
        if not is_compiled(function):
            return self.python_function(
                C_TYPES[kind], adapter or self.with_args(function)
            )
        from .jit import arguments, entries

        if not self._user:
            self._type_of_args = arguments.type_of_args(self._args)
            self._user = arguments.pack(self._fail, self._args, self._type_of_args)
        args = self._type_of_args
        entry = entries.entry(C_TYPES[kind], kind, function, args, *detail)
        return ffi.cast(C_TYPES[kind], entry)


def member_type(struct: str, name: str) -> Any:
    return dict(ffi.typeof(struct).fields)[name].type


C_TYPES = {
    "step": ffi.typeof("wg_worker_fn"),
    "serial": ffi.typeof("wg_serial_fn"),
    "loop": ffi.typeof("wg_range_fn"),
    "cell_tick": member_type("wg_cell_callbacks", "cell_tick"),
    "tile_tick": ffi.typeof("wg_tile_tick_fn"),
    "event": ffi.typeof("wg_batch_fn"),
    "receive": ffi.typeof("wg_receive_fn"),
}
