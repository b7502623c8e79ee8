"""Standard agent-based models from Python, against plain loops and Mesa."""

import tempfile
import time
from collections.abc import Iterator

from harness import BENCHES, BUILD, Contest, Near, Sample, Side, Word, capture
from python_sides import ask, python

# Each case with the seeds in one run, and the tolerance for the mean of their results.
CASES = {
    "schelling-small": (50, 0.02),
    "schelling-large": (10, 0.02),
    "wolves-small": (50, 0.3),
    "wolves-large": (10, 0.1),
    "fire-small": (50, 0.02),
    "fire-large": (10, 0.02),
    "opinions-large": (2, 0.02),
    "sugarscape-small": (20, 0.03),
}


def side(way: str, case: str, near: Near | None, *seeds_and_rounds: int) -> Side:
    def run() -> Sample:
        found = ask("models/agent_cases.py", way, case, *seeds_and_rounds)
        check = near(float(found["result"])) if near else None
        return Sample(float(found["value"]) * 1e3, check)

    return run


def first_result() -> Contest:
    """Seconds from starting Python to the end of one run of `schelling-small`."""
    options = ["--side=40", "--count=1000", "--reach=1", "--need=3", "--threads=1"]
    ours = "bindings/python/examples/schelling.py", *options
    mesa = "-c", "import mesa_models; mesa_models.schelling(0, 40, 1000, 1, 3)"
    kept, has_run = str(BUILD / "numba-cache"), False

    def timed(*command: Word, **env: str) -> Sample:
        interpreter, start = python(), time.perf_counter()
        capture(interpreter, *command, env=env)
        return Sample(time.perf_counter() - start)

    def cold() -> Sample:
        with tempfile.TemporaryDirectory() as empty:
            return timed(*ours, NUMBA_CACHE_DIR=empty)

    def warm() -> Sample:
        nonlocal has_run
        if not has_run:
            timed(*ours, NUMBA_CACHE_DIR=kept)
            has_run = True
        return timed(*ours, NUMBA_CACHE_DIR=kept)

    sides = {"cold": cold, "warm": warm}
    sides["interpreted"] = lambda: timed(*ours, NUMBA_DISABLE_JIT="1")
    peers = {"Mesa": lambda: timed(*mesa, PYTHONPATH=str(BENCHES / "models"))}
    return Contest("first-result", 1, "s", sides, peers)


def contests() -> Iterator[Contest]:
    yield first_result()
    for case, (seeds, tolerance) in CASES.items():
        near = Near(tolerance)
        ours, variants = {"": side("worldgate", case, near, seeds)}, {}
        if case.startswith("schelling"):
            # These two cases are within 0.1% of one by one in 4 rounds. The default is 16.
            variants = {"16-rounds": ours[""]}
            ours = {"": side("worldgate", case, near, seeds, 4)}
        plain = {"plain": side("plain", case, near, seeds)}
        yield Contest(case, 1, "ms", ours | variants, plain)
        # Mesa is too slow for enough seeds to compare its result.
        mesa = {"Mesa": side("mesa", case, None, 1)}
        yield Contest(case, 1, "ms", ours, mesa, runs=1 if "large" in case else 5)
