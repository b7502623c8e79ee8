import shutil

import numpy as np
import pytest
from conftest import MPIEXEC
from worldgate import (
    BadCheckpoint,
    CellSpace,
    Events,
    Revision,
    World,
    restore_checkpoint,
    save_checkpoint,
)


def walk(cell):
    cell.position[0] += cell.random_columns(1)[0]


def gamble(agent, event):
    agent["sum"] += event.random().uniform()
    return event.now.iteration + 1


def with_field(world, dtype):
    return {"space": CellSpace(world, len, {"value": dtype}, cell_size=1)}


def with_message(world, dtype, sends=False):
    space = CellSpace(world, len, message=dtype, cell_size=1)
    if sends:
        space.send(1, np.zeros(1, dtype))
    return {"space": space}


def with_agent(world, dtype):
    events = Events(world)
    events.define("agent", [("value", dtype)], len)
    return {"events": events}


def with_letter(world, dtype):
    events = Events(world, message=dtype)
    events.define("agent", [], len, receive=len)
    return {"events": events}


@pytest.mark.parametrize("make", [with_field, with_message, with_agent, with_letter])
@pytest.mark.parametrize(
    ("saved", "other"),
    [
        ("i8", "f8"),
        ("M8[s]", "M8[ms]"),
        ("?", "u1"),
        ("c8", "(2,)f4"),
        ("S4", "U1"),
        ("(2,3)f4", "(3,2)f4"),
        ([("a", "i4"), ("é {", "i4")], [("é {", "i4"), ("a", "i4")]),
        ([("in", [("x", "f4")], 2)], [("in", [("x", "i4")], 2)]),
    ],
    ids=str,
)
def test_another_type_of_the_same_size_is_refused(tmp_path, make, saved, other):
    path = tmp_path / "run"
    with World(1) as world:
        options = {"sends": True} if make is with_message else {}
        save_checkpoint(path, **make(world, saved, **options))
    with World(1) as world, pytest.raises(BadCheckpoint, match="another model"):
        restore_checkpoint(path, **make(world, other))
    with World(1) as world:
        restore_checkpoint(path, **make(world, saved))


def test_padding_does_not_reach_the_hash(world):
    padded = np.dtype([("kind", "u1"), ("mass", "f8")], align=True)

    def litter(cell, byte):
        cell["body"].view("u1").reshape(-1, 16)[:, 1:8] = byte

    def hash_with(byte, mass):
        with CellSpace(world, litter, {"body": padded}, args=[byte], cell_size=1) as it:
            it.spawn(1, (0, 0, 0), body=(7, mass))
            it.run(1)
            return it.state_hash()

    assert hash_with(0, 1.0) == hash_with(255, 1.0) != hash_with(0, 2.0)


def test_each_seed_but_the_files_own_starts_a_branch(tmp_path):
    def run(seed, resumes=True):
        with World(1) as world:
            space = CellSpace(world, walk, cell_size=100, seed=seed)
            events = Events(world, seed)
            kind = events.define("agent", [("sum", float)], gamble)
            if resumes:
                restore_checkpoint(tmp_path / "warm", space, events)
            else:
                space.spawn(1, (0, 0, 0))
                events.allocate(kind, 0)
                events.run(until=5)
                save_checkpoint(tmp_path / "warm", space, events)
            events.run(until=10)
            return space.positions(1)[0], events.get(kind)["sum"][0]

    whole = run(1, resumes=False)
    assert run(None) == run(1) == whole
    places, sums = zip(whole, run(0), run(101), run(102))
    assert len(set(places)) == len(set(sums)) == 4


def test_several_spaces_share_a_file(tmp_path):
    def run(resumes):
        with World(1) as world:
            spaces = [CellSpace(world, walk, cell_size=100) for _ in range(2)]
            if resumes:
                restore_checkpoint(tmp_path / "both", spaces)
            else:
                for space in spaces:
                    space.spawn(1, (0, 0, 0))
                spaces[0].run(5)
                save_checkpoint(tmp_path / "both", spaces)
            spaces[0].run(5)
            return [space.positions(1)[0] for space in spaces]

    whole = run(resumes=False)
    assert run(resumes=True) == whole and whole[0] != whole[1]


def test_a_file_from_the_serial_phase_has_its_turn_at_once_and_in_the_end(tmp_path):
    with World(1) as world:
        events = Events(world)

        def serial(turn):
            turn.next = Revision(0, 1)
            save_checkpoint(tmp_path / "final", events=events)
            shutil.copy(tmp_path / "final", tmp_path / "at once")
            turn.next, turn.finished = Revision(10), True

        world.run(lambda worker: None, serial)
    for name, expected in ("at once", Revision(0, 1)), ("final", Revision(10)):
        with World(1) as world:
            restore_checkpoint(tmp_path / name, events=Events(world))
            assert world.revision == expected


def test_a_bad_argument_on_one_rank_is_refused_on_all_and_only_rank_0_needs_a_path(
    start,
):
    script = """
    import pytest, worldgate
    from mpi4py import MPI
    from worldgate import InvalidArgument, restore_checkpoint, save_checkpoint

    rank = MPI.COMM_WORLD.rank
    with worldgate.World(1, comm=MPI.COMM_WORLD) as world:
        space = worldgate.CellSpace(world, len, cell_size=1)
        with pytest.raises(TypeError if rank else InvalidArgument):
            save_checkpoint("run", space, user="text" if rank else b"")
        with pytest.raises(InvalidArgument, match="path is null"):
            save_checkpoint("run" if rank else None, space)
        save_checkpoint(None if rank else "run", space, user=b"mine")
        with pytest.raises(TypeError if rank else InvalidArgument):
            restore_checkpoint(7 if rank else "run", space)
        assert restore_checkpoint(None if rank else "run", space) == b"mine"
        space.run(3)
        if rank == 0:
            print(space.get_tick())
    """
    child = start(script, *MPIEXEC)
    out, err = child.communicate(timeout=60)
    assert (child.returncode, out) == (0, "3\n"), err
