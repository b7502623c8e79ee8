"""Results in named columns, for NumPy, pandas and whatever reads Arrow."""

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _arrow
from ._c import Array, Dtype, Path, c_path, c_text, c_texts, ffi, lib, text
from ._sealed import NonCopyable
from ._types import scalar_type
from ._values import names_of
from .errors import check, read

if TYPE_CHECKING:
    import pandas

Subject = Literal["entities", "sites", "totals"]
_SUBJECTS = {
    "entities": lib.WG_TABLE_ENTITIES,
    "sites": lib.WG_TABLE_SITES,
    "totals": lib.WG_TABLE_TOTALS,
}


def _destroy(handle: Any) -> None:
    lib.wg_table_destroy(handle)
    _arrow.release_dropped()


class Table(NonCopyable):
    """Holds a copy of some results, which never changes and outlives its space.

    `table["name"]` gives a column. pyarrow, Polars and DuckDB take it as it is.
    """

    __slots__ = ("_handle", "_numbers", "_rows")

    # It could stand for the rows or for the names, and pandas would take it for the rows.
    __iter__ = None

    def __init__(self, handle: Any) -> None:
        """It takes over a `wg_table`."""
        self._handle = handle
        weakref.finalize(self, _destroy, handle).atexit = False
        rows = ffi.new("size_t*")
        count = read("size_t", lib.wg_table_size, handle, rows)
        self._rows: int = rows[0]
        self._numbers = {text(self._column(n).name): n for n in range(count)}

    @property
    def columns(self) -> tuple[str, ...]:
        """Gives the names of the columns, in order."""
        return tuple(self._numbers)

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def __getitem__(self, name: str) -> Array:
        """A read-only view of a column. One that may have nulls is a masked array.

        The column of kinds is a copy, since it has their names.
        """
        if not isinstance(name, str) or name not in self._numbers:
            raise KeyError(f"there is no column {name!r}, only {[*self._numbers]}")
        values, is_null, labels = self._read(self._numbers[name])
        if labels:
            return np.array(labels)[values]
        if is_null is None:
            return values
        mask = is_null if values.ndim == 1 else is_null[:, None]
        return np.ma.masked_array(values, np.broadcast_to(mask, values.shape))

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self._numbers)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The interface lets a table keep its own types, whatever is requested."""
        return _arrow.capsule_of(self._handle)

    def to_pandas(self) -> "pandas.DataFrame":
        """Gives a copy as a data frame, and needs no pyarrow for that.

        Columns with nulls have pandas' nullable types.
        """
        from ._pandas import frame_of

        return frame_of({name: self._read(n) for name, n in self._numbers.items()})

    def write_parquet(self, path: Path) -> None:
        """Writes one file."""
        check(lib.wg_table_write_parquet(self._handle, c_path(path)))

    def write_csv(self, path: Path) -> None:
        """Writes one file of text, with commas between the values."""
        check(lib.wg_table_write_csv(self._handle, c_path(path)))

    def _column(self, number: int) -> Any:
        return read("wg_column", lib.wg_table_column, self._handle, number)

    def _read(self, number: int) -> tuple[Array, Array | None, list[str]]:
        """The values, a mask of the nulls if there can be any, and the labels."""
        column = self._column(number)
        scalar = np.dtype(bool) if column.is_bool else scalar_type(column.scalar)
        shape = (column.list_length,) if column.list_length else ()
        is_null = None
        if column.presence:
            is_null = self._view(column.presence, np.dtype(np.uint8)) == 0
        labels = [
            text(read("char*", lib.wg_table_label, self._handle, number, label))
            for label in range(column.label_count)
        ]
        return self._view(column.values, np.dtype((scalar, shape))), is_null, labels

    def _view(self, start: Any, dtype: Dtype) -> Array:
        if not self._rows:
            return np.frombuffer(b"", dtype)
        # The buffer keeps this pointer alive, and the pointer keeps the table alive.
        keeper = ffi.gc(ffi.cast("char*", start), lambda _: self)
        memory: Any = ffi.buffer(keeper, self._rows * dtype.itemsize)
        return np.frombuffer(memoryview(memory).toreadonly(), dtype)


def select(
    fill: Callable[[Any, Any], None],
    subject: Subject,
    kind: str | None,
    links: str | None,
    fields: Sequence[str] | None,
) -> Table:
    """`fill` takes a `wg_selection` and the place for a `wg_table`."""
    if not isinstance(subject, str) or subject not in _SUBJECTS:
        raise ValueError(
            f"a table is of {', '.join(map(repr, _SUBJECTS))}, and not of {subject!r}: "
            "the others are chosen by kind=, links= and fields="
        )
    if (subject != "entities") + (kind is not None) + (links is not None) > 1:
        raise ValueError("a table has only one of a kind, links, sites and totals")
    name = kind if links is None else links
    if not isinstance(name, str | None):
        raise TypeError(f"a kind or a type of link is given by its name, not {name!r}")
    kept: list[object] = []
    members = {"subject": _SUBJECTS[subject] if links is None else lib.WG_TABLE_LINKS}
    if name is not None:
        members["name"] = c_text(name)
    if fields is not None:
        names = names_of(fields, "fields")
        members |= {"fields": c_texts(names, kept), "field_count": len(names)}
    handle = ffi.new("wg_table**")
    fill(ffi.new("wg_selection*", members), handle)
    return Table(handle[0])
