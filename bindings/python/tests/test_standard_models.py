"""The examples `schelling`, `wolves`, `fire`, `opinions` and `sugarscape`."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from conftest import MPIEXEC
from worldgate import World

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {
    "schelling": "--side 30 --count 600 --rounds 3 --steps 4",
    "wolves": "--side 30 --sheep 200 --wolves 50 --steps 8",
    "fire": "--side 40 --density 0.7 --steps 8",
    "opinions": "--count 300 --steps 4",
    "sugarscape": "--ants 300 --steps 8",
}


@pytest.mark.parametrize("name", SMALL)
def test_an_example_has_one_hash(name, start, monkeypatch, capsys):
    def run(options):
        monkeypatch.setattr("sys.argv", [name, *f"{SMALL[name]} {options}".split()])
        model.main(model.simulate, "result")
        return capsys.readouterr().out.split(" ", 1)[1]

    # The ranks interpret the same passes, and so use the binding for NumPy.
    script = f"""
    import os, runpy, sys
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    sys.path.append({str(EXAMPLES)!r})
    sys.argv[1:] = "{SMALL[name]} --seed 3 --split-at 100 --threads 1".split()
    runpy.run_module({name!r}, run_name="__main__")
    """
    child, model = start(script, *MPIEXEC), importlib.import_module(name)
    expected = run("--seed 3 --threads 1")
    assert "\nstate hash " in expected
    assert run("--seed 3 --threads 3 --split-at 20") == expected
    assert run("--seed 4 --threads 1") != expected
    out, err = child.communicate(timeout=60)
    assert child.returncode == 0, err
    assert out.split(" ", 1)[1] == expected


# The mean and its standard error over 1,000 seeds of benches/models/plain_models.py,
# in which agents act one by one.
@pytest.mark.parametrize(
    ("name", "settings", "mean", "error"),
    [
        (
            "schelling",
            {"side": 40, "count": 1000, "reach": 1, "need": 3},
            0.9979,
            0.0001,
        ),
        (
            "schelling",
            {"side": 40, "count": 1000, "reach": 1, "need": 4},
            0.8363,
            0.0006,
        ),
        (
            "wolves",
            {"side": 25, "sheep": 60, "wolves": 40, "regrowth": 20}
            | {"sheep_births": 0.2, "wolf_births": 0.1},
            21.06,
            0.29,
        ),
        ("fire", {"side": 100, "density": 0.7}, 0.519, 0.0005),
        ("opinions", {"count": 1000}, 0.2044, 0.0008),
        ("sugarscape", {}, 221.35, 0.22),
    ],
)
def test_an_example_agrees_with_agents_that_act_one_by_one(name, settings, mean, error):
    simulate, results = importlib.import_module(name).simulate, []
    with World(1) as world:
        for seed in range(50):
            space, result = simulate(world, seed=seed, **settings)
            space.close()
            results.append(result)
    errors = np.hypot(error, np.std(results) / 7)
    assert abs(np.mean(results) - mean) < max(3 * errors, 0.02 * mean)
