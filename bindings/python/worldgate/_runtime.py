"""What a World shares with its spaces and engines: its handle, its runs and its failures."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from ._c import address, c_text, ffi, lib, text
from ._callbacks import Callbacks, CallerContext, Function
from ._interrupt import Run, interrupting
from ._registry import PartHandle, PartRegistry
from .clock import Failure, Outcome, Revision, Turn, revision_of
from .errors import GaveUp, WrongState, check, error_for, read

if TYPE_CHECKING:
    from mpi4py import MPI

    from ._rendezvous import Rendezvous


class Runtime:
    """Owns one World of the library. `World` is the part of it that users see."""

    def __init__(self, config: Any) -> None:
        self._process = os.getpid()
        # What the callbacks have raised, by the `id` that the library keeps.
        self._raised: dict[int, BaseException] = {}
        self._parts = PartRegistry()
        self._has_had_parts = False
        self._caller = CallerContext()
        # In the serial phase: its turn, and the library's `next` that the turn sets.
        self._turn: tuple[Turn, Any] | None = None
        self._rendezvous: Rendezvous | None = None
        self._is_closed = False
        self._handle = read("wg_world*", lib.wg_world_create, config)

    def join_ranks(self, comm: "MPI.Intracomm", stuck_seconds: float) -> None:
        """Every rank calls it, once all have made their World."""
        from ._rendezvous import Rendezvous

        self._rendezvous = Rendezvous(comm, stuck_seconds)

    def __del__(self, getpid: Callable[[], int] = os.getpid, lib: Any = lib) -> None:
        # The defaults outlast the module's globals, when the interpreter exits.
        if hasattr(self, "_handle") and self._process == getpid():
            try:
                self.close()
            finally:
                lib.wg_world_destroy(self._handle)

    @property
    def handle(self) -> Any:
        return self._handle

    @property
    def rendezvous(self) -> "Rendezvous | None":
        """It exists if the World is on ranks."""
        return self._rendezvous

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    def belongs_to_this_process(self) -> bool:
        """False in a forked child, which has none of the World's threads."""
        return self._process == os.getpid()

    def is_running(self) -> bool:
        return bool(read("bool", lib.wg_world_is_running, self._handle))

    def request_stop(self) -> None:
        lib.wg_world_request_stop(self._handle)

    # Calls that run callbacks.

    def make_callbacks(self, args: Sequence[object]) -> Callbacks:
        return Callbacks(self.fail, self._caller, args)

    def capture_context(self) -> None:
        """Has the callbacks of the next call see this thread's context variables."""
        self._caller.capture()

    def drive(self, function: Callable[..., int], *arguments: object) -> None:
        """Makes a call that runs callbacks, and attends to Ctrl-C meanwhile."""
        self._caller.capture()
        run = Run(self._handle, self.fail)
        earlier = [*self._raised]
        try:
            with interrupting(run):
                status = function(*arguments)
            if earlier:
                self._forget_unlisted(earlier)
            self.check(status)
        finally:
            run.cancel_late_stop()
        run.raise_interruption()

    def run(
        self,
        function: Callable[..., int],
        *arguments: object,
        running: PartHandle | None = None,
    ) -> Outcome:
        """As `drive`, for a call that moves the clock and so ticks every space."""
        self.close_dropped(spared=running)
        outcome = ffi.new("wg_outcome*")
        self.drive(function, *arguments, outcome)
        return Outcome(outcome[0])

    def adapt_serial(self, serial: Function) -> Function:
        """A function that calls `serial(turn)`, and copies its decision to a `wg_turn`."""

        def decide(answer: Any) -> None:
            preset = answer.next
            turn = Turn(Revision(preset.iteration))
            self._turn = turn, preset
            try:
                serial(turn)
            finally:
                self._turn = None
            chosen = turn.next
            preset.iteration = chosen.iteration
            preset.sub_iteration = chosen.sub_iteration
            if turn.finished:
                answer.finished = True
            if self._has_had_parts:
                self.close_dropped()

        return decide

    def prepare_for_checkpoint(self) -> None:
        """Lets the library see the parts and the next revision as the user does."""
        if serial := self._turn:
            turn, chosen = serial
            chosen.iteration = turn.next.iteration
            chosen.sub_iteration = turn.next.sub_iteration
        if serial or not self.is_running():
            self.close_dropped()

    # Failures.

    def fail(self, error: BaseException) -> int:
        """Gives the status for the callback that raised `error` to return."""
        if isinstance(error, GaveUp) and read(
            "uint32_t", lib.wg_world_is_failing, self._handle
        ):
            return int(lib.WG_GAVE_UP)
        self._raised[id(error)] = error
        payload = ffi.new(
            "wg_payload*", (lib.WG_PAYLOAD_USER, ffi.cast("void*", id(error)))
        )
        message = type(error).__name__
        with suppress(Exception):
            message = f"{message}: {error}".removesuffix(": ")
        lib.wg_world_fail(self._handle, c_text(message), payload)
        return int(lib.WG_FAILED)

    def failures(self) -> list[Failure]:
        failures = []
        for index in range(read("size_t", lib.wg_world_failure_count, self._handle)):
            found = read("wg_failure", lib.wg_world_failure, self._handle, index)
            message = text(found.message)
            exception: BaseException = error_for(found.status, message)
            if found.payload.kind == lib.WG_PAYLOAD_USER:
                exception = self._raised.get(address(found.payload.object), exception)
            failures.append(
                Failure(exception, found.origin, revision_of(found.revision), message)
            )
        return failures

    def check(self, status: int) -> None:
        """As `errors.check`, but a callback's failure is the exception that it raised."""
        if status == lib.WG_FAILED and (failures := self.failures()):
            raise failures[0].exception
        check(status)

    def has_failed_on_all_ranks(self) -> bool:
        rendezvous = self._rendezvous
        return bool(rendezvous and rendezvous.shares_failures and self.failures())

    def _forget_unlisted(self, exception_ids: list[int]) -> None:
        """Lets go of those among these exceptions that the library no longer lists."""
        with suppress(WrongState):
            listed = {id(failure.exception) for failure in self.failures()}
            for exception_id in set(exception_ids) - listed:
                self._raised.pop(exception_id, None)

    # Parts, and closing.

    def add_part(self, handle: PartHandle) -> None:
        self._parts.add(handle)
        self._has_had_parts = True

    def close_dropped(self, spared: PartHandle | None = None) -> None:
        """Closes the spaces and engines that the user no longer refers to."""
        self._parts.close_dropped(self.check, spared)

    def stop_workers(self) -> int:
        """Gives a status, since it is refused during a run."""
        # Its spaces wait for the other ranks, which may be waiting to make another.
        if self._rendezvous and not self.is_running():
            self._rendezvous.leave()
        return int(lib.wg_world_close(self._handle))

    def leaving(
        self, after_error: bool, seconds: float | None = None
    ) -> AbstractContextManager[None]:
        """Limits the waits for other ranks, after an error that they have not heard of."""
        if self._rendezvous and after_error and not self.has_failed_on_all_ranks():
            return self._rendezvous.with_deadline(seconds)
        return nullcontext()

    def close(self) -> None:
        if self._is_closed:
            return
        self._caller.capture()
        check(self.stop_workers())
        self._is_closed = True
        self._parts.close_all(self.check)
        # A cell's last callbacks can fail with no run left to tell of it.
        self.check(lib.wg_world_unreported_failure(self._handle))
