"""Statistics, spans, the timeline and the replay."""

import html
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from ._c import c_path, c_text, ffi, lib, numbers_of, text
from .errors import check, read, read_sized
from .world import World, runtime_of

SLOWEST_STEPS = 8


@contextmanager
def span(name: str, world: World | None = None) -> Iterator[None]:
    """Names a block in the report and the timeline. Outside callbacks it needs `world`."""
    handle = ffi.NULL if world is None else runtime_of(world).handle
    start = read("uint64_t", lib.wg_span_begin, handle)
    try:
        yield
    finally:
        if start:
            check(lib.wg_span_end(handle, c_text(name), start))


@dataclass(frozen=True)
class Replay:
    """Holds a page that shows a run, and needs no other file. A notebook shows it."""

    page: str = field(repr=False)
    """This is the page's HTML."""
    height: int = 640
    """A notebook shows it this many pixels high."""

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.page)}" '
            f'style="width: 100%; height: {self.height:d}px; border: 0"></iframe>'
        )


class Observer:
    """Makes a World record from now on, and reads what it has recorded."""

    __slots__ = ("_runtime",)

    def __init__(
        self, world: World, *, timeline: bool = False, replay: bool = False
    ) -> None:
        detail = lib.WG_OBSERVE_TIMELINE if timeline else 0
        detail |= lib.WG_OBSERVE_REPLAY if replay else 0
        check(lib.wg_world_observe(runtime_of(world).handle, detail))
        self._runtime = runtime_of(world)

    def stats(self) -> SimpleNamespace:
        """Gives the members of `wg_run_stats`."""
        return numbers_of(
            read_sized("wg_run_stats", lib.wg_world_stats, self._runtime.handle)
        )

    def worker_stats(self, worker: int) -> SimpleNamespace:
        """Gives the members of `wg_worker_stats`."""
        function, handle = lib.wg_world_worker_stats, self._runtime.handle
        return numbers_of(read_sized("wg_worker_stats", function, handle, worker))

    def slowest_steps(self) -> list[SimpleNamespace]:
        """Gives the members of `wg_slow_step`, slowest first."""
        steps = ffi.new("wg_slow_step[]", SLOWEST_STEPS)
        count = read(
            "size_t",
            lib.wg_world_slowest_steps,
            self._runtime.handle,
            steps,
            len(steps),
        )
        return [numbers_of(steps + index) for index in range(count)]

    def report(self) -> str:
        """Gives one screen that says what has limited the runs."""
        return text(read("const char*", lib.wg_world_report, self._runtime.handle))

    def write_timeline(self, path: str | os.PathLike[str]) -> None:
        """Writes the timeline so far, as Chrome trace JSON."""
        check(lib.wg_world_write_timeline(self._runtime.handle, c_path(path)))

    def write_replay(self, path: str | os.PathLike[str]) -> None:
        """Writes the replay so far, as one HTML page."""
        check(lib.wg_world_write_replay(self._runtime.handle, c_path(path)))

    def replay(self, height: int = Replay.height) -> Replay:
        """Gives a replay of the run so far. `height` is in pixels."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "replay.html")
            self.write_replay(path)
            return Replay(path.read_text("utf-8"), height)
