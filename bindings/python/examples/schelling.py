"""Schelling's segregation: whoever has too few like neighbours moves to an empty site."""

from typing import Any

import numba
import numpy as np
from command_line import main
from worldgate import Cell, CellSpace, Count, Grid, Pass, Rounds, World


@numba.njit(cache=True)
def choose(cell: Cell, reach: int, need: int) -> None:
    rows = cell.acting()
    is_content = cell.sites(rows).sum_around(cell.kind, reach) >= need
    cell.add_to_total(0, is_content)
    movers = rows[~is_content]
    cell.empty_sites(movers, "everyone", cell.random_columns(1)[0][movers]).claim()


@numba.njit(cache=True)
def move(cell: Cell, reach: int, need: int) -> None:
    cell.won_sites().move()


def simulate(
    world: World,
    steps: int = 20,
    seed: int = 0,
    side: int = 100,
    count: int = 8000,
    reach: int = 2,
    need: int = 8,
    rounds: int = 16,
    **params: Any,
) -> tuple[CellSpace, float]:
    """Gives the share that was content in the last step."""
    everyone = Count(lists_empty_sites=True)
    layers = {"red": Count("red"), "blue": Count("blue"), "everyone": everyone}
    town = CellSpace(
        world,
        Rounds(rounds, Pass(choose, fresh_neighbours=True), move),
        kinds=["red", "blue"],
        grid=Grid((side, side), layers, reach=reach),
        args=(reach, need),
        seed=seed,
        **params,
    )
    if town.rank == 0:
        sites = np.random.default_rng(seed).permutation(side * side)[:count]
        homes = np.column_stack(divmod(sites, side)) + 0.5
        town.kind("red").spawn_fresh(homes[::2])
        town.kind("blue").spawn_fresh(homes[1::2])
    town.run(steps)
    return town, town.total(0).sum / count


if __name__ == "__main__":
    main(simulate, "content")
