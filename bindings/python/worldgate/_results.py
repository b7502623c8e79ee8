"""The host's access to a space's tables and its recording."""

from collections.abc import Sequence
from typing import Any

from ._c import Path, c_path, c_texts, ffi, lib
from ._runtime import Runtime
from ._values import names_of, natural
from .table import Subject, Table, select


class Results:
    """The methods of a `CellSpace` that give its results out. On ranks, all call them."""

    __slots__ = ()

    _runtime: Runtime

    def table(
        self,
        subject: Subject = "entities",
        *,
        kind: str | None = None,
        links: str | None = None,
        fields: Sequence[str] | None = None,
    ) -> Table:
        """Gives a copy of the entities, or of another subject, as a `Table`.

        The others are one `kind`, one type of `links`, the grid's "sites", and the
        history of the named "totals". `fields` chooses fields, layers or totals. On
        ranks, only rank 0 gets the rows.
        """

        def fill(*arguments: object) -> None:
            self._runtime.check(lib.wg_space_table(self._handle, *arguments))

        return select(fill, subject, kind, links, fields)

    def record(
        self, path: Path | None, every: int = 10, fields: Sequence[str] | None = None
    ) -> None:
        """Records the state at each multiple of `every` ticks, and the first and the last.

        `path` ends in `.parquet`, or in `.pvd` for ParaView, and only rank 0 needs one.
        Links, the grid, totals and records go beside it. `fields` are the entities'.
        """
        kept: list[object] = []
        handle = self._handle
        try:
            names = () if fields is None else names_of(fields, "fields")
            status = lib.wg_space_record(
                handle,
                ffi.NULL if path is None else c_path(path),
                natural(every, "every"),
                ffi.NULL if fields is None else c_texts(names, kept),
                len(names),
            )
        except (TypeError, ValueError, OverflowError):
            # Other ranks wait for this call. If rank 0 has no path, all of them refuse it.
            lib.wg_space_record(handle, ffi.NULL, 1, ffi.NULL, 0)
            raise
        self._runtime.check(status)

    def end_recording(self) -> None:
        """Records the last tick, and waits until the files are whole. So does closing."""
        self._runtime.check(lib.wg_space_end_recording(self._handle))

    @property
    def _handle(self) -> Any:
        raise NotImplementedError
