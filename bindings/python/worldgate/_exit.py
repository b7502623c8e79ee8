"""The interpreter's exit: every World is closed, and a failed rank ends its job."""

import atexit
import logging
import signal
import sys
import time
import weakref
from contextlib import ExitStack, suppress

from ._runtime import Runtime
from .errors import WrongState

# How long the exit waits for a run on another thread, or a failed rank for the others.
EXIT_SECONDS = 5.0

# In the order of their making, so that all ranks close them in the same order.
_worlds: "weakref.WeakKeyDictionary[Runtime, None]" = weakref.WeakKeyDictionary()
# Ranks must close a World together, so the garbage collector must not choose the time.
# The last one stays after it is closed, to tell whether it had failed.
_on_ranks: list[Runtime] = []
# The numbers of ranks that the Worlds of this process have had.
_sizes: set[int] = set()


def close_at_exit(world: Runtime, ranks: int | None) -> None:
    """`ranks` is None for a World without a communicator."""
    _worlds[world] = None
    _sizes.add(ranks or 1)
    if ranks is not None:
        _on_ranks[:] = [*(other for other in _on_ranks if not other.is_closed), world]


@atexit.register
def _close_all() -> None:
    """No library thread may call Python once the interpreter has begun to shut down."""
    failed_alone = _has_failed_alone()
    with ExitStack() as closing:
        if _on_ranks and _on_ranks[-1].belongs_to_this_process():
            from ._rendezvous import finish_all

            closing.callback(finish_all)
        if failed_alone:
            closing.callback(_end_job_soon)
        for world in list(_worlds):
            if world.belongs_to_this_process():
                closing.callback(_close, world, failed_alone)


def _close(world: Runtime, failed_alone: bool) -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    with world.leaving(failed_alone, EXIT_SECONDS):
        while world.stop_workers() and time.monotonic() < deadline:
            world.request_stop()
            time.sleep(0.001)
        with suppress(WrongState):
            world.close()


def _has_failed_alone() -> bool:
    """Whether an exception ends this rank, and the others may not have heard of it."""
    mpi, traceback = sys.modules.get("mpi4py.MPI"), getattr(sys, "last_traceback", None)
    is_uncaught = (
        traceback and not traceback.tb_frame.f_back and not hasattr(sys, "ps1")
    )
    return bool(
        is_uncaught
        and mpi
        and mpi.Is_initialized()
        and not mpi.Is_finalized()
        and mpi.COMM_WORLD.size > 1
        # Where each rank runs Worlds of its own, the others can finish their work.
        and _sizes != {1}
        and not (_on_ranks and _on_ranks[-1].has_failed_on_all_ranks())
    )


def _end_job_soon() -> None:
    """MPI's own end waits for every rank, and comes after Python's threads have gone.

    So the wait is limited by an alarm. The launcher ends the job when a rank is killed.
    """
    logging.getLogger("worldgate").warning(
        "this rank has failed: the job ends in %g s at the latest", EXIT_SECONDS
    )
    if not hasattr(signal, "setitimer"):
        # Windows has no alarm, so the others cannot be given time.
        sys.modules["mpi4py.MPI"].COMM_WORLD.Abort(1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, EXIT_SECONDS)
