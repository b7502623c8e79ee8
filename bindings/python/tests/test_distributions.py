"""Distributions give the numbers of Rust and C++, from streams and as columns."""

import numba
import numpy as np
import pytest
from worldgate import (
    SLEEP,
    CellSpace,
    Choice,
    Events,
    Exponential,
    Integer,
    InvalidArgument,
    Normal,
    Poisson,
    Random,
    World,
)

PINNED = (329, -1.3582865324495699, 1.218596780133186, 0, 1040, 3)
EITHER_WAY = pytest.mark.parametrize("prepare", [lambda f: f, numba.njit])


def run_space(model, ticks, *args):
    with World(1) as world:
        space = CellSpace(world, model, args=args, cell_size=1, seed=1)
        space.spawn([0, 1, 2], np.zeros((3, 3)))
        space.run(ticks)


@EITHER_WAY
def test_a_stream_gives_the_pinned_draws(prepare):
    def draw(cell, seen):
        for row in range(len(cell)):
            random, draws = cell.random(row), seen[cell.tick, cell.ids[row]]
            draws[0] = random.integer(-3, 1000)
            draws[1] = random.normal(1, deviation=2)
            draws[2] = random.exponential(0.3)
            draws[3], draws[4] = random.poisson(3), random.poisson(1000.0)
            draws[5] = random.choice((1, 0, 2, 4))

    seen = np.zeros((4, 3, 6))
    run_space(prepare(draw), 4, seen)
    assert tuple(seen[3, 2]) == PINNED


@EITHER_WAY
def test_columns_are_the_draws_of_the_streams(prepare):
    def draw(cell, seen, weights):
        ids, tick = cell.ids, cell.tick
        if tick == 0:
            reals = cell.random_columns(2, 0, Normal(deviation=2.5, mean=1))
        elif tick == 1:
            reals = cell.random_columns(2, 0, Exponential(1))
        elif tick == 2:
            counts = cell.random_columns(2, distribution=Poisson(9.0 * ids))
        elif tick == 3:
            counts = cell.random_columns(2, 0, Integer(ids, 99))
        elif tick == 4:
            counts = cell.random_columns(2, 0, Choice([1, 0, 2, 4]))
        else:
            counts = cell.random_columns(2, 0, Choice(weights))
        for draw, row in np.ndindex(2, 3):
            # Only an integer can be shifted.
            value = reals[draw, row] if tick < 2 else counts[draw, row] >> 0
            seen[tick, draw, ids[row]] = value

    seen = np.zeros((6, 2, 3))
    weights = np.array([[id, 2 - id, id] for id in range(3)], order="F")
    run_space(prepare(draw), 6, seen, weights)
    from_streams = [
        lambda random, id: random.normal(1, 2.5),
        lambda random, id: random.exponential(),
        lambda random, id: random.poisson(9 * id),
        lambda random, id: random.integer(id, 99),
        lambda random, id: random.choice([1, 0, 2, 4]),
        lambda random, id: random.choice([id, 2 - id, id]),
    ]
    for tick, one in enumerate(from_streams):
        for id in range(3):
            random = Random(1, id, tick)
            assert [*seen[tick, :, id]] == [one(random, id), one(random, id)]


def test_the_columns_of_a_batch_are_the_draws_of_its_agents():
    def drawn(draw):
        seen = []

        def wake(agents, batch):
            seen.extend(draw(batch))
            return SLEEP

        with World(1) as world:
            events = Events(world)
            dtype = np.dtype([("unused", int)])
            kind = events.define_batch("gambler", dtype, wake)
            events.allocate(kind, 0, np.zeros(3, dtype))
            events.run(1)
        return seen

    def by_columns(batch):
        return batch.random_columns(2, Normal([0, 10, 20], 1)).T.tolist()

    def by_streams(batch):
        streams = zip(map(batch.random, batch.agents), [0, 10, 20])
        return [[random.normal(mean), random.normal(mean)] for random, mean in streams]

    columns = drawn(by_columns)
    assert len(columns) == 3 and columns == drawn(by_streams)


@pytest.mark.parametrize(
    ("distribution", "error", "cause"),
    [
        (Integer(0, 2.5), InvalidArgument, "2.5, but must be an integer"),
        (Integer(0, 2**53 + 1), InvalidArgument, r"2\^53"),
        (Poisson([1, -1, 1]), InvalidArgument, "row 1: the Poisson mean is -1"),
        (Choice([]), InvalidArgument, "no weights"),
        (Normal([1, 2], 1), ValueError, r"mean needs shape \(\) or \(3,\)"),
        (Choice(np.ones((2, 3))), ValueError, "weights needs shape"),
        (Choice(1), ValueError, "weights needs shape"),
        ((0, 1), TypeError, "a distribution is one of"),
    ],
)
def test_bad_columns_are_refused(distribution, error, cause):
    with pytest.raises(error, match=cause):
        run_space(lambda cell: cell.random_columns(1, 0, distribution), 1)


def test_compiled_code_names_a_bad_parameter():
    @numba.njit
    def draw(cell, weights):
        cell.random_columns(1, 1, Choice(weights))
        cell.random(0).normal(0, -1)

    for weights, cause in [
        (np.ones((2, 2)), "weights needs shape"),
        (np.zeros((3, 2)), "row 0: the weights are all 0"),
        (np.ones((3, 2)), "the deviation is -1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run_space(draw, 1, weights)
