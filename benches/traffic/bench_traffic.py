"""The traffic example from start to exit, against the same source on `legacy`."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Contest, Sample, Side, Word, call, capture


def whole_run(name: str, *arguments: Word) -> Side:
    def side() -> Sample:
        start = time.perf_counter()
        output = capture(ROOT / "build" / name, *arguments).stdout
        return Sample((time.perf_counter() - start) * 1000, output)

    return side


def contests() -> Iterator[Contest]:
    call("make", "--silent", "build/traffic", "build/traffic_legacy")
    case, files = "city", []
    if prefix := os.environ.get("NETWORK"):
        case = Path(prefix).name
        files = ["--net", f"{prefix}_net.tntp", "--trips", f"{prefix}_trips.tntp"]
        if (ROOT / f"{prefix}_node.tntp").exists():
            files += ["--node", f"{prefix}_node.tntp"]
    for threads in (1, 2, 8):
        arguments: list[Word] = [*files, "--threads", threads]
        ours = {
            "": whole_run("traffic", *arguments, "--no-cells"),
            "cells": whole_run("traffic", *arguments),
        }
        peers = {"legacy": whole_run("traffic_legacy", *arguments)}
        yield Contest(case, threads, "ms", ours, peers, runs=3)
