"""A space or an engine that the user has dropped is closed, whatever the collector does."""

import gc
import weakref

import pytest
from worldgate import CellSpace, Events, World


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    # A collection is slow if it visits all that earlier tests have compiled.
    gc.freeze()
    yield
    gc.unfreeze()
    gc.enable()


class Replicate:
    """It notes each tick of its space, which only it refers to."""

    def __init__(self, world, ticks, cycle):
        self.ticks = ticks
        self.space = CellSpace(
            world,
            lambda cell, _: ticks.append(cell.tick),
            args=[self if cycle == "through args" else None],
            after_tick=self.observe if cycle == "through after_tick" else None,
            cell_size=1,
        )
        self.space.spawn(0, (0, 0, 0))
        self.itself = self if cycle == "beside the space" else None

    def observe(self, space):
        assert space is self.space


CYCLES = ["none", "through args", "through after_tick", "beside the space"]


@pytest.mark.parametrize("cycle", CYCLES)
def test_only_the_last_replicate_ticks(world, cycle):
    ticks = []
    for _ in range(4):
        replicate = Replicate(world, ticks, cycle)
        replicate.space.run(10)
    assert ticks == [*range(10)] * 4


@pytest.mark.parametrize("cycle", CYCLES)
@pytest.mark.parametrize("driver", ["steps", "events"])
def test_a_space_ticks_with_its_world_until_it_is_dropped(world, cycle, driver):
    def advance():
        if driver == "steps":
            world.run(lambda _: None, iterations=3)
        else:
            events.run(world.revision.iteration + 3)

    ticks, events = [], Events(world)
    events.allocate(events.define("dawn", [], lambda _, e: e.now.iteration + 1), 0)
    replicate = Replicate(world, ticks, cycle)
    advance()
    advance()
    del replicate
    advance()
    assert ticks == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("cycle", CYCLES)
def test_the_serial_phase_can_replace_a_space(world, cycle):
    def serial(turn):
        if turn.next.iteration % 2:
            held[:] = [Replicate(world, ticks, cycle)]

    ticks, held = [], []
    world.run(lambda _: None, serial, iterations=7)
    assert ticks == [0, 1] * 3


def test_a_dropped_space_is_deinitialised_and_an_engine_is_freed(world):
    class Model:
        def cell_tick(self, cell):
            pass

        def deinitialise_cell(self, info):
            ended.append(info.min)

    def ring(*_):
        pass

    ended, space, events = [], CellSpace(world, Model, cell_size=1), Events(world)
    space.spawn(0, (0, 0, 0))
    space.run(1)
    events.define("bell", [], ring, args=[events])
    callback = weakref.ref(ring)
    del space, events, ring
    world.step(lambda _: None)
    gc.collect()
    assert ended == [(0, 0, 0)] and callback() is None


def test_a_space_that_is_in_use_costs_no_collection(monkeypatch):
    class Large:
        pass

    monkeypatch.setattr(gc, "collect", lambda: pytest.fail("it collected"))
    with World(1) as world:
        ticks, large = [], Large()
        model = {"replicates": [Replicate(world, ticks, "through args")]}
        world.run(lambda _: None, lambda _: None, iterations=3)
        model = (model.pop("replicates"),)
        world.step(lambda _: None)
        # The search for the space has kept no variable of this function alive.
        large = weakref.ref(large)
        assert ticks == [0, 1, 2] and large() is None
