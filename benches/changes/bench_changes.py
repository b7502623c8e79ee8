"""What changes of cells and small spaces cost, beside starting and joining a thread."""

from collections.abc import Iterator

from harness import WORLDGATE, Contest, Sample, Side, Word, capture, cxx, pairs, program


def contests() -> Iterator[Contest]:
    changes = cxx("changes", "changes/changes.cpp", ["-Ic_examples", *WORLDGATE])

    def side(*options: Word) -> Side:
        command: list[Word] = [changes, "--threads", 1, *options]
        return lambda: Sample(float(pairs(capture(*command).stdout)["value"]) / 1000)

    thread = {"a thread": side("--spaces", 2)}
    yield Contest("space", 1, "us", {"": side("--spaces", 1, "--residents", 1)}, thread)
    yield Contest("one-area", 1, "us/tick", {"": side("--hoppers", 1)}, thread)
    # A cell that was left is released 8 ticks later, so each hopper has nine.
    ours = {
        "1": side("--residents", 9000, "--hoppers", 1),
        "1000": side("--hoppers", 1000),
    }
    yield Contest("areas", 1, "us/tick", ours, {"no change": side("--residents", 9000)})
    yield from convoys()


def convoys() -> Iterator[Contest]:
    """Look-ahead, beside waiting for each new area and beside letting entities stray."""
    convoy = cxx("convoy", "changes/convoy.cpp", ["-Ic_examples", *WORLDGATE])

    def contest(case: str, unit: str, runs: int, *options: Word) -> Contest:
        def side(flags: str) -> Side:
            return program(convoy, "--threads", 1, "--flags", flags, *options)

        peers = {
            "no look-ahead": side("DISABLE_ASYNC_NEW_AREA_CELLS"),
            "strays": side("ALLOW_STRAYS"),
        }
        return Contest(case, 1, unit, {"": side("")}, peers, runs=runs)

    paced: list[Word] = ["--init-ms", 200, "--tick-ms", 10]
    yield contest("convoy", "longest ms", 3, *paced)
    yield contest(
        "convoy-askew", "longest ms", 3, *paced, "--north", 0.7, "--jitter", 0.5
    )
    yield contest("convoy-unpaced", "ms/tick", 5, "--vehicles", 250_000, "--ticks", 500)
