import gc
import traceback

import numpy as np
import pytest
import swarm
import worldgate
from numpy.testing import assert_array_equal
from worldgate import Ball, Box, CellSpace, Flags, World

AT_ONCE = Flags.DISABLE_ASYNC_CELLS


@pytest.mark.parametrize(
    ("threads", "params"),
    [
        (1, {"split_at": 1e9, "cell_size": 1e6}),
        (3, {"flags": AT_ONCE, "checking": True}),
        (2, {"skin": 30, "max_workers": 20}),
    ],
)
def test_swarm_equals_brute_force(threads, params):
    with World(threads, cores=threads) as world:
        space = swarm.make(world, **params)
        swarm.fill(space, swarm.scatter())
        space.run(swarm.TICKS)
        assert_array_equal(swarm.read(space), swarm.brute_force(swarm.scatter()))


def test_every_way_to_read_neighbours_agrees(world):
    def compare(cell):
        lists = [cell.neighbours(row).tolist() for row in range(len(cell))]
        for batches in (
            [cell.pairs()],
            [*cell.pair_batches(1)],
            [*cell.pair_batches(50)],
        ):
            joined = [
                (row, slot) for b in batches for row, slot in zip(b.rows, b.slots)
            ]
            assert joined == [
                (row, slot) for row, own in enumerate(lists) for slot in own
            ]
        assert all(len(b) <= 50 or len(b.counts) == 1 for b in cell.pair_batches(50))
        for row, point in enumerate(zip(*cell.position)):
            around = cell.around(point, cell.radius)[1]
            assert around.tolist() == sorted([*lists[row], cell.slots[row]])
        cell.add_to_total(0, cell.pairs().sum(cell.pairs().slots >= 0))

    space = swarm.make(world, compare, flags=AT_ONCE)
    swarm.fill(space, swarm.scatter())
    space.run(2)
    assert space.total(0).count == 500 and space.total(0).max >= 39


def test_a_whole_dense_clump_is_refused(world, monkeypatch):
    monkeypatch.setattr(worldgate.pairs, "MOST_PAIRS", 1000)
    space = CellSpace(world, lambda cell: cell.pairs(), radius=1)
    space.spawn_fresh(np.zeros((100, 3)))
    with pytest.raises(worldgate.OutOfResources, match="use pair_batches"):
        space.run(1)


def test_a_cell_is_a_class_whose_callbacks_pair_up(world):
    class Model:
        def __init__(self, log):
            self.log, self.area = log, None

        def initialise_cell(self, info):
            assert self.area is None
            self.area = info

        def activate_cell(self, info):
            self.log.append(("in", info))

        def cell_tick(self, cell):
            assert cell.info == self.area

        def estimate_load(self, info, entities):
            return 10 * entities

        def deinitialise_cell(self, info):
            self.log.append(("out", self.area))
            self.area = None

    log, ticks = [], []
    note = lambda space: ticks.append(len(space))
    params = {
        "dimensions": 2,
        "cell_size": 2,
        "split_at": 15,
        "merge_at": 5,
        "flags": AT_ONCE,
    }
    with CellSpace(world, Model, args=[log], after_tick=note, **params) as space:
        space.spawn([1, 2], [(0, 0), (1, 1)])
        space.run(3)
        assert sorted(cell.load for cell in space.cells()) == [0, 0, 10, 10]
        assert (space.owner(2).min, space.owner(2).max) == ((1, 1), (2, 2))
        assert (space.stats().splits, space.params.split_at, ticks) == (
            1,
            15,
            [2, 2, 2],
        )
    came, went = ({info for way, info in log if way == w} for w in ("in", "out"))
    assert came == went and len(log) == 2 * len(came) >= 8


@pytest.mark.parametrize(
    "name",
    ["__init__", "initialise_cell", "activate_cell", "cell_tick", "deinitialise_cell"],
)
def test_any_callbacks_exception_comes_out(name):
    error = KeyError(name)

    def misbehave(*_):
        raise error

    model = type("Model", (), {"cell_tick": lambda *_: None, name: misbehave})
    with pytest.raises(KeyError) as caught, World(2) as world:
        space = CellSpace(world, model, cell_size=1)
        space.spawn(1, (0, 0, 0))
        space.run(1)
    assert caught.value is error
    assert traceback.extract_tb(caught.tb)[-1].name == "misbehave"


def test_a_kept_view_owns_its_column_as_the_tick_left_it():
    kept, cells = [], []

    def keep(cell):
        swarm.Swarm().cell_tick(cell)
        ghosts = cell.ghosts
        views = [
            cell.ids,
            cell.slots,
            *cell.position,
            cell["velocity"][:, 1],
            cell["tally"],
        ]
        views += [
            ghosts.ids,
            *ghosts.position,
            ghosts["velocity"].T,
            cell.pairs().slots,
        ]
        kept.extend((view, view.copy()) for view in views)
        cells.append(cell)

    with World(3, cores=3) as world:
        space = swarm.make(world, keep, flags=AT_ONCE)
        swarm.fill(space, swarm.scatter())
        for _ in range(swarm.TICKS):
            before = len(kept)
            space.run(1)
            for view, copy in kept[before:]:
                assert_array_equal(view, copy)
                if view.flags.writeable:
                    view[...] = copy[...] = 99
        assert_array_equal(swarm.read(space), swarm.brute_force(swarm.scatter()))
    del world, space
    gc.collect()
    assert all(np.array_equal(view, copy) for view, copy in kept)
    with pytest.raises(worldgate.WrongState, match="only during its cell_tick"):
        len(cells[0])


def test_a_view_in_a_traceback_outlives_a_column_that_was_unmapped():
    def misbehave(cell):
        raise ValueError(cell["wide"])

    with pytest.raises(ValueError) as caught, World(1) as world:
        space = CellSpace(world, misbehave, {"wide": (np.uint8, 2**20)}, cell_size=1)
        space.spawn_fresh(np.zeros((40, 3)), wide=3)
        space.run(1)
    assert caught.value.args[0].sum() == 3 * 40 * 2**20


def test_entities_spawn_die_and_send(world):
    def live(cell):
        mail = cell.messages()
        np.add.at(
            cell["heard"], mail.rows, mail.contents * np.where(mail.from_host, 1, 100)
        )
        if cell.tick == 0:
            parents = cell.ids == 1
            cell.spawn(parents, np.column_stack(cell.position)[parents] + 5, heard=7)
            cell.send(parents, 2, 3)
            cell.remove(np.flatnonzero(cell.ids == 3))
        assert cell.last_total(0).count == [0, 3][cell.tick]
        cell.add_to_total(0, cell["heard"])

    space = CellSpace(
        world, live, {"heard": int}, message=int, dimensions=2, cell_size=1
    )
    space.spawn([1, 2, 3], [(0, 0), (10, 0), (20, 0)])
    space.send(Ball((0, 0), 1), 1)
    space.send(Box((5, -1), (np.inf, 1)), 2)
    space.send([1, 2], [10, 20])
    space.run(2)
    assert dict(zip(space.ids().tolist(), space.get("heard"))) == {1: 11, 2: 322, 4: 7}
    assert space.positions(4).tolist() == [5, 5] and 4 in space and 3 not in space


def test_random_columns_are_the_entities_streams(world):
    def draw(cell):
        for row, column in enumerate(cell.random_columns(2).T):
            same = worldgate.Random(5, int(cell.ids[row]), cell.tick)
            assert [*column] == [same.uniform(), same.uniform()]
            cell.add_to_total(0, 1)

    space = CellSpace(world, draw, cell_size=1, seed=5)
    space.spawn_fresh(np.zeros((3, 3)))
    space.run(2)
    assert space.total(0).sum == 3


def test_the_host_reads_and_writes_any_plain_type(world):
    pair = np.dtype([("a", np.int8), ("b", np.float32)], align=True)
    fields = {"flag": bool, "pair": pair, "grid": (np.int16, (2, 2)), "name": "S4"}
    space = CellSpace(world, len, fields, cell_size=1)
    ids = space.spawn_fresh(
        np.eye(3)[::-1], flag=True, pair=(1, 2.5), name=["a", "b", "c"]
    )
    space.set(ids[1], grid=[[1, 2], [3, 4]])
    space.move(ids[1:], (7, 8, 9))
    space.remove(ids[2])
    space.spawn([], [])
    with pytest.raises(ValueError, match="name: .S4 cannot hold"):
        space.set(ids[0], name="abcde")
    space.run(1)
    assert space.positions().tolist() == [[0, 0, 1], [7, 8, 9]]
    assert space.get("grid", ids[1]).tolist() == [[1, 2], [3, 4]]
    assert space.get("pair").tolist() == [(1, 2.5)] * 2 and space.get("flag").all()
    assert space.get("name").tolist() == [b"a", b"b"]


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda s: s.spawn(-1, (0, 0, 0)), ValueError, "ids"),
        (lambda s: s.spawn(np.array([-1]), (0, 0, 0)), ValueError, "ids"),
        (lambda s: s.set([False, True], tally=1), TypeError, "ids.*mask"),
        (lambda s: s.remove(np.array([True])), TypeError, "ids.*mask"),
        (lambda s: s.spawn(1, (0, 0)), ValueError, r"shape \(n, 3\)"),
        (lambda s: s.spawn(1, (0, 0, 0), tally=1.5), ValueError, "tally.*exactly"),
        (
            lambda s: s.spawn(1, (0, 0, 0), velocity=(1, 2)),
            ValueError,
            "velocity needs",
        ),
        (lambda s: s.spawn(1, (0, 0, 0), speed=1), KeyError, "no field 'speed'"),
        (lambda s: s.spawn(1, (np.nan, 0, 0)), worldgate.BadPosition, "NaN"),
        (lambda s: s.get("tally", 9), worldgate.NotFound, "9"),
        (lambda s: s.send(1, 0), TypeError, "message="),
        (lambda s: s.run(-1), ValueError, "negative"),
        (lambda s: swarm.make(s.world, object), TypeError, "no cell_tick"),
        (lambda s: s.run(1.0), TypeError, "ticks must be an integer"),
        (lambda s: swarm.make(s.world, swarm.Swarm()), TypeError, "pass the class"),
        (lambda s: swarm.make(s.world, period=[99, 99]), ValueError, "needs 3 values"),
        (lambda s: swarm.make(s.world, max_ranks=2), ValueError, "pass comm"),
        (lambda s: swarm.make(s.world, merge_at=50), ValueError, "merge_at"),
        (
            lambda s: CellSpace(s.world, len, {"a": (object, 2)}),
            TypeError,
            "plain data",
        ),
        (lambda s: CellSpace(s.world, len, shared=["a"]), ValueError, "not among"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(world, mistake, kind, message):
    space = swarm.make(world)
    with pytest.raises(kind, match=message):
        mistake(space)
    assert len(space) == 0


def test_a_checkpoint_resumes_the_run(tmp_path):
    path = tmp_path / "swarm é"
    with World(2) as world:
        space = swarm.make(world)
        with pytest.raises(worldgate.NotFound):
            worldgate.restore_checkpoint(path, space)
        swarm.fill(space, swarm.scatter())
        space.run(3)
        worldgate.save_checkpoint(path, space, user=b"mine")
        with pytest.raises(OSError):
            worldgate.save_checkpoint(path / "below", space)
    with World(1) as world, pytest.raises(worldgate.BadCheckpoint, match="field"):
        worldgate.restore_checkpoint(path, CellSpace(world, len, radius=swarm.RADIUS))
    with World(1) as world:
        space = swarm.make(world, split_at=200)
        assert worldgate.restore_checkpoint(path, space) == b"mine"
        space.run(swarm.TICKS - space.get_tick())
        assert_array_equal(swarm.read(space), swarm.brute_force(swarm.scatter()))


def test_a_checkpoint_with_other_members_of_the_same_size_is_refused(tmp_path):
    def space_with(world, members):
        return CellSpace(world, len, cell_size=1, fields={"pair": np.dtype(members)})

    with World(1) as world:
        worldgate.save_checkpoint(tmp_path / "a", space_with(world, "f8,i8"))
    with World(1) as world, pytest.raises(worldgate.BadCheckpoint, match="pair"):
        worldgate.restore_checkpoint(tmp_path / "a", space_with(world, "i8,f8"))


@pytest.mark.parametrize(
    "name", ["initialize_cell", "deinitialise", "estimate_loads", "after_tick"]
)
def test_a_callback_that_would_never_be_called_is_refused(world, name):
    with pytest.raises(TypeError, match=name):
        CellSpace(world, type("Model", (), {"cell_tick": len, name: len}), cell_size=1)


def test_many_messages_go_in_one_call(world):
    def talk(cell):
        mail = cell.messages()
        np.add.at(cell["heard"], mail.rows, mail.contents["value"])
        if cell.tick == 0:
            cell.send(cell.ids < 9, Ball(cell.positions() + 1, cell.ids / 2), (1, 100))
            cell.send(cell.ids > 9, Ball(np.empty((0, 2)), 1), (1, 100))
            for row in np.flatnonzero(cell.ids == 0):
                cell.send(row, [1, 2], {"value": [1000, 2000]})

    message = np.dtype([("kind", np.int8), ("value", np.int32)], align=True)
    space = CellSpace(
        world, talk, {"heard": int}, message=message, dimensions=2, cell_size=2
    )
    space.spawn_fresh([(x, x) for x in range(4)])
    space.send(Box([(0, 0), (2, 2)], (3, 3)), [(0, 1), (0, 10)])
    with pytest.raises(worldgate.InvalidArgument, match="not a region"):
        space.send(Ball((0, 0), [1, -1]), (0, 5))
    space.run(2)
    assert space.get("heard").tolist() == [1, 1101, 2111, 200]


def test_all_axes_move_at_once(world):
    def move(cell):
        cell.position += (10, cell.ids)
        cell.position -= np.ones((2, len(cell)))
        cell.position = cell.position[::-1]

    space = CellSpace(world, move, dimensions=2, radius=1, period=100)
    space.spawn(5, (1, 200))
    space.run(1)
    assert space.positions(5).tolist() == [4, 10]


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda c: c.__setitem__("small", np.array([300])), ValueError, "small.*exact"),
        (lambda c: c.__setitem__("small", [1, 2]), ValueError, "small needs shape"),
        (lambda c: c.position.__iadd__((1, 2)), ValueError, "3 axes"),
        (lambda c: c.remove([0, 1]), IndexError, "no row 1"),
        (lambda c: c.send(0, Ball((0, 0), 1), (1, 1)), ValueError, "centre"),
        (lambda c: c.send(0, 1, (1.5, 1)), ValueError, "contents: a.*exactly"),
        (lambda c: c.send(0, 1, np.zeros(1, "i4,i4")), ValueError, "no member 'f0'"),
        (lambda c: c.send(0, [1, 2], [3, 4]), ValueError, "a tuple of a, b"),
        (lambda c: c.position.__setitem__(0, None), ValueError, "None"),
        (lambda c: (yield), TypeError, "never run"),
    ],
)
def test_a_mistake_in_a_tick_is_named(world, mistake, kind, message):
    pair = [("a", np.int32), ("b", np.int32)]
    with pytest.raises(kind, match=message):
        space = CellSpace(world, mistake, {"small": np.int8}, message=pair, cell_size=1)
        space.spawn(1, (0, 0, 0))
        space.run(1)


def test_a_closed_space_says_so():
    with World(1) as world:
        space = CellSpace(world, len, cell_size=1)
    with pytest.raises(worldgate.WrongState, match="the CellSpace is closed"):
        space.ids()


def test_two_draws_and_two_spaces_are_independent(world):
    def tick(cell):
        cell["ill"] = cell.random_columns(1)[0] < 0.1
        with pytest.raises(worldgate.WrongState, match="has been drawn"):
            cell.random_columns(1)
        cell["recovered"] = cell["ill"] & (cell.random_columns(1, stream=1)[0] > 0.95)

    fields = {"ill": bool, "recovered": bool}
    one, other = (CellSpace(world, tick, fields, cell_size=10) for _ in range(2))
    for space in one, other:
        space.spawn_fresh(np.zeros((100_000, 3)))
    one.run(1)
    # Four standard deviations each.
    assert abs(one.get("recovered").sum() - 500) < 90
    assert abs((one.get("ill") & other.get("ill")).sum() - 1000) < 126


def test_a_replicate_draws_what_the_space_that_it_replaces_did(world):
    def draw(cell):
        cell.add_to_total(0, cell.random_columns(1)[0])

    sums = set()
    for _ in range(3):
        space = CellSpace(world, draw, cell_size=1)
        space.spawn_fresh(np.zeros((1, 3)))
        space.run(1)
        sums.add(space.total(0).sum)
    assert sums == {worldgate.Random(0, 0, 0).uniform()}


def test_walkers_tick_on_the_ground_of_their_own_area_and_may_stop_at_the_edge_of_the_map(
    world,
):
    class Ground:
        def initialise_cell(self, info):
            assert info.margin == 0.25
            self.speed = [2, 1][int(info.min[0] // 100)]

        def cell_tick(self, cell):
            cell.position[0] += self.speed

    space = CellSpace(
        world,
        Ground,
        dimensions=2,
        cell_size=100,
        radius=1,
        skin=0.5,
        handover_after_ticks=30,
    )
    space.spawn(7, (0, 0))
    space.run(80)
    assert space.positions()[0, 0] == 130
    space.run(70)
    assert (space.stats().look_aheads, space.stats().strays) == (2, 0)
    with pytest.raises(IndexError):
        space.run(1)


@pytest.mark.parametrize("saved_at", [0, 2])
def test_the_second_space_of_a_seed_resumes_alone(world, tmp_path, saved_at):
    def wander(cell):
        cell.position[0] += cell.random_columns(1)[0]

    first, second = (CellSpace(world, wander, cell_size=10, seed=3) for _ in range(2))
    for space in first, second:
        space.once(space.spawn_fresh, np.zeros((5, 3)))
    first.run(saved_at)
    worldgate.save_checkpoint(tmp_path / "run", second)
    first.run(3)
    with worldgate.World(1) as another:
        resumed = CellSpace(another, wander, cell_size=10, seed=3)
        worldgate.restore_checkpoint(tmp_path / "run", resumed)
        resumed.run(3)
        assert len(resumed) == 5
        assert resumed.state_hash() == second.state_hash() != first.state_hash()


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_members_of_packed_records_pass_however_few_they_are(world, count):
    packed = [("flag", "i1"), ("id", "u8"), ("mass", "f8"), ("row", "u4")]
    records = np.array([(0, 0, 2.0, 0), (0, 1, 2.0, 1)][:count], packed)

    def tick(cell):
        cell.add_to_total(0, records["mass"])
        cell.claim_key(records["row"], records["id"])

    space = CellSpace(world, tick, cell_size=1)
    space.spawn([0, 1], (0, 0, 0))
    space.run(1)
    space.remove(records["id"])
    assert (space.total(0).sum, len(space)) == (2 * count, 2 - count)


def test_a_step_may_be_one_of_the_axes(world):
    def turn(cell):
        x, y = cell.position
        cell.position += (-y, x)
        cell.position -= (y, x[:])

    space = CellSpace(world, turn, dimensions=2, cell_size=100)
    space.spawn(0, (5, 2))
    space.run(1)
    assert space.positions(0).tolist() == [-4, 4]
