"""What a cell space and an event engine have in common."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from ._c import lib
from ._registry import CallbackKeeper, PartHandle
from ._sealed import NonCopyable
from .clock import Outcome
from .errors import WrongState
from .world import World, runtime_of


class Part(NonCopyable):
    """Belongs to a World, which closes it when it ends, or once the user has dropped it."""

    __slots__ = ("_has_seed", "_keeper", "_part_handle", "_runtime", "_world")

    # The member of `wg_part` that takes its handle.
    _PART_MEMBER: str

    def __init__(
        self,
        world: World,
        handle: Any,
        callbacks: object,
        *,
        has_seed: bool,
        destroy: Callable[[Any], int],
        shut_down: Callable[[Any], int] | None = None,
    ) -> None:
        """`callbacks` is kept alive until the handle has been destroyed."""
        self._world = world
        self._runtime = runtime_of(world)
        self._has_seed = has_seed
        self._part_handle = PartHandle(self, handle, shut_down, destroy)
        self._keeper = CallbackKeeper(self._part_handle, callbacks)
        self._runtime.add_part(self._part_handle)

    @property
    def world(self) -> World:
        """Gives the World that it belongs to."""
        return self._world

    def close(self) -> None:
        """Frees its entities or agents. A space is shut down first."""
        self._runtime.capture_context()
        self._part_handle.close(self._runtime.check)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._runtime.leaving(after_error=kind is not None):
            self.close()

    @property
    def _handle(self) -> Any:
        handle = self._part_handle.get()
        if handle is None:
            raise WrongState(f"the {type(self).__name__} is closed")
        return handle

    def _run(self, function: Callable[..., int], *arguments: object) -> Outcome:
        running = self._part_handle
        return self._runtime.run(function, self._handle, *arguments, running=running)

    def _checkpoint_entry(self) -> dict[str, Any]:
        """The members of its `wg_part`."""
        flags = lib.WG_PART_ZERO_IS_A_SEED if self._has_seed else 0
        return {self._PART_MEMBER: self._handle, "flags": flags}

    def _pickling(self) -> AbstractContextManager[None]:
        """Surrounds a call of the host's that may save or load Python objects."""
        return nullcontext()

    def _after_restore(self) -> None:
        """A checkpoint has just filled it."""
