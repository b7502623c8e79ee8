"""What would be ignored, or taken for something else, raises or takes effect."""

import copy
import pickle

import numpy as np
import pytest
import worldgate
from worldgate import Ball, CellSpace, Events, Gate, Lock, Locks, Random, Revision

PAIR = np.dtype([("a", int), ("friend", np.uint64)])
FIELDS = {"depth": float, "friend": np.uint64, "pair": PAIR}
HIDDEN = np.ma.masked_equal([1, 0], 0)
# As a float, the id after it rounds to it.
LARGE = 2**53


def assert_sealed(*objects):
    for each in objects:
        known = [name for name in dir(each) if name[0] != "_"]
        for name in [*known, "after_tick", "args", "next"]:
            with pytest.raises((AttributeError, ValueError)):
                setattr(each, name, "new")


def make_space(world, tick=len):
    space = CellSpace(world, tick, FIELDS, message=float, dimensions=2, radius=1)
    space.spawn([0, 1], [(0, 0), (0, 1)], pair=(1, 2))
    return space


def test_no_object_takes_an_assignment_that_would_do_nothing(world):
    def tick(cell):
        assert_sealed(cell, cell.ghosts, cell.position, cell.info, cell.pairs())
        assert_sealed(cell.messages(), cell.random(0), cell.last_total(0))
        kept.append(cell["depth"])

    def ring(bell, event):
        assert_sealed(event, event.now)

    def ring_all(bells, batch):
        assert_sealed(batch, batch.now)
        kept.extend((bells, batch.agents, batch.callbacks))

    kept, space, events = [], make_space(world, tick), Events(world)
    observer, bell = worldgate.Observer(world), events.define("one", PAIR, ring)
    agent = events.allocate(bell, 1)
    events.allocate(events.define_batch("all", PAIR, ring_all), 1)
    events.run()
    assert_sealed(world, world.revision, observer)
    assert_sealed(space, *space.cells())
    assert_sealed(events, bell, events.info(agent).next)
    assert_sealed(space.params, space.stats(), events.statistics(), observer.stats())
    assert_sealed(Lock(), Locks(1), Gate())
    assert len(kept) >= 4 and not any(array.flags.writeable for array in kept)


def test_a_reading_of_the_clock_is_a_revision(world):
    now = world.revision
    assert Revision(0) == now < Revision(0, 1) and Revision(1) >= now
    assert repr(now) == repr(Revision(0)) and pickle.loads(pickle.dumps(now)) == now


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_the_librarys_objects_cannot_be_copied(world, duplicate):
    for each in world, make_space(world), Events(world), Lock(), Locks(1), Gate():
        with pytest.raises(TypeError, match="cannot be copied"):
            duplicate(each)


def test_a_copy_of_a_stream_draws_the_same_numbers():
    stream = Random(1)
    assert copy.copy(stream).bits() == stream.bits()


def test_a_member_that_is_left_out_keeps_its_value(world):
    space = make_space(world, lambda cell: cell.__setitem__("pair", {"friend": 5}))
    space.set(1, pair={"a": 3})
    assert space.get("pair").tolist() == [(1, 2), (3, 2)]
    space.run(1)
    assert space.get("pair").tolist() == [(1, 5), (3, 5)]
    events = Events(world)
    agent = events.allocate(events.define("bell", [("in", PAIR)], len), data=((1, 2),))
    events[agent] = {"in": {"a": 3}}
    assert events[agent].tolist() == ((3, 2),)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: s.set([0, 1], depth=HIDDEN), "masked"),
        (lambda s: s.set([0, 1], depth=HIDDEN.astype(float)), "masked"),
        (lambda s: s.set(0, depth=np.ma.masked), "masked"),
        (lambda s: s.set([0, 1], pair={"a": HIDDEN}), "masked"),
        (lambda s: s.set(0, pair=np.ma.masked_all(1, PAIR)), "masked"),
        (lambda s: s.move([0, 1], [HIDDEN, (1, 1)]), "masked"),
        (lambda s: s.remove(HIDDEN), "masked"),
        (lambda s: s.send(Ball((0, 0), HIDDEN), 1), "masked"),
        (lambda s: s.owner(True), "integer"),
        (lambda s: np.True_ in s, "integer"),
        (lambda s: s.owner(np.float32(0.5)), "integer"),
        (lambda s: s.spawn(float(LARGE + 1), (0, 0)), "several integers"),
        (lambda s: s.spawn([5, float(LARGE)], (0, 0)), "several integers"),
        (lambda s: s.spawn(np.float32([2**24 + 1]), (0, 0)), "several integers"),
        (lambda s: s.set(0, friend=np.uint64([LARGE]) + np.int64(1)), "several"),
        (lambda s: s.set(0, pair=(1, float(LARGE))), "several integers"),
    ],
)
def test_the_host_cannot_pass_one_thing_for_another(world, mistake, message):
    space = make_space(world)
    before = space.state_hash()
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(space)
    assert space.state_hash() == before


def test_exact_ids_and_arrays_without_masked_values_pass(world):
    space = make_space(world)
    space.spawn([np.uint64(LARGE + 1), 7, float(LARGE - 1)], (0, 0))
    space.set([0.0, 1.0], depth=np.ma.masked_less([3.0, 4.0], 0))
    assert space.ids().tolist() == [0, 1, 7, LARGE - 1, LARGE + 1]
    assert space.get("depth", [0, 1]).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c: c.add_to_total(0, HIDDEN), "masked"),
        (lambda c: c.add_to_total(0, None), "None"),
        (lambda c: c.pairs().sum(HIDDEN), "masked"),
        (lambda c: c.remove(HIDDEN < 5), "masked"),
        (lambda c: c.__setitem__("depth", HIDDEN), "masked"),
        (lambda c: c.position.__iadd__((HIDDEN, 0)), "masked"),
        (lambda c: setattr(c, "position", (HIDDEN, 0)), "masked"),
        (lambda c: c.pairs().own(np.zeros(9)), "each row"),
        (lambda c: c.pairs().theirs(np.zeros(9)), "each ghost"),
        (lambda c: c.neighbours(True), "integer"),
        (lambda c: c.random(np.False_), "integer"),
        (lambda c: c.around(c.positions(), 1), "one point"),
    ],
)
def test_a_tick_cannot_pass_one_thing_for_another(world, mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_space(world, mistake).run(1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _, batch: HIDDEN + 5, "masked"),
        (lambda _, batch: batch.agents > 0, "condition"),
        (lambda _, batch: batch.free(np.ma.array(batch.agents, mask=True)), "masked"),
        (lambda _, batch: batch.random(True), "integer"),
    ],
)
def test_an_event_cannot_pass_one_thing_for_another(world, mistake, message):
    events = Events(world)
    events.allocate(events.define_batch("bell", PAIR, mistake), [0, 0])
    with pytest.raises((TypeError, ValueError), match=message):
        events.run(1)


def test_kinds_need_an_order_that_every_process_shares(world):
    with pytest.raises(TypeError, match="list of names"):
        CellSpace(world, len, kinds={"wolf", "sheep"}, radius=1)
    with pytest.raises(TypeError, match="list of names"):
        worldgate.Contact(between={"wolf", "sheep"})
