"""A checkpoint of ten million entities or agents, against copying its file."""

import functools
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, WORLDGATE, Contest, Sample, Side, call, capture, cxx, program

COUNT = 10_000_000


def copying(source: Path, durable: bool) -> Sample:
    target = source.with_suffix(".copy")
    # An untimed round first, as state.cpp has.
    call("cp", "--reflink=never", source, target)
    target.unlink()
    start = time.perf_counter()
    call("cp", "--reflink=never", source, target)
    if durable:
        with target.open("rb") as file:
            os.fsync(file.fileno())
    elapsed = time.perf_counter() - start
    target.unlink()
    return Sample(elapsed * 1e3)


def contests_of(state: Path, model: str) -> Iterator[Contest]:
    # Removed, with its files, when the last side is dropped.
    folder = tempfile.TemporaryDirectory(dir=BUILD)

    @functools.cache
    def source() -> Path:
        path = Path(folder.name, "source")
        capture(state, model, COUNT, "write", path)
        return path

    def write() -> Sample:
        path = Path(folder.name, "written")
        sample = program(state, model, COUNT, "write", path)()
        path.unlink()
        return sample

    def read() -> Sample:
        restore = program(state, model, COUNT, "read", source())
        restore()  # Untimed, as for the others.
        return restore()

    def copy(durable: bool) -> Side:
        return lambda: copying(source(), durable)

    for action, ours, peers in (
        ("write", write, {"cp+fsync": copy(durable=True)}),
        ("read", read, {"cp": copy(durable=False)}),
    ):
        yield Contest(f"{model}/{action}", 1, "ms", {"": ours}, peers, runs=3)


def contests() -> Iterator[Contest]:
    state = cxx("checkpoint_state", "checkpoint/state.cpp", WORLDGATE)
    for model in ("entities", "anchored", "agents"):
        yield from contests_of(state, model)
