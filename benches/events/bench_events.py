"""One event among a million agents of 64 bytes, and in models of other shapes."""

from collections.abc import Iterator

from harness import (
    THREADS,
    WORLDGATE,
    Contest,
    Sample,
    Side,
    Word,
    capture,
    cxx,
    install,
    pairs,
    program,
)

MILLION = 10**6
# The furthest next event, the iterations to run, and the kind of workload.h.
CASES = {
    "dense": (1, 8, "keep"),
    "sparse": (1000, 1500, "keep"),
    "day": (86_400, 129_600, "keep"),
    "churn": (100, 150, "churn"),
}
FAR = 4000 * MILLION
# The furthest arrival of a message, and the iterations to run.
PHOLDS = {"phold": (1000, 10_000), "phold-far": (FAR, 10 * FAR)}
# Settings of shapes.cpp.
SHAPES = {
    "sparse-1": "agents=1",
    "sparse-100": "agents=100",
    "sparse-1000": "agents=1000",
    "dense-10": "agents=10 horizon=1",
    "dense-1000": "agents=1000 horizon=1",
    "types": "types=1000",
    "subs": "horizon=10 subs=100000",
    "far": f"horizon={FAR}",
    "large": "bytes=2048",
    "bursts": "horizon=3 period=100000",
    "mail": "message=16",
    "mail-dense": "message=16 horizon=1",
    "mail-large": "message=1024 horizon=10 events=500000",
    "slow": "agents=8 horizon=1 work=10000 events=4000",
}
# The agents and the horizon of those shapes that the yardsticks can run too.
PLAIN_SHAPES = {"sparse-1000": (1000, 1000), "far": (100_000, FAR)}
SHAPE_EVENTS = 2 * MILLION


def field(key: str, *command: Word) -> Side:
    """One figure of a run that is not comparable with the other side's."""
    return lambda: Sample(float(pairs(capture(*command).stdout)[key]))


def yardsticks(
    calendars: Word, agents: int, horizon: int, iterations: int, kind: str
) -> dict[str, Side]:
    """A wheel needs a bucket for each time up to the horizon."""
    names = ("wheel", "radix") if horizon < MILLION else ("radix",)
    shape = (agents, horizon, iterations, kind)
    return {name: program(calendars, *shape, name) for name in names}


def contests() -> Iterator[Contest]:
    install("g++", "libsystemc-dev")
    engines = cxx("events_engines", "events/engines.cpp", WORLDGATE)
    calendars = cxx("events_calendars", "events/calendars.cpp", ["-march=native"])
    # SystemC links only with the standard that it was built for.
    systemc = cxx("events_systemc", "events/systemc.cpp", ["-std=c++17", "-lsystemc"])
    for case, shape in CASES.items():
        for threads in THREADS:
            command = (engines, MILLION, *shape, threads)
            ours = {"": program(*command, "c++")}
            peers = {"std::priority_queue": program(*command, "queue")}
            if threads == 1:
                ours["C"] = program(*command, "c")
                peers["SystemC"] = program(systemc, MILLION, *shape)
                peers |= yardsticks(calendars, MILLION, *shape)
            yield Contest(case, threads, "ns", ours, peers, runs=3)

        small, large = ((engines, n * MILLION, *shape, 1, "c++") for n in (1, 10))
        ours, peers = {"": field("value", *large)}, {"10^6": field("value", *small)}
        yield Contest(f"{case}-10^7", 1, "ns", ours, peers, runs=3)

        ours = {"": field("overhead", *small)}
        queue = field("overhead", engines, MILLION, *shape, 1, "queue")
        peers = {"std::priority_queue": queue}
        yield Contest(f"{case}-overhead", 1, "bytes", ours, peers, runs=1)

    for case, span in PHOLDS.items():
        phold = (100_000, *span, "phold")
        peers = {"radix": program(calendars, *phold, "radix")}
        for threads in (1, 2):
            ours = {"": program(engines, *phold, threads, "c++")}
            yield Contest(case, threads, "ns", ours, peers, runs=3)

    shapes = cxx("events_shapes", "events/shapes.cpp", WORLDGATE)
    for case, settings in SHAPES.items():
        queue = program(shapes, "queue", 1, *settings.split())
        for threads in (1, 2):
            ours = {"": program(shapes, "worldgate", threads, *settings.split())}
            peers = {"std::priority_queue": queue}
            if threads == 1 and case in PLAIN_SHAPES:
                agents, horizon = PLAIN_SHAPES[case]
                end = 2 + SHAPE_EVENTS * (horizon + 1) // 2 // agents
                peers |= yardsticks(calendars, agents, horizon, end, "keep")
            yield Contest(case, threads, "ns", ours, peers, runs=3)
