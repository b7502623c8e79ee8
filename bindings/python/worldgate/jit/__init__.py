"""Teaches Numba the library's types. It needs the `numba` extra.

A compiled callback gets objects with the names of the Python ones. They are plain
pointers, so they and their arrays end with the callback, as in C.
"""

from . import (
    blocks,
    bundles,
    cache,
    cell,
    claims,
    copy_elision,
    effects,
    events,
    links,
    records,
    sites,
    sync,
    tile,
)
from .lanes import fma, where

__all__ = [
    "blocks",
    "bundles",
    "cache",
    "cell",
    "claims",
    "copy_elision",
    "effects",
    "events",
    "fma",
    "links",
    "records",
    "sites",
    "sync",
    "tile",
    "where",
]
