"""Lock-step workers, locks, events, and cells that follow the load."""

from ._c import lib, text
from .agents import AgentType
from .cell import Cell, CellInfo, Ghosts
from .checkpoint import restore_checkpoint, save_checkpoint
from .clock import FREE, SLEEP, Failure, Outcome, Revision, Turn
from .distributions import Choice, Exponential, Integer, Normal, Poisson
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
from .messages import Ball, Box, Messages
from .pairs import Pairs
from .random import Random
from .space import CellSpace, Flags, LiveCell
from .sync import Gate, Lock, Locks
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
    "Choice",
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
    "Integer",
    "InvalidArgument",
    "IoError",
    "LiveCell",
    "Lock",
    "Locks",
    "Messages",
    "Normal",
    "NotFound",
    "NotNeeded",
    "Observer",
    "OutOfResources",
    "Outcome",
    "Pairs",
    "Poisson",
    "PoolExhausted",
    "Random",
    "Replay",
    "Revision",
    "Total",
    "Turn",
    "World",
    "WrongState",
    "restore_checkpoint",
    "save_checkpoint",
    "span",
]
