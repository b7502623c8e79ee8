"""Cell spaces: against LAMMPS and krABMaga, and against their own limits."""

from collections.abc import Callable, Iterator
from pathlib import Path

from harness import (
    WORLDGATE,
    Contest,
    Near,
    Sample,
    Side,
    Word,
    capture,
    crate,
    cxx,
    install,
    pairs,
)
from melts import UNIT, melts

BOIDS, TICKS = 100_000, 50
WAYS: dict[str, list[Word]] = {"": [], "lists": ["--lists", 1]}
if "avx2" in Path("/proc/cpuinfo").read_text().split():
    WAYS["avx2"] = ["--simd", 1]


def figures(*command: Word) -> Callable[[str], float]:
    """Runs a program, and gives its figures by name."""
    found = pairs(capture(*command).stdout)
    return lambda name: float(found[name])


def figure(name: str, *command: Word) -> Side:
    return lambda: Sample(figures(*command)(name))


def against_lammps() -> Iterator[Contest]:
    for melt in melts():
        for threads in (1, 2):
            ours = {
                way: melt.worldgate("--threads", threads, *options)
                for way, options in WAYS.items()
            }
            peers = {"LAMMPS": melt.lammps(threads)}
            yield Contest(melt.name, threads, UNIT, ours, peers, runs=3)


def against_krabmaga(flock: Path) -> Iterator[Contest]:
    install("libfontconfig-dev", "pkgconf")
    peer = crate("krabmaga_boids") / "krabmaga_boids"
    # The random numbers differ, so the flocks agree only in how closely they have gathered.
    near = Near(0.05)

    def side(*command: Word) -> Side:
        def run() -> Sample:
            found = figures(*command)
            return Sample(found("value"), near(found("neighbours")))

        return run

    for threads in (1, 2):
        size: list[Word] = ["--boids", BOIDS, "--ticks", TICKS, "--threads", threads]
        ours = {way: side(flock, *size, *options) for way, options in WAYS.items()}
        # Its parallel schedule holds one lock through each agent's step, so one thread is its best.
        peers = {"krABMaga": side(peer, BOIDS, TICKS)}
        yield Contest("boids", threads, "ns/boid", ours, peers, runs=3)


def slow_initialisation(flock: Path) -> Iterator[Contest]:
    """The longest tick while a cell splits into four that take 200 ms each."""
    for threads in (1, 2):
        # Without a skin, all ticks do the same work.
        run: list[Word] = [flock, "--threads", threads, "--warm", 20, "--skin", 0]
        slow = [*run, "--init-ms", 200]

        def allowed(run: list[Word] = run) -> Sample:
            return Sample(2 * figures(*run)("usual_ms") + 2)

        peers = {
            "2 usual + 2 ms": allowed,
            "blocking": figure("longest_ms", *slow, "--blocking", 1),
        }
        ours = {"": figure("longest_ms", *slow)}
        yield Contest("slow-init", threads, "ms", ours, peers, runs=3)


def growth(flock: Path) -> Iterator[Contest]:
    """A ratio above 0.5 means that the time for each boid has grown by less than 2x."""

    def side(boids: int, *options: Word) -> Side:
        size: list[Word] = ["--boids", boids, "--warm", 9, "--ticks", 6]
        return figure("value", flock, *size, "--blocking", 1, "--threads", 2, *options)

    ours = {"1e6": side(10**6), "1e7": side(10**7)}
    yield Contest("entities", 2, "ns/boid", ours, {"1e5": side(10**5)}, runs=1)
    # The box is just under one largest cell, which splits evenly into about these many.
    boids = 2_000_000
    ours = {str(n): side(boids, "--split-at", 2 * boids / n) for n in (1024, 16384)}
    few = {"16": side(boids, "--split-at", boids / 8)}
    yield Contest("cells", 2, "ns/boid", ours, few, runs=1)


def memory(shapes: Path) -> Iterator[Contest]:
    cases: dict[str, list[Word]] = {
        "cube": ["--entities", 10**6],
        "square": ["--entities", 10**6],
        "sparse": ["--entities", 10**6],
        "clump": ["--entities", 30_000, "--skin", 0.3, "--warm", 1],
    }
    for shape, options in cases.items():
        run: list[Word] = [shapes, "--shape", shape, "--threads", 2, "--ticks", 1]
        ours = {name: figure(name, *run, *options) for name in ("steady", "peak")}
        # A clump is set against the lists that would hold all of its pairs.
        name, limit = ("all pairs", 4 * 30_000) if shape == "clump" else ("limit", 100)
        peers = {name: constant(limit)}
        yield Contest(f"memory-{shape}", 2, "B/entity", ours, peers, runs=1)


def constant(value: float) -> Side:
    return lambda: Sample(value)


def other_shapes(shapes: Path) -> Iterator[Contest]:
    def side(shape: str, *options: Word) -> Side:
        return figure("value", shapes, "--threads", 1, "--shape", shape, *options)

    ours = {
        shape: side(shape)
        for shape in ("square", "sheet", "line-x", "line-y", "sparse")
    }
    for habit in ("churn", "mail", "shout", "heavy"):
        ours[habit] = side("cube", "--habit", habit)
    ours["no-radius"] = side("cube", "--radius", 0)
    ours["10-entities"] = side("cube", "--entities", 10, "--warm", 10_000)
    yield Contest("shape", 1, "ns/entity", ours, {"cube": side("cube")}, runs=1)


def contests() -> Iterator[Contest]:
    flags = ["-Ic_examples", *WORLDGATE]
    flock = cxx("flock", "cells/flock.cpp", flags)
    shapes = cxx("shapes", "cells/shapes.cpp", flags)
    yield from against_lammps()
    yield from against_krabmaga(flock)
    yield from slow_initialisation(flock)
    yield from growth(flock)
    yield from memory(shapes)
    yield from other_shapes(shapes)
