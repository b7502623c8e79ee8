"""Grids: what entities read and deposit, grid passes, and the host's arrays."""

import itertools
from collections import Counter

import numba
import numpy as np
import pytest
import worldgate
from conftest import MPIEXEC, both_ways
from worldgate import CellSpace, Count, Grid, GridPass, Layer, Pass, Repeat

SMALL_CELLS = {"split_at": 30, "merge_at": 5}
READS = {"own": float, "mix": float, "cross": float, "square": float, "number": int}


def read_all(cell):
    here = cell.sites()
    cell["own"], cell["mix"] = here["height"], here.interpolate("height")
    cell["square"] = here.sum_around("height", 2)
    cell["cross"] = here.around("height", cross=True).sum(axis=1)
    cell["number"] = here.numbers()


def read_each(cell):
    for row in range(len(cell)):
        here = cell.sites(row, cell.positions(row))
        cell["own"][row], cell["mix"][row] = here["height"], here.interpolate("height")
        cell["square"][row] = here.around("height", 2).sum()
        cell["cross"][row] = cell.sites(row).sum_around("height", cross=True)
        cell["number"][row] = here.numbers()


def check_reads(world, model, shape, spacing, edge, dtype):
    is_periodic, axes = edge == "wrap", len(shape)
    layer = Layer(dtype, beyond="nearest" if edge == "edge" else 0)
    space = CellSpace(
        world,
        model,
        READS,
        grid=Grid(shape, {"height": layer}, spacing, 0 if is_periodic else -1, reach=2),
        period=np.multiply(shape, spacing * is_periodic),
        checking=1,
    )
    luck = np.random.default_rng(1)
    heights, sites = luck.integers(0, 200, shape), luck.integers(0, shape, (600, axes))
    space.layer("height")[...] = heights
    points = (sites + luck.uniform(0.1, 0.9, sites.shape)) * spacing - (not is_periodic)
    space.spawn_fresh(points)
    space.run(1)

    padded = np.pad(heights, 2, edge)
    steps = [*itertools.product(range(-2, 3), repeat=axes)]
    values = {step: padded[tuple((sites + 2 + step).T)] for step in steps}
    within = (points + (not is_periodic)) / spacing - sites - 0.5
    weights = {s: np.maximum(1 - abs(within - s), 0).prod(axis=1) for s in steps}
    assert np.allclose(space.get("mix"), sum(weights[s] * values[s] for s in steps))
    expected = {
        "own": values[(0,) * axes],
        "square": sum(values[step] for step in steps if any(step)),
        "cross": sum(values[step] for step in steps if np.abs(step).sum() == 1),
        "number": np.ravel_multi_index(sites.T, shape, order="F"),
    }
    for field, column in expected.items():
        assert np.array_equal(space.get(field), column), field
    return space.state_hash()


@pytest.mark.parametrize("edge", ["constant", "edge", "wrap"])
@pytest.mark.parametrize(
    ("shape", "spacing", "dtype"), [((9, 7), 0.5, np.uint8), ((5, 6, 7), 0.3, float)]
)
def test_reads_agree_with_brute_force(world, shape, spacing, edge, dtype):
    settings = shape, spacing, edge, dtype
    one_by_one = check_reads(world, read_each, *settings)
    assert check_reads(world, read_all, *settings) == one_by_one


def test_compiled_reads_have_the_same_bits(world):
    settings = (9, 7), 0.3, "edge", np.float32
    models = read_all, numba.njit(read_all), numba.njit(read_each)
    assert len({check_reads(world, model, *settings) for model in models}) == 1


def look_all(cell, steps):
    here = cell.sites()
    cell["seen"] = here.at("height", steps)
    here.shifted(steps[0]).shifted(cell["way"]).move()


def look_each(cell, steps):
    seen, ways = cell["seen"], cell["way"]
    for row in range(len(cell)):
        here = cell.sites(row)
        for step, value in enumerate(here.at("height", steps)):
            seen[row, step] = value
        here.shifted(steps[0]).shifted(ways[row]).move()


def check_steps(world, model, steps, is_periodic):
    axes, luck = len(steps[0]), np.random.default_rng(1)
    shape, origin = (9, 8, 7)[:axes], 0 if is_periodic else -1
    grid = Grid(shape, {"height": Layer(int, beyond=-1)}, 0.25, origin, reach=3)
    space = CellSpace(
        world,
        model,
        {"seen": (float, (len(steps),)), "way": (int, (axes,))},
        grid=grid,
        period=np.multiply(shape, 0.25 * is_periodic),
        args=[np.array(steps)],
        **SMALL_CELLS,
    )
    heights = luck.integers(0, 200, shape)
    space.set_layer("height", heights)
    homes = np.argwhere(heights.T >= 0)[:, ::-1]
    goals = luck.integers(0, shape, homes.shape)
    ways = goals - homes - steps[0] + np.multiply(shape, is_periodic)
    space.spawn_fresh(grid.centres() + 0.1, way=ways)
    space.run(1)

    walled = np.pad(heights, 3, constant_values=-1)
    padded = np.pad(heights, 3, "wrap") if is_periodic else walled
    expected = [padded[tuple((homes + 3 + step).T)] for step in steps]
    assert np.array_equal(space.get("seen").T, expected)
    assert np.array_equal(space.positions(), origin + (goals + 0.5) * 0.25)


@pytest.mark.parametrize("model", [look_all, look_each])
@pytest.mark.parametrize(
    ("steps", "is_periodic"),
    [
        ([(0, 0)], False),
        ([(0, 0), (3, 0), (0, -3), (1, -2), (-1, 0), (0, 0)], False),
        ([(1, -1), (-3, 3), (0, 2)], True),
        ([(0, 0, 0), (0, 0, -2), (1, 0, 1), (0, 1, 0)], False),
        ([(0, 1, 0), (3, -2, 1), (-1, 0, 0)], True),
    ],
)
def test_steps_lead_to_the_sites_of_an_array(world, model, steps, is_periodic):
    check_steps(world, model, steps, is_periodic)


def test_compiled_steps_lead_to_the_same_sites(world):
    # The example `sugarscape` takes them for many rows at once.
    model = numba.njit(look_each)
    check_steps(world, model, [(0, 0), (3, 0), (1, -2)], is_periodic=False)
    check_steps(world, model, [(1, -1), (-3, 3), (0, 0)], is_periodic=True)


def test_a_child_is_born_on_a_site_that_its_parent_has_won(world):
    def give_birth(cell):
        won = cell.won_sites()
        cell.spawn(won.rows, won.centres())

    tick = [lambda cell: cell.sites().shifted((1, -1)).claim(), give_birth]
    space = CellSpace(world, tick, grid=Grid((3, 3), {"n": int}, 2), period=6)
    space.spawn([0, 1], [(0.1, 2.2), (5, 0)])
    space.run(1)
    assert space.positions().tolist() == [[0.1, 2.2], [5, 0], [3, 1], [1, 5]]


def deposit(cell):
    here, size = cell.sites(), cell["size"]
    here.add("sum", size)
    here.keep_least("least", -size)
    cell.sites(size > 1).set("first", size[size > 1])
    cell.sites(np.arange(len(cell)), np.full((len(cell), 2), 2.5)).add("sum", 1)
    for row in range(len(cell)):
        cell.sites(row, (1.5, 0)).keep_greatest("first", size[row])


@both_ways
def test_deposits_apply_when_the_pass_ends(world, way):
    grid = Grid((3, 3), {"sum": float, "least": np.int8, "first": np.uint32})
    space = CellSpace(world, way(deposit), {"size": int}, grid=grid)
    space.spawn([5, 3, 4, 9], [(0, 1), (0.5, 1.5), (0, 1), (2, 0)], size=[7, 1, 2, 4])
    space.run(1)
    assert space.layer("sum").tolist() == [[0, 10, 0], [0, 0, 0], [4, 0, 4]]
    assert space.layer("least").tolist() == [[0, -7, 0], [0, 0, 0], [-4, 0, 0]]
    assert space.layer("first").tolist() == [[0, 2, 0], [7, 0, 0], [4, 0, 0]]


def blow(tile, share):
    heat, luck = tile.new("heat"), tile.random_columns(2)
    heat += share * (tile.old("heat", -2, 1, 0) - tile.old("heat", dz=-1))
    tile.new("luck")[:] = luck[1]
    for z in range(tile.shape[2]):
        tile.new("place")[:, :, z] = tile.low[2] + z + 100 * tile.tick + 10 * tile.turn
    tile.add_to_total(0, heat)


def test_a_grid_pass_agrees_with_arrays(world):
    shape, hashes = (40, 30, 50), set()
    heat = start = np.random.default_rng(1).random(shape)
    for _ in range(4):
        heat = heat + 0.25 * (np.roll(heat, (2, -1), (0, 1)) - np.roll(heat, 1, 2))
    for model in blow, numba.njit(blow):
        grid = Grid(shape, {"heat": float, "luck": float, "place": int}, reach=2)
        tick = Repeat(2, GridPass(model, "heat", "luck", "place"))
        with CellSpace(world, tick, grid=grid, period=shape, args=[0.25]) as space:
            space.set_layer("heat", start)
            space.run(2)
            assert np.array_equal(space.gather_layer("heat"), heat)
            assert (space.layer("place") == np.arange(110, 160)).all()
            assert len(np.unique(space.layer("luck"))) == heat.size
            assert space.total(0).sum == pytest.approx(2 * start.sum())
            hashes.add(space.state_hash())
    assert len(hashes) == 1


def step_all(cell, cross):
    cell.sites().beside(cell["luck"], cross=cross).move()


def step_each(cell, cross):
    for row in range(len(cell)):
        cell.sites(row).beside(cell["luck"][row], 1, cross).move()


@pytest.mark.parametrize(
    ("model", "home", "cross", "period", "expected"),
    [
        (step_all, (1, 1), False, 0, "00 10 20 01 21 02 12 22"),
        (step_all, (0, 0), False, 0, "10 01 11"),
        (step_all, (0, 2), False, 0, "01 11 12 03 13"),
        (step_all, (0, 0), True, 4, "03 30 10 01"),
        (step_all, (4, 1), True, 0, "30 21 32"),
        (step_each, (0, 0), False, 0, "10 01 11"),
        (numba.njit(step_each), (0, 1), True, 0, "00 11 02"),
    ],
)
def test_each_site_beside_has_the_same_chance(
    world, model, home, cross, period, expected
):
    grid = Grid((4, 4), {"crowd": Count()})
    space = CellSpace(
        world, model, {"luck": float}, grid=grid, period=period, args=[cross]
    )
    space.spawn(range(480), home, luck=(np.arange(480) + 0.5) / 480)
    space.run(1)
    found = Counter(f"{x:.0f}{y:.0f}" for x, y in space.positions() - 0.5)
    assert found == dict.fromkeys(expected.split(), 480 // len(expected.split()))


def look_for_room(cell):
    for row in range(len(cell)):
        cell["company"][row] = len(cell.occupants(row))
        cell["cats"][row] = len(cell.query("cat").occupants(row, (0.1, 0.9)))
        if cell.sites(row)["all"] > 1:
            room = cell.empty_sites(row, "all", cell.random(row).uniform())
            room.claim(cell.ids[row])


@both_ways
def test_a_crowd_spreads_over_the_empty_sites(world, way):
    layers = {"all": Count(lists_empty_sites=True), "cat": Count("cat", dtype=np.uint8)}
    space = CellSpace(
        world,
        [way(look_for_room), way(lambda cell: cell.won_sites().move())],
        {"company": int, "cats": int},
        kinds=["cat", "dog"],
        grid=Grid((70, 3), layers),
        radius=1,
        checking=1,
        **SMALL_CELLS,
    )
    space.kind("cat").spawn(range(30), (0.5, 0.5))
    space.kind("dog").spawn(range(30, 100), (0.2, 0.7))
    space.run(1)
    assert space.get("company").tolist() == [30] * 30 + [70] * 70
    assert (space.get("cats") == 30).all() and space.layer("cat")[0, 0] == 30
    space.run(8)
    assert space.layer("all").max() == 1 and space.layer("all").sum() == 100


def test_the_hosts_array_is_the_layer_and_outlives_the_space(world):
    kept = []

    def double(tile):
        kept.extend([tile, tile.new("n"), tile.old("n")])
        tile.new("n")[...] *= 2

    with CellSpace(
        world, GridPass(double, "n"), grid=Grid((3, 2), {"n": int})
    ) as space:
        numbers = space.layer("n")
        numbers[2, 1] = 5
        space.run(2)
        assert space.own_sites == (slice(0, 3), slice(0, 2))
    assert numbers.tolist() == [[0, 0], [0, 0], [0, 20]]
    assert (kept[1].max(), kept[2].max(), kept[1].flags.writeable) == (10, 5, False)
    with pytest.raises(worldgate.WrongState, match="only during its pass"):
        kept[0].new("n")


def forage(ants):
    ants.sites().add("scent", ants.sites().interpolate("scent") / 3 + 1)
    ants.sites().beside(ants.random_columns(1)[0]).move()


def spread(tile):
    tile.new("scent")[...] = (tile.old("scent", 0, 1) + tile.old("scent", -1)) / 2.1


def make_nest(world, **params):
    grid = Grid((30, 20), {"scent": Layer(float, beyond="nearest"), "ants": Count()})
    tick = [forage, GridPass(spread, "scent")]
    return CellSpace(world, tick, grid=grid, period=[30, 0], **params)


def test_a_grid_goes_on_from_a_checkpoint_on_ranks(world, start, tmp_path):
    script = """
    import numpy as np, test_grids, worldgate
    from mpi4py import MPI

    with worldgate.World(comm=MPI.COMM_WORLD) as world:
        space = test_grids.make_nest(world, **test_grids.SMALL_CELLS)
        worldgate.restore_checkpoint("nest", space)
        space.run(5)
        assert space.layer("scent").shape == (30, 10)
        scent = space.gather_layer("scent")
        assert (scent is None) == (space.rank == 1)
        space.set_layer("scent", MPI.COMM_WORLD.bcast(scent))
        space.once(np.save, "scent", scent)
        space.once(print, space.state_hash())
    """
    space = make_nest(world)
    space.spawn_fresh(np.random.default_rng(1).uniform(0, 20, (200, 2)))
    space.run(5)
    worldgate.save_checkpoint(tmp_path / "nest", space)
    child = start(script, *MPIEXEC)
    space.run(5)
    out, err = child.communicate(timeout=60)
    assert (child.returncode, out) == (0, f"{space.state_hash()}\n"), err
    assert np.array_equal(np.load(tmp_path / "scent.npy"), space.layer("scent"))


class Regrowth:
    def grow(self, tile):
        pass

    cell_tick = (GridPass(grow, "n"),)


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (lambda cell: cell.sites()["m"], "no layer 'm', only .'n', 'count'"),
        (lambda cell: cell.sites(0, (9, 0))["n"], "entity 7.*outside the grid"),
        (lambda cell: cell.sites(0, (0, -1)).add("n", 1), "entity 7 deposits at"),
        (lambda cell: cell.sites().set("n", 300), "entity 7.*cannot hold"),
        (lambda cell: cell.sites().set("count", 1), "counts entities"),
        (lambda cell: cell.sites().add("n", [1, 2]), "needs shape"),
        (lambda cell: cell.sites().sum_around("n", 2), "reach is 1"),
        (lambda cell: cell.sites().at("n", [(0, 2)]), "beyond the grid's reach"),
        (lambda cell: cell.sites().at("n", (0, 1)), r"must have shape \(n, 2\)"),
        (lambda cell: cell.sites().shifted((0.5, 0)), "cannot hold every value"),
        (lambda cell: cell.sites().shifted(1), "one for each axis"),
        (lambda cell: cell.sites().shifted((-1, 0)), "entity 7.*outside the grid"),
        (numba.njit(lambda cell: cell.sites().shifted((0.5, 0.0))), "are integers"),
        (lambda cell: cell.sites().beside(1), "1 is not from 0"),
        (lambda cell: cell.empty_sites(0, "n", 0), "does not list its empty"),
        ([lambda cell: cell.claim_key(0, 4), lambda c: c.won_sites()], "no site 4"),
        (GridPass(lambda tile: tile.new("n")), "does not write layer 'n'"),
        (GridPass(lambda tile: tile.old("n", 2)), "beyond the grid's reach"),
        (GridPass(lambda tile: tile.old("n", dz=1)), "beyond the grid's reach"),
        (GridPass(len, "count"), "counts entities"),
        (GridPass(len, "m"), "no layer 'm'"),
        (Regrowth, "make it a staticmethod"),
        (numba.njit(lambda cell: cell.sites()["m"]), "no layer 'm'"),
        (numba.njit(lambda cell: cell.sites(5, (0, 0)).move()), "no such row"),
        (GridPass(numba.njit(lambda t: int(t.new("n")[0, 0]))), "does not write"),
        (GridPass(numba.njit(lambda t: int(t.old("n", 0, -2)[0, 0]))), "reach"),
    ],
)
def test_a_wrong_pass_is_told_why(world, model, text):
    with pytest.raises(Exception, match=text):
        grid = Grid((2, 2), {"n": np.uint8, "count": Count()})
        space = CellSpace(world, model, grid=grid)
        space.spawn(7, (0, 0))
        space.run(1)


def test_a_wrong_grid_is_told_why(world):
    def make(shape=(2, 2), layer=np.uint8, **params):
        return CellSpace(world, Pass(len), grid=Grid(shape, {"n": layer}), **params)

    for text, call in {
        "2 or 3 axes": lambda: make(5),
        "cannot be negative": lambda: make((2, -2)),
        "has 2 axes": lambda: make(dimensions=3),
        "integers or floats": lambda: make(layer=bool),
        "no kind 'cow'": lambda: make(layer=Count("cow")),
        "must cover the period": lambda: make(period=3),
        "no memory for the grid": lambda: make((2**20, 2**20), float),
        "needs shape": lambda: make().set_layer("n", [1, 2]),
        "cannot hold": lambda: make().set_layer("n", 0.5),
        "counts entities": lambda: make(layer=Count()).set_layer("n", 1),
        "no layer 'n'": lambda: CellSpace(world, len, radius=1).layer("n"),
    }.items():
        with pytest.raises(Exception, match=text):
            call()
