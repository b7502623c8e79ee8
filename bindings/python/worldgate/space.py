"""Entities in cells that split, merge and appear as load moves."""

import enum
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._c import Array, c_text, configure, ffi, lib, numbers_of
from ._callbacks import Function
from ._layers import Layers
from ._model import describe_model
from ._object_store import ObjectStore
from ._part import Part
from ._progress import progress_bar
from ._results import Results
from ._schema import Fields, Kinds, Schema
from ._types import describe
from ._values import natural, one_integer
from .cell import CellInfo, info_of
from .clock import Outcome
from .entities import Entities, Kind
from .errors import WrongState, check, read, read_sized
from .grid import Grid, describe_grid
from .link_types import LinkType
from .messages import Address, outgoing
from .passes import Stage
from .space_links import SpaceLinks
from .totals import Total, read_total
from .world import World, runtime_of


class Flags(enum.IntFlag):
    """Changes how the cells of a space split, merge and appear."""

    DISABLE_ASYNC_CELLS = lib.WG_DISABLE_ASYNC_CELLS
    """Every change completes before the next tick, and nothing is initialised ahead."""
    DISABLE_ASYNC_NEW_AREA_CELLS = lib.WG_DISABLE_ASYNC_NEW_AREA_CELLS
    """A new area is initialised when an entity is there, and before the next tick."""
    DISABLE_CELL_RESIZE_OR_ALLOCATE = lib.WG_DISABLE_CELL_RESIZE_OR_ALLOCATE
    """No merge is forced when the cell workers run out."""
    ALLOW_STRAYS = lib.WG_ALLOW_STRAYS
    """An entity stays in its old cell until its new area is ready, so no tick waits."""


@dataclass(frozen=True)
class LiveCell:
    """Describes one of a space's cells, as `CellSpace.cells` gives them."""

    info: CellInfo
    """This is its area."""
    entities: int
    """It owns this many entities."""
    load: float
    """It had this load after the last tick."""


def _for_each_axis(period: Any, dimensions: int) -> Any:
    periods = [period] * min(dimensions, 3) if np.ndim(period) == 0 else period
    if dimensions in (2, 3) and len(periods) < dimensions:
        raise ValueError(f"period needs {dimensions} values, with 0 for an open axis")
    return periods


class CellSpace(Part, Entities, Layers, Results):
    """Attaches an empty space to a World, until either is closed or the space is dropped.

    `model` is a function `model(cell, *args)`, or a class with `cell_tick(self, cell)`,
    of which each cell worker makes one with `args`. A list of passes can stand in place
    of either function. The other arguments are these:

    - `fields` maps names to NumPy types, and neighbours may read those in `shared`.
    - `kinds` names the kinds of entity, or maps each name to that kind's further fields.
    - `reach` maps the name of a field that holds each entity's own reach to its most.
    - `grid` adds a lattice, and sets the dimensions.
    - `links` maps names to types of link. A network needs no `positions`.
    - `message` is the NumPy type of every message.
    - `totals` names the first totals, which then keep their history.
    - `records` maps names to the NumPy types of what passes can emit.
    - `after_tick` is called with the space after each tick.
    - `max_ranks` lets a run on a World with `comm` start this script again, until it has
      that many processes.
    - `seed` chooses the random numbers.
    - `params` are the members of `wg_octree_params`, such as `radius` and `period`.
    """

    __slots__ = (
        "_gathered_at",
        "_grid",
        "_is_recruit",
        "_is_spread",
        "_schema",
        "_store",
    )

    _PART_MEMBER = "space"

    def __init__(
        self,
        world: World,
        model: Stage,
        fields: Fields | None = None,
        *,
        kinds: Kinds | None = None,
        shared: Collection[str] = (),
        reach: Mapping[str, float] | None = None,
        grid: Grid | None = None,
        links: Mapping[str, LinkType] | None = None,
        positions: bool = True,
        message: DTypeLike | None = None,
        totals: Sequence[str] = (),
        records: Mapping[str, DTypeLike] | None = None,
        args: Sequence[object] = (),
        after_tick: Callable[[Self], object] | None = None,
        max_ranks: int = 0,
        seed: int | None = None,
        **params: float | Sequence[float],
    ) -> None:
        settings = read_sized("wg_octree_params", lib.wg_octree_params_init)
        if grid is not None:
            axes = len(grid.shape)
            if params.setdefault("dimensions", axes) != axes:
                raise ValueError(f"the grid has {axes} axes, and so must the space")
        # A call for a cell is dear here, so cells do not shrink to suit the threads.
        params.setdefault("split_at", int(settings.split_at))
        period = params.pop("period", 0)
        configure(settings, params if seed is None else {**params, "seed": seed})
        configure(settings, {"period": _for_each_axis(period, settings.dimensions)})
        schema = Schema.declare(
            settings.dimensions, fields or {}, kinds, shared, reach or {}, message
        ).with_links(links or {}, positions)
        schema = schema.with_results(totals, records)
        schema = schema if grid is None else schema.with_grid(grid)
        self._schema = schema = schema.of_kinds([])
        self._grid = grid
        kept: list[object] = []
        members = schema.describe(links or {}, kept)
        if grid is not None:
            members["grid"] = describe_grid(grid, schema.mask_of, kept)
        runtime = runtime_of(world)
        callbacks = runtime.make_callbacks(args)
        self._store = store = ObjectStore(schema, runtime.fail, world.comm is not None)
        hook = None
        if after_tick is not None:
            hook = partial(self._call_after_tick, after_tick, weakref.ref(self))
        described = describe_model(callbacks, model, schema, store, hook)
        self._is_recruit = self._is_spread = False
        self._gathered_at: int | None = None
        transport = None
        if world.comm is not None and runtime.rendezvous:
            from ._cluster import Transport

            transport = Transport(
                world.comm, runtime.rendezvous, natural(max_ranks, "max_ranks")
            )
            settings.transport = transport.table
            self._is_recruit = bool(transport.table.is_recruit)
            self._is_spread = transport.table.max_ranks > 1
        elif max_ranks:
            raise ValueError("max_ranks needs a World with a communicator: pass comm")
        members |= store.describe(kept) | described.passes
        declared = ffi.new("wg_schema*", {"size": ffi.sizeof("wg_schema"), **members})
        arguments = (runtime.handle, settings, declared, described.callbacks)
        runtime.capture_context()
        super().__init__(
            world,
            read("wg_space*", lib.wg_space_create_from_schema, *arguments),
            (callbacks, transport, kept),
            has_seed=seed is not None,
            destroy=lib.wg_space_destroy,
            shut_down=lib.wg_space_shut_down,
        )
        if schema.message is not None:
            text, size = c_text(describe(schema.message)), schema.message.itemsize
            check(lib.wg_space_note_message(self._handle, text, size, False))

    @property
    def is_recruit(self) -> bool:
        """Says whether a growing run has started this process."""
        return self._is_recruit

    def run(self, ticks: int, *, progress: bool = False) -> Outcome:
        """Moves the World's clock on by one iteration `ticks` times, with no steps."""
        ticks = natural(ticks, "ticks")
        with progress_bar(progress and self.rank == 0, self.get_tick, ticks, "tick"):
            return self._run(lib.wg_space_run, ticks)

    def kind(self, name: str) -> Kind:
        """Gives the entities of one kind, to spawn, count, read and change."""
        schema = self._schema.of_kind(name)
        return Kind(schema, self._store, lambda: self._handle, self._check_gathered)

    def links(self, name: str) -> SpaceLinks:
        """Gives the links of one type, to make, break and read."""
        link_type = self._schema.link_type(name)
        return SpaceLinks(link_type, lambda: self._handle, self._all_ids)

    def kinds_of(self, ids: ArrayLike) -> Array:
        """Gives the name of the kind of one id, or of each of several."""
        names = np.array([kind.name for kind in self._schema.kinds])
        found = names[self._kinds_of(self._own(ids))]
        return found if np.ndim(ids) else found[0]

    def send(self, to: Address, contents: Any) -> None:
        """Sends from the host to regions or to ids. It arrives in the next tick."""
        check(
            lib.wg_space_send_all(self._handle, *outgoing(self._schema, to, contents))
        )

    def total(self, total: int | str) -> Total:
        """Gives one of the totals of the last tick."""
        number = self._schema.total_number(total)
        return read_total(lib.wg_space_total, self._handle, number)

    def drop_stored_field(self, name: str) -> None:
        """Lets a restore pass over a field that the model lacks, or has with another type."""
        if not isinstance(name, str):
            raise TypeError(f"a field is given by its name, and not as {name!r}")
        check(lib.wg_space_drop_stored_field(self._handle, c_text(name)))

    def cells(self) -> list[LiveCell]:
        """Lists the live cells."""
        room = read("size_t", lib.wg_space_cells, self._handle, ffi.NULL, 0)
        cells = ffi.new("wg_live_cell[]", room)
        count = read("size_t", lib.wg_space_cells, self._handle, cells, room)
        return [
            LiveCell(
                info_of(cell.info, self._schema.dimensions), cell.entities, cell.load
            )
            for cell in cells[0 : min(count, room)]
        ]

    def owner(self, id: int) -> CellInfo:
        """Gives the area of the cell that ticked an entity last."""
        id = one_integer(id, "an id")
        info = read("wg_cell_info", lib.wg_space_owner, self._handle, id)
        return info_of(info, self._schema.dimensions)

    def get_tick(self) -> int:
        """Gives the number of ticks that are complete. Any thread may ask at any time."""
        return int(read("uint64_t", lib.wg_space_get_tick, self._handle))

    def state_hash(self) -> int:
        """Gives a hash of every entity on every rank, which does not depend on the layout."""
        with self._store.in_hosts_call(is_hash=True):
            return int(read("uint64_t", lib.wg_space_state_hash, self._handle))

    def stats(self) -> SimpleNamespace:
        """Gives the members of `wg_cell_stats`."""
        return numbers_of(read_sized("wg_cell_stats", lib.wg_space_stats, self._handle))

    @property
    def params(self) -> SimpleNamespace:
        """Gives the settings, with their defaults filled in."""
        return numbers_of(
            read_sized("wg_octree_params", lib.wg_space_params, self._handle)
        )

    @property
    def rank(self) -> int:
        """Gives the number of this process among the space's ranks, from 0."""
        return int(read("uint32_t", lib.wg_space_rank, self._handle))

    def once(self, action: Callable[..., object], /, *args: object) -> None:
        """Calls `action` once for the whole space, in code that runs on every rank."""
        if self.rank == 0:
            action(*args)

    def gather(self) -> None:
        """Moves every entity to rank 0, where it can be read until the next tick."""
        with self._pickling():
            self._runtime.check(lib.wg_space_gather(self._handle))
        self._gathered_at = self.get_tick()

    def shut_down(self) -> None:
        """Deinitialises every cell. Entities and statistics can still be read."""
        self._runtime.capture_context()
        self._runtime.check(lib.wg_space_shut_down(self._handle))

    @staticmethod
    def _call_after_tick(
        after_tick: Function, reference: "weakref.ref[CellSpace]"
    ) -> None:
        """The reference is weak, so that a space that is dropped needs no collection."""
        if (space := reference()) is not None:
            after_tick(space)
            space._close_dropped_parts()

    def _close_dropped_parts(self) -> None:
        self._runtime.close_dropped(spared=self._part_handle)

    def _pickling(self) -> AbstractContextManager[None]:
        return self._store.in_hosts_call()

    def _after_restore(self) -> None:
        self._gathered_at = None

    def _check_gathered(self) -> None:
        if self._is_spread and self._gathered_at != self.get_tick():
            raise WrongState(
                "each rank holds only some of the entities: call gather() on every "
                "rank first, or pass local=True to read those of this rank"
            )
