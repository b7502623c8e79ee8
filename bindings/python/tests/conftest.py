import gc
import os
import shlex
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numba
import pytest
from worldgate import World

# Numba makes so many objects that the usual threshold costs a tenth of the tests' time.
gc.set_threshold(50_000)

# Two slots, for ranks that talk through shared memory and loopback.
_LAUNCHER = shlex.split(
    "env MPIEXEC_TIMEOUT=50 MPI4PY_LIBMPI=libmpi.so.40 mpiexec.openmpi "
    "--allow-run-as-root --host localhost:2 --bind-to none --mca pml ob1 "
    "--mca oob_tcp_if_include lo --mca btl_tcp_if_include lo --mca btl"
)
MPIEXEC = [*_LAUNCHER, "self,vader", "-n", "2"]
GROWING = [*_LAUNCHER, "self,vader,tcp", "-n", "1"]
# Runs a test with `way(function)` as that function itself, and then compiled.
both_ways = pytest.mark.parametrize("way", [lambda f: f, numba.njit], ids=["py", "jit"])
Start = Callable[..., "subprocess.Popen[str]"]


@pytest.fixture
def world() -> Iterator[World]:
    with World(3, cores=3, grace_seconds=0.05) as world:
        yield world


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    """Starts a script in a child process, which cannot outlive the test."""
    children: list[subprocess.Popen[str]] = []

    def start(script: str, *launcher: str) -> "subprocess.Popen[str]":
        path = tmp_path / f"script{len(children)}.py"
        path.write_text(textwrap.dedent(script))
        pipe = subprocess.PIPE
        folders = str(Path(__file__).parent), os.environ.get("PYTHONPATH")
        search_path = os.pathsep.join(filter(None, folders))
        # MPI jobs that share a temporary folder race to create and remove it.
        child = subprocess.Popen(
            [*launcher, sys.executable, "-u", path],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": search_path, "TMPDIR": str(tmp_path)},
            stdout=pipe,
            stderr=pipe,
            text=True,
            start_new_session=True,
            # A shell's background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        )
        children.append(child)
        return child

    yield start
    for child in children:
        with child, suppress(ProcessLookupError):
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
