"""Keeps a rank from waiting for ever for one whose own code has raised."""

import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from mpi4py import MPI

from .errors import WrongState


class Rendezvous:
    """The ranks of one World, which meet before they make each space.

    A rank that closes the World tells the next meeting that it is absent, and does not
    wait for a reply.
    """

    def __init__(self, comm: MPI.Intracomm, timeout_seconds: float) -> None:
        self._comm, self._timeout_seconds = comm.Dup(), timeout_seconds
        # The lowest rank that is absent, or else the number of ranks.
        self._absent = array("i", [comm.size])
        self._last_answer: MPI.Request | None = None
        self._deadline: float | None = None
        self._shares_failures = False
        _finish_with_mpi()
        _unfinished[:] = [
            rendezvous for rendezvous in _unfinished if not rendezvous.has_ended()
        ]
        _unfinished.append(self)

    @property
    def shares_failures(self) -> bool:
        """Whether the other ranks hear when the World fails. A space tells them."""
        return self._shares_failures

    def wait_for_all(self) -> None:
        """Waits for every rank, and raises if one will never come."""
        if self._last_answer is None:
            answer = self._answer()
            answer.Wait()
            if self._absent[0] == self._comm.size:
                self._shares_failures = True
                return
            self._last_answer = answer
        raise WrongState(
            f"rank {self._absent[0]} has closed its World, and will not make this space"
        )

    def leave(self) -> None:
        if self._last_answer is None and _may_use_mpi():
            self._absent[0] = self._comm.rank
            self._last_answer = self._answer()

    @contextmanager
    def with_deadline(self, seconds: float | None = None) -> Iterator[None]:
        """Limits the waits of a rank that an exception has put out of step.

        The others may be waiting for it in an MPI call of the user's own.
        """
        seconds = seconds or self._timeout_seconds
        self._deadline = time.monotonic() + seconds if seconds else None
        try:
            yield
        finally:
            self._deadline = None

    def check_deadline(self) -> None:
        if self._deadline is None or time.monotonic() < self._deadline:
            return
        # Ranks that have all left the World are closing it too, however slowly.
        if self._last_answer is None or not self._last_answer.Test():
            self._shares_failures = False
            raise TimeoutError("this rank has raised, and the others have not followed")

    def finish(self) -> None:
        """Waits until every rank has left."""
        if self._last_answer is not None:
            self._last_answer.Wait()
            self._comm.free()

    def _answer(self) -> MPI.Request:
        return self._comm.Iallreduce(MPI.IN_PLACE, self._absent, MPI.MIN)

    def has_ended(self) -> bool:
        if ended := self._last_answer is not None and self._last_answer.Test():
            self.finish()
        return ended


# MPI must not end while it has a request of theirs.
_unfinished: list[Rendezvous] = []


def _may_use_mpi() -> bool:
    return not MPI.Is_finalized() and (
        MPI.Query_thread() >= MPI.THREAD_SERIALIZED or MPI.Is_thread_main()
    )


def finish_all(*_: object) -> None:
    """Leaves every World, and waits for the other ranks as the end of MPI would."""
    if _may_use_mpi():
        for rendezvous in _unfinished:
            rendezvous.leave()
        while _unfinished:
            _unfinished.pop().finish()


@cache
def _finish_with_mpi() -> None:
    """`MPI.Finalize` begins by deleting the attributes of this communicator."""
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=finish_all), None)
