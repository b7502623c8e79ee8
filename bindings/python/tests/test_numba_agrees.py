"""Compiled code gives the answers of Python, and refuses what Python refuses."""

from collections import namedtuple
from enum import IntEnum

import numba
import numpy as np
import pytest
from conftest import both_ways
from numpy.testing import assert_array_equal
from worldgate import SLEEP, CellSpace, Events, Grid, OneWay, World, WrongState

FIELDS = {"seen": (int, 6), "small": np.int8, "friend": np.uint64}


def run_space(model, *args):
    with World(1) as world:
        space = CellSpace(
            world, model, FIELDS, args=args, message=np.int8, dimensions=2, radius=1
        )
        space.spawn_fresh(np.random.default_rng(1).uniform(0, 5, (60, 2)))
        space.run(1)
        return space.get("seen"), space.get("small")


def digest(slots):
    total = 0
    for slot in slots:
        total = (total * 7 + slot + np.int64(1)) % 1000003
    return total


def last_list(cell):
    return cell.neighbours(len(cell) - 1)


def keeping_lists(digest, last_list):
    def tick(cell):
        seen, kept = cell["seen"], []
        before = cell.neighbours(0)
        for row in range(len(cell)):
            here = cell.around(cell.positions(row), 1.0)[1]
            there = cell.around((2.0, 2.0), 1.0)[1]
            seen[row, 0] = digest(here) - digest(there)
            for slot in cell.neighbours(row):
                seen[row, 1] += slot * digest(cell.neighbours(len(cell) - 1 - row))
            seen[row, 2] = digest(before)
            before = cell.neighbours(row)[1:]
            mine = cell.neighbours(row)
            seen[row, 3] = digest(last_list(cell)) + digest(mine)
            kept.append(cell.neighbours(row))
        for row in range(len(cell)):
            seen[row, 4] = digest(kept[row])
        seen[:, 5] = len(cell.info.min)
        cell["small"] += 1
        cell["small"] = cell["small"] + cell.ids % 2

    return tick


def test_a_list_stays_as_it_was_made():
    compiled = numba.njit(keeping_lists(numba.njit(digest), numba.njit(last_list)))
    expected = run_space(keeping_lists(digest, last_list))
    for ours, theirs in zip(run_space(compiled), expected):
        assert_array_equal(ours, theirs)


def test_the_candidates_of_a_block_stay_as_they_were_made():
    @numba.njit
    def tick(cell):
        first = cell.block(0)
        before = first.candidates.copy()
        cell.block(cell.block_count() - 1)
        cell["small"][:] = (first.candidates == before).all()

    assert run_space(tick)[1].all()


def test_a_list_that_is_used_at_once_is_not_copied():
    @numba.njit
    def id_of(cell, slot):
        return cell.ghosts.ids[slot]

    @numba.njit
    def tick(cell):
        seen = cell["seen"]
        for row in range(len(cell)):
            near = cell.neighbours(row)
            for place, slot in enumerate(near):
                seen[row, 0] += id_of(cell, slot) * place * len(near)
                seen[row, 1] += len(cell.around((0, 0), 1)[1])
        for index in range(cell.block_count()):
            block = cell.block(index)
            for slot in block.candidates:
                block.store(seen[:, 2], block.pair(slot).if_neighbour(1.0))

    assert run_space(tick)[0].any()
    (code,) = tick.inspect_llvm().values()
    assert "NRT_MemInfo_alloc" not in code


@numba.njit
def store(cell, way, value):
    if way == 0:
        cell.spawn(0, (0, 0), small=value)
    elif way == 1:
        cell.spawn(0, (0, 0), friend=value)
    elif way == 2:
        cell.send(0, 1, value)
    elif way == 3:
        cell.remove(value)
    else:
        cell["small"] = value


@pytest.mark.parametrize(
    ("way", "value"),
    [(0, 128), (0, -129), (0, 1.5), (1, -1), (1, 2.0**53), (1, np.nan)]
    + [(2, 300), (3, 0.5), (4, 128), (4, 0.5)],
)
def test_a_value_that_would_change_is_refused(way, value):
    for model in store, store.py_func:
        with pytest.raises(ValueError):
            run_space(model, way, value)
        run_space(model, way, type(value)(1))


def test_a_column_is_assigned_as_numpy_would():
    def assign(cell, values):
        cell["a"] = values
        cell["a"] = cell["a"][::-1]
        cell["a"] += 1
        cell["b"] = cell["a"][1:2]

    def run(model, *values):
        fields, args = {"a": np.int8, "b": np.int8}, [np.array(values, float)]
        with World(1) as world:
            space = CellSpace(world, model, fields, args=args, cell_size=9)
            space.spawn(range(3), (0, 0, 0))
            space.run(1)
            return space.get("a").tolist(), space.get("b").tolist()

    for model in assign, numba.njit(assign):
        assert run(model, 1, 2, 3) == ([4, 3, 2], [3, 3, 3])
        assert run(model, 7) == ([8, 8, 8], [8, 8, 8])
        for refused in (1, 2), (1, 2, 0.5):
            with pytest.raises(ValueError):
                run(model, *refused)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda cell: cell.remove(cell["small"][0] < 0), "not a condition"),
        (lambda cell: cell.spawn(True, (0, 0)), "not a condition"),
        (lambda cell: cell.send(True, 1, 1), "not a condition"),
        (lambda cell: len(cell.neighbours(True)), "not a condition"),
        (lambda cell: len(cell.positions(True)), "not a condition"),
    ],
)
def test_a_condition_is_no_row(mistake, message):
    with pytest.raises(numba.TypingError, match=message):
        run_space(numba.njit(mistake))


def write_now(bell, event, kind):
    event.now.iteration = 5


def write_found(bell, event, kind):
    event.find(kind, bell["other"])["other"] = 0


def write_found_array(bell, event, kind):
    event.find(kind, bell["other"])["pair"][0] = 0


def free_a_condition(bell, event, kind):
    event.free(bell["other"] > 0)


def answer_a_fraction(bell, event, kind):
    return (1.5, 0)


def run_bell(callback):
    record = [("other", np.uint64), ("pair", int, 2)]
    with World(1) as world:
        events = Events(world)
        sleepers = events.define("sleeper", record, len)
        other = events.allocate(sleepers, SLEEP, (0, (3, 4)))
        bells = events.define("bell", record, callback, args=[sleepers])
        events.allocate(bells, 0, (other, (0, 0)))
        events.run(2)
        return [events.get(kind)["pair"].tolist() for kind in (bells, sleepers)]


@pytest.mark.parametrize(
    "mistake",
    [write_now, write_found, write_found_array, free_a_condition, answer_a_fraction],
)
def test_an_event_is_refused_in_both_ways(mistake):
    with pytest.raises((AttributeError, TypeError, ValueError)):
        run_bell(mistake)
    with pytest.raises(
        (numba.TypingError, ValueError), match="read-?only|condition|exactly"
    ):
        run_bell(numba.njit(mistake))


def test_a_record_that_was_found_can_be_read_and_passed_on():
    def imitate(bell, event, kind):
        found = event.find(kind, bell["other"])
        if found is not None:
            bell["pair"][:] = found["pair"]
            best = found if event.now.iteration == 0 else bell
            bell["pair"][0] += best["pair"][1]

    assert run_bell(numba.njit(imitate)) == run_bell(imitate) == [[[7, 4]], [[3, 4]]]


def test_records_and_named_tuples_are_args(world):
    def step(worker, settings, scale):
        if worker == 0 and scale.is_on:
            settings["beta"] *= scale.by

    settings = np.array([(1, 0.5)], [("days", np.int8), ("beta", float)])
    scale = namedtuple("Scale", "is_on by")(True, 3)
    for callback in step, numba.njit(step):
        world.step(callback, args=[settings[0], scale])
    assert settings.tolist() == [(1, 4.5)]


@pytest.mark.parametrize(
    "value", [{"beta": 0.5}, np.ma.zeros(2), np.array([None]), [1], object()]
)
def test_an_argument_that_cannot_be_compiled_is_named(world, value):
    with pytest.raises(
        TypeError, match=rf"args\[1\]\[0\] has type {type(value).__name__}"
    ):
        world.step(store, args=[1, (value,)])


@both_ways
def test_a_number_that_would_wrap_is_refused(way):
    Size = IntEnum("Size", {"HUGE": 300})
    for mistake in (
        lambda cell: cell.send(0, 1, Size.HUGE),
        lambda cell: len(cell.random_columns(1, -1)[0]) * 0,
    ):
        with pytest.raises(ValueError):
            run_space(way(mistake))


@both_ways
def test_a_negative_number_is_no_agent(way):
    def look(bell, event, kind):
        event.find(kind, -1)

    def free(bell, event, kind):
        event.free(-1)

    for mistake in look, free:
        with pytest.raises((ValueError, OverflowError), match="bounds|negative|hold"):
            run_bell(way(mistake))


def test_a_revision_of_compiled_code_is_not_taken_for_two_times():
    def split(bell, event, kind):
        event.allocate(kind, (7, 5))

    assert len(run_bell(numba.njit(split))[1]) == 2
    with pytest.raises(TypeError, match="Revision"):
        run_bell(split)


@both_ways
def test_the_counts_of_totals_have_a_sign(way):
    def tick(cell):
        cell.add_to_total(0, 1.0)
        cell["x"] = cell.last_total(1).count - cell.last_total(0).count

    with World(1) as world:
        space = CellSpace(world, way(tick), {"x": float}, cell_size=1)
        space.spawn(0, (0, 0, 0))
        space.run(2)
        assert space.get("x", 0) == -1


@both_ways
def test_a_static_method_gets_the_args(way):
    class Model:
        def __init__(self, rate):
            pass

        @staticmethod
        @way
        def cell_tick(cell, rate=1):
            cell["small"] = rate

    assert set(run_space(Model, 5)[1]) == {5}


@both_ways
def test_sites_stay_where_their_points_were(way):
    def tick(cell):
        points = np.full((1, 2), 0.5)
        before = cell.sites(None, points)
        points[0, 0] += 1
        before.move()

    with World(1) as world:
        space = CellSpace(world, way(tick), grid=Grid((8, 8), {"height": float}))
        space.spawn(0, (1.5, 1.5))
        space.run(1)
        assert space.positions(0).tolist() == [0.5, 0.5]


@both_ways
def test_a_grid_without_layers_has_its_own_spacing(way):
    step = way(lambda cell: cell.sites(0).shifted((1, 0)).move())
    for spacing in 1, 4:
        with World(1) as world:
            space = CellSpace(world, step, grid=Grid((8, 8), {}, spacing))
            space.spawn(0, (0, 0))
            space.run(1)
            assert space.positions(0)[0] == 1.5 * spacing


@both_ways
def test_a_refusal_has_the_class_of_its_status(world, way):
    with pytest.raises(WrongState):
        way(lambda world: world.barrier())(world)


def test_no_write_to_links_is_lost_between_python_and_a_compiled_helper():
    @numba.njit
    def read(cell, column):
        column += 10 * cell.links("road")["load"]

    @numba.njit
    def write(cell, column):
        cell.links("road")["load"][0] += 10

    def run(helper):
        def tick(cell):
            if len(roads := cell.links("road")):
                roads["load"] += 1
                helper(cell, roads["load"])

        with World(1) as world:
            links = {"road": OneWay({"load": float})}
            space = CellSpace(world, tick, links=links, positions=False)
            space.links("road").link(*space.spawn_fresh(2))
            space.run(1)
            return space.links("road").get("load").tolist()

    assert run(read) == [11]
    with pytest.raises(WrongState, match="as an argument"):
        run(write)
