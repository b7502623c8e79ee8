"""Sheep eat grass that grows again, and each wolf eats at most one sheep of its site."""

from typing import Any, NamedTuple

import numba
import numpy as np
from command_line import main
from worldgate import Cell, CellSpace, Count, Grid, GridPass, Pass, Tile, World


class Rules(NamedTuple):
    sheep_births: float
    wolf_births: float
    regrowth: int


@numba.njit(cache=True)
def walk(cell: Cell, rules: Rules) -> None:
    cell.sites().beside(cell.random_columns(1)[0]).move()
    if cell.kind == "sheep":
        cell.sites(cell.sites()["wait"] == 0).claim()


@numba.njit(cache=True)
def live(cell: Cell, meal: int, least_energy: int, births: float) -> None:
    """Those that have won a site eat. Then each starves, or may give birth."""
    energy, has_eaten = cell["energy"], cell.won()
    is_mother = cell.random_columns(1)[0] < births
    for row in range(len(cell)):
        energy[row] += meal * has_eaten[row] - 1
        is_mother[row] &= energy[row] >= least_energy
    cell.remove(energy < least_energy)
    energy /= 1 + is_mother
    cell.spawn_copies(is_mother)


@numba.njit(cache=True)
def graze(sheep: Cell, rules: Rules) -> None:
    sheep.won_sites().set("wait", rules.regrowth)
    live(sheep, 5, 1, rules.sheep_births)


@numba.njit(cache=True)
def meet(cell: Cell, rules: Rules) -> None:
    """At each site, as many wolves eat as sheep are eaten."""
    meals = np.minimum(cell.sites()["sheep"], cell.sites()["wolf"])
    rows = np.flatnonzero(meals)
    cell.sites(rows).claim(capacity=meals[rows])


@numba.njit(cache=True)
def eat(cell: Cell, rules: Rules) -> None:
    if cell.kind == "sheep":
        cell.remove(cell.won())
    else:
        live(cell, 13, 0, rules.wolf_births)


@numba.njit(cache=True)
def grow(tile: Tile, rules: Rules) -> None:
    wait = tile.new("wait")
    for y in range(tile.shape[1]):
        for x in range(tile.shape[0]):
            wait[x, y] -= wait[x, y] > 0


def simulate(
    world: World,
    steps: int = 100,
    seed: int = 0,
    side: int = 100,
    sheep: int = 1000,
    wolves: int = 500,
    sheep_births: float = 0.4,
    wolf_births: float = 0.2,
    regrowth: int = 10,
    **params: Any,
) -> tuple[CellSpace, float]:
    """Gives the number of wolves at the end."""
    hunt = Pass(meet, "wolf", fresh_neighbours=True), Pass(meet, "sheep"), eat
    counts = {kind: Count(kind) for kind in ("sheep", "wolf")}
    pasture = CellSpace(
        world,
        [walk, Pass(graze, "sheep"), hunt, GridPass(grow, "wait")],
        {"energy": float},
        kinds=["sheep", "wolf"],
        grid=Grid((side, side), {"wait": np.int16, **counts}),
        args=[Rules(sheep_births, wolf_births, regrowth)],
        seed=seed,
        **params,
    )
    luck = np.random.default_rng(seed)
    wait = luck.integers(1, regrowth + 1, (side, side), np.int16)
    pasture.set_layer("wait", wait * (luck.random((side, side)) < 0.5))
    if pasture.rank == 0:
        for kind, count, most in ("sheep", sheep, 10), ("wolf", wolves, 26):
            homes = luck.integers(0, side, (count, 2)) + 0.5
            pasture.kind(kind).spawn_fresh(homes, energy=luck.uniform(1, most, count))
    pasture.run(steps)
    pasture.gather()
    return pasture, len(pasture.kind("wolf"))


if __name__ == "__main__":
    main(simulate, "wolves")
