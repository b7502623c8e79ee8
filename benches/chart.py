"""Draws docs/performance.svg from the results that `make bench` has left."""

import math

from harness import ROOT
from matplotlib.figure import Figure  # type: ignore[import-not-found, unused-ignore]
from tables import results_of

GROUPS = {
    "step": "Steps",
    "loop": "Loops",
    "lock": "Locks",
    "traffic": "Traffic example",
    "cells": "Cells",
    "events": "Events",
    "cluster": "Two MPI ranks",
}
# Other programs, and plain code for the same job. The remaining peers are physical limits, aims,
# or Worldgate itself.
RIVALS = {
    *("legacy", "pthread_barrier", "std::barrier", "libgomp", "libomp", "rayon"),
    *("oneTBB", "std::mutex", "tbb::spin_mutex", "absl::Mutex", "parking_lot"),
    *("LAMMPS", "GROMACS", "krABMaga", "std::priority_queue", "SystemC"),
    *("condvar", "wheel", "radix"),
}
# The rows in these units are of memory or accuracy, and not of speed.
OTHER_UNITS = {"bytes", "error", "/1000 steps"}
LEAST = 1 / 8
AHEAD, LEVEL, BEHIND = "#1f6fb2", "#8a8f98", "#d1495b"


def against_the_best(group: str) -> list[float]:
    """For each case and thread count, the ratio to the rival that is best there."""
    ratios: dict[tuple[str, str], float] = {}
    for row in results_of(group):
        if row["peer"] in RIVALS and row["unit"] not in OTHER_UNITS:
            case = (row["case"], row["threads"])
            ratios[case] = min(ratios.get(case, math.inf), float(row["ratio"]))
    return [max(ratio, LEAST) for ratio in ratios.values()]


def colour(ratio: float) -> str:
    return BEHIND if ratio < 0.95 else LEVEL if ratio < 1.05 else AHEAD


def main() -> None:
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    for line, group in enumerate(GROUPS):
        ratios = sorted(against_the_best(group))
        # Neighbours take different heights, so that none hides another.
        heights = [line + (index * 2 % 5 - 2) / 8 for index in range(len(ratios))]
        axes.scatter(ratios, heights, s=16, c=[*map(colour, ratios)], zorder=3)
    axes.set_xscale("log", base=2)
    ticks = [2.0**power for power in range(-3, 6)]
    axes.set_xticks(ticks, ["1/8 or less", *(f"{tick:g}x" for tick in ticks[1:])])
    axes.set_yticks(range(len(GROUPS)), GROUPS.values())
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="#e4e6ea")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    axes.set_title("Worldgate against the best peer in each case", loc="left")
    axes.set_xlabel("One dot is one case and thread count. Further right is better.")
    figure.savefig(ROOT / "docs" / "performance.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
