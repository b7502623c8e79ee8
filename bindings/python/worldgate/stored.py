"""A checkpoint that is read without its model."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from ._c import Path, c_path, ffi, lib, numbers_of
from ._sealed import NonCopyable, Snapshot
from .clock import Revision, revision_of
from .errors import NotFound, check, read
from .table import Subject, Table, select


class StoredSpace(NonCopyable):
    """Holds one cell space of a checkpoint."""

    __slots__ = ("_checkpoint", "_number", "_params", "_tick")

    def __init__(self, checkpoint: Any, number: int) -> None:
        self._checkpoint, self._number = checkpoint, number
        stored = ffi.new("wg_stored_space*")
        check(lib.wg_checkpoint_space(checkpoint, number, stored))
        members = dict(vars(numbers_of(stored)))
        self._tick: int = members.pop("tick")
        self._params = Snapshot(**members)

    @property
    def tick(self) -> int:
        """Gives the number of ticks that were complete."""
        return self._tick

    @property
    def params(self) -> SimpleNamespace:
        """Gives its `seed`, `dimensions`, `radius`, `skin` and `period`."""
        return self._params

    def table(
        self,
        subject: Subject = "entities",
        *,
        kind: str | None = None,
        links: str | None = None,
        fields: Sequence[str] | None = None,
    ) -> Table:
        """Gives what `CellSpace.table` would have given at the save."""

        def fill(*arguments: object) -> None:
            check(lib.wg_checkpoint_table(self._checkpoint, self._number, *arguments))

        return select(fill, subject, kind, links, fields)


class Checkpoint(NonCopyable):
    """Holds a checkpoint in memory, as `open_checkpoint` gives it."""

    __slots__ = ("_revision", "_spaces", "_user")

    def __init__(self, handle: Any) -> None:
        """It takes over a `wg_checkpoint`, which lives as long as any of its spaces."""
        handle = ffi.gc(handle, lib.wg_checkpoint_close)
        contents = read("wg_checkpoint_contents", lib.wg_checkpoint_describe, handle)
        self._revision = revision_of(contents.revision)
        self._user = bytes(ffi.buffer(contents.user, contents.user_size))
        numbers = range(contents.space_count)
        self._spaces = tuple(StoredSpace(handle, number) for number in numbers)

    @property
    def revision(self) -> Revision:
        """Gives the World's clock, where a run would resume."""
        return self._revision

    @property
    def user(self) -> bytes:
        """Gives the bytes that were saved as `user`."""
        return self._user

    @property
    def spaces(self) -> tuple[StoredSpace, ...]:
        """Gives its cell spaces, in the order of the save."""
        return self._spaces

    @property
    def tick(self) -> int:
        """Gives the `tick` of its first space."""
        return self._first_space().tick

    @property
    def params(self) -> SimpleNamespace:
        """Gives the `params` of its first space."""
        return self._first_space().params

    def table(
        self,
        subject: Subject = "entities",
        *,
        kind: str | None = None,
        links: str | None = None,
        fields: Sequence[str] | None = None,
    ) -> Table:
        """Gives a `table` of its first space."""
        return self._first_space().table(subject, kind=kind, links=links, fields=fields)

    def _first_space(self) -> StoredSpace:
        if not self._spaces:
            raise NotFound("the checkpoint holds no cell space")
        return self._spaces[0]


def open_checkpoint(path: Path) -> Checkpoint:
    """Reads and verifies a checkpoint of any version. It loads no Python object."""
    return Checkpoint(read("wg_checkpoint*", lib.wg_checkpoint_open, c_path(path)))
