"""Shows cheaply that the program can still reach some objects.

Only a full garbage collection can show that it cannot, and that takes tens of
milliseconds. This search starts from the variables of the running functions, and takes
microseconds where the objects are still in the places where it found them last.
"""

import gc
import inspect
import sys
import threading
from collections import deque
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType

# Beyond this, a garbage collection is quicker than the search.
MOST_OBJECTS = 50_000


class ReachabilitySearch:
    """Objects are known by their `id`, so that the search keeps none of them alive."""

    def __init__(self) -> None:
        # The objects on the ways from a variable to what the last search found.
        self._trail: set[int] = set()

    def reaches(self, wanted: set[int]) -> bool:
        """True proves that all can be reached. False proves nothing."""
        return self._follow_trail(wanted) or self._find_trail(wanted)

    def _follow_trail(self, wanted: set[int]) -> bool:
        if not wanted <= self._trail:
            return False
        ahead = self._trail.copy()
        for objects in _variables():
            while met := [each for each in objects if id(each) in ahead]:
                ahead.difference_update(map(id, met))
                if ahead.isdisjoint(wanted):
                    return True
                objects = gc.get_referents(*met)
        return False

    def _find_trail(self, wanted: set[int]) -> bool:
        found_in: dict[int, int] = {}
        # Code leads to most of the heap and seldom to a model, so it is searched last.
        data, code = deque[object](), deque[object]()

        def meet(objects: list[object], holder: int) -> None:
            for each in filter(gc.is_tracked, objects):
                if id(each) not in found_in:
                    found_in[id(each)] = holder
                    is_code = issubclass(type(each), (ModuleType, FunctionType, type))
                    (code if is_code else data).append(each)

        for variables in _variables():
            meet(variables, 0)
        while not wanted <= found_in.keys():
            if not (data or code) or len(found_in) > MOST_OBJECTS:
                return False
            holder = (data or code).popleft()
            meet(gc.get_referents(holder), id(holder))
        self._trail = set()
        for place in wanted:
            while place:
                self._trail.add(place)
                place = found_in[place]
        return True


def _variables() -> Iterator[list[object]]:
    """What each running function can name. Those of this thread come first."""
    yield from _variables_of_stack(sys._getframe())
    for thread in sys._current_frames().keys() - {threading.get_ident()}:
        yield from _variables_of_stack(sys._current_frames().get(thread))


def _variables_of_stack(frame: FrameType | None) -> Iterator[list[object]]:
    while frame:
        if frame.f_globals is not globals():
            yield [frame.f_globals, *_locals_of(frame)]
        frame = frame.f_back


def _locals_of(frame: FrameType) -> list[object]:
    names, code = frame.f_locals, frame.f_code
    if not code.co_flags & inspect.CO_OPTIMIZED:
        return [names]
    values = list(names.values())
    # Before Python 3.13 the frame keeps this copy of its variables, which would keep
    # their values alive. It is emptied unless a debugger or `locals()` also has it: the
    # three references are the frame's, `names` and the argument.
    if type(names) is dict and sys.getrefcount(names) == 3 and not frame.f_trace:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            names.pop(name, None)
    return values
