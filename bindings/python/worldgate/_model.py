"""The user's cell class as the callbacks of a space."""

import difflib
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from ._c import address, ffi
from ._callbacks import Callbacks, Function, member_type
from ._cell_scope import CellScope
from ._schema import Schema
from .cell import Cell, info_of

TOLD_OF_A_CELL = ("initialise_cell", "activate_cell", "deinitialise_cell")
METHODS = (*TOLD_OF_A_CELL, "cell_tick", "estimate_load")


def _check_names(model: type) -> None:
    """Callbacks are found by name, so a misspelt one would silently never run."""
    if hasattr(model, "after_tick"):
        raise TypeError("after_tick is for the whole space: pass it to CellSpace")
    for name in dir(model):
        if name[0] != "_" and name not in METHODS and callable(getattr(model, name)):
            for meant in difflib.get_close_matches(name, METHODS, 1, 0.8):
                if not hasattr(model, meant):
                    raise TypeError(
                        f"{model.__name__}.{name} would never be called: "
                        f"name it {meant}, or _{name} if it is no callback"
                    )
    if not hasattr(model, "cell_tick"):
        raise TypeError(f"{model.__name__} has no cell_tick")


def describe_model(
    callbacks: Callbacks,
    model: Function,
    schema: Schema,
    after_tick: Callable[[], object] | None,
) -> Any:
    """Fills in `wg_cell_callbacks`. A callback that the model lacks stays null."""
    table = ffi.new("wg_cell_callbacks*", {"size": ffi.sizeof("wg_cell_callbacks")})
    args, is_class = callbacks.args, isinstance(model, type)
    states: dict[int, Any] = {}
    numbers = itertools.count(1)

    def give(name: str, adapter: Function) -> None:
        setattr(
            table,
            name,
            callbacks.python_function(member_type("wg_cell_callbacks", name), adapter),
        )

    def create_state(state: Any) -> None:
        number = next(numbers)
        states[number] = model(*args)
        state[0] = ffi.cast("void*", number)

    def tell(name: str, state: Any, info: Any) -> Any:
        return getattr(states[address(state)], name)(info_of(info, schema.dimensions))

    def estimate_load(state: Any, info: Any, load: Any) -> None:
        area = info_of(info, schema.dimensions)
        load[0] = states[address(state)].estimate_load(area, int(load[0]))

    def cell_tick(state: Any, cell: Any) -> None:
        scope = CellScope(cell)
        try:
            if is_class:
                states[address(state)].cell_tick(Cell(scope, schema))
            else:
                model(Cell(scope, schema), *args)
        finally:
            scope.end()

    if not is_class and hasattr(model, "cell_tick"):
        raise TypeError(
            f"each cell worker makes its own {type(model).__name__}: "
            "pass the class, and what it needs as args"
        )
    if isinstance(model, type):
        _check_names(model)
        give("create_state", create_state)
        give("destroy_state", lambda state: states.pop(address(state)))
        for name in TOLD_OF_A_CELL:
            if hasattr(model, name):
                give(name, partial(tell, name))
        if hasattr(model, "estimate_load"):
            give("estimate_load", estimate_load)
    if after_tick:
        give("after_tick", lambda _: after_tick())
    tick = getattr(model, "cell_tick", model) if is_class else model
    table.cell_tick = callbacks.any_function("cell_tick", tick, cell_tick, schema)
    table.user = callbacks.user
    return table
