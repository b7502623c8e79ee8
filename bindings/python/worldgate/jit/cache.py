"""The machine code of callbacks on disk, for functions that are compiled with `cache=True`.

A file holds one whole C function, and is named by a hash of all that its code depends on.
So it is never stale, and processes that write it at once write the same thing. It has a
line with a checksum, and then a pickled `_Stored`.
"""

import ctypes
import hashlib
import os
import pickle
import re
import sys
import uuid
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import event, serialize
from numba.core.environment import Environment, lookup_environment
from numba.core.runtime import _nrt_python
from numba.extending import is_jitted

from .._c import lib, text
from .abi import TYPE_PREFIX
from .captures import Fingerprint

# How many versions of one function stay on disk. The oldest go first.
MOST_VERSIONS = 32


def is_wanted(function: Any) -> bool:
    """Whether a compiled function has `cache=True`."""
    return is_jitted(function) and function.stats.cache_path is not None


def _warn(function: Any, reason: str) -> None:
    code = function.py_func.__code__
    message = f"{function.__name__} has cache=True, but cannot be cached: {reason}"
    place = code.co_filename, code.co_firstlineno
    warnings.warn_explicit(message, numba.NumbaWarning, *place)


def _versions() -> tuple[str, ...]:
    """The package's source counts too, since builds between releases share a version."""
    source = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source.update(path.read_bytes())
    others = (package.__version__ for package in (np, numba, llvmlite))
    return text(lib.wg_version()), source.hexdigest(), sys.version, *others


# Read now, since an upgrade could replace the files while this process runs.
_VERSIONS = _versions()


def _settings() -> str:
    """Those of Numba. The number of cores differs among the ranks of one job."""
    settings = vars(numba.config).items()
    return repr([(n, v) for n, v in settings if n.isupper() and "THREADS" not in n])


def _checksum(contents: bytes) -> bytes:
    return hashlib.sha256(contents).hexdigest().encode()


class _Stored(NamedTuple):
    """One callback's code."""

    object_file: bytes
    symbol: str
    # The symbols that the process must have.
    needed: list[str]
    # The Python objects that the code uses, by the variable that leads to them.
    constants: dict[str, list[object]]


def _link(stored: _Stored) -> tuple[int, object]:
    """An engine of its own keeps its symbols apart from those of all other code."""
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(stored.object_file))
    engine.finalize_object()
    environments = [Environment({}) for _ in stored.constants]
    for environment, (name, values) in zip(environments, stored.constants.items()):
        environment.consts.extend(values)
        variable = ctypes.c_void_p.from_address(engine.get_global_value_address(name))
        variable.value = id(environment)
    return engine.get_function_address(stored.symbol), (engine, environments)


class CachedCode:
    """The place on disk of one callback's code, for the types that `details` give."""

    def __init__(self, function: Any, *details: object) -> None:
        self._function, self._context = function, function.targetctx
        machine = self._context.codegen().magic_tuple()
        setting = repr((_VERSIONS, _settings(), machine)).encode()
        found = Fingerprint(function, details, setting)
        self._unknown = found.unknown()
        file = Path(function.py_func.__code__.co_filename).stem
        self._stem = re.sub(r"[^\w.]", "", f"{file}.{function.__qualname__}")[-150:]
        name = f"{self._stem}-{found.digest[:32]}.worldgate"
        self._path = Path(function.stats.cache_path, name)

    def load(self) -> tuple[int, object] | None:
        """The address of the C function and its owner, unless it has to be compiled."""
        try:
            checksum, _, contents = self._path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if self._unknown or checksum != _checksum(contents):
            return None
        stored = pickle.loads(contents)
        return _link(stored) if self._has_symbols(stored.needed) else None

    def save(self, library: Any, symbol: str) -> None:
        """Writes one function of a library, or warns why that is not safe."""
        source = library.get_llvm_str()
        module = llvm.parse_assembly(source)
        parts = (*module.functions, *module.global_variables)
        needed = [p.name for p in parts if p.is_declaration and p.name[:5] != "llvm."]
        if reason := self._obstacle(library, needed):
            return _warn(self._function, reason)
        # A variable's name stands once where it is defined, and again for each use.
        used = [v.name for v in module.global_variables if source.count(v.name) > 1]
        constants = {n: found.consts for n in used if (found := lookup_environment(n))}
        _, _, (code, _) = library.serialize_using_object_code()
        try:
            contents = serialize.dumps(_Stored(code, symbol, needed, constants))
            self._write(_checksum(contents) + b"\n" + contents)
        except (OSError, TypeError, pickle.PicklingError) as error:
            _warn(self._function, str(error))

    def _obstacle(self, library: Any, needed: list[str]) -> str | None:
        if self._unknown:
            return f"a change would go unseen in {self._unknown[0]}"
        if library.has_dynamic_globals:
            return "it holds an address, such as that of a large global array"
        if not self._has_symbols(needed):
            return "it calls code that only this process has"
        return None

    def _has_symbols(self, names: list[str]) -> bool:
        """LLVM would end the process if one were missing."""
        # Numba would also compile its runtime, which stored code has inside it.
        for name, place in _nrt_python.c_helpers.items():
            llvm.add_symbol(name if name[0] == "_" else f"NRT_{name}", place)
        if not all(map(llvm.address_of_symbol, names)):
            # This loads all of Numba, which takes longer than the rest of a start.
            self._context.refresh()
        return all(map(llvm.address_of_symbol, names))

    def _write(self, contents: bytes) -> None:
        folder = self._path.parent
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{self._stem}-{uuid.uuid4().hex}.worldgate"
        draft.write_bytes(contents)
        draft.replace(self._path)
        # Another process may be removing the same files.
        with suppress(FileNotFoundError):
            versions = folder.glob(f"{self._stem}-*.worldgate")
            for old in sorted(versions, key=os.path.getmtime)[:-MOST_VERSIONS]:
                old.unlink()


class _KeepOutOfNumbasCache(event.Listener):
    """Numba's own cache would keep code for the library's types after those had changed.

    It would be asked to by a function that takes a cell, and is not part of a cached
    callback.
    """

    def on_start(self, compiling: Any) -> None:
        function, args = compiling.data["dispatcher"], compiling.data["args"]
        if is_wanted(function) and any(TYPE_PREFIX in str(kind) for kind in args):
            function._cache.disable()
            _warn(function, "it is not part of a callback that has cache=True")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _KeepOutOfNumbasCache())
