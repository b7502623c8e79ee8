"""A flock of boids on a torus. Cells split where it gathers and merge behind it."""

import argparse

import numpy as np

from . import Cell, CellSpace, World

RADIUS, SPEED, NEIGHBOURS = 10.0, 0.7, 15
COHESION, ALIGNMENT, SEPARATION, NOISE = 0.01, 0.5, 2.0, 0.3


class Flock:
    """Each boid nears its neighbours, matches their heading, and keeps its distance."""

    def cell_tick(self, cell: Cell) -> None:
        (x, y), vx, vy, ghosts = cell.position, cell["vx"], cell["vy"], cell.ghosts
        their_x, their_y = ghosts.position
        chance_x, chance_y = NOISE * (cell.random_columns(2) - 0.5)
        for pairs in cell.pair_batches():
            dx = pairs.theirs(their_x) - pairs.own(x)
            dy = pairs.theirs(their_y) - pairs.own(y)
            pull = COHESION - SEPARATION / (dx * dx + dy * dy + 1)
            urge_x = pairs.sum(pull * dx + ALIGNMENT * pairs.theirs(ghosts["vx"]))
            urge_y = pairs.sum(pull * dy + ALIGNMENT * pairs.theirs(ghosts["vy"]))
            rows, share = pairs.span, 1 / np.maximum(pairs.counts, 1)
            vx[rows] += urge_x * share + chance_x[rows]
            vy[rows] += urge_y * share + chance_y[rows]
        speed = np.sqrt(vx * vx + vy * vy)
        scale = SPEED / np.where(speed > 0, speed, 1)
        vx *= scale
        vy *= scale
        x += vx
        y += vy
        cell.add_to_total(0, vx)
        cell.add_to_total(1, vy)


def side_for(boids: int) -> float:
    """The side of a torus on which each has NEIGHBOURS neighbours, on average."""
    return RADIUS * float(np.sqrt(np.pi * boids / NEIGHBOURS))


def main() -> None:
    parser = argparse.ArgumentParser("python -m worldgate.demo", description=__doc__)
    parser.add_argument("--boids", type=int, default=10_000)
    parser.add_argument("--ticks", type=int, default=200)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if options.boids < 100 or options.ticks < 1:
        parser.error("it needs at least 100 boids and 1 tick")

    side = side_for(options.boids)
    with World(options.threads) as world:
        space = CellSpace(
            world,
            Flock,
            {"vx": float, "vy": float},
            shared=["vx", "vy"],
            dimensions=2,
            radius=RADIUS,
            period=(side, side),
            split_at=2500,
            merge_at=2000,
        )
        space.spawn_fresh(np.random.default_rng(1).uniform(0, side, (options.boids, 2)))
        space.run(options.ticks, progress=True)
        stats = space.stats()
        order = np.hypot(space.total(0).sum, space.total(1).sum) / (SPEED * len(space))
        print(
            f"{len(space)} boids, {stats.ticks} ticks: their alignment is {order:.3f}"
        )
        print(
            f"{stats.live} cells, after {stats.splits} splits and {stats.merges} merges"
        )


if __name__ == "__main__":
    main()
