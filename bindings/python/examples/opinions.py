"""Opinions in a network: each moves towards those of its sources that are near its own."""

from typing import Any

import numba
import numpy as np
from command_line import main
from worldgate import Cell, CellSpace, OneWay, World

SOURCES, TOLERANCE, RATE = 10, 0.2, 0.1


@numba.njit(cache=True)
def listen(cell: Cell) -> None:
    sources, opinion = cell.links("source"), cell["opinion"]
    theirs = sources.partners["opinion"]
    for row in range(len(cell)):
        own, pull, heard = opinion[row], 0.0, 0
        for link in sources.of(row):
            gap = theirs[link] - own
            pull += gap * (abs(gap) < TOLERANCE)
            heard += abs(gap) < TOLERANCE
        opinion[row] += RATE * pull / max(heard, 1)


def simulate(
    world: World, steps: int = 100, seed: int = 0, count: int = 100_000, **params: Any
) -> tuple[CellSpace, float]:
    """Gives the standard deviation of the opinions at the end."""
    people = CellSpace(
        world,
        listen,
        {"opinion": float},
        shared=["opinion"],
        links={"source": OneWay()},
        positions=False,
        **params,
    )
    if people.rank == 0:
        luck = np.random.default_rng(seed)
        ids = people.spawn_fresh(count, opinion=luck.random(count))
        people.links("source").link(
            ids.repeat(SOURCES), luck.choice(ids, count * SOURCES)
        )
    people.run(steps)
    people.gather()
    return people, people.get("opinion").std() if people.rank == 0 else 0


if __name__ == "__main__":
    main(simulate, "deviation")
