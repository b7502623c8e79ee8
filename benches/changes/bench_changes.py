"""What changes of cells and small spaces cost, beside starting and joining a thread."""

from collections.abc import Iterator

from harness import WORLDGATE, Contest, Sample, Side, Word, capture, cxx, pairs


def contests() -> Iterator[Contest]:
    program = cxx("changes", "changes/changes.cpp", ["-Ic_examples", *WORLDGATE])

    def side(*options: Word) -> Side:
        command: list[Word] = [program, "--threads", 1, *options]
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
