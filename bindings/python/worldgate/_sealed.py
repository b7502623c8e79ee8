"""Objects that refuse an assignment or a copy, where that would silently do nothing.

For the same reason every public class has `__slots__`, and its attributes are properties.
"""

from types import SimpleNamespace
from typing import NoReturn


class Snapshot(SimpleNamespace):
    """The values that the members of one of the library's structs had when it was read."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{name} cannot be assigned: this is a read-only copy")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{name} cannot be deleted: this is a read-only copy")


class NonCopyable:
    """Stands for an object of the library, which a copy would share with the original."""

    __slots__ = ("__weakref__",)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} objects cannot be copied or pickled")
