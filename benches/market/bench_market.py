"""A day of the market example against its OpenMP original, and a bare reduction."""

from collections.abc import Iterator
from itertools import product

from harness import WORLDGATE, Contest, cxx, install, program

# Each program's sizes, and its OpenMP sides.
PROGRAMS = {
    "market": ((100, 10_000, 300_000), ("critical", "batched")),
    "sum": ((100, 10_000, 1_000_000), ("reduction",)),
}
# All sides of a contest come from one compiler.
COMPILERS = {"libgomp": "g++", "libomp": "clang++"}


def contests() -> Iterator[Contest]:
    install("g++", "clang", "libomp-dev")
    flags = ["-fopenmp", *WORLDGATE]
    for name, runtime in product(PROGRAMS, COMPILERS):
        path = cxx(f"{name}_{runtime}", f"market/{name}.cpp", flags, COMPILERS[runtime])
        sizes, sides = PROGRAMS[name]
        for size, threads in product(sizes, (1, 2)):
            ours = {"": program(path, size, threads, "worldgate")}
            peers = {side: program(path, size, threads, side) for side in sides}
            yield Contest(f"{name}-{size}/{runtime}", threads, "ns", ours, peers)
