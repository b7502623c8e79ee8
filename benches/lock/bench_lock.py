"""Threads that take locks as fast as they can. Each run checks its own count."""

from collections.abc import Iterator

from harness import (
    THREADS,
    WORLDGATE,
    Contest,
    Side,
    crate,
    cxx,
    install,
    link,
    program,
)

PEERS = ("std::mutex", "tbb::spin_mutex", "absl::Mutex", "parking_lot")


def contests() -> Iterator[Contest]:
    install("g++", "clang", "libomp-dev", "libtbb-dev", "libabsl-dev")
    flags = ["-DNDEBUG", "-ltbb", "-labsl_synchronization"]
    flags += link(crate("rust_peers"), "rust_peers")
    locks = cxx("lock_locks", "lock/locks.cpp", [*WORLDGATE, *flags])
    legacy = cxx("lock_legacy", "lock/locks.cpp", ["-Ibenches/legacy", *flags])

    def sides(
        case: str, threads: int, what: str
    ) -> tuple[dict[str, Side], dict[str, Side]]:
        peers = {"legacy": program(legacy, case, threads, "polaris", what)}
        peers |= {name: program(locks, case, threads, name, what) for name in PEERS}
        return {"": program(locks, case, threads, "polaris", what)}, peers

    for case in ("increment", "20ns-held", "5us-held", "1024-locks"):
        for threads in THREADS:
            ours, peers = sides(case, threads, "rate")
            yield Contest(
                case, threads, "million/s", ours, peers, higher_is_better=True
            )
    for case, threads in (("increment", 64), ("5us-held", 2), ("5us-held", 64)):
        ours, peers = sides(case, threads, "wait")
        yield Contest(f"{case}/longest-wait", threads, "ms", ours, peers, runs=3)

    flags = ["-fopenmp", *WORLDGATE]
    meeting = cxx("lock_meeting", "lock/meeting.cpp", flags)
    clang_meeting = cxx("lock_meeting_clang", "lock/meeting.cpp", flags, "clang++")
    for threads in (2, 8):
        peers = {
            "std::mutex": program(meeting, threads, "std"),
            "libgomp": program(meeting, threads, "openmp"),
            "libomp": program(clang_meeting, threads, "openmp"),
        }
        ours = {"": program(meeting, threads, "worldgate")}
        yield Contest("once-a-step", threads, "ns", ours, peers)
