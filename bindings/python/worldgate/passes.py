"""The passes of a tick, and the groups in which they repeat."""

from collections.abc import Callable, Sequence
from typing import Any

from ._c import lib
from ._values import natural

Function = Callable[..., Any]


class Pass:
    """Calls `function` for each cell and each of these kinds, or else of all kinds.

    With `fresh_neighbours`, the tick's moves, births and removals so far take effect
    before it. A plain function in a list of passes stands for `Pass(function)`.
    """

    __slots__ = ("_fresh_neighbours", "_function", "_kinds")

    def __init__(
        self, function: Function, *kinds: str, fresh_neighbours: bool = False
    ) -> None:
        self._function, self._kinds = function, kinds
        self._fresh_neighbours = fresh_neighbours

    @property
    def function(self) -> Function:
        """Gives the function that it calls."""
        return self._function

    @property
    def kinds(self) -> tuple[str, ...]:
        """Gives the kinds that it runs for. It is empty if it runs for all."""
        return self._kinds

    @property
    def fresh_neighbours(self) -> bool:
        """Says whether moves, births and removals take effect before it."""
        return self._fresh_neighbours


class GridPass:
    """Calls `function` for each `Tile` of the grid, to write these layers."""

    __slots__ = ("_function", "_layers")

    def __init__(self, function: Function, *layers: str) -> None:
        self._function, self._layers = function, layers

    @property
    def function(self) -> Function:
        """Gives the function that it calls."""
        return self._function

    @property
    def layers(self) -> tuple[str, ...]:
        """Gives the names of the layers that it writes."""
        return self._layers


AnyPass = Pass | GridPass


class Group:
    """Passes that repeat together. Each time that they run is a turn."""

    __slots__ = ("_members", "_stages")

    def __init__(
        self, stages: Sequence["Stage"], repeat: int, turns: int, total: int | str = 0
    ) -> None:
        self._stages = stages
        self._members = {"repeat": repeat, "turns": turns, "total": total}

    def _add_to(self, passes: list[AnyPass], groups: list[dict[str, Any]]) -> None:
        # The library takes the earlier of two groups for the outer one.
        first, members = len(passes), self._members.copy()
        groups.append(members)
        _add(self._stages, passes, groups)
        if len(passes) == first:
            raise ValueError(f"a {type(self).__name__} needs at least one pass")
        members.update(first_pass=first, pass_count=len(passes) - first)


class Repeat(Group):
    """Runs its passes a set number of times."""

    __slots__ = ()

    def __init__(self, times: int, *passes: "Stage") -> None:
        super().__init__(passes, lib.WG_REPEAT_TIMES, natural(times, "times"))


class UntilZero(Group):
    """Runs its passes until the sum that they add to a total in one turn is 0.

    The run fails if `most` turns are not enough.
    """

    __slots__ = ()

    def __init__(self, total: int | str, *passes: "Stage", most: int = 1000) -> None:
        if not isinstance(total, str):
            total = natural(total, "the number of a total")
            if total >= 2**32:
                raise ValueError(f"there is no total {total}")
        super().__init__(passes, lib.WG_REPEAT_UNTIL_ZERO, natural(most, "most"), total)


class Rounds(Group):
    """Runs its passes `count` times. Each entity acts in one round, drawn by chance."""

    __slots__ = ()

    def __init__(self, count: int, *passes: "Stage") -> None:
        count = natural(count, "the number of rounds")
        super().__init__(passes, lib.WG_REPEAT_ROUNDS, count)


Stage = Function | AnyPass | Group | Sequence["Stage"]


def _add(stage: Stage, passes: list[AnyPass], groups: list[dict[str, Any]]) -> None:
    if isinstance(stage, Group):
        stage._add_to(passes, groups)
    elif isinstance(stage, list | tuple):
        for each in stage:
            _add(each, passes, groups)
    else:
        passes.append(stage if isinstance(stage, AnyPass) else Pass(stage))  # type: ignore[arg-type]


def flatten(tick: Stage) -> tuple[list[AnyPass], list[dict[str, Any]]]:
    """The passes of a tick in order, and the members of each `wg_group`."""
    passes: list[AnyPass] = []
    groups: list[dict[str, Any]] = []
    _add(tick, passes, groups)
    if not passes:
        raise ValueError("a tick needs at least one pass")
    return passes, groups
