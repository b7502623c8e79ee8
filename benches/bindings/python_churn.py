"""Models whose time goes into births, deaths and mail. Each gives a hash of its state."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from worldgate import CellSpace, World

sys.path.append(str(Path(__file__).parents[2] / "bindings/python/examples"))
import epidemic
import epidemic_numba

# The function that reaches an iteration, and the one that gives the check.
Case = tuple[Callable[[int], object], Callable[[], object]]
TURNOVER = 0.2


def outbreak(world: World, jit: bool, size: int, repeats: int) -> Case:
    """The example from its start, with the making of its people."""
    model, hashes = (epidemic_numba if jit else epidemic).live, []

    def run(_: int) -> None:
        with World(world.threads) as own:
            town = epidemic.simulate(own, size, repeats, None, model)
            hashes.append(town.state_hash())

    return run, hashes.pop


def with_arrays(cell: Any) -> None:
    """Each entity writes to the next id, and some are replaced by a child."""
    mail, replaced = cell.messages(), cell.random_columns(1)[0] < TURNOVER
    np.add.at(cell["heard"], mail.rows, mail.contents)
    cell.send(np.arange(len(cell)), cell.ids + 1, cell["heard"] + 1)
    cell.spawn(replaced, cell.positions(replaced), heard=cell["heard"][replaced])
    cell.remove(replaced)


@numba.njit
def one_by_one(cell: Any) -> None:
    mail, luck, heard = cell.messages(), cell.random_columns(1)[0], cell["heard"]
    for row, contents in zip(mail.rows, mail.contents):
        heard[row] += contents
    for row, id in enumerate(cell.ids):
        cell.send(row, id + np.uint64(1), heard[row] + 1)
        if luck[row] < TURNOVER:
            cell.spawn(row, cell.positions(row), heard=heard[row])
            cell.remove(row)


def churn(world: World, jit: bool, size: int, repeats: int) -> Case:
    model, side = one_by_one if jit else with_arrays, size**0.5
    space = CellSpace(
        world, model, {"heard": int}, message=int, dimensions=2, cell_size=side
    )
    space.spawn_fresh(np.random.default_rng(1).uniform(0, side, (size, 2)))
    return lambda _: space.run(repeats), space.state_hash
