"""What a cell space and an event engine have in common."""

from abc import ABC, abstractmethod
from typing import Any, Self

from .errors import WrongState
from .world import World


class Part(ABC):
    """Belongs to a World, which closes it unless the user has."""

    def __init__(self, world: World, handle: Any) -> None:
        self.world, self._open = world, handle
        world._parts.append(self.close)

    @property
    def _handle(self) -> Any:
        if self._open is None:
            raise WrongState(f"the {type(self).__name__} is closed")
        return self._open

    @abstractmethod
    def close(self) -> None:
        """Ends the handle, and then calls `_forget`."""

    def _forget(self) -> None:
        self._open = None
        self.world._parts.remove(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
