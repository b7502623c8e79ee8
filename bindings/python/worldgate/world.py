"""A pool of workers in lock-step, with a clock."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, Self

from ._c import address, c_text, configure, ffi, lib, text
from ._callbacks import Callbacks, CallerContext, Function, is_compiled
from ._exit import close_at_exit
from ._interrupt import Run, interrupting
from ._progress import progress_bar
from ._registry import PartHandle, PartRegistry
from ._sealed import NonCopyable
from ._values import natural
from .clock import Failure, Outcome, Revision, Turn, revision_of
from .errors import GaveUp, WrongState, check, error_for, read, read_sized

if TYPE_CHECKING:
    from mpi4py import MPI

    from ._rendezvous import Rendezvous


def _write_log(_: object, level: int, line: Any) -> None:
    severity = logging.WARNING if level == lib.WG_LOG_WARNING else logging.INFO
    logging.getLogger("worldgate").log(severity, "%s", text(line))


_log = ffi.callback("wg_log_fn", _write_log)


class World(NonCopyable):
    """Starts the workers. `settings` are the other members of `wg_world_config`.

    A callback that is a Numba function runs without the GIL. Every callback gets the
    `args` of its call after its own arguments. With `comm`, each of its ranks runs a
    part of the World's cell spaces.
    """

    __slots__ = (
        "_caller",
        "_closed",
        "_comm",
        "_handle",
        "_process",
        "_raised",
        "_rendezvous",
        "_ties",
        "_turn",
    )

    def __init__(
        self,
        threads: int | None = None,
        *,
        comm: "MPI.Intracomm | None" = None,
        **settings: float,
    ) -> None:
        config = read_sized("wg_world_config", lib.wg_world_config_init)
        self._comm = comm
        if comm is not None:
            from ._cluster import count_sharers

            config.cores = max(1, config.cores // count_sharers(comm))
            config.threads = min(config.threads, config.cores)
        configure(
            config, settings if threads is None else {"threads": threads, **settings}
        )
        config.log = _log
        self._rendezvous: Rendezvous | None = None
        self._process = os.getpid()
        # What the callbacks have raised, by the `id` that the library keeps.
        self._raised: dict[int, BaseException] = {}
        self._ties, self._caller = PartRegistry(), CallerContext()
        # In the serial phase: its turn, and the library's `next` that the turn sets.
        self._turn: tuple[Turn, Any] | None = None
        self._handle = read("wg_world*", lib.wg_world_create, config)
        self._closed = False
        if comm is not None:
            from . import _rendezvous

            self._rendezvous = _rendezvous.Rendezvous(comm, config.stuck_seconds)
        close_at_exit(self)

    @property
    def comm(self) -> "MPI.Intracomm | None":
        return self._comm

    @property
    def threads(self) -> int:
        return int(read("uint32_t", lib.wg_world_threads, self._handle))

    @property
    def revision(self) -> Revision:
        """The clock, which starts at (0, 0)."""
        return revision_of(read("wg_revision", lib.wg_world_revision, self._handle))

    def is_running(self) -> bool:
        """True during a run, until the moment that it fails or is asked to stop."""
        return bool(read("bool", lib.wg_world_is_running, self._handle))

    def run(
        self,
        step: Function,
        serial: Function | None = None,
        *,
        iterations: int | None = None,
        args: Sequence[object] = (),
        progress: bool = False,
    ) -> Outcome:
        """Repeats `step(worker)` on every worker and then `serial(turn)` on one.

        It ends when `turn.finished` is set, or the clock has moved by `iterations`.
        """
        if iterations is not None and natural(iterations, "iterations") == 0:
            return Outcome.FINISHED
        callbacks = self._make_callbacks(args)
        run = _describe_run(self, callbacks, step, serial)
        if iterations is not None:
            run.end_iteration = self.revision.iteration + iterations
        with progress_bar(progress, lambda: self.revision.iteration, iterations, "it"):
            return self._run(lib.wg_world_run, self._handle, run)

    def step(
        self,
        step: Function,
        serial: Function | None = None,
        *,
        args: Sequence[object] = (),
    ) -> Outcome:
        """One step and its serial phase."""
        callbacks = self._make_callbacks(args)
        run = _describe_run(self, callbacks, step, serial)
        return self._run(lib.wg_world_step, self._handle, run)

    def init_workers(self, init: Function, *, args: Sequence[object] = ()) -> None:
        """Calls `init(worker)` once on every worker's own thread. The clock stays."""
        callbacks = self._make_callbacks(args)
        entry = callbacks.any_function("step", init)
        self._drive(lib.wg_world_init_workers, self._handle, entry, callbacks.user)

    def for_each_worker(self, body: Function, *, args: Sequence[object] = ()) -> None:
        """Calls `body(worker)` once on every worker, all at the same time.

        The clock stays, and no cell space ticks. Call it between runs or in `serial`.
        """
        callbacks = self._make_callbacks(args)
        entry = callbacks.any_function("step", body)
        self._drive(lib.wg_world_for_each_worker, self._handle, entry, callbacks.user)

    def barrier(self) -> None:
        """In a step: waits until every worker has called it.

        After a failure it raises `GaveUp`, which the step should let pass.
        """
        check(lib.wg_world_barrier(self._handle))

    def parallel_for(
        self, count: int, body: Function, *, args: Sequence[object] = ()
    ) -> None:
        """Calls `body(worker, begin, end)` on ranges that cover 0 to `count` once."""
        count, callbacks = natural(count, "count"), self._make_callbacks(args)
        entry = callbacks.any_function("loop", body)
        self._drive(
            lib.wg_world_parallel_for, self._handle, count, entry, callbacks.user
        )

    def request_stop(self) -> None:
        """Ends the current run, or else the next, before its next step."""
        lib.wg_world_request_stop(self._handle)

    def fail(self, error: BaseException) -> None:
        """Fails the World from any thread, as if a callback had raised `error`."""
        self._fail(error)

    def failures(self) -> list[Failure]:
        """Every failure so far. Those of workers come first, lowest worker first."""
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

    def close(self) -> None:
        """Closes its spaces and engines, and joins the workers."""
        if self._closed:
            return
        self._caller.capture()
        check(self._stop_workers())
        self._closed = True
        self._ties.close_all(self._check)
        # A cell's last callbacks can fail with no run left to tell of it.
        self._check(lib.wg_world_unreported_failure(self._handle))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._leaving(after_error=kind is not None):
            self.close()

    def __del__(self, getpid: Callable[[], int] = os.getpid, lib: Any = lib) -> None:
        # The defaults outlast the module's globals, when the interpreter exits.
        if hasattr(self, "_handle") and self._process == getpid():
            try:
                self.close()
            finally:
                lib.wg_world_destroy(self._handle)

    @property
    def _address(self) -> int:
        return address(self._handle)

    @property
    def _numba_type_(self) -> object:
        from .jit.sync import WorldType

        return WorldType()

    def _stop_workers(self) -> int:
        """Gives a status, since it is refused during a run."""
        # Its spaces wait for the other ranks, which may be waiting to make another.
        if self._rendezvous and not self.is_running():
            self._rendezvous.leave()
        return int(lib.wg_world_close(self._handle))

    def _has_failed_together(self) -> bool:
        return bool(
            self._rendezvous and self._rendezvous.shares_failures and self.failures()
        )

    def _leaving(
        self, after_error: bool, seconds: float | None = None
    ) -> AbstractContextManager[None]:
        """Limits the waits for other ranks, after an error that they have not heard of."""
        if self._rendezvous and after_error and not self._has_failed_together():
            return self._rendezvous.with_deadline(seconds)
        return nullcontext()

    def _make_callbacks(self, args: Sequence[object]) -> Callbacks:
        return Callbacks(self._fail, self._caller, args)

    def _close_dropped(self, spared: PartHandle | None = None) -> None:
        """Closes the spaces and engines that the user no longer refers to."""
        self._ties.close_dropped(self._check, spared)

    def _prepare_for_checkpoint(self) -> None:
        """Lets the library see the parts and the next revision as the user does."""
        if serial := self._turn:
            turn, chosen = serial
            chosen.iteration = turn.next.iteration
            chosen.sub_iteration = turn.next.sub_iteration
        if serial or not self.is_running():
            self._close_dropped()

    def _fail(self, error: BaseException) -> int:
        """Gives the status for the callback that raised `error` to return."""
        if isinstance(error, GaveUp) and self.failures():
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

    def _release_outlived(self, numbers: list[int]) -> None:
        """Lets go of those among these exceptions that the library no longer lists."""
        with suppress(WrongState):
            listed = {id(failure.exception) for failure in self.failures()}
            for number in set(numbers) - listed:
                self._raised.pop(number, None)

    def _check(self, status: int) -> None:
        """As `check`, but a callback's failure is the exception that it raised."""
        if status == lib.WG_FAILED and (failures := self.failures()):
            raise failures[0].exception
        check(status)

    def _drive(self, function: Callable[..., int], *arguments: object) -> None:
        """Makes a call that runs callbacks, and attends to Ctrl-C meanwhile."""
        self._caller.capture()
        run = Run(self._handle, self._fail)
        earlier = [*self._raised]
        try:
            with interrupting(run):
                status = function(*arguments)
            if earlier:
                self._release_outlived(earlier)
            self._check(status)
        finally:
            if run.interrupted_at or run.raised:
                # A request that came too late would stop the next run.
                lib.wg_world_cancel_stop(self._handle)
        if run.raised:
            raise run.raised
        if run.interrupted_at:
            raise KeyboardInterrupt

    def _run(
        self,
        function: Callable[..., int],
        *arguments: object,
        running: PartHandle | None = None,
    ) -> Outcome:
        """As `_drive`, for a call that moves the clock and so ticks every space."""
        self._close_dropped(spared=running)
        outcome = ffi.new("wg_outcome*")
        self._drive(function, *arguments, outcome)
        return Outcome(outcome[0])


def _describe_run(
    world: World, callbacks: Callbacks, step: Function, serial: Function | None
) -> Any:
    def decide(answer: Any) -> None:
        preset = answer.next
        turn = Turn(Revision(preset.iteration))
        world._turn = turn, preset
        try:
            choose(turn)
        finally:
            world._turn = None
        chosen = turn.next
        preset.iteration, preset.sub_iteration = chosen.iteration, chosen.sub_iteration
        if turn.finished:
            answer.finished = True
        if ties:
            world._close_dropped()

    ties = world._ties.all
    choose: Any = serial and callbacks.with_args(serial)
    run = ffi.new("wg_run*", {"size": ffi.sizeof("wg_run")})
    run.step = callbacks.any_function("step", step)
    run.serial = callbacks.any_function("serial", serial, decide)
    if run.step and not is_compiled(step):
        run.step = callbacks.in_turn(run.step)
    run.user = callbacks.user
    return run
