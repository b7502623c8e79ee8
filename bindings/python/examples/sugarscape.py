"""Epstein and Axtell's Sugarscape: ants that see further and eat less outlive the others.

The rules are growback G1 and movement M, from chapter II of Growing Artificial Societies.
"""

from typing import Any

import numba
import numpy as np
from command_line import main
from numpy.typing import NDArray
from worldgate import (
    Cell,
    CellSpace,
    Count,
    Grid,
    GridPass,
    Layer,
    Pass,
    Tile,
    UntilZero,
    World,
)

MOST_VISION = 6
WAYS = (1, 0), (-1, 0), (0, 1), (0, -1)
# An ant's own site, and then those along the axes, with the nearest first.
STEPS = np.array(
    [
        (0, 0),
        *((far * x, far * y) for far in range(1, MOST_VISION + 1) for x, y in WAYS),
    ]
)
DISTANCES = abs(STEPS).sum(axis=1)


@numba.njit(cache=True)
def look(ants: Cell) -> None:
    """Each claims the free site with the most sugar that it sees, and the nearest of those."""
    rows, vision = np.flatnonzero(~ants["has_eaten"]), ants["vision"]
    here = ants.sites(rows)
    sugar, others = here.at("sugar", STEPS), here.at("ants", STEPS)
    chosen = np.empty(len(rows), np.intp)
    for place, row in enumerate(rows):
        luck, best, ties = ants.random(int(row)), 0, 1
        for step in range(1, 1 + len(WAYS) * vision[row]):
            if others[place, step] or sugar[place, step] < sugar[place, best]:
                continue
            if sugar[place, step] > sugar[place, best]:
                best, ties = step, 1
            elif DISTANCES[step] == DISTANCES[best]:
                ties += 1
                best = step if luck.uniform() * ties < 1 else best
        chosen[place] = best
    here.shifted(STEPS[chosen]).claim()


@numba.njit(cache=True)
def eat(ants: Cell) -> None:
    """Those whose site has gone to another stay hungry, and look again."""
    won = ants.won_sites()
    won.move()
    won.set("sugar", 0)
    for row, meal in zip(won.rows, won["sugar"]):
        ants["wealth"][row] += meal
        ants["has_eaten"][row] = True
    ants.add_to_total("hungry", len(ants) - ants["has_eaten"].sum())


@numba.njit(cache=True)
def live(ants: Cell) -> None:
    ants["has_eaten"] = False
    ants["wealth"] -= ants["metabolism"]
    ants.remove(ants["wealth"] <= 0)


@numba.njit(cache=True)
def grow(tile: Tile) -> None:
    sugar, capacity = tile.new("sugar"), tile.old("capacity")
    for y in range(tile.shape[1]):
        for x in range(tile.shape[0]):
            sugar[x, y] = min(sugar[x, y] + 1, capacity[x, y])


def two_hills() -> NDArray[np.float64]:
    """Capacities that fall from 4 to 0 in terraces, much as those of the book's map do."""
    x, y = np.indices((50, 50))
    distance = np.minimum(np.hypot(x - 37, y - 39), np.hypot(x - 14, y - 15))
    return np.asarray(np.maximum(4 - distance // 5.3, 0))


def simulate(
    world: World,
    steps: int = 200,
    seed: int = 0,
    ants: int = 400,
    capacities: str = "",
    **params: Any,
) -> tuple[CellSpace, float]:
    """Gives the number of ants at the end. `capacities` is a file for `numpy.loadtxt`."""
    capacity = (
        np.loadtxt(capacities, encoding="utf-8-sig") if capacities else two_hills()
    )
    layers = {"sugar": Layer(np.uint8), "capacity": Layer(np.uint8), "ants": Count()}
    grid = Grid(capacity.shape, layers, reach=MOST_VISION)
    forage = UntilZero("hungry", Pass(look, fresh_neighbours=True), eat)
    scape = CellSpace(
        world,
        [forage, live, GridPass(grow, "sugar")],
        {"wealth": float, "vision": int, "metabolism": int, "has_eaten": bool},
        grid=grid,
        period=capacity.shape,
        totals=["hungry"],
        seed=seed,
        **params,
    )
    scape.set_layer("capacity", capacity)
    scape.set_layer("sugar", capacity)
    if scape.rank == 0:
        luck = np.random.default_rng(seed)
        scape.spawn_fresh(
            luck.choice(grid.centres(), ants, replace=False),
            wealth=luck.integers(5, 26, ants),
            vision=luck.integers(1, MOST_VISION + 1, ants),
            metabolism=luck.integers(1, 5, ants),
        )
    scape.run(steps)
    scape.gather()
    return scape, len(scape)


if __name__ == "__main__":
    main(simulate, "ants")
