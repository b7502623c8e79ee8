"""One step of workers in lock-step, with its serial phase."""

import subprocess
from collections.abc import Iterator

from harness import (
    CORES,
    THREADS,
    WORLDGATE,
    Contest,
    Sample,
    Side,
    crate,
    cxx,
    install,
    link,
    program,
)


def hogged(side: Side) -> Side:
    """The side, while other processes want every core."""

    def run() -> Sample:
        command = ["sh", "-c", "while :; do :; done"]
        hogs = [subprocess.Popen(command) for _ in range(CORES)]
        try:
            return side()
        finally:
            for hog in hogs:
                hog.kill()
                hog.wait()

    return run


def contests() -> Iterator[Contest]:
    install("g++", "clang", "libomp-dev")
    flags = ["-fopenmp", *WORLDGATE, *link(crate("rust_peers"), "rust_peers")]
    pools = cxx("step_pools", "step/pools.cpp", flags)
    clang_pools = cxx("step_pools_clang", "step/pools.cpp", flags, "clang++")
    drop_in = cxx("step_drop_in", "step/host.cpp", WORLDGATE)
    legacy = cxx("step_legacy", "step/host.cpp", ["-Ibenches/legacy"])
    alone = program(pools, "5us", 1, "alone")

    def sides(case: str, threads: int) -> tuple[dict[str, Side], dict[str, Side]]:
        ours = {
            "": program(pools, case, threads, "run"),
            "one-at-a-time": program(pools, case, threads, "step"),
            "drop-in": program(drop_in, case, threads),
        }
        peers = {
            "legacy": program(legacy, case, threads),
            "pthread_barrier": program(pools, case, threads, "pthread_barrier"),
            "std::barrier": program(pools, case, threads, "std::barrier"),
            "libgomp": program(pools, case, threads, "openmp"),
            "libomp": program(clang_pools, case, threads, "openmp"),
            "rayon": program(pools, case, threads, "rayon"),
        }
        return ours, peers

    for case in ("empty", "5us"):
        for threads in THREADS:
            ours, peers = sides(case, threads)
            if case == "5us" and threads <= CORES:
                peers["work alone"] = lambda: Sample(alone().value)
            if case == "empty" and threads == 2 <= CORES:
                peers["cache line"] = program(pools, case, 2, "ping-pong")
            yield Contest(case, threads, "ns", ours, peers)

    # OpenMP never ends its threads, so it has no side here.
    for threads in THREADS:
        ours, peers = sides("short-lived", threads)
        peers = {name: peers[name] for name in ("std::barrier", "rayon")}
        yield Contest("short-lived", threads, "ns", {"": ours[""]}, peers, runs=3)

    for threads in (2, 4, 8):
        ours, _ = sides("hogged", threads)
        ours = {name: hogged(ours[name]) for name in ("", "one-at-a-time")}
        peers = {"condvar": hogged(program(pools, "hogged", threads, "condvar"))}
        yield Contest("hogged", threads, "ns", ours, peers)

    for threads in (2, 8):
        ours, peers = sides("hogged-5us", threads)
        ours = {"": hogged(ours[""])}
        peers = {name: hogged(peers[name]) for name in ("legacy", "pthread_barrier")}
        yield Contest("hogged-5us", threads, "ns", ours, peers, runs=3)

    for case in ("idle", "slow-serial"):
        for threads in (2, 64):
            ours, peers = sides(case, threads)
            ours = {"": ours["one-at-a-time" if case == "idle" else "drop-in"]}
            peers = {name: peers[name] for name in ("legacy", "libgomp")}
            yield Contest(case, threads, "% of a core", ours, peers, runs=3)
