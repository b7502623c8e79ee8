import gc
import threading
import traceback
import weakref

import numba
import numpy as np
import pytest
import worldgate
from worldgate import Gate, Lock, Locks, Outcome, Revision, World


def test_each_worker_has_its_own_lasting_thread(world):
    seen = set()
    note = lambda worker: seen.add((worker, threading.get_ident()))
    world.init_workers(note)
    assert world.run(note, iterations=5) == Outcome.FINISHED
    assert len(seen) == len({thread for _, thread in seen}) == world.threads == 3
    assert (0, threading.get_ident()) in seen
    assert world.revision == Revision(5, 0)


def test_the_serial_phase_sets_the_clock_and_ends_the_run(world):
    def step(worker, seen):
        if worker == 0:
            seen.append(world.revision)

    def serial(turn, seen):
        turn.next = Revision(turn.next.iteration + 9, 2)
        turn.finished = len(seen) == 3

    seen = []
    assert world.step(step, serial, args=[seen]) == Outcome.STEPPED
    assert world.run(step, serial, args=[seen]) == Outcome.FINISHED
    assert seen == [Revision(0, 0), Revision(10, 2), Revision(20, 2)]


def test_a_stopped_world_runs_again(world):
    assert world.run(lambda _: world.request_stop()) == Outcome.STOPPED
    assert world.run(lambda _: 1 / 0, iterations=0) == Outcome.FINISHED
    assert world.run(lambda _: None, iterations=2) == Outcome.FINISHED


def test_phases_meet_at_a_barrier_and_leave_the_clock_alone(world):
    arrived, seen = [], []

    def phase(worker):
        arrived.append(worker)
        world.barrier()
        seen.append((len(arrived), world.revision.iteration))

    world.for_each_worker(phase)
    world.step(phase, lambda _: world.for_each_worker(phase))
    assert seen == [(3, 0)] * 3 + [(6, 0)] * 3 + [(9, 0)] * 3


def test_phases_tick_no_space_and_a_failed_one_leaves_it_whole(world):
    ticks = []
    space = worldgate.CellSpace(
        world, lambda _: None, radius=1, after_tick=ticks.append
    )

    def other_phases(_):
        for _ in range(5):
            world.for_each_worker(lambda _: None)

    for _ in range(10):
        world.step(lambda _: None, other_phases)
        with pytest.raises(ZeroDivisionError):
            world.for_each_worker(lambda _: 1 / 0)
    assert ticks == [space] * 9


def test_a_world_outlives_what_a_loop_raises_and_then_lets_go_of_it(world):
    class Lost(Exception):
        pass

    def phase(worker):
        if worker == 2:
            raise Lost
        world.barrier()

    with pytest.raises(ZeroDivisionError):
        world.parallel_for(1000, lambda *_: 1 / 0)
    with pytest.raises(Lost):
        world.for_each_worker(phase)
    (raised,) = [weakref.ref(failure.exception) for failure in world.failures()]
    assert world.step(lambda _: world.barrier()) == Outcome.STEPPED
    gc.collect()
    assert raised() is None and not world.failures()


def test_a_loop_covers_every_item_once(world):
    items = []
    world.parallel_for(1000, lambda _, begin, end: items.extend(range(begin, end)))
    assert sorted(items) == list(range(1000))


@pytest.mark.parametrize("kind", [KeyError, SystemExit])
def test_the_lowest_workers_own_exception_comes_out_with_its_traceback(world, kind):
    errors = [None, kind("one"), ValueError("two\0\udc80")]
    together = threading.Barrier(3)

    def misbehave(worker):
        together.wait()
        if errors[worker]:
            raise errors[worker]

    with pytest.raises(kind) as caught:
        world.run(misbehave)
    assert caught.value is errors[1]
    assert traceback.extract_tb(caught.tb)[-1].name == "misbehave"
    assert [(f.origin, f.exception) for f in world.failures()] == [*enumerate(errors)][
        1:
    ]
    with pytest.raises(worldgate.WrongState):
        world.run(misbehave)


def test_waiters_give_up_on_a_lock_that_a_failure_left_held(world):
    lock, held, error = Lock(), Gate(), OSError()

    def step(worker):
        if worker == 2:
            lock.acquire()
            held.open()
            raise error
        held.wait()
        with lock:
            raise AssertionError("entered")

    with pytest.raises(OSError):
        world.run(step)
    assert [failure.exception for failure in world.failures()] == [error]


def test_a_lock_excludes_and_its_waiters_release_the_gil(world):
    locks, total = Locks(3), [0]

    def step(_):
        with locks[-1]:
            before = total[0]
            world.is_running()  # Releases the GIL.
            total[0] = before + 1

    world.run(step, iterations=200)
    assert total == [600]
    with pytest.raises(IndexError):
        locks[3]


def test_waits_can_time_out():
    lock, gate = Lock(), Gate()
    assert lock.acquire()
    assert not (
        lock.acquire(blocking=False) or lock.acquire(timeout=0.01) or gate.wait(0)
    )
    lock.release()
    gate.open()
    assert lock.acquire(timeout=0) and gate.wait(0) and gate.is_open()


@pytest.mark.parametrize("kind", [threading.Lock, Lock])
def test_a_lock_behaves_as_that_of_threading(kind):
    lock = kind()
    with pytest.raises(RuntimeError, match="unlocked"):
        lock.release()
    assert not lock.locked() and lock.acquire(False, -1) and lock.locked()
    for mistake in (False, 1), (True, -2), (True, float("nan")):
        with pytest.raises(ValueError):
            lock.acquire(*mistake)
    with pytest.raises(OverflowError):
        lock.acquire(timeout=float("inf"))
    assert lock.acquire(timeout=0) is False
    threading.Timer(0.05, lock.release).start()
    assert lock.acquire(timeout=-1) is True


def test_callbacks_see_the_callers_context_on_every_thread(world):
    def look(*_):
        seen[threading.get_ident()] = np.geterr()["divide"]

    class Model:
        initialise_cell = cell_tick = deinitialise_cell = look

    space = worldgate.CellSpace(world, Model, cell_size=1)
    for number, setting in enumerate(["raise", "ignore", "warn"]):
        seen = {}
        space.spawn(number, (1000 * number, 0, 0))
        with np.errstate(divide=setting):
            world.run(look, look, iterations=2)
        assert len(seen) >= 3 and set(seen.values()) == {setting}
    seen = {}
    with np.errstate(divide="raise"):
        space.close()
    assert set(seen.values()) == {"raise"}


def test_mistakes_are_named(world):
    with pytest.raises(TypeError, match="no setting 'thread', only threads, cores"):
        World(thread=2)
    with pytest.raises(ValueError, match="threads cannot be -1"):
        World(-1)
    with pytest.raises(worldgate.InvalidArgument, match="threads"):
        World(0)
    with pytest.raises(TypeError, match="cannot be called"):
        world.run(3)
    with pytest.raises(worldgate.WrongState):
        world.run(lambda _: world.close())


def test_a_forgotten_world_is_closed_and_freed():
    ended = []

    class Model:
        def cell_tick(self, cell):
            pass

        def deinitialise_cell(self, info):
            ended.append(info)

    space = worldgate.CellSpace(World(2), Model, cell_size=1)
    space.spawn(1, (0, 0, 0))
    space.run(1)
    world = weakref.ref(space.world)
    del space
    # A background callback that is running holds on to it.
    while world() or not ended:
        gc.collect()
    assert len(ended) == 1


def test_a_stuck_worker_is_named_in_the_log(caplog):
    logged = Gate()
    caplog.handler.addFilter(lambda record: logged.open() or True)
    with World(1, stuck_seconds=0.01) as world:
        world.step(lambda _: logged.wait())
    assert "worker 0" in caplog.text


def test_a_progress_bar_reaches_its_end(world, capsys):
    world.run(lambda _: None, iterations=7, progress=True)
    assert "7/7" in capsys.readouterr().err


@numba.njit
def add_up_after_barrier(worker, world, values, sums, culprit):
    if worker == culprit:
        raise ValueError("no such lane")
    values[worker] = worker + 1
    world.barrier()
    sums[worker] = values.sum()


def test_compiled_workers_meet_at_a_barrier_that_a_failure_breaks(world):
    values, sums = np.zeros(3), np.zeros(3)
    with pytest.raises(ValueError, match="no such lane"):
        world.for_each_worker(add_up_after_barrier, args=(world, values, sums, 2))
    assert len(world.failures()) == 1 and not sums.any()
    world.step(add_up_after_barrier, args=(world, values, sums, -1))
    assert list(sums) == [6] * 3
