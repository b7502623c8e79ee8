"""What a compiled function captures: the globals, closures and functions that it names.

Numba compiles their values into the code, but its own cache looks only at the function's
file. So it gives stale code once a constant has come from another file, the command line
or the environment. A `Fingerprint` covers every such value.
"""

import builtins
import dis
import enum
import hashlib
import os
import sys
from collections.abc import Iterator
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import imputils, types
from numba.core.typing import templates
from numba.extending import is_jitted

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, slice)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def _is_versioned(module: object) -> bool:
    """Whether the version of Python, NumPy, Numba or Worldgate says what a module holds."""
    package = module.partition(".")[0] if isinstance(module, str) else None
    if package not in sys.stdlib_module_names:
        return package in ("numpy", "numba", "worldgate")
    # A user's `calendar.py` takes the place of Python's.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith(_STANDARD_LIBRARY)


def _import_path(value: object) -> tuple[str, str] | None:
    """The module and the name under which another process would find the same object."""
    is_ufunc = isinstance(value, np.ufunc)
    module = "numpy" if is_ufunc else getattr(value, "__module__", "")
    name = getattr(value, "__name__", None)
    if module == "__main__" or not isinstance(name, str):
        return None
    is_there = getattr(sys.modules.get(module), name, None) is value
    return (module, name) if is_there else None


def _is_of_a_library(value: object) -> bool:
    if isinstance(value, ModuleType):
        return _is_versioned(value.__name__)
    path = _import_path(value)
    return path is not None and _is_versioned(path[0])


def _codes(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@cache
def _steps(code: CodeType, operation: str) -> list[Any]:
    """The argument of each instruction of one kind."""
    steps = (step for inner in _codes(code) for step in dis.get_instructions(inner))
    return [step.argval for step in steps if step.opname == operation]


def _globals(function: FunctionType) -> dict[str, Any]:
    scopes = vars(builtins), function.__globals__
    names = _steps(function.__code__, "LOAD_GLOBAL")
    return {name: scope[name] for name in names for scope in scopes if name in scope}


def _closure(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {name: cell.cell_contents for name, cell in cells}


def _fixed_signatures(function: Any) -> list[Any]:
    """Those that its decorator has listed. Arguments are converted to fit them."""
    return [] if function._can_compile else list(function.nopython_signatures)


def _foreign_extensions() -> Iterator[str]:
    """The extensions of Numba that change what a library's function or type means."""
    typing, lowering = templates.builtin_registry, imputils.builtin_registry
    overloads = (
        (getattr(template, "_overload_func", None), template.key)
        for template in (*typing.functions, *typing.attributes)
        if hasattr(template, "key")
    )
    for body, target, *_ in (*overloads, *lowering.functions):
        module = getattr(body, "__module__", None)
        if module and not _is_versioned(module) and _is_of_a_library(target):
            yield f"the extension of {target.__name__} by {module}"


class Fingerprint:
    """A hash of some values, and of all that the compiled functions among them capture."""

    def __init__(self, *values: object) -> None:
        self._hash = hashlib.sha256()
        self._unknown: list[str] = []
        # The functions and modules that have been met, numbered so that circles end.
        self._met: dict[object, int] = {}
        # Every name and text in the code. Any may be read from any module, since one
        # function can pass a module to another.
        self._words: set[str] = set()
        self._add(values, "")
        self._add_attributes_of_modules()

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def unknown(self) -> list[str]:
        """What the code may depend on, and the hash does not cover."""
        interpreted = ["a block in object mode"] if "objmode" in self._words else []
        return [*self._unknown, *interpreted, *_foreign_extensions()]

    def _note(self, *facts: object) -> None:
        self._hash.update(repr(facts).encode())

    def _is_new(self, value: object) -> bool:
        is_new = value not in self._met
        self._note(self._met.setdefault(value, len(self._met)))
        return is_new

    def _add_named(self, values: dict[str, Any]) -> None:
        self._note(*values)
        for name, value in values.items():
            self._add(value, name)

    def _add(self, value: Any, name: str) -> None:
        if type(value) in _PLAIN or isinstance(value, np.dtype):
            self._note(value)
            if isinstance(value, str):
                self._words.add(value)
        elif isinstance(value, np.ndarray | np.generic):
            self._note(type(value), value.dtype, value.shape, value.strides)
            self._hash.update(value.tobytes())
        elif isinstance(value, types.Type):
            self._add_type(value)
        elif isinstance(value, enum.Enum):
            self._add((type(value), value.name), name)
        elif isinstance(value, tuple):
            self._note(len(value))
            for part in (type(value), *value):
                self._add(part, name)
        elif isinstance(value, frozenset):
            self._add(tuple(sorted(value, key=repr)), name)
        elif isinstance(value, CodeType):
            self._add_code(value)
        elif isinstance(value, ModuleType):
            self._note(value.__name__, self._is_new(value))
        elif _is_of_a_library(value):
            self._note(_import_path(value))
        elif is_jitted(value):
            if self._is_new(value):
                self._add_function(value)
        elif isinstance(value, type):
            self._add_class(value)
        else:
            self._unknown.append(f"{name}, of type {type(value).__name__}")

    def _add_attributes_of_modules(self) -> None:
        """An attribute can be a function, which brings further modules and words."""
        done: set[tuple[ModuleType, str]] = set()
        # A library may load these only on demand, so they count only by their numbers.
        inner: dict[ModuleType, None] = {}
        while pending := [
            (module, word)
            for module in self._met | inner
            if isinstance(module, ModuleType)
            for word in sorted(self._words)
            if (module, word) not in done
        ]:
            done.update(pending)
            for module, word in pending:
                if _is_of_a_library(module):
                    # Of a library's attributes, a program would assign only a number.
                    value = vars(module).get(word)
                    has_it = isinstance(value, int | float)
                    if isinstance(value, ModuleType) and _is_of_a_library(value):
                        inner[value] = None
                else:
                    has_it = hasattr(module, word)
                if has_it:
                    self._note(self._met.get(module), module.__name__)
                    self._add_named({word: getattr(module, word)})

    def _add_type(self, kind: Any) -> None:
        """The name of a named tuple's type leaves out the names of its members."""
        self._note(str(kind), getattr(kind, "fields", None))
        for part in kind if isinstance(kind, types.BaseTuple) else ():
            self._add_type(part)

    def _add_code(self, code: CodeType) -> None:
        self._note(code.co_code, code.co_exceptiontable, code.co_flags, code.co_names)
        self._note(code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
        self._note(code.co_varnames, code.co_freevars, code.co_cellvars)
        self._add(code.co_consts, "a constant")
        self._words.update(code.co_names)
        # Only a traceback shows where the code stands. Other code can move for free.
        if _steps(code, "RAISE_VARARGS"):
            self._note(code.co_filename, code.co_name, *code.co_lines())

    def _add_function(self, compiled: Any) -> None:
        function = compiled.py_func
        self._add_code(function.__code__)
        self._add(function.__defaults__, "a default")
        self._add(compiled._compiler.pipeline_class, "pipeline_class")
        self._note(*map(str, _fixed_signatures(compiled)))
        options = {
            option: frozenset(value) if isinstance(value, set) else value
            for option, value in compiled.targetoptions.items()
        }
        captured = _globals(function), _closure(function), function.__kwdefaults__
        for values in (*captured, options, compiled.locals):
            self._add_named(values or {})

    def _add_class(self, given: Any) -> None:
        self._note(given.__name__)
        if issubclass(given, enum.Enum):
            self._note(issubclass(given, int))
            self._add_named({n: m.value for n, m in given.__members__.items()})
        elif issubclass(given, tuple) and hasattr(given, "_fields"):
            self._note(given._fields)
            self._add_named(given._field_defaults)
        elif issubclass(given, BaseException) and (path := _import_path(given)):
            self._note(path)
        else:
            # The code would hold a copy of an exception's class, which no `except` matches.
            self._unknown.append(f"the class {given.__name__}")


# The copies of compiled functions, by the original and its digest.
_copies: dict[tuple[Any, str], Any] = {}


def as_it_is_now(value: Any) -> Any:
    """A value, with copies in place of the compiled functions that it leads to.

    An original may hold code with older values, from an earlier call or from Numba's own
    cache. The code of a copy has the values that its fingerprint has.
    """
    if _is_of_a_library(value):
        return value
    if is_jitted(value):
        return copy_of(value)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(as_it_is_now, value))
    return _view_of(value) if isinstance(value, ModuleType) else value


def _view_of(module: ModuleType) -> ModuleType:
    # Numba reads an attribute several times, and must find the same module each time.
    view, inner = ModuleType(module.__name__), cache(as_it_is_now)

    def attribute(name: str) -> Any:
        value = getattr(module, name)
        return inner(value) if isinstance(value, ModuleType) else as_it_is_now(value)

    vars(view)["__getattr__"] = attribute
    return view


def copy_of(compiled: Any, **options: bool) -> Any:
    """A compiled function as it is now, with further options of Numba's."""
    key = compiled, Fingerprint(compiled, *options.items()).digest
    if key in _copies:
        return _copies[key]
    old = compiled.py_func
    cells = {name: CellType() for name in old.__code__.co_freevars}
    scope = {"__name__": old.__module__, "__builtins__": builtins}
    defaults = as_it_is_now(old.__defaults__)
    new = FunctionType(old.__code__, scope, None, defaults, (*cells.values(),))
    new.__kwdefaults__ = old.__kwdefaults__
    # A function that calls itself finds its copy here.
    _copies[key] = copy = numba.jit(
        locals=compiled.locals,
        pipeline_class=compiled._compiler.pipeline_class,
        **compiled.targetoptions | options,
    )(new)
    scope |= {name: as_it_is_now(each) for name, each in _globals(old).items()}
    for name, each in _closure(old).items():
        cells[name].cell_contents = as_it_is_now(each)
    for signature in (fixed := _fixed_signatures(compiled)):
        copy.compile(signature)
    copy.disable_compile(bool(fixed))
    return copy
