"""Writes build/bench/results.md, with a table for each group that has results."""

import csv
from collections.abc import Iterable, Iterator

from harness import BUILD

Result = dict[str, str]


def results_of(group: str) -> list[Result]:
    """The rows of a group's file, each by the names of its columns."""
    with (BUILD / f"{group}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def tables_of(group: str) -> Iterator[str]:
    """Cases that have the same peers share a table, with a column for each peer."""
    cases: dict[tuple[str, ...], dict[str, str]] = {}
    for row in results_of(group):
        case = (f"`{row['case']}`", row["threads"], row["unit"], row["value"])
        against = f"{row['peer_value']} ({row['ratio']})"
        cases.setdefault(case, {})[row["peer"]] = against
    tables: dict[tuple[str, ...], list[str]] = {}
    for own, peers in cases.items():
        tables.setdefault((*peers,), []).append(line([*own, *peers.values()]))
    for names, lines in tables.items():
        header = line(["Case", "Threads", "Unit", "Worldgate", *names])
        rule = line(["---", "--:", "---", *["--:"] * (len(names) + 1)])
        yield "\n".join([header, rule, *lines])


def write_tables() -> None:
    parts = [
        "# Results",
        "Each peer's figure is followed by the ratio. Above 1, Worldgate is better.",
    ]
    for path in sorted(BUILD.glob("*.tsv")):
        parts += [f"## {path.stem}", *tables_of(path.stem)]
    (BUILD / "results.md").write_text("\n\n".join(parts) + "\n")
