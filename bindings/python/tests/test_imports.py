"""No modules of the package import each other in a circle.

Imports inside functions and under `TYPE_CHECKING` count too.
"""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imported_names(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def check_for_circles(sources):
    """`sources` maps relative paths to their text."""
    names = {
        path: ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        for path in sources
    }
    graph = TopologicalSorter()
    for path, importer in names.items():
        for name in imported_names(sources[path], ".".join(path.parent.parts)):
            loaded = [m for m in names.values() if f"{name}.".startswith(f"{m}.")]
            # The packages on the way are loaded too, unless the importer is in them.
            graph.add(
                importer, *(m for m in loaded if not f"{importer}.".startswith(f"{m}."))
            )
            if loaded:
                graph.add(importer, max(loaded, key=len))
    graph.prepare()


def test_the_package_has_no_circles():
    paths = list(ROOT.glob("worldgate/**/*.py"))
    assert len(paths) > 30
    sources = {path.relative_to(ROOT): path.read_text() for path in paths}
    # The build makes this module.
    check_for_circles(sources | {Path("worldgate/_declarations.py"): ""})


def test_a_circle_is_found_through_a_function_and_a_package():
    sources = {
        Path("top/a.py"): "def f():\n    from .inner.b import B",
        Path("top/inner/__init__.py"): "from . import c",
        Path("top/inner/b.py"): "",
        Path("top/inner/c.py"): "if TYPE_CHECKING:\n    from ..a import f",
    }
    with pytest.raises(CycleError):
        check_for_circles(sources)
