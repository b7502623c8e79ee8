"""One call of a parallel loop."""

from collections.abc import Iterator

from harness import (
    CORES,
    THREADS,
    WORLDGATE,
    Contest,
    crate,
    cxx,
    install,
    link,
    program,
)

CASES = [("cheap", 10**power) for power in (1, 2, 3, 4, 5, 7)]
CASES += [("uneven", 1000), ("erratic", 1000)]


def contests() -> Iterator[Contest]:
    install("g++", "libtbb-dev")
    flags = ["-fopenmp", "-ltbb", *WORLDGATE, *link(crate("rust_peers"), "rust_peers")]
    loops = cxx("loop_loops", "loop/loops.cpp", flags)
    for shape, count in CASES:
        for threads in THREADS:
            command = (loops, shape, count, threads)
            ours = {"": program(*command, "between-runs")}
            if count <= 100:
                ours["serial-phase"] = program(*command, "serial-phase")
            # Worldgate uses no more threads than cores, so the peers get no more either.
            command = (loops, shape, count, min(threads, CORES))
            peers = {
                "oneTBB": program(*command, "tbb"),
                "libgomp": program(*command, "openmp"),
                "rayon": program(*command, "rayon"),
            }
            if threads <= 2:
                peers["plain loop"] = program(*command, "plain")
            yield Contest(f"{shape}-{count}", threads, "ns", ours, peers)
