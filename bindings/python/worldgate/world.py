"""A pool of workers in lock-step, with a clock."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from ._c import address, configure, ffi, lib, text
from ._callbacks import Callbacks, Function, is_compiled
from ._exit import close_at_exit
from ._progress import progress_bar
from ._runtime import Runtime
from ._sealed import NonCopyable
from ._values import natural
from .clock import Failure, Outcome, Revision, revision_of
from .errors import check, read, read_sized

if TYPE_CHECKING:
    from mpi4py import MPI


def _write_log(_: object, level: int, line: Any) -> None:
    severity = logging.WARNING if level == lib.WG_LOG_WARNING else logging.INFO
    logging.getLogger("worldgate").log(severity, "%s", text(line))


_log = ffi.callback("wg_log_fn", _write_log)


def _config_of(settings: Mapping[str, float], sharers: int | None = None) -> Any:
    """A `wg_world_config`. On ranks, `sharers` of them divide this machine's cores."""
    config = read_sized("wg_world_config", lib.wg_world_config_init)
    if sharers:
        config.cores = max(1, config.cores // sharers)
        config.threads = min(config.threads, config.cores)
    configure(config, settings)
    config.log = _log
    return config


class World(NonCopyable):
    """Starts the workers. `settings` are the other members of `wg_world_config`.

    A callback that is a Numba function runs without the GIL. Every callback gets the
    `args` of its call after its own arguments. With `comm`, each of its ranks runs a
    part of the World's cell spaces.
    """

    __slots__ = ("_comm", "_handle", "_runtime")

    def __init__(
        self,
        threads: int | None = None,
        *,
        comm: "MPI.Intracomm | None" = None,
        **settings: float,
    ) -> None:
        self._comm = comm
        settings = settings if threads is None else {"threads": threads, **settings}
        if comm is None:
            self._runtime = Runtime(_config_of(settings))
        else:
            from ._cluster import count_sharers, raising_on_all

            sharers = count_sharers(comm)
            with raising_on_all(comm):
                config = _config_of(settings, sharers)
                self._runtime = Runtime(config)
            self._runtime.join_ranks(comm, config.stuck_seconds)
        self._handle = self._runtime.handle
        close_at_exit(self._runtime, None if comm is None else comm.size)

    @property
    def comm(self) -> "MPI.Intracomm | None":
        """Gives the MPI communicator, or None."""
        return self._comm

    @property
    def threads(self) -> int:
        """Gives the number of workers."""
        return int(read("uint32_t", lib.wg_world_threads, self._handle))

    @property
    def revision(self) -> Revision:
        """Gives the clock, which starts at (0, 0)."""
        return revision_of(read("wg_revision", lib.wg_world_revision, self._handle))

    def is_running(self) -> bool:
        """Says whether a run is under way, and has not failed or been asked to stop."""
        return self._runtime.is_running()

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
        callbacks = self._runtime.make_callbacks(args)
        run = self._describe_run(callbacks, step, serial)
        if iterations is not None:
            run.end_iteration = self.revision.iteration + iterations
        with progress_bar(progress, lambda: self.revision.iteration, iterations, "it"):
            return self._runtime.run(lib.wg_world_run, self._handle, run)

    def step(
        self,
        step: Function,
        serial: Function | None = None,
        *,
        args: Sequence[object] = (),
    ) -> Outcome:
        """Runs one step and its serial phase."""
        callbacks = self._runtime.make_callbacks(args)
        run = self._describe_run(callbacks, step, serial)
        return self._runtime.run(lib.wg_world_step, self._handle, run)

    def init_workers(self, init: Function, *, args: Sequence[object] = ()) -> None:
        """Calls `init(worker)` once on every worker's own thread. The clock stays."""
        callbacks = self._runtime.make_callbacks(args)
        entry = callbacks.any_function("step", init)
        self._runtime.drive(
            lib.wg_world_init_workers, self._handle, entry, callbacks.user
        )

    def for_each_worker(self, body: Function, *, args: Sequence[object] = ()) -> None:
        """Calls `body(worker)` once on every worker, all at the same time.

        The clock stays, and no cell space ticks. Call it between runs or in `serial`.
        """
        callbacks = self._runtime.make_callbacks(args)
        entry = callbacks.any_function("step", body)
        self._runtime.drive(
            lib.wg_world_for_each_worker, self._handle, entry, callbacks.user
        )

    def barrier(self) -> None:
        """Waits, in a step, until every worker has called it.

        After a failure it raises `GaveUp`, which the step should let pass.
        """
        check(lib.wg_world_barrier(self._handle))

    def parallel_for(
        self, count: int, body: Function, *, args: Sequence[object] = ()
    ) -> None:
        """Calls `body(worker, begin, end)` on ranges that cover 0 to `count` once."""
        count, callbacks = natural(count, "count"), self._runtime.make_callbacks(args)
        entry = callbacks.any_function("loop", body)
        self._runtime.drive(
            lib.wg_world_parallel_for, self._handle, count, entry, callbacks.user
        )

    def request_stop(self) -> None:
        """Ends the current run, or else the next, before its next step."""
        self._runtime.request_stop()

    def fail(self, error: BaseException) -> None:
        """Fails the World from any thread, as if a callback had raised `error`."""
        self._runtime.fail(error)

    def failures(self) -> list[Failure]:
        """Gives every failure so far. Those of workers come first, lowest worker first."""
        return self._runtime.failures()

    def close(self) -> None:
        """Closes its spaces and engines, and joins the workers."""
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._runtime.leaving(after_error=kind is not None):
            self.close()

    @property
    def _address(self) -> int:
        return address(self._handle)

    @property
    def _numba_type_(self) -> object:
        from .jit.sync import WorldType

        return WorldType()

    def _describe_run(
        self, callbacks: Callbacks, step: Function, serial: Function | None
    ) -> Any:
        """Fills in a `wg_run`."""
        adapter = None
        if serial is not None:
            adapter = self._runtime.adapt_serial(callbacks.with_args(serial))
        run = ffi.new("wg_run*", {"size": ffi.sizeof("wg_run")})
        run.step = callbacks.any_function("step", step)
        run.serial = callbacks.any_function("serial", serial, adapter)
        if run.step and not is_compiled(step):
            run.step = callbacks.in_turn(run.step)
        run.user = callbacks.user
        return run


def runtime_of(world: World) -> Runtime:
    """How the rest of the package gets at a World's internals."""
    return world._runtime  # noqa: SLF001
