"""The transport table over an mpi4py communicator."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mpi4py import MPI

from ._c import c_text, ffi
from ._callbacks import member_type
from ._rendezvous import Rendezvous
from .errors import Error

# MPI counts in an int.
PIECE_BYTES = 1 << 30


def count_sharers(comm: MPI.Intracomm) -> int:
    """The ranks that have the same cores as this one, itself included."""
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
    # Windows and macOS do not tell, so there the ranks of a machine share all its cores.
    mask = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    cores = (MPI.Get_processor_name(), mask)
    return comm.allgather(cores).count(cores)


@contextmanager
def raising_on_all(comm: MPI.Intracomm) -> Iterator[None]:
    """If the block raises on any rank, the others raise too, and so do not wait for it."""
    try:
        yield
    except BaseException as error:
        comm.allgather(f"rank {comm.rank} failed: {type(error).__name__}: {error}")
        raise
    for failure in filter(None, comm.allgather(None)):
        raise Error(failure)


def _obstacle(ranks: int) -> str | None:
    """Open MPI does not get over a spawn that lacks slots or a script."""
    slots = MPI.COMM_WORLD.Get_attr(MPI.UNIVERSE_SIZE)
    if slots is not None and ranks > slots:
        return f"MPI_UNIVERSE_SIZE allows only {slots} ranks"
    if not os.path.exists(sys.argv[0]):
        return f"cannot find {sys.argv[0]} from the working directory"
    return None


class Transport:
    """It must live until the library has released `table`."""

    def __init__(
        self, comm: MPI.Intracomm, rendezvous: Rendezvous, max_ranks: int
    ) -> None:
        if max_ranks and not hasattr(sys.modules["__main__"], "__file__"):
            raise ValueError("max_ranks needs a script that new processes can run")
        rendezvous.wait_for_all()
        self._rendezvous = rendezvous
        # One for each size that the run has had. Two ranks always use the first that
        # holds both, so their messages keep their order while the run grows.
        self._comms: list[MPI.Intracomm] = []
        # The recruiter's own: the one that it spawns over, and the one awaiting `admit`.
        self._spawning = self._grown = MPI.Intracomm()
        parent = MPI.Comm.Get_parent() if max_ranks else None
        is_recruit = bool(parent)
        if parent:
            self._merge(parent, is_new=True)
        else:
            self._spawning, self._grown = comm.Dup(), comm.Dup()
        self.admit()
        comm = self._comms[0]
        self._any_thread = MPI.Query_thread() >= MPI.THREAD_SERIALIZED
        self._requests: dict[int, MPI.Request] = {}
        self._numbers, self._status = itertools.count(), MPI.Status()
        self._made: list[object] = []

        self.table = table = ffi.new(
            "wg_transport*", {"size": ffi.sizeof("wg_transport")}
        )
        table.rank, table.ranks = comm.rank, comm.size
        table.max_ranks, table.is_recruit = max(max_ranks, comm.size), is_recruit
        table.piece_bytes = PIECE_BYTES
        for name in ("send", "probe", "receive", "test", "recruit", "admit"):
            self._give(getattr(self, name))
        self._made.append(ffi.callback("void(void*)", self.release))
        table.release = self._made[-1]

    def _give(self, method: Callable[..., None]) -> None:
        def call(_: object, *arguments: object) -> Any:
            # MPI would end the process in these cases, or worse.
            if MPI.Is_finalized():
                raise RuntimeError(
                    "MPI has been finalized; close the space before that"
                )
            if not (self._any_thread or MPI.Is_thread_main()):
                raise RuntimeError("MPI's thread level allows only its main thread")
            method(*arguments)
            return ffi.NULL

        def explain(kind: type, error: BaseException, _: object) -> Any:
            self._made.append(c_text(f"{kind.__name__}: {error}"))
            return self._made[-1]

        ctype = member_type("wg_transport", method.__name__)
        self._made.append(ffi.callback(ctype, call, onerror=explain))
        setattr(self.table, method.__name__, self._made[-1])

    def _begin(self, begun: MPI.Request, request: Any) -> None:
        request[0] = next(self._numbers)
        self._requests[request[0]] = begun

    def _comm_with(self, rank: int) -> MPI.Intracomm:
        return next(comm for comm in self._comms if rank < comm.size)

    def send(self, to: int, tag: int, data: Any, size: int, request: Any) -> None:
        piece = (ffi.buffer(data, size), MPI.BYTE)
        self._begin(self._comm_with(to).Isend(piece, to, tag), request)

    def receive(
        self, source: int, tag: int, data: Any, size: int, request: Any
    ) -> None:
        piece = (ffi.buffer(data, size), MPI.BYTE)
        self._begin(self._comm_with(source).Irecv(piece, source, tag), request)

    def probe(self, found: Any, source: Any, tag: Any, size: Any) -> None:
        status = self._status
        found[0] = any(comm.Iprobe(status=status) for comm in self._comms)
        if found[0]:
            source[0], tag[0] = status.source, status.tag
            size[0] = status.Get_count(MPI.BYTE)
        else:
            self._rendezvous.check_deadline()

    def test(self, request: Any, done: Any) -> None:
        done[0] = self._requests[request[0]].Test()
        if done[0]:
            del self._requests[request[0]]
        else:
            self._rendezvous.check_deadline()

    def recruit(self, count: int) -> None:
        """Starts the command line of this process again, with the same interpreter."""
        if MPI.Query_thread() < MPI.THREAD_MULTIPLE:
            raise RuntimeError("growth needs MPI_THREAD_MULTIPLE")
        # Rank 0 decides for all, or some would wait for the others in `Spawn`.
        if obstacle := self._spawning.bcast(_obstacle(self._spawning.size + count)):
            raise RuntimeError(obstacle)
        bridge = self._spawning.Spawn(sys.executable, sys.orig_argv[1:], count)
        self._merge(bridge, is_new=False)

    def _merge(self, bridge: MPI.Intercomm, is_new: bool) -> None:
        """Joins old and new processes, the new ones last."""
        self._spawning.free()
        self._spawning = bridge.Merge(is_new)
        self._grown = self._spawning.Dup()
        bridge.Free()

    def admit(self) -> None:
        self._comms.append(self._grown)
        self._grown = MPI.Intracomm()

    def release(self, _: object) -> None:
        if not MPI.Is_finalized():
            for comm in (*self._comms, self._spawning, self._grown):
                comm.free()
