"""Times whole runs of the Python examples and of their peers, one for each line of input."""

import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any

from worldgate import World

sys.path.append(str(Path(__file__).parents[2] / "bindings" / "python" / "examples"))

CASES: dict[str, dict[str, Any]] = {
    "schelling-small": {"side": 40, "count": 1000, "reach": 1, "need": 3},
    "schelling-large": {"side": 100, "count": 8000, "reach": 2, "need": 8},
    "wolves-small": {"side": 25, "sheep": 60, "wolves": 40, "regrowth": 20}
    | {"sheep_births": 0.2, "wolf_births": 0.1},
    "wolves-large": {"side": 100, "sheep": 1000, "wolves": 500, "regrowth": 10}
    | {"sheep_births": 0.4, "wolf_births": 0.2},
    "fire-small": {"side": 100, "density": 0.7},
    "fire-large": {"side": 500, "density": 0.9},
    "opinions-large": {"count": 100_000},
    "sugarscape-small": {"ants": 400},
}


@cache
def runner(way: str, case: str, rounds: int | None = None) -> Callable[[int], float]:
    """Makes the function that sets a model up for a seed, runs it and gives its result."""
    name, settings = case.split("-")[0], CASES[case]
    if rounds:
        settings = settings | {"rounds": rounds}
    model = import_module(name if way == "worldgate" else f"{way}_models")
    world = World(1) if way == "worldgate" else None

    def run(seed: int) -> float:
        if world is None:
            return float(getattr(model, name)(seed, **settings))
        space, result = model.simulate(world, seed=seed, **settings)
        space.close()
        return float(result)

    if way != "mesa":
        run(0)  # Numba compiles it.
    return run


def serve(way: str, case: str, seeds: int, rounds: int | None = None) -> str:
    run = runner(way, case, rounds)
    start = time.perf_counter()
    result = fmean(map(run, range(seeds)))
    return f"value={(time.perf_counter() - start) / seeds:.9f} result={result}"


if __name__ == "__main__":
    for line in sys.stdin:
        way, case, *numbers = line.split()
        print(serve(way, case, *map(int, numbers)), flush=True)
