"""The user's cell class and passes as the callbacks of a space."""

import difflib
import inspect
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ._c import address, c_text, ffi, lib
from ._callbacks import Callbacks, Function, member_type
from ._cell_scope import CellScope
from ._object_store import ObjectStore
from ._schema import Schema
from .cell import Cell, info_of
from .passes import GridPass, Pass, Stage, flatten
from .tile import Tile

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


class Described(NamedTuple):
    """A model as the library takes it."""

    # The `wg_cell_callbacks`. A callback that the model lacks is null.
    callbacks: Any
    # The members of `wg_schema` that list the passes and their groups.
    passes: dict[str, Any]
    # The memory that those point to.
    names: list[Any]


def _name_in(model: Stage, function: object) -> str | None:
    """The name of a pass that is a method, by which a subclass may have replaced it."""
    if not isinstance(model, type):
        return None
    if function is model.cell_tick:  # type: ignore[attr-defined]
        return "cell_tick"
    for base in model.__mro__:
        for name, member in vars(base).items():
            if function is member or function is getattr(member, "__func__", member):
                return name
    return None


def _name_of(function: object) -> Any:
    """What errors call a pass. It refuses what is easily taken for one."""
    if function is None:
        raise TypeError("a pass is None, which cannot be called")
    if isinstance(function, type):
        raise TypeError(
            f"{function.__name__} is a class, and so cannot be a pass: pass the "
            "class itself to CellSpace, and list the passes as its cell_tick"
        )
    return c_text(getattr(function, "__name__", "cell_tick"))


def describe_model(
    callbacks: Callbacks,
    model: Stage,
    schema: Schema,
    store: ObjectStore,
    after_tick: Callable[[], object] | None,
) -> Described:
    table = ffi.new("wg_cell_callbacks*", {"size": ffi.sizeof("wg_cell_callbacks")})
    args, is_class = callbacks.args, isinstance(model, type)
    states: dict[int, Any] = {}
    numbers = itertools.count(1)
    schemas_by_kind = [schema.of_kind(kind.name) for kind in schema.kinds]

    def give(name: str, adapter: Function) -> None:
        setattr(
            table,
            name,
            callbacks.python_function(member_type("wg_cell_callbacks", name), adapter),
        )

    def create_state(state: Any) -> None:
        number = next(numbers)
        states[number] = model(*args)  # type: ignore[operator]
        state[0] = ffi.cast("void*", number)

    def tell(name: str, state: Any, info: Any) -> Any:
        return getattr(states[address(state)], name)(info_of(info, schema.dimensions))

    def estimate_load(state: Any, info: Any, load: Any) -> None:
        area = info_of(info, schema.dimensions)
        load[0] = states[address(state)].estimate_load(area, int(load[0]))

    def describe_grid_pass(each: GridPass) -> dict[str, Any]:
        method = _name_in(model, each.function)
        function = getattr(model, method) if method else each.function
        if method and inspect.isfunction(inspect.getattr_static(model, method)):
            raise TypeError(
                f"the grid pass {method} belongs to no cell: make it a staticmethod"
            )

        def run(view: Any) -> None:
            tile = Tile(view, schema)
            try:
                function(tile, *args)
            finally:
                tile._end()

        layers = {schema.layer(name)[0] for name in each.layers}
        return {
            "name": _name_of(function),
            "tile_tick": callbacks.any_function("tile_tick", function, run, schema),
            "layers": sum(1 << layer for layer in layers) % 2**64,
        }

    def describe_pass(each: Pass) -> dict[str, Any]:
        method = _name_in(model, each.function)
        function = getattr(model, method) if method else each.function
        chosen = schema.of_kinds(each.kinds)
        # A static method has no state to keep the args, so it gets them as a function does.
        if method and isinstance(inspect.getattr_static(model, method), staticmethod):
            method = None

        def run(state: Any, cell: Any) -> None:
            scope = CellScope(cell, store)
            try:
                if method:
                    bound = getattr(states[address(state)], method)
                    bound(Cell(scope, schemas_by_kind[cell.kind]))
                else:
                    function(Cell(scope, schemas_by_kind[cell.kind]), *args)
            finally:
                scope.end()

        return {
            "name": _name_of(function),
            "cell_tick": callbacks.any_function("cell_tick", function, run, chosen),
            "kinds": schema.mask_of(each.kinds),
            "flags": lib.WG_FRESH_NEIGHBOURS if each.fresh_neighbours else 0,
        }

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
    passes, groups = flatten(getattr(model, "cell_tick", model))
    for group in groups:
        group["total"] = schema.total_number(group["total"])
    described = [
        describe_pass(each) if isinstance(each, Pass) else describe_grid_pass(each)
        for each in passes
    ]
    table.user = callbacks.user
    members = {
        "passes": ffi.new("wg_pass[]", described),
        "pass_count": len(passes),
        "groups": ffi.new("wg_group[]", groups),
        "group_count": len(groups),
    }
    return Described(table, members, [each["name"] for each in described])
