"""Runs the benchmark groups, prints a table and writes the results to build/bench."""

import argparse
import math
import re
import runpy
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace

from harness import BENCHES, BUILD, Contest, Sample
from tables import write_tables

HEADER = ("case", "threads", "peer", "peer_value", "value", "unit", "ratio")
Row = tuple[str, ...]


def measure(contest: Contest) -> Iterator[Row]:
    """Gives each side its turn in every round, so that drift hits all of them alike."""
    sides = [*contest.ours.values(), *contest.peers.values()]
    names = [f"worldgate {name}".strip() for name in contest.ours] + [*contest.peers]
    samples: list[list[Sample]] = [[] for _ in sides]
    for first in range(contest.runs):
        for turn in range(len(sides)):
            index = (first + turn) % len(sides)
            samples[index].append(sides[index]())

    checks = {
        (name, sample.check)
        for name, taken in zip(names, samples)
        for sample in taken
        if sample.check is not None
    }
    if len({check for _, check in checks}) > 1:
        sys.exit(f"{contest.case}: the results differ: {sorted(checks)}")

    medians = [statistics.median(sample.value for sample in taken) for taken in samples]
    for variant, ours in zip(contest.ours, medians):
        case = f"{contest.case}/{variant}" if variant else contest.case
        for peer, theirs in zip(contest.peers, medians[len(contest.ours) :]):
            over, under = (ours, theirs) if contest.higher_is_better else (theirs, ours)
            ratio = over / under if under else math.inf if over else 1.0
            figures = (figure(theirs), figure(ours), contest.unit, f"{ratio:.2f}")
            yield (case, str(contest.threads), peer, *figures)


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def show(row: Row) -> None:
    print("{:<28}{:>8}  {:<18}{:>12}{:>12}  {:<12}{:>9}".format(*row), flush=True)


def selected(contest: Contest, options: argparse.Namespace) -> Contest | None:
    ours = {
        variant: side
        for variant, side in contest.ours.items()
        if re.fullmatch(options.case, f"{contest.case}/{variant}".rstrip("/"))
    }
    peers = {
        name: side
        for name, side in contest.peers.items()
        if re.fullmatch(options.peer, name)
    }
    if not (ours and peers and re.fullmatch(options.threads, str(contest.threads))):
        return None
    return replace(contest, ours=ours, peers=peers, runs=options.runs or contest.runs)


def run_group(group: str, options: argparse.Namespace) -> None:
    sys.path.append(str(BENCHES / group))
    module = runpy.run_path(str(BENCHES / group / f"bench_{group}.py"))
    contests = [selected(contest, options) for contest in module["contests"]()]
    if options.build_only:
        return
    if not any(contests):
        print(f"\n{group}: nothing matches")
        return
    print(f"\n{group}")
    show(HEADER)
    rows: list[Row] = [HEADER]
    for contest in filter(None, contests):
        for row in measure(contest):
            show(row)
            rows.append(row)
    (BUILD / f"{group}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    write_tables()


def main() -> None:
    groups = sorted(path.parent.name for path in BENCHES.glob("*/bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", nargs="*", help=f"any of: {', '.join(groups)}")
    for name in ("case", "peer", "threads"):
        parser.add_argument(f"--{name}", default=".*", help="a regular expression")
    parser.add_argument("--runs", type=int, help="runs of each side")
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()
    for group in options.group:
        if group not in groups:
            parser.error(f"there is no group {group}, only {', '.join(groups)}")
    BUILD.mkdir(parents=True, exist_ok=True)
    try:
        for group in options.group or groups:
            run_group(group, options)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stderr or ''}")


if __name__ == "__main__":
    main()
