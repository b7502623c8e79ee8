import pytest
from conftest import GROWING, MPIEXEC

SCRIPT = """
import numpy as np, pytest, swarm, worldgate, worldgate._cluster
from mpi4py import MPI

comm, error = MPI.COMM_WORLD, KeyError("no link")
worldgate._cluster.PIECE_BYTES = 1000

with worldgate.World(comm=comm) as world:
    space = swarm.make(world, flags=worldgate.Flags.DISABLE_ASYNC_CELLS)
    if space.rank == 0:
        swarm.fill(space, swarm.scatter())
    space.run(3)
    assert 0 < len(space) < 500
    worldgate.save_checkpoint("swarm", space)

# It is left open for the interpreter's exit to close.
space = swarm.make(worldgate.World(comm=comm))
worldgate.restore_checkpoint("swarm", space)
space.run(swarm.TICKS - 3)
assert comm.allreduce(len(space.get("tally", local=True))) == 500
with pytest.raises(worldgate.WrongState, match="gather"):
    space.get("tally")
space.gather()
if comm.rank == 0:
    print(np.array_equal(swarm.read(space), swarm.brute_force(swarm.scatter())))
space.run(1)
with pytest.raises(worldgate.WrongState, match="gather"):
    space.positions()

with worldgate.World(comm=comm) as world:
    ticks = []
    for _ in range(3):
        replicate = swarm.make(world, after_tick=ticks.append)
        replicate.run(2)
        assert ticks == [replicate] * 2
        ticks.clear()

def misbehave(space):
    if comm.rank == 1:
        raise error

try:
    with worldgate.World(comm=comm) as world:
        swarm.make(world, after_tick=misbehave).run(5)
except Exception as caught:
    assert caught is error if comm.rank == 1 else "no link" in str(caught)
else:
    raise AssertionError("the run succeeded")
"""


def test_ranks_give_the_same_swarm_and_share_a_failure(start):
    child = start(SCRIPT, *MPIEXEC)
    out, err = child.communicate(timeout=60)
    assert (child.returncode, out) == (0, "True\n"), err


def test_a_loop_that_fails_on_one_rank_fails_the_others(start):
    script = """
    import pytest, swarm, worldgate
    from mpi4py import MPI

    with worldgate.World(comm=MPI.COMM_WORLD) as world:
        space = swarm.make(world)
        if space.rank == 1:
            with pytest.raises(ZeroDivisionError):
                world.parallel_for(1, lambda *_: 1 / 0)
        with pytest.raises(worldgate.Error, match="ZeroDivisionError"):
            space.run(5)
    """
    child = start(script, *MPIEXEC)
    _, err = child.communicate(timeout=60)
    assert child.returncode == 0, err


def test_an_exception_in_one_ranks_own_code_does_not_hang_the_others(start):
    script = """
    import swarm, worldgate
    from mpi4py import MPI

    space = swarm.make(worldgate.World(comm=MPI.COMM_WORLD))
    assert space.rank == 0, "only here"
    space.run(5)
    """
    child = start(script, *MPIEXEC)
    _, err = child.communicate(timeout=60)
    assert child.returncode != 0 and "only here" in err


EARLY = """
import sys, swarm, worldgate
from mpi4py import MPI

comm, worldgate._exit.EXIT_SECONDS = MPI.COMM_WORLD, 1
def world():
    return worldgate.World(1, comm=comm, stuck_seconds=1)
def fail(leave=open):
    if comm.rank == 0:
        leave("absent input")
"""


@pytest.mark.parametrize(
    "script",
    [
        "fail(); world()",
        "with world() as w: fail(); swarm.make(w)",
        "w = world(); fail(sys.exit); swarm.make(w)",
        "with world() as w: first = swarm.make(w); fail(); swarm.make(w)",
        "with world() as w: space = swarm.make(w); fail(); comm.Barrier()",
        "with swarm.make(world()): fail(); comm.Barrier()",
        "space = swarm.make(world()); fail(); comm.Barrier()",
    ],
)
def test_the_job_ends_when_one_rank_raises_early(start, script):
    child = start(EARLY + script, *MPIEXEC)
    _, err = child.communicate(timeout=40)
    assert child.returncode != 0 and "absent input" in err, err


def test_ranks_need_none_of_the_calls_that_windows_lacks(start):
    script = """
import os, signal
del os.sched_getaffinity, signal.setitimer, signal.SIGALRM
space = swarm.make(world()); fail(); comm.Barrier()
"""
    child = start(EARLY + script, *MPIEXEC)
    _, err = child.communicate(timeout=40)
    assert child.returncode != 0 and "absent input" in err, err
    assert "AttributeError" not in err


def test_a_rank_whose_worlds_are_its_own_does_not_end_the_job(start):
    child = start(EARLY + "worldgate.World(1).close(); fail()", *MPIEXEC)
    _, err = child.communicate(timeout=40)
    assert "absent input" in err and "the job ends" not in err


def test_ranks_hear_of_one_that_has_closed_its_world(start):
    script = """
with world() as w:
    try:
        comm.rank and swarm.make(w)
    except worldgate.WrongState as error:
        print(error)
left_open = world()
MPI.Finalize()
"""
    child = start(EARLY + script, *MPIEXEC)
    out, err = child.communicate(timeout=40)
    assert child.returncode == 0 and out.startswith("rank 0 has closed its World"), err


def test_ranks_hear_of_one_that_cannot_make_its_world(start):
    script = """
import pytest
with pytest.raises(worldgate.Error if comm.rank else ValueError, match="threads"):
    worldgate.World(1 if comm.rank else -1, comm=comm)
with world() as w:
    swarm.make(w).run(1)
"""
    child = start(EARLY + script, *MPIEXEC)
    _, err = child.communicate(timeout=40)
    assert child.returncode == 0, err


def test_ranks_hear_that_rank_0_has_no_path_for_a_recording(start):
    script = """
import pytest
with world() as w:
    space = swarm.make(w)
    with pytest.raises(worldgate.Error if comm.rank else TypeError):
        space.record(None if comm.rank else 7)
    comm.Barrier()
    space.run(1)
"""
    child = start(EARLY + script, *MPIEXEC)
    _, err = child.communicate(timeout=40)
    assert child.returncode == 0, err


def test_a_run_grows_onto_a_new_rank(start):
    script = """
    import worldgate
    from mpi4py import MPI

    def walk(cell):
        cell.position[0] += 1

    def stop_when_grown(space):
        if space.rank == 0 and space.stats().ranks == 2 and len(space) < 40:
            world.request_stop()

    with worldgate.World(1, comm=MPI.COMM_WORLD) as world:
        space = worldgate.CellSpace(
            world, walk, after_tick=stop_when_grown, cell_size=1, period=[1, 0, 0],
            max_ranks=2, max_workers=60, split_at=4, merge_at=1, tick_seconds=0.01,
        )
        if not space.is_recruit:
            space.spawn_fresh([(0.5, y, 0) for y in range(40)])
        space.run(10**6)
        space.gather()
        if space.rank == 0:
            print(space.stats().ranks, space.positions()[:, 1].sum())
    """
    child = start(script, *GROWING)
    out, err = child.communicate(timeout=100)
    assert (child.returncode, out) == (0, "2 780.0\n"), err


def test_a_world_on_ranks_keeps_to_the_threads_of_the_environment(start):
    script = """
    import os, worldgate
    from mpi4py import MPI

    os.environ["WORLDGATE_THREADS"] = "1"
    assert worldgate.World(comm=MPI.COMM_SELF).threads == 1
    """
    child = start(script, *MPIEXEC)
    _, err = child.communicate(timeout=60)
    assert child.returncode == 0, err


def test_ranks_give_the_tables_and_the_recording_of_one_process(start):
    script = """
    import pathlib, pyarrow.parquet, town, worldgate
    from mpi4py import MPI

    def run(name, comm=None):
        with worldgate.World(1, comm=comm) as world:
            space = town.founded(world, flags=worldgate.Flags.DISABLE_ASYNC_CELLS)
            space.record(None if space.rank else f"{name}.parquet", every=3)
            space.run(7)
            held = len(space)
            choices = [{"subject": it} for it in ("entities", "sites", "totals")]
            tables = [space.table(**it) for it in (*choices, {"links": town.ODD})]
            assert len(space) == held and 0 < held < town.COUNT + (comm is None)
            if space.rank:
                assert not any(map(len, tables))
                return None
        paths = sorted(pathlib.Path().glob(f"{name}.*"))
        found = [*map(pyarrow.table, tables), *map(pyarrow.parquet.read_table, paths)]
        return [table.to_pydict() for table in found]

    if on_ranks := run("ranks", MPI.COMM_WORLD):
        print(len(on_ranks), on_ranks == run("alone"))
    """
    child = start(script, *MPIEXEC)
    out, err = child.communicate(timeout=60)
    assert (child.returncode, out) == (0, "9 True\n"), err
