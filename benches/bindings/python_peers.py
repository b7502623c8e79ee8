"""Boids without Worldgate. Each gives a function that makes one tick."""

from collections.abc import Callable

import numpy as np
from mesa.examples.basic.boid_flockers.model import BoidFlockers
from scipy.spatial import cKDTree
from worldgate.demo import (
    ALIGNMENT,
    COHESION,
    NOISE,
    RADIUS,
    SEPARATION,
    SPEED,
    side_for,
)


def mesa(boids: int) -> Callable[[], object]:
    """Mesa's own example at the same density, without its statistics for plots."""
    side = side_for(boids)
    model = BoidFlockers(boids, side, side, SPEED, RADIUS, seed=1)
    return lambda: model.agents.shuffle_do("step")


def scipy(boids: int) -> Callable[[], object]:
    """The same model, with each pair found and computed once."""
    side, random = side_for(boids), np.random.default_rng(1)
    position, velocity = random.uniform(0, side, (2, boids)), np.zeros((2, boids))

    def tick() -> None:
        tree = cKDTree(
            position.T, boxsize=side, balanced_tree=False, compact_nodes=False
        )
        one, other = tree.query_pairs(RADIUS, output_type="ndarray").T.copy()
        offsets = [axis.take(other) - axis.take(one) for axis in position]
        dx, dy = (offset - side * np.rint(offset / side) for offset in offsets)
        pull = COHESION - SEPARATION / (dx * dx + dy * dy + 1)
        counts = np.bincount(one, None, boids) + np.bincount(other, None, boids)
        for own, drawn in zip(velocity, (pull * dx, pull * dy)):
            urge = np.bincount(one, ALIGNMENT * own.take(other) + drawn, boids)
            urge += np.bincount(other, ALIGNMENT * own.take(one) - drawn, boids)
            own += urge / np.maximum(counts, 1) + NOISE * (random.random(boids) - 0.5)
        velocity[...] *= SPEED / np.sqrt((velocity * velocity).sum(axis=0))
        position[...] = (position + velocity + side) % side

    return tick
