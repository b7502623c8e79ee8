"""The transport table over an mpi4py communicator."""

import itertools
import os
from collections.abc import Callable
from typing import Any

from mpi4py import MPI

from ._c import c_text, ffi
from ._callbacks import member_type

# MPI counts in an int.
PIECE_BYTES = 1 << 30


def count_sharers(comm: MPI.Intracomm) -> int:
    """The ranks that have the same cores as this one, itself included."""
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
    cores = (MPI.Get_processor_name(), os.sched_getaffinity(0))
    return comm.allgather(cores).count(cores)


class Transport:
    """It must live until the library has released `table`."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self._comm = comm.Dup()
        self._any_thread = MPI.Query_thread() >= MPI.THREAD_SERIALIZED
        self._requests: dict[int, MPI.Request] = {}
        self._numbers, self._status = itertools.count(), MPI.Status()
        self._made: list[object] = []

        self.table = table = ffi.new(
            "wg_transport*", {"size": ffi.sizeof("wg_transport")}
        )
        table.rank, table.ranks, table.max_ranks = comm.rank, comm.size, comm.size
        table.piece_bytes = PIECE_BYTES
        for method in (self.send, self.probe, self.receive, self.test):
            self._give(method)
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

    def send(self, to: int, tag: int, data: Any, size: int, request: Any) -> None:
        self._begin(
            self._comm.Isend((ffi.buffer(data, size), MPI.BYTE), to, tag), request
        )

    def receive(
        self, source: int, tag: int, data: Any, size: int, request: Any
    ) -> None:
        self._begin(
            self._comm.Irecv((ffi.buffer(data, size), MPI.BYTE), source, tag), request
        )

    def probe(self, found: Any, source: Any, tag: Any, size: Any) -> None:
        status = self._status
        found[0] = self._comm.Iprobe(status=status)
        if found[0]:
            source[0], tag[0], size[0] = (
                status.source,
                status.tag,
                status.Get_count(MPI.BYTE),
            )

    def test(self, request: Any, done: Any) -> None:
        done[0] = self._requests[request[0]].Test()
        if done[0]:
            del self._requests[request[0]]

    def release(self, _: object) -> None:
        if not MPI.Is_finalized():
            self._comm.Free()
