"""A forest fire. It begins along one edge, and passes to the trees on four sides."""

from typing import Any

import numba
import numpy as np
from command_line import main
from worldgate import CellSpace, Grid, GridPass, Tile, World

BARE, GREEN, BURNING, BURNT = range(4)


@numba.njit(cache=True)
def burn(tile: Tile) -> None:
    west, east = tile.old("state", -1, 0), tile.old("state", 1, 0)
    south, north = tile.old("state", 0, -1), tile.old("state", 0, 1)
    state = tile.new("state")
    for y in range(tile.shape[1]):
        for x in range(tile.shape[0]):
            is_near = (west[x, y] == BURNING) | (east[x, y] == BURNING)
            is_near |= (south[x, y] == BURNING) | (north[x, y] == BURNING)
            state[x, y] += (state[x, y] == BURNING) | (state[x, y] == GREEN) & is_near


def simulate(
    world: World,
    steps: int = 100,
    seed: int = 0,
    side: int = 500,
    density: float = 0.9,
    **params: Any,
) -> tuple[CellSpace, float]:
    """Gives the share of the sites that is burnt at the end."""
    grid = Grid((side, side), {"state": np.int8})
    forest = CellSpace(world, GridPass(burn, "state"), grid=grid, **params)
    is_green = np.random.default_rng(seed).random((side, side)) < density
    state = is_green.astype(np.int8)
    state[0] = BURNING
    forest.set_layer("state", state)
    forest.run(steps)
    return forest, np.count_nonzero(forest.gather_layer("state") == BURNT) / side**2


if __name__ == "__main__":
    main(simulate, "burnt")
