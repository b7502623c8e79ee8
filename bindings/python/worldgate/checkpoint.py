"""Saving a run, and going on from there."""

import os
from typing import Any

from ._c import c_path, ffi, lib
from .errors import check
from .events import Events
from .space import CellSpace

Path = str | os.PathLike[str]


def save_checkpoint(
    path: Path,
    space: CellSpace | None = None,
    events: Events | None = None,
    user: bytes = b"",
) -> None:
    """Replaces the file with a space, an engine or both, their clock, and `user`."""
    data = ffi.from_buffer(user)
    check(lib.wg_checkpoint_save(*_arguments(path, space, events), data, len(data)))


def restore_checkpoint(
    path: Path, space: CellSpace | None = None, events: Events | None = None
) -> bytes:
    """Fills a new space, a new engine whose types are defined, or both. Gives `user`."""
    user, size = ffi.new("void**"), ffi.new("size_t*")
    check(lib.wg_checkpoint_restore(*_arguments(path, space, events), user, size))
    return bytes(ffi.buffer(user[0], size[0]))


def _arguments(
    path: Path, space: CellSpace | None, events: Events | None
) -> tuple[Any, ...]:
    return c_path(path), *(
        ffi.NULL if part is None else part._handle for part in (space, events)
    )
