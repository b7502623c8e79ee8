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

    __slots__ = ("context", "thread")

    context: Context
    thread: int

    def __init__(self) -> None:
        self.capture()

    def capture(self) -> None:
        self.context, self.thread = copy_context(), get_ident()


class Callbacks:
    """The callbacks that share one `user` pointer. They live as long as this does."""

    def __init__(
        self,
        fail: Callable[[BaseException], int],
        caller: CallerContext,
        args: Sequence[object],
    ) -> None:
        self.args, self.user = tuple(args), ffi.NULL
        self._fail, self._caller, self._made = fail, caller, list[object]()

    def with_args(self, function: Function) -> Function:
        args = self.args
        return (lambda *own: function(*own + args)) if args else function

    def python_function(self, ctype: Any, adapter: Function) -> Any:
        """What `adapter` raises fails the World. What it returns is ignored."""
        ctype = ffi.typeof(ctype) if isinstance(ctype, str) else ctype
        fail, success = self._fail, None if ctype.result.kind == "void" else lib.WG_OK
        caller = self._caller

        def call(_: object, *arguments: object) -> int | None:
            if caller.context and caller.thread != get_ident():
                # Only one thread at a time can enter a context.
                caller.context.copy().run(adapter, *arguments)
            else:
                adapter(*arguments)
            return success

        def on_error(_: object, error: BaseException, traceback: Any) -> int | None:
            status = fail(error.with_traceback(traceback))
            return None if success is None else status

        self._made.append(ffi.callback(ctype, call, onerror=on_error))
        return self._made[-1]

    def in_turn(self, step: Any) -> Any:
        """A Python step, whose workers keep out of each other's way. Call it last."""
        self.user = self.user or ffi.new("wg_worker_fn*")
        ffi.cast("wg_worker_fn*", self.user)[0] = step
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
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(
            function
        ):
            raise TypeError(
                f"the {kind} callback would never run: it yields or is async"
            )
        if not is_compiled(function):
            return self.python_function(
                C_TYPES[kind], adapter or self.with_args(function)
            )
        from .jit import entries

        if not self.user:
            self.user = entries.pack(self._fail, self.args)
        entry = entries.entry(C_TYPES[kind], kind, function, self.args, *detail)
        return ffi.cast(C_TYPES[kind], entry)


def member_type(struct: str, name: str) -> Any:
    return dict(ffi.typeof(struct).fields)[name].type


C_TYPES = {
    "step": ffi.typeof("wg_worker_fn"),
    "serial": ffi.typeof("wg_serial_fn"),
    "loop": ffi.typeof("wg_range_fn"),
    "cell_tick": member_type("wg_cell_callbacks", "cell_tick"),
    "event": ffi.typeof("wg_batch_fn"),
    "receive": ffi.typeof("wg_receive_fn"),
}
