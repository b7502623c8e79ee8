"""Compiled callbacks on disk. No change may ever give an earlier version's code."""

import builtins
import importlib
import sys
import textwrap
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.typing.templates import builtin_registry
from worldgate import CellSpace, Events, World
from worldgate.jit import cache

PRELUDE = "import enum, math, numba, typing, numpy as np\n"
STEP = """
@numba.njit(cache=True)
def step(worker, out):
    out[0] = {}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes modules and imports them anew, as another process would. Gives `model`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def load(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(PRELUDE + textwrap.dedent(source))
            monkeypatch.setitem(sys.modules, name, None)
            del sys.modules[name]
        importlib.invalidate_caches()
        return importlib.import_module("model")

    return load


def run(model, *args):
    """Gives the step's result, and whether anything was compiled for it."""
    out = np.zeros(1)
    with World(1) as world, event.install_recorder("numba:compile") as compiled:
        world.step(model.step, args=[out, *args])
    return out[0], bool(compiled.buffer)


# What the step computes, what the model has before it, and a module `other`. Each `$`
# is 1 at first, and then 2.
CHANGES = {
    "its own code": ("$", "", ""),
    "an imported global": ("RATE", "from other import RATE", "RATE = $"),
    "an attribute of a module": ("other.RATE", "import other", "RATE = $"),
    "an element of an array": ("other.A[1][0]", "import other", "A = 0, np.full(9, $)"),
    "a helper that has a cache of its own": (
        "other.rate()",
        "import other",
        "import os; R = int(os.environ['RATE'])\n@numba.njit(cache=True)\ndef rate(): return R",
    ),
    "a helper's closure": (
        "rate()",
        "from other import rate",
        "rate = (lambda given: numba.njit(lambda: given))($)",
    ),
    "a helper's default": (
        "rate()",
        "from other import rate",
        "rate = numba.njit(lambda given=$: given)",
    ),
    "a helper's signature": (
        "half(2)",
        "from other import half",
        "half = numba.njit(['b1(i8)', 'i8(i8)'][$ - 1])(lambda given: given)",
    ),
    "a module that is passed on": (
        "rate_of(other)",
        "import other\nrate_of = numba.njit(lambda module: module.RATE)",
        "RATE = $",
    ),
    "a member of an enum": (
        "Rate.NOW.value",
        "from other import Rate",
        "Rate = enum.Enum('Rate', {'NOW': $})",
    ),
    "the order of a named tuple": (
        "Pair(1, 2).a",
        "from other import Pair",
        "Pair = typing.NamedTuple('Pair', [('a', int), ('b', int)][:: 3 - 2 * $])",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_misses_the_cache(load, monkeypatch, change):
    result, before, other = CHANGES[change]

    def version(number):
        monkeypatch.setenv("RATE", str(number))
        sources = {"model": before + STEP.format(result), "other": other}
        return load(**{n: s.replace("$", str(number)) for n, s in sources.items()})

    assert run(version(1)) == (1, True)
    assert run(version(1)) == (1, False)
    assert run(version(2)) == (2, True)


def test_a_module_may_have_the_name_of_one_of_pythons(load):
    model = "import colorsys" + STEP.format("colorsys.RATE[0]")
    for rate in 1, 2:
        assert run(load(model=model, colorsys=f"RATE = {rate},")) == (rate, True)


def test_a_value_that_is_put_into_a_library_counts(load, monkeypatch):
    for rate, pi in (1, 3), (2, 3), (2, 4):
        monkeypatch.setattr(builtins, "RATE", rate, raising=False)
        monkeypatch.setattr("math.pi", pi)
        assert run(load(model=STEP.format("RATE * math.pi"))) == (rate * pi, True)


def test_a_number_in_an_inner_module_of_a_library_counts(load, monkeypatch):
    source = STEP.format("numba.config.NUMBA_DEFAULT_NUM_THREADS")
    for cores, has_compiled in (100, True), (100, False), (200, True):
        monkeypatch.setattr(numba.config, "NUMBA_DEFAULT_NUM_THREADS", cores)
        assert run(load(model=source)) == (cores, has_compiled)


def test_a_helper_that_was_compiled_with_an_older_value_is_not_stored(load):
    source = "RATE = 1\nrate = numba.njit(lambda: RATE)" + STEP.format("rate()")
    model = load(model=source)
    assert model.rate() == 1
    model.RATE = 2
    assert run(model) == (2, True)
    assert run(load(model=source.replace("= 1", "= 2"))) == (2, False)


def test_the_types_of_args_count_and_their_values_do_not(load):
    source = STEP.format("rules.a").replace("out)", "out, rules)")
    first, second = namedtuple("Rules", "a b"), namedtuple("Rules", "b a")
    assert run(load(model=source), first(1, 2)) == (1, True)
    assert run(load(model=source), first(3, 2)) == (3, False)
    assert run(load(model=source), second(1, 2)) == (2, True)
    assert run(load(model=source), first(0.5, 2)) == (0.5, True)


def test_the_schema_counts(load):
    source = """
    @numba.njit(cache=True)
    def age(cell):
        cell["age"][0] += 1

    @numba.njit(cache=True)
    def ring(bell, event):
        bell["age"] += 1
    """
    for fields in {"age": int, "size": int}, {"size": int, "age": int}, {"age": float}:
        model = load(model=source)
        with World(1) as world:
            space = CellSpace(world, model.age, fields, cell_size=1)
            space.spawn(0, (0, 0, 0), age=5)
            space.run(1)
            events = Events(world)
            kind = events.define("bell", [*fields.items()], model.ring)
            bell = events.allocate(kind, 9, {"age": 5})
            events.step()
            assert (
                space.get("age", 0) - space.get_tick() == events[bell]["age"] - 1 == 5
            )


def test_versions_and_settings_count(load, monkeypatch):
    source = STEP.format(1)
    run(load(model=source))
    for module, name, value in [
        (cache, "_VERSIONS", (*cache._VERSIONS, "next")),
        (numba.config, "BOUNDSCHECK", 1),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(module, name, value)
            assert run(load(model=source)) == (1, True)
    assert run(load(model="# An edit elsewhere.\n" + source)) == (1, False)


def test_the_versions_cover_the_source_and_the_libraries(monkeypatch, tmp_path):
    module = tmp_path / "jit" / "cache.py"
    module.parent.mkdir()
    monkeypatch.setattr(cache, "__file__", str(module))
    seen = [cache._versions()]
    (tmp_path / "_declarations.py").write_text("a new header")
    seen.append(cache._versions())
    for package in "numpy", "numba", "llvmlite":
        monkeypatch.setattr(f"{package}.__version__", "1000")
        seen.append(cache._versions())
    assert len(set(seen)) == 5


def test_a_damaged_file_is_replaced_and_old_ones_go(load, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "MOST_VERSIONS", 1)
    for result in 1, 2:
        run(load(model=STEP.format(result)))
    (file,) = tmp_path.glob("__pycache__/*.worldgate")
    file.write_bytes(file.read_bytes()[:-9])
    model = STEP.format(2)
    assert [run(load(model=model)) for _ in range(2)] == [(2, True), (2, False)]


@pytest.mark.parametrize(
    ("before", "result", "reason"),
    [
        ("rate = numba.extending.register_jitable(lambda: 7)", "rate()", "in rate, of"),
        ("TABLE = np.full(10**6, 7)", "TABLE[worker]", "a large global array"),
        (
            "@numba.njit\ndef rate():\n with numba.objmode(r='i8'): r = 7\n return r",
            "rate()",
            "a block in object mode",
        ),
    ],
)
def test_what_cannot_be_stored_warns_and_runs(load, tmp_path, before, result, reason):
    with pytest.warns(numba.NumbaWarning, match=reason):
        assert run(load(model=before + STEP.format(result))) == (7, True)
    # Nor has Numba's own cache taken it.
    assert not [*tmp_path.glob("__pycache__/*")]


def test_an_extension_of_a_library_turns_the_cache_off(load):
    source = STEP.format(1)
    run(load(model=source))
    numba.extending.overload(np.busday_count)(lambda: None)
    try:
        with pytest.warns(numba.NumbaWarning, match="extension of busday_count"):
            assert run(load(model=source)) == (1, True)
    finally:
        builtin_registry.functions[-1].key = None


def test_numbas_own_cache_gets_no_code_for_a_cell(load, tmp_path):
    model = load(model="size = numba.njit(cache=True)(lambda cell: len(cell))")
    with World(1) as world:
        space = CellSpace(world, lambda cell: model.size(cell), cell_size=1)
        space.spawn(0, (0, 0, 0))
        with pytest.warns(numba.NumbaWarning, match="not part of a callback"):
            space.run(1)
    assert not [*tmp_path.glob("__pycache__/*")]


def test_another_process_compiles_nothing(start, tmp_path):
    script = """
    import numba, numpy as np, worldgate
    from numba.core import event

    @numba.njit(cache=True)
    def age(cell, last):
        cell["age"] += np.ones(len(cell))
        print("tick", cell.tick, np.random.random() < 1)
        if cell.tick == last:
            raise ValueError("the end", cell["age"][0])

    with worldgate.World(1) as world, event.install_recorder("numba:compile") as seen:
        space = worldgate.CellSpace(world, age, {"age": float}, args=[1], cell_size=1)
        space.spawn(0, (0, 0, 0))
        try:
            space.run(5)
        except ValueError as error:
            print(*error.args, bool(seen.buffer))
    """
    (tmp_path / "model.py").write_text(textwrap.dedent(script))
    for has_compiled in True, False:
        out, err = start("import model").communicate(timeout=100)
        expected = f"tick 0 True\ntick 1 True\nthe end 2.0 {has_compiled}\n"
        assert (out, err) == (expected, "")
