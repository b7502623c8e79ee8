"""The traffic example from start to exit, with each kind of recording and with none."""

import tempfile
import time
from collections.abc import Iterator

from harness import ROOT, Contest, Sample, Side, call, capture

SETTINGS = {"REPORT": "1", "TRACE": "{}/run.json", "REPLAY": "{}/run.html"}


def whole_run(threads: int, *names: str) -> Side:
    def side() -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            env = {f"WORLDGATE_{n}": SETTINGS[n].format(folder) for n in names}
            start = time.perf_counter()
            run = capture(ROOT / "build/traffic", "--threads", threads, env=env)
            return Sample((time.perf_counter() - start) * 1000, run.stdout)

    return side


def contests() -> Iterator[Contest]:
    call("make", "--silent", "build/traffic")
    for threads in (1, 2):
        ours = {name.lower(): whole_run(threads, name) for name in SETTINGS}
        ours["all"] = whole_run(threads, *SETTINGS)
        yield Contest("city", threads, "ms", ours, {"off": whole_run(threads)}, runs=9)
