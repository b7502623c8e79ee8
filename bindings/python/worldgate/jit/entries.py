"""The user's compiled functions as C callbacks."""

from dataclasses import astuple
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from .._schema import Schema
from ..errors import Error
from . import events
from .abi import Function, at, signature_of, type_of
from .arguments import FAIL_AT, load
from .cache import CachedCode, is_wanted
from .captures import copy_of
from .cell import CellType
from .overloads import NO_WRAPPERS, internal
from .tile import TileType


def _hand_over(context: Any, builder: Any, outcome: Any, user: Any) -> Any:
    """Fails the World with the exception of a call, and gives the status to return."""
    python = context.get_python_api(builder)
    gil = python.gil_ensure()
    context.call_conv.raise_error(builder, python, outcome)
    raised = [cgutils.alloca_once(builder, python.pyobj) for _ in range(3)]
    python.err_fetch(*raised)
    kind = ir.FunctionType(ir.VoidType(), [part.type for part in raised])
    name = "PyErr_NormalizeException"
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), raised)
    raised = [builder.load(part) for part in raised]
    place = builder.add(user, user.type(FAIL_AT))
    fail = builder.load(builder.inttoptr(place, python.pyobj.as_pointer()))
    answer = python.call_function_objargs(fail, [raised[1]])
    status = builder.trunc(python.long_as_longlong(answer), cgutils.int32_t)
    python.err_clear()
    for part in (answer, *raised):
        python.decref(part)
    python.gil_release(gil)
    return status


def _lower(body: Function, arguments: tuple[Any, ...]) -> Any:
    """Compiles a function up to LLVM's IR, in a library that can still take more."""
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, NO_WRAPPERS | {"nopython": True})
    flags.no_compile = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, body, arguments, None, flags, {})


def _add_c_function(compiled: Any) -> str:
    """Adds a C function that calls a lowered one to its library, and gives its name.

    Numba's own `cfunc` would print and drop exceptions, and add a second call.
    """
    context, signature = compiled.target_context, compiled.signature
    name = f"worldgate.{compiled.fndesc.mangled_name}"
    module = context.create_module(name)
    kind = ir.FunctionType(cgutils.int32_t, map(context.get_value_type, signature.args))
    function = ir.Function(module, kind, name)
    builder = ir.IRBuilder(function.append_basic_block())
    outcome, _ = context.call_internal_no_propagate(
        builder, compiled.fndesc, signature, function.args
    )
    with cgutils.if_unlikely(builder, outcome.is_error):
        builder.ret(_hand_over(context, builder, outcome, function.args[0]))
    builder.ret(cgutils.int32_t(0))
    compiled.library.add_ir_module(module)
    compiled.library.get_function(compiled.fndesc.mangled_name).linkage = "internal"
    return name


class Returned(Error):
    """A compiled callback returned a status."""

    def __str__(self) -> str:
        return f"a callback returned status {self.args[0]}"


@internal
def _accept(status: int | None) -> None:
    if status is not None and status != 0:
        raise Returned(status)  # type: ignore[arg-type]


def _step(function: Function, args: Any) -> Function:
    return lambda user, worker: _accept(function(numba.intp(worker), *load(user, args)))


def _loop(function: Function, args: Any) -> Function:
    def body(user: int, worker: int, begin: int, end: int) -> None:
        share = (numba.intp(worker), numba.intp(begin), numba.intp(end))
        _accept(function(*(share + load(user, args))))

    return body


def _serial(function: Function, args: Any) -> Function:
    kind = type_of("wg_turn")
    return lambda user, turn: _accept(function(at(turn, kind), *load(user, args)))


def _cell_tick(function: Function, args: Any, schema: Any) -> Function:
    kind = CellType(schema)
    return lambda user, state, cell: _accept(
        function(at(cell, kind), *load(user, args))
    )


def _tile_tick(function: Function, args: Any, schema: Any) -> Function:
    kind = TileType(schema)
    return lambda user, tile: _accept(function(at(tile, kind), *load(user, args)))


def _event(function: Function, args: Any, *detail: Any) -> Function:
    run = events.runner(function, *detail)
    return lambda user, batch: run(batch, load(user, args))


def _receive(function: Function, args: Any, *detail: Any) -> Function:
    take = events.receiver(function, *detail)
    return lambda user, a, b, c, d, e: take(a, b, c, d, e, load(user, args))


_BODIES: dict[str, Function] = {
    "step": _step,
    "loop": _loop,
    "serial": _serial,
    "cell_tick": _cell_tick,
    "tile_tick": _tile_tick,
    "event": _event,
    "receive": _receive,
}


@cache
@global_compiler_lock
def _compile(
    ctype: Any, kind: str, function: Function, args: Any, *detail: object
) -> tuple[int, object]:
    """The address, and what must live as long as that is used."""
    cached = None
    if is_wanted(function):
        members = [
            astuple(each) if isinstance(each, Schema) else each for each in detail
        ]
        cached = CachedCode(function, args, repr((kind, members)).encode())
        if loaded := cached.load():
            return loaded
        # Also if it cannot be stored, since the original would use Numba's own cache.
        function = copy_of(function, **NO_WRAPPERS)
    body = _BODIES[kind](function, args, *detail)
    compiled = _lower(body, signature_of(ctype).args)
    name = _add_c_function(compiled)
    address = int(compiled.library.get_pointer_to_function(name))
    if cached:
        cached.save(compiled.library, name)
    return address, (body, compiled)


def entry(ctype: Any, kind: str, function: Function, args: Any, *detail: object) -> int:
    """The address of a C function of `ctype`, compiled once for each type of `args`."""
    return int(_compile(ctype, kind, function, args, *detail)[0])
