"""Runs simulations on lock-step workers, with events, and cells that follow the load.

Make a `World`, and on it a `CellSpace` for entities that all act in each tick, or
`Events` for agents that each act at their own times.
"""

from ._c import lib, text
from .agents import AgentType
from .cell import Cell, CellInfo
from .checkpoint import restore_checkpoint, save_checkpoint
from .claims import Claimants, Outcomes
from .clock import FREE, SLEEP, Failure, Outcome, Revision, Turn
from .distributions import Choice, Exponential, Integer, Normal, Poisson
from .entities import Kind
from .errors import (
    BadCheckpoint,
    BadPosition,
    CheckFailed,
    Error,
    GaveUp,
    InvalidArgument,
    IoError,
    NotFound,
    NotNeeded,
    OutOfResources,
    PoolExhausted,
    WrongState,
)
from .event import Batch, Event, Found
from .events import AgentInfo, Events
from .grid import Count, Grid, Layer
from .layouts import check_layouts
from .link_types import Contact, Daughter, OneWay, TwoWay
from .links import Links, Partners
from .messages import Ball, Box, Messages
from .neighbours import Ghosts, Neighbours
from .objects import Objects
from .pairs import Pairs
from .passes import GridPass, Pass, Repeat, Rounds, UntilZero
from .random import Random
from .sites import Sites
from .space import CellSpace, Flags, LiveCell
from .space_links import SpaceLinks
from .stored import Checkpoint, StoredSpace, open_checkpoint
from .sync import Gate, Lock, Locks
from .table import Table
from .tile import Tile
from .totals import Total
from .trace import Observer, Replay, span
from .world import World

__version__ = text(lib.wg_version())

__all__ = [
    "FREE",
    "SLEEP",
    "AgentInfo",
    "AgentType",
    "BadCheckpoint",
    "BadPosition",
    "Ball",
    "Batch",
    "Box",
    "Cell",
    "CellInfo",
    "CellSpace",
    "CheckFailed",
    "Checkpoint",
    "Choice",
    "Claimants",
    "Contact",
    "Count",
    "Daughter",
    "Error",
    "Event",
    "Events",
    "Exponential",
    "Failure",
    "Flags",
    "Found",
    "Gate",
    "GaveUp",
    "Ghosts",
    "Grid",
    "GridPass",
    "Integer",
    "InvalidArgument",
    "IoError",
    "Kind",
    "Layer",
    "Links",
    "LiveCell",
    "Lock",
    "Locks",
    "Messages",
    "Neighbours",
    "Normal",
    "NotFound",
    "NotNeeded",
    "Objects",
    "Observer",
    "OneWay",
    "OutOfResources",
    "Outcome",
    "Outcomes",
    "Pairs",
    "Partners",
    "Pass",
    "Poisson",
    "PoolExhausted",
    "Random",
    "Repeat",
    "Replay",
    "Revision",
    "Rounds",
    "Sites",
    "SpaceLinks",
    "StoredSpace",
    "Table",
    "Tile",
    "Total",
    "Turn",
    "TwoWay",
    "UntilZero",
    "World",
    "WrongState",
    "check_layouts",
    "open_checkpoint",
    "restore_checkpoint",
    "save_checkpoint",
    "span",
]
