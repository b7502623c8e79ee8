"""What a cell space and an event engine have in common."""

from collections.abc import Callable
from typing import Any, Self

from ._registry import CallbackKeeper, PartHandle
from ._sealed import NonCopyable
from .clock import Outcome
from .errors import WrongState
from .world import World


class Part(NonCopyable):
    """Belongs to a World, which closes it when it ends, or once the user has dropped it."""

    __slots__ = ("_keeper", "_tie", "_world")

    def __init__(
        self,
        world: World,
        handle: Any,
        callbacks: object,
        destroy: Callable[[Any], int],
        shut_down: Callable[[Any], int] | None = None,
    ) -> None:
        """`callbacks` is kept alive until the handle has been destroyed."""
        self._world, self._tie = world, PartHandle(self, handle, shut_down, destroy)
        self._keeper = CallbackKeeper(self._tie, callbacks)
        world._ties.add(self._tie)

    @property
    def world(self) -> World:
        return self._world

    @property
    def _handle(self) -> Any:
        if self._tie.handle is None:
            raise WrongState(f"the {type(self).__name__} is closed")
        return self._tie.handle

    def _run(self, function: Callable[..., int], *arguments: object) -> Outcome:
        return self._world._run(function, self._handle, *arguments, running=self._tie)

    def close(self) -> None:
        """Frees its entities or agents. A space is shut down first."""
        self._world._caller.capture()
        self._tie.close(self._world._check)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._world._leaving(after_error=kind is not None):
            self.close()
