"""The model of c_examples/swarm, by brute force and on cells.

A table has the columns `id x y z vx vy vz tally`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from worldgate import Cell, CellSpace, World

Table = NDArray[np.int64]
RADIUS, TICKS = 12, 8
FIELDS: dict[str, Any] = {"velocity": (np.int64, 3), "tally": np.uint64}


def scatter(count: int = 500) -> Table:
    """A cloud, a clump at one point, and a few far away. Ids reach 2^62."""
    random = np.random.default_rng(7)
    table = np.zeros((count, 8), np.int64)
    table[:, 0] = np.unique(random.integers(0, 2**62, count))
    table[:, 1:4] = random.integers(-40, 40, (count, 3))
    table[:40, 1:4] = 5
    table[-10:, 1:4] = table[-10:, 1:4] // 8 + 2**29
    table[:, 4:7] = random.integers(-9, 10, (count, 3))
    return table


def brute_force(table: Table) -> Table:
    ids, position, velocity = table[:, 0], table[:, 1:4].copy(), table[:, 4:7].copy()
    tally = np.zeros(len(ids), np.int64)
    for _ in range(TICKS):
        near = ((position[:, None] - position) ** 2).sum(axis=2) <= RADIUS**2
        np.fill_diagonal(near, False)
        tally = tally * 31 + near @ (ids + 1) ** 2
        velocity += np.sign(near @ velocity - near.sum(axis=1)[:, None] * velocity)
        position += velocity
    return np.column_stack([ids, position, velocity, tally])


class Swarm:
    def cell_tick(self, cell: Cell) -> None:
        pairs, ghosts, velocity = cell.pairs(), cell.ghosts, cell["velocity"]
        cell["tally"] = cell["tally"] * 31 + pairs.sum(
            (pairs.theirs(ghosts.ids) + 1) ** 2
        )
        velocity += np.sign(
            pairs.sum(pairs.theirs(ghosts["velocity"]) - pairs.own(velocity))
        )
        for axis in range(3):
            cell.position[axis] += velocity[:, axis]


def make(world: World, model: Any = Swarm, **params: Any) -> CellSpace:
    params = {"split_at": 40, "merge_at": 10, "cell_size": 64, **params}
    return CellSpace(world, model, FIELDS, shared=["velocity"], radius=RADIUS, **params)


def fill(space: CellSpace, table: Table) -> None:
    space.spawn(table[:, 0], table[:, 1:4], velocity=table[:, 4:7])


def read(space: CellSpace) -> Table:
    columns = [
        space.ids(),
        space.positions(),
        space.get("velocity"),
        space.get("tally"),
    ]
    return np.column_stack([column.astype(np.int64) for column in columns])
